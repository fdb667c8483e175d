//! Reading a client's message, on any transport.
//!
//! rmcp tries a message as one kind after another, which costs a fifth of a whole call, rounds its
//! numbers, and leaves a request that it cannot read unanswered. So a tool call is read here, and
//! rmcp reads another request only once its id is known.

use std::borrow::Cow;
use std::fmt::Display;

use mcpgen_core::json_text::{long_numbers, without_lone_surrogates};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, GetMeta, JsonRpcMessage,
    ProtocolVersion, RequestId, RequestMetaObject,
};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The one version of MCP that has batches.
pub(super) const VERSION_WITH_BATCHES: ProtocolVersion = ProtocolVersion::V_2025_03_26;

/// All the answers to a batch are held until the last one is there.
const MAX_BATCH: usize = 32;

/// A request or a notification, whose parameters are still text.
#[derive(Deserialize)]
pub(super) struct RawMessage<'a> {
    jsonrpc: String,
    #[serde(default, deserialize_with = "present")]
    pub id: Option<RequestId>,
    pub method: String,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    #[serde(skip)]
    whole: &'a [u8],
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "calls are the common case")]
pub(super) enum Asked {
    Call(CallToolRequestParams),
    Other(Box<ClientRequest>),
}

/// An id of `null` is an error, and not a notification.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<RequestId>, D::Error> {
    RequestId::deserialize(deserializer).map(Some)
}

impl<'a> RawMessage<'a> {
    pub(super) fn read(whole: &'a [u8]) -> Result<Self, ErrorData> {
        let invalid = |fault: &dyn Display| {
            let message = format!("Send a JSON-RPC 2.0 request or notification: {fault}.");
            ErrorData::invalid_request(message, None)
        };
        match serde_json::from_slice::<Self>(whole) {
            // serde also reads a struct from an array of its fields.
            Ok(_) if is_batch(whole) => Err(invalid(&"it must be an object")),
            Ok(message) if message.jsonrpc == "2.0" => Ok(Self { whole, ..message }),
            Ok(_) => Err(invalid(&"`jsonrpc` must be \"2.0\"")),
            Err(cause) if cause.is_data() => Err(invalid(&cause)),
            Err(cause) => Err(not_json(&cause)),
        }
    }

    /// The same, as a part of a batch.
    pub(super) fn read_batched(whole: &'a [u8]) -> Result<Self, ErrorData> {
        let message = Self::read(whole)?;
        if matches!(message.method.as_str(), "initialize" | "subscriptions/listen") {
            let refusal = format!("Send `{}` by itself, and not in a batch.", message.method);
            return Err(ErrorData::invalid_request(refusal, None));
        }
        Ok(message)
    }

    /// What a request asks for, and its `_meta`.
    pub(super) fn asked(&self) -> Result<(Asked, RequestMetaObject), ErrorData> {
        let params = self.params.map_or("{}", RawValue::get);
        let invalid = |cause: &dyn Display| {
            // serde_json's own words for this speak of a hex escape.
            let is_whole = without_lone_surrogates(params.to_owned()) == params;
            let cause = if is_whole { cause } else { &"a string holds half a surrogate pair" };
            ErrorData::invalid_params(format!("Invalid params: {cause}."), None)
        };
        if self.method == "tools/call" {
            let mut call = call_of(params).map_err(|cause| invalid(&cause))?;
            let meta = call.meta.take().unwrap_or_default();
            return Ok((Asked::Call(call), meta));
        }
        match serde_json::from_slice::<ClientJsonRpcMessage>(self.whole) {
            Ok(JsonRpcMessage::Request(message)) => {
                let meta = message.request.get_meta().clone();
                Ok((Asked::Other(Box::new(message.request)), meta))
            }
            Ok(_) => Err(ErrorData::invalid_request("This is not a well-formed request.", None)),
            Err(cause) => Err(invalid(&cause)),
        }
    }

    /// The request that a notification cancels, if it does.
    pub(super) fn cancelled(&self) -> Option<RequestId> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            request_id: RequestId,
        }
        let params = self.params.filter(|_| self.method == "notifications/cancelled")?;
        Some(serde_json::from_str::<Params>(params.get()).ok()?.request_id)
    }
}

/// A tool call that is in order and holds no long number, read in one pass. Any other message is
/// for [`RawMessage`], which also says what is wrong with it.
pub(super) fn plain_call(whole: &[u8]) -> Option<(RequestId, CallToolRequestParams)> {
    #[derive(Deserialize)]
    struct Message<'a> {
        jsonrpc: &'a str,
        id: RequestId,
        method: &'a str,
        params: CallToolRequestParams,
    }
    let whole = str::from_utf8(whole).ok().filter(|whole| whole.starts_with('{'))?;
    let Ok(Cow::Borrowed(whole)) = long_numbers::mark(whole) else { return None };
    let Message { jsonrpc, id, method, params } = serde_json::from_str(whole).ok()?;
    (jsonrpc == "2.0" && method == "tools/call").then_some((id, params))
}

/// Only the arguments have their long numbers marked, since nothing else is ready for a mark.
fn call_of(params: &str) -> serde_json::Result<CallToolRequestParams> {
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        arguments: Option<&'a RawValue>,
    }
    if let Cow::Owned(_) = long_numbers::mark(params)?
        && let Some(arguments) = serde_json::from_str::<Params<'_>>(params)?.arguments
    {
        let (arguments, start) = (arguments.get(), params.as_ptr().addr());
        let (before, rest) = params.split_at(arguments.as_ptr().addr() - start);
        let marked = [before, &long_numbers::mark(arguments)?, &rest[arguments.len()..]].concat();
        return serde_json::from_str(&marked);
    }
    serde_json::from_str(params)
}

pub(super) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub(super) fn is_batch(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"[")
}

/// The messages of a batch. It `is_allowed` if the client speaks [`VERSION_WITH_BATCHES`].
pub(super) fn split_batch(batch: &[u8], is_allowed: bool) -> Result<Vec<&[u8]>, ErrorData> {
    let invalid = |message: String| Err(ErrorData::invalid_request(message, None));
    // Counted first, which takes no memory.
    let counted: Vec<IgnoredAny> = serde_json::from_slice(batch).map_err(|it| not_json(&it))?;
    if !is_allowed {
        return invalid(format!(
            "Only MCP {VERSION_WITH_BATCHES} has batches. Send each message by itself."
        ));
    }
    if !(1..=MAX_BATCH).contains(&counted.len()) {
        return invalid(format!("A batch holds from 1 to {MAX_BATCH} messages."));
    }
    let messages: Vec<&RawValue> = serde_json::from_slice(batch).map_err(|it| not_json(&it))?;
    Ok(messages.into_iter().map(|message| message.get().as_bytes()).collect())
}

fn not_json(cause: &serde_json::Error) -> ErrorData {
    ErrorData::parse_error(format!("The message is not JSON in UTF-8: {cause}."), None)
}
