//! Reading a POST.

use reqwest::StatusCode;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, GetMeta, JsonRpcMessage,
    ProtocolVersion, RequestId, RequestMetaObject,
};
use serde_json::value::RawValue;

use super::{Reply, headers};
use crate::mcp::call::is_modern;
use crate::mcp::trace::Trace;
use crate::mcp::wire::{Envelope, call_of};
use crate::{Caller, Server};

/// A well-formed POST, whose headers agree with its body.
#[derive(Debug)]
pub struct Posted(pub(super) Option<Request>);

#[derive(Debug)]
pub(super) struct Request {
    pub id: RequestId,
    pub version: ProtocolVersion,
    pub meta: RequestMetaObject,
    pub trace: Option<Trace>,
    pub accepts_events: bool,
    pub asked: Asked,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "calls are the common case")]
pub(super) enum Asked {
    Call(CallToolRequestParams),
    Other(Box<ClientRequest>),
}

impl Posted {
    /// Reads a POST, or gives the refusal to send.
    pub fn read(
        server: &Server,
        caller: &Caller,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Self, Reply> {
        // A web page can post other types without asking first.
        if !is_json(headers) {
            let message = "Content-Type must be application/json.";
            return Err(Reply::refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
        }
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        let bad = |id, error| Reply::error(StatusCode::BAD_REQUEST, id, error);
        let envelope = envelope(body).map_err(|error| bad(None, error))?;
        let id = envelope.id.clone();
        request(server, caller, headers, envelope, body).map(Self).map_err(|error| bad(id, error))
    }

    /// The tool that is called.
    pub fn tool(&self) -> Option<&str> {
        match &self.0.as_ref()?.asked {
            Asked::Call(call) => Some(&call.name),
            Asked::Other(_) => None,
        }
    }

    /// The same with one more key in its `_meta`.
    pub fn with_meta(mut self, key: &str, value: serde_json::Value) -> Self {
        if let Some(request) = &mut self.0 {
            request.meta.insert(key.to_owned(), value);
        }
        self
    }

    /// The same from a client that takes no stream, and so gets no progress.
    pub fn without_events(mut self) -> Self {
        self.0.iter_mut().for_each(|request| request.accepts_events = false);
        self
    }

    /// A JSON-RPC error in answer to this.
    pub fn refusal(&self, status: StatusCode, message: String) -> Reply {
        let error = ErrorData::invalid_request(message, None);
        Reply::error(status, self.0.as_ref().map(|request| request.id.clone()), error)
    }
}

fn envelope(body: &[u8]) -> Result<Envelope<'_>, ErrorData> {
    let invalid = |fault: &dyn std::fmt::Display| {
        let message = format!("Send one JSON-RPC 2.0 request or notification: {fault}.");
        ErrorData::invalid_request(message, None)
    };
    if body.trim_ascii_start().starts_with(b"[") {
        return Err(invalid(&"MCP has no batches"));
    }
    match serde_json::from_slice::<Envelope<'_>>(body) {
        Ok(envelope) if envelope.jsonrpc == "2.0" => Ok(envelope),
        Ok(_) => Err(invalid(&"`jsonrpc` must be \"2.0\"")),
        Err(cause) if cause.is_data() => Err(invalid(&cause)),
        Err(cause) => Err(ErrorData::parse_error(format!("The body is not JSON: {cause}."), None)),
    }
}

/// A notification gives nothing: with no session, there is nothing that it could refer to.
fn request(
    server: &Server,
    caller: &Caller,
    headers: &HeaderMap,
    Envelope { id, method, params, .. }: Envelope<'_>,
    body: &[u8],
) -> Result<Option<Request>, ErrorData> {
    let Some(id) = id else {
        return headers::check_notification(headers, &method).map(|()| None);
    };
    let (asked, meta) = asked(&method, params, body)?;
    let version = headers::version(headers, &method, &meta)?;
    if is_modern(version.as_str()) {
        headers::check_request(headers, &method, params)?;
        if let Asked::Call(call) = &asked {
            headers::check_call(headers, call, server, caller)?;
        }
    }
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let in_headers = || Trace::parse(text("traceparent")?, text("tracestate"));
    let trace = Trace::in_meta(&meta).or_else(in_headers);
    let mut accepted = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    let accepts_events = accepted.any(|types| types.contains("text/event-stream"));
    Ok(Some(Request { id, version, meta, trace, accepts_events, asked }))
}

fn asked(
    method: &str,
    params: Option<&RawValue>,
    body: &[u8],
) -> Result<(Asked, RequestMetaObject), ErrorData> {
    let invalid = |cause| ErrorData::invalid_params(format!("Invalid params: {cause}."), None);
    if method == "tools/call" {
        let (call, meta) = call_of(params).map_err(invalid)?;
        return Ok((Asked::Call(call), meta));
    }
    match serde_json::from_slice::<ClientJsonRpcMessage>(body).map_err(invalid)? {
        JsonRpcMessage::Request(message) => {
            let meta = message.request.get_meta().clone();
            Ok((Asked::Other(Box::new(message.request)), meta))
        }
        _ => Err(ErrorData::invalid_request("This is not a well-formed request.", None)),
    }
}

fn is_json(headers: &HeaderMap) -> bool {
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let essence = media_type.and_then(|media_type| media_type.split(';').next());
    essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case("application/json"))
}
