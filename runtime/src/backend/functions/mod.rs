//! Backends that list functions, and take each call as one JSON document: Lunora, Convex and
//! JSON-RPC. This level has what their protocols share.

pub(super) mod convex;
mod encode;
pub(super) mod lunora;
pub(super) mod rpc;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use mcpgen_catalog::{Binding, Catalog, FunctionBinding, FunctionKind, Operation, Schema};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use url::Url;

use super::exchange::Call;
use super::failure::{DETAILS_BYTES, shorten};
use super::reply::Reply;
use super::{Request, json};
use crate::output::Payload;
use crate::schema::Definitions;
use crate::{Error, ErrorCode, Output, Result};

const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// The most of a function's own words that a message quotes. They often end in a stack trace.
const QUOTE_BYTES: usize = 1000;

/// A function that mcpgen calls for its own ends, with plain JSON.
pub(crate) fn internal_function(
    bind: fn(FunctionBinding) -> Binding,
    kind: FunctionKind,
    path: &str,
) -> Operation {
    let function = FunctionBinding { path: path.to_owned(), kind, shard_argument: None };
    function.operation(bind, path.to_owned(), Schema::new(&Value::Object(Map::new())))
}

pub(super) fn definitions(catalog: &Catalog) -> Arc<Definitions> {
    let is_encoded = |it: &Operation| matches!(it.binding, Binding::Lunora(_) | Binding::Convex(_));
    match catalog.operations.iter().any(is_encoded) {
        true => Arc::new(Definitions::new(catalog.definitions.clone())),
        false => Arc::default(),
    }
}

fn post(url: Url, body: &Value) -> Request {
    let mut request = Request::new(Method::POST, url);
    request.headers.extend([(ACCEPT, JSON), (CONTENT_TYPE, JSON)]);
    request.body = Some(json::write(body).into());
    request
}

/// A route of the deployment, which may itself be served under a path.
fn under(mut base: Url, route: &str) -> Url {
    base.set_path(&format!("{}/{route}", base.path().trim_end_matches('/')));
    base
}

/// The members of a reply's outer object. They stay text, so that a result can be relayed as it is.
struct Envelope(HashMap<String, Box<RawValue>>);

impl Envelope {
    fn read(reply: Reply, protocol: &str, call: Call<'_>) -> Result<Self> {
        let text = reply.media_type.decode(reply.body);
        serde_json::from_str(&text).map(Self).map_err(|_| malformed(protocol, &text, call))
    }

    fn raw(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|member| member.get())
    }

    /// A member, unless it is absent or null.
    fn value(&self, key: &str) -> Option<Value> {
        serde_json::from_str(self.raw(key)?).ok().filter(|value: &Value| !value.is_null())
    }

    fn malformed(&self, protocol: &str, call: Call<'_>) -> Error {
        malformed(protocol, &serde_json::to_string(&self.0).unwrap_or_default(), call)
    }
}

/// A result as it was sent.
fn relay(result: &str) -> Output {
    Payload::Json(json::compact(result.to_owned()).unwrap_or_else(|text| text)).into()
}

/// A result with its special values in plain JSON. Both codecs mark those with a `$`.
fn decoded(result: &str, decode: fn(Value) -> Value) -> Result<Output> {
    if !result.contains('$') && !result.contains("\\u0024") {
        return Ok(relay(result));
    }
    let value = serde_json::from_str(result).map_err(|cause| {
        let message = format!("The function has run, but its result cannot be read: {cause}.");
        Error::new(ErrorCode::BackendError, message)
    })?;
    Ok(Payload::Json(json::write(&decode(value))).into())
}

/// The word for a float that JSON has no number for.
fn non_finite(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

fn malformed(protocol: &str, body: &str, call: Call<'_>) -> Error {
    let doubt = if call.is_idempotent() { "" } else { " The call may have been carried out." };
    let message =
        format!("The backend's reply is not one that {protocol} gives. Check the base URL.{doubt}");
    let body = shorten(&call.secrets.redact_text(body.trim()), QUOTE_BYTES);
    let error = Error::new(ErrorCode::BackendError, message);
    let error = error.with_details(serde_json::json!({ "body": body }));
    if call.is_idempotent() { error } else { error.in_doubt() }
}

/// A failure that the function, or its validator, reported.
fn thrown(code: ErrorCode, words: &str, details: Map<String, Value>, call: Call<'_>) -> Error {
    let next_step = match code {
        ErrorCode::InvalidArguments => "Correct the arguments and call again.",
        ErrorCode::NotFound => "The backend no longer has it; ask the user to pull again.",
        ErrorCode::RateLimited => "Wait, then call again.",
        _ => "The same call is unlikely to succeed.",
    };
    // Secrets go before anything is cut, since half of one would no longer be recognised.
    let cut = |text: &str, limit| shorten(&call.secrets.redact_text(text), limit);
    let address = call.operation.binding.address();
    let message = format!("`{address}` failed: {:?}. {next_step}", cut(words.trim(), QUOTE_BYTES));
    let bounded = |(key, value): (String, Value)| match value.to_string() {
        text if text.len() > DETAILS_BYTES => (key, cut(&text, DETAILS_BYTES).into()),
        _ => (key, value),
    };
    let error = Error::new(code, message);
    if details.is_empty() {
        error
    } else {
        error.with_details(details.into_iter().map(bounded).collect())
    }
}
