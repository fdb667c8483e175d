//! Convex: an endpoint for each kind of function, which reports a function's failure with 200.
//!
//! Among its values, an object whose one key starts with `$` stands for something that JSON lacks.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mcpgen_catalog::{FunctionBinding, FunctionKind, is_deploy_key};
use mcpgen_core::error::ErrorExt;
use mcpgen_core::{Error, ErrorCode, Output, Result};
use mcpgen_net::Placement;
use reqwest::StatusCode;
use serde_json::{Map, Number, Value, json};

use crate::functions::encode::{self, Wire};
use crate::functions::{ReplyObject, decoded, function_error, non_finite, post_json, route_url};
use crate::protocol::{OperationCall, Protocol, RequestInput};
use crate::transport::{HttpReply, HttpRequest};

const PROTOCOL: &str = "Convex";

/// The hosted service may report a function's failure with this status too.
const FUNCTION_FAILED: u16 = 560;

/// The code of a 503 for a transaction that lost to concurrent ones each time it was run.
const WRITE_CONFLICT: &str = "OptimisticConcurrencyControlFailure";

static DEPLOY_KEY: LazyLock<Placement> = LazyLock::new(|| Placement::authorization("Convex"));

pub(crate) struct ConvexFunction<'a>(pub &'a FunctionBinding);

impl ConvexFunction<'_> {
    /// An action is no transaction: what it did before a conflict stays done.
    fn is_write_conflict(&self, body: &Value) -> bool {
        self.0.kind == FunctionKind::Mutation && body["code"] == WRITE_CONFLICT
    }
}

impl Protocol for ConvexFunction<'_> {
    fn encode(&self, input: RequestInput<'_>) -> Result<HttpRequest> {
        // The default format writes an int64 as it does a string, and this one loses nothing.
        let mut body = json!({ "path": self.0.path, "format": "convex_encoded_json" });
        body["args"] = encode::arguments(&Convex, &input, input.arguments.clone())?;
        let url = route_url(input.base_url, &format!("api/{}", self.0.kind.as_str()));
        Ok(post_json(url, &body))
    }

    fn decode(&self, reply: HttpReply, call: OperationCall<'_>) -> Result<Output> {
        let object = ReplyObject::read(reply, PROTOCOL, call)?;
        match object.value("status").as_ref().and_then(Value::as_str) {
            Some("success") => decoded(object.raw("value").unwrap_or("null"), to_plain),
            Some("error") => {
                let message = object.value("errorMessage").unwrap_or_default();
                Err(failure(&message, object.value("errorData"), call))
            }
            _ => Err(object.malformed(PROTOCOL, call)),
        }
    }

    fn decode_error(&self, error: Error, call: OperationCall<'_>) -> Error {
        match error.details().map(|details| &details["body"]) {
            Some(body) if error.status() == Some(FUNCTION_FAILED) && body["status"] == "error" => {
                failure(&body["errorMessage"], body.get("errorData").cloned(), call)
            }
            Some(body) if self.is_write_conflict(body) && !error.is_in_doubt() => {
                error.with_advice("It conflicted with another write, and changed nothing.")
            }
            _ => error,
        }
    }

    fn is_rolled_back(&self, reply: &HttpReply) -> bool {
        reply.status == StatusCode::SERVICE_UNAVAILABLE
            && serde_json::from_slice(&reply.body).is_ok_and(|body| self.is_write_conflict(&body))
    }

    fn token_placement(&self, token: &str) -> Option<&'static Placement> {
        is_deploy_key(token).then(|| &*DEPLOY_KEY)
    }
}

fn failure(message: &Value, data: Option<Value>, call: OperationCall<'_>) -> Error {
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
    let details = data.map(|data| ("data".to_owned(), to_plain(data))).into_iter().collect();
    let error = function_error(code, words, details, call);
    match request_id.filter(|id| id.len() < 100) {
        Some(id) => error.with_request_id(id),
        None => error,
    }
}

pub(crate) struct Convex;

impl Wire for Convex {
    fn integer(&self, digits: &str) -> Result<Value, String> {
        let integer: i64 = (digits.parse())
            .map_err(|_| format!("expected an integer from {} to {}", i64::MIN, i64::MAX))?;
        Ok(json!({ "$integer": BASE64_STANDARD.encode(integer.to_le_bytes()) }))
    }

    fn bytes(&self, base64: String) -> Value {
        json!({ "$bytes": base64 })
    }

    fn special_float(&self, number: f64) -> Value {
        json!({ "$float": BASE64_STANDARD.encode(number.to_le_bytes()) })
    }

    /// There is no escape: such names are reserved.
    fn escape(&self, container: Value) -> Result<Value, String> {
        if container.as_object().into_iter().flat_map(Map::keys).any(|key| key.starts_with('$')) {
            return Err("Convex allows no field name that starts with `$`".to_owned());
        }
        Ok(container)
    }
}

/// A value in plain JSON.
pub(crate) fn to_plain(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(to_plain).collect(),
        Value::Object(fields) => special(&fields).unwrap_or_else(|| {
            fields.into_iter().map(|(name, field)| (name, to_plain(field))).collect()
        }),
        plain => plain,
    }
}

fn special(fields: &Map<String, Value>) -> Option<Value> {
    let (name, base64) = fields.iter().next().filter(|_| fields.len() == 1)?;
    let eight_bytes = || BASE64_STANDARD.decode(base64.as_str()?).ok()?.try_into().ok();
    match name.as_str() {
        "$bytes" => Some(base64.as_str()?.into()),
        "$integer" => Some(i64::from_le_bytes(eight_bytes()?).to_string().into()),
        "$float" => {
            let number = f64::from_le_bytes(eight_bytes()?);
            Some(Number::from_f64(number).map_or_else(|| non_finite(number).into(), Value::Number))
        }
        _ => None,
    }
}
