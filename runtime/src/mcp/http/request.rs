//! Reading a POST.

use http::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use http::{HeaderValue, StatusCode};
use mcpgen_core::trace::Trace;
use rmcp::ErrorData;
use rmcp::model::{ProtocolVersion, RequestId, RequestMetaObject};

use super::{Reply, headers};
use crate::context::caller::Caller;
use crate::mcp::call::{is_modern, trace_in};
use crate::mcp::ids::Ids;
use crate::mcp::incoming::{Asked, RawMessage, is_batch, split_batch, without_bom};
use crate::mcp::wire::refusal;
use crate::server::Server;

/// A well-formed POST, whose headers agree with its body.
#[derive(Debug)]
pub struct Posted {
    pub(super) body: Body,
    pub(super) session: Option<HeaderValue>,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "calls are the common case")]
pub(super) enum Body {
    One(Message),
    /// Each message, or the answer to one that cannot be read.
    Batch(Vec<Result<Message, Vec<u8>>>),
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "calls are the common case")]
pub(super) enum Message {
    Request(Request),
    Cancellation(RequestId),
    /// With no session, there is nothing that any other could refer to.
    Notification,
}

#[derive(Debug)]
pub(super) struct Request {
    pub id: RequestId,
    pub version: ProtocolVersion,
    pub meta: RequestMetaObject,
    pub trace: Option<Trace>,
    pub accepts_events: bool,
    pub asked: Asked,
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
        let (body, status) = (without_bom(body), StatusCode::BAD_REQUEST);
        let message = |bytes: &[u8], read: Result<RawMessage<'_>, ErrorData>| {
            read.and_then(|read| message(server, caller, headers, read)).map_err(|error| {
                let id = Ids::of(bytes).requests.pop().filter(|_| !is_batch(bytes));
                refusal(id.as_deref(), &error)
            })
        };
        let body = if is_batch(body) {
            let messages = split_batch(body, headers::allow_batches(headers));
            let messages = messages.map_err(|error| Reply::error(status, None, error))?.into_iter();
            Body::Batch(messages.map(|it| message(it, RawMessage::read_batched(it))).collect())
        } else {
            Body::One(message(body, RawMessage::read(body)).map_err(|it| Reply::Json(status, it))?)
        };
        Ok(Self { body, session: headers.get("mcp-session-id").cloned() })
    }

    /// The tool that is called, unless this is a batch.
    pub fn tool(&self) -> Option<&str> {
        match &self.request()?.asked {
            Asked::Call(call) => Some(&call.name),
            Asked::Other(_) => None,
        }
    }

    /// Whether it opens a stream that never ends by itself.
    pub fn is_subscription(&self) -> bool {
        let Some(Request { asked: Asked::Other(request), .. }) = self.request() else {
            return false;
        };
        matches!(**request, rmcp::model::ClientRequest::SubscriptionsListenRequest(_))
    }

    /// The same with one more key in its `_meta`.
    pub fn with_meta(mut self, key: &str, value: serde_json::Value) -> Self {
        if let Body::One(Message::Request(request)) = &mut self.body {
            request.meta.insert(key.to_owned(), value);
        }
        self
    }

    /// The same from a client that takes no stream, and so gets no progress.
    pub fn without_events(mut self) -> Self {
        if let Body::One(Message::Request(request)) = &mut self.body {
            request.accepts_events = false;
        }
        self
    }

    /// A JSON-RPC error in answer to this.
    pub fn refusal(&self, status: StatusCode, message: String) -> Reply {
        let error = ErrorData::invalid_request(message, None);
        Reply::error(status, self.request().map(|request| request.id.clone()), error)
    }

    fn request(&self) -> Option<&Request> {
        match &self.body {
            Body::One(Message::Request(request)) => Some(request),
            _ => None,
        }
    }
}

fn message(
    server: &Server,
    caller: &Caller,
    headers: &HeaderMap,
    read: RawMessage<'_>,
) -> Result<Message, ErrorData> {
    let Some(id) = read.id.clone() else {
        headers::check_notification(headers, &read.method)?;
        return Ok(read.cancelled().map_or(Message::Notification, Message::Cancellation));
    };
    let (asked, meta) = read.asked()?;
    let version = headers::version(headers, &read.method, &meta)?;
    if is_modern(version.as_str()) {
        headers::check_request(headers, &read.method, read.params)?;
        if let Asked::Call(call) = &asked {
            headers::check_call(headers, call, server, caller)?;
        }
    }
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let in_headers = || Trace::parse(text("traceparent")?, text("tracestate"));
    let trace = trace_in(&meta).or_else(in_headers);
    let mut accepted = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    let accepts_events = accepted.any(|types| types.contains("text/event-stream"));
    Ok(Message::Request(Request { id, version, meta, trace, accepts_events, asked }))
}

fn is_json(headers: &HeaderMap) -> bool {
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let essence = media_type.and_then(|media_type| media_type.split(';').next());
    essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case("application/json"))
}
