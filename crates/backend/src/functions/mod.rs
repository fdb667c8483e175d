//! What the protocols share that take each call as one JSON document: Lunora, Convex and JSON-RPC.

pub(crate) mod encode;

use std::collections::HashMap;

use mcpgen_catalog::{Binding, FunctionBinding, FunctionKind, Operation, Schema};
use mcpgen_core::error::{ErrorExt, Quote};
use mcpgen_core::output::Payload;
use mcpgen_core::{Error, ErrorCode, Output, Result, json_text};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use url::Url;

use crate::protocol::OperationCall;
use crate::transport::{HttpReply, HttpRequest};

const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// The most of a function's own words that a message quotes. They often end in a stack trace.
const QUOTE_BYTES: usize = 1000;

/// An operation for a function that is not in the catalog, such as one that lists tables.
pub fn internal_function(
    bind: fn(FunctionBinding) -> Binding,
    kind: FunctionKind,
    path: &str,
) -> Operation {
    let function = FunctionBinding { path: path.to_owned(), kind, shard_argument: None };
    function.operation(bind, path.to_owned(), Schema::new(&Value::Object(Map::new())))
}

pub(crate) fn post_json(url: Url, body: &Value) -> HttpRequest {
    let mut request = HttpRequest::new(Method::POST, url);
    request.headers.extend([(ACCEPT, JSON), (CONTENT_TYPE, JSON)]);
    request.body = Some(json_text::write(body).into());
    request
}

/// A route of the deployment, which may itself be served under a path.
pub(crate) fn route_url(mut base: Url, route: &str) -> Url {
    base.set_path(&format!("{}/{route}", base.path().trim_end_matches('/')));
    base
}

/// The members of a reply's outer object. They stay text, so that a result can be relayed as it is.
pub(crate) struct ReplyObject(HashMap<String, Box<RawValue>>);

impl ReplyObject {
    pub(crate) fn read(reply: HttpReply, protocol: &str, call: OperationCall<'_>) -> Result<Self> {
        let text = json_text::without_lone_surrogates(reply.media_type.decode(reply.body));
        serde_json::from_str(&text).map(Self).map_err(|_| match json_text::is_cut_short(&text) {
            true => call.cut_short(),
            false => malformed(protocol, &text, call),
        })
    }

    pub(crate) fn raw(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|member| member.get())
    }

    /// A member, unless it is absent or null.
    pub(crate) fn value(&self, key: &str) -> Option<Value> {
        serde_json::from_str(self.raw(key)?).ok().filter(|value: &Value| !value.is_null())
    }

    pub(crate) fn malformed(&self, protocol: &str, call: OperationCall<'_>) -> Error {
        malformed(protocol, &serde_json::to_string(&self.0).unwrap_or_default(), call)
    }
}

/// A result whose numbers and keys stay exactly as the backend wrote them.
pub(crate) fn verbatim(result: &str) -> Output {
    Payload::Json(json_text::compact(result.to_owned()).unwrap_or_else(|text| text)).into()
}

/// A result with its special values in plain JSON. Lunora and Convex mark those with a `$`.
pub(crate) fn decoded(result: &str, decode: fn(Value) -> Value) -> Result<Output> {
    if !result.contains('$') && !result.contains("\\u0024") {
        return Ok(verbatim(result));
    }
    let value = serde_json::from_str(result).map_err(|cause| {
        let message = format!("The function has run, but its result cannot be read: {cause}.");
        Error::new(ErrorCode::BackendError, message)
    })?;
    Ok(Payload::Json(json_text::write(&decode(value))).into())
}

/// The word for a float that JSON has no number for.
pub(crate) fn non_finite(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

pub(crate) fn malformed(protocol: &str, body: &str, call: OperationCall<'_>) -> Error {
    let doubt = if call.is_idempotent() { "" } else { " The call may have been carried out." };
    let message =
        format!("The backend's reply is not one that {protocol} gives. Check the base URL.{doubt}");
    let error = Error::quoting(ErrorCode::BackendError, &message, None, "");
    let error = error.with_details(serde_json::json!({ "body": body.trim() }));
    if call.is_idempotent() { error } else { error.in_doubt() }
}

/// A failure that the function, or its validator, reported.
pub(crate) fn function_error(
    code: ErrorCode,
    words: &str,
    details: Map<String, Value>,
    call: OperationCall<'_>,
) -> Error {
    let next_step = match code {
        ErrorCode::InvalidArguments => "Correct the arguments and call again.",
        ErrorCode::NotFound => "The backend no longer has it; ask the user to pull again.",
        _ => "The same call is unlikely to succeed.",
    };
    let before = format!("`{}` failed", call.operation.binding.address());
    let quote = Quote::set_off(words, QUOTE_BYTES);
    let error = Error::quoting(code, &before, quote, &format!(". {next_step}"));
    if details.is_empty() { error } else { error.with_details(details.into()) }
}
