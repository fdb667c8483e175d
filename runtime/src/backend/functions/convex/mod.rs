//! Convex: an endpoint for each kind of function, which reports a function's failure with 200.

pub(super) mod values;

use mcpgen_catalog::FunctionBinding;
use serde_json::{Map, Value, json};

use self::values::{Convex, decode};
use super::{Envelope, decoded, encode, post, thrown, under};
use crate::backend::Backend;
use crate::backend::exchange::Call;
use crate::{Error, ErrorCode, Output, Result};

const PROTOCOL: &str = "Convex";

/// The hosted service may report a function's failure with this status too.
const FUNCTION_FAILED: u16 = 560;

pub(in crate::backend) async fn call(
    backend: &Backend,
    function: &FunctionBinding,
    arguments: &Map<String, Value>,
    call: Call<'_>,
) -> Result<Output> {
    // The default format writes an int64 as it does a string, and this one loses nothing.
    let mut body = json!({ "path": function.path, "format": "convex_encoded_json" });
    body["args"] = encode::arguments(&Convex, backend, call.operation, arguments.clone())?;
    let url = under(backend.base_url(None)?, &format!("api/{}", function.kind.as_str()));

    let reply = backend.exchange(post(url, &body), call).await.map_err(|error| {
        match error.details().map(|details| &details["body"]) {
            Some(body) if error.status() == Some(FUNCTION_FAILED) && body["status"] == "error" => {
                failure(&body["errorMessage"], body.get("errorData").cloned(), call)
            }
            _ => error,
        }
    })?;
    let envelope = Envelope::read(reply, PROTOCOL, call)?;
    match envelope.value("status").as_ref().and_then(Value::as_str) {
        Some("success") => decoded(envelope.raw("value").unwrap_or("null"), decode),
        Some("error") => {
            let message = envelope.value("errorMessage").unwrap_or_default();
            Err(failure(&message, envelope.value("errorData"), call))
        }
        _ => Err(envelope.malformed(PROTOCOL, call)),
    }
}

fn failure(message: &Value, data: Option<Value>, call: Call<'_>) -> Error {
    let message = message.as_str().unwrap_or_default();
    let tagged = message.strip_prefix("[Request ID: ").and_then(|rest| rest.split_once(']'));
    let (request_id, words) = tagged.map_or((None, message), |(id, words)| (Some(id), words));
    let code = if words.contains("ArgumentValidationError") {
        ErrorCode::InvalidArguments
    } else if words.contains("Could not find public function") {
        ErrorCode::NotFound
    } else {
        ErrorCode::BackendError
    };
    let details = data.map(|data| ("data".to_owned(), decode(data))).into_iter().collect();
    let error = thrown(code, words, details, call);
    match request_id.filter(|id| id.len() < 100) {
        Some(id) => error.with_request_id(id),
        None => error,
    }
}
