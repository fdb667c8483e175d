//! JSON-RPC 2.0, over HTTP.

use mcpgen_catalog::{RpcBinding, RpcParameter, Structure};
use mcpgen_core::error::ErrorExt;
use mcpgen_core::output::Payload;
use mcpgen_core::{Error, ErrorCode, Output, Result};
use serde_json::{Map, Value, json};

use crate::functions::{ReplyObject, function_error, post_json, verbatim};
use crate::protocol::{OperationCall, Protocol, RequestInput};
use crate::sender::OUTCOME_UNKNOWN;
use crate::transport::{HttpReply, HttpRequest};

const PROTOCOL: &str = "a JSON-RPC server";

pub(crate) struct RpcMethod<'a>(pub &'a RpcBinding);

impl Protocol for RpcMethod<'_> {
    fn encode(&self, input: RequestInput<'_>) -> Result<HttpRequest> {
        let mut body = json!({ "jsonrpc": "2.0", "method": self.0.method });
        body["params"] = params(self.0, input.arguments)?;
        if !self.0.notification {
            // HTTP pairs a reply with its request, so one id serves for all.
            body["id"] = 1.into();
        }
        Ok(post_json(input.base_url, &body))
    }

    fn decode(&self, reply: HttpReply, call: OperationCall<'_>) -> Result<Output> {
        if self.0.notification && matches!(reply.body.trim_ascii(), b"" | b"null") {
            return Ok(Payload::Empty(None).into());
        }
        let object = ReplyObject::read(reply, PROTOCOL, call)?;
        match (object.value("error"), object.raw("result")) {
            (Some(error), _) => Err(failure(error, call)),
            (None, Some(result)) => Ok(verbatim(result)),
            (None, None) if self.0.notification => Ok(Payload::Empty(None).into()),
            (None, None) => Err(object.malformed(PROTOCOL, call)),
        }
    }

    /// JSON-RPC prescribes no HTTP status, and many servers send their errors with a failing one.
    fn decode_error(&self, error: Error, call: OperationCall<'_>) -> Error {
        let sent = error.details().map(|details| &details["body"]["error"]);
        match (error.status(), sent.filter(|sent| sent["code"].is_i64())) {
            (Some(status @ (400 | 404 | 422 | 500)), Some(sent)) => {
                failure(sent.clone(), call).with_status(status)
            }
            _ => error,
        }
    }
}

/// Where a method allows both forms, positions are preferred: many servers that claim to take
/// names as well do not.
pub(crate) fn params(method: &RpcBinding, arguments: &Map<String, Value>) -> Result<Value> {
    let by_name = || {
        let given =
            |it: &RpcParameter| Some((it.name.clone(), arguments.get(it.argument())?.clone()));
        method.parameters.iter().filter_map(given).collect()
    };
    match method.structure {
        Structure::ByName => Ok(by_name()),
        Structure::ByPosition => by_position(&method.parameters, arguments),
        Structure::Either => by_position(&method.parameters, arguments).or_else(|_| Ok(by_name())),
    }
}

fn by_position(parameters: &[RpcParameter], arguments: &Map<String, Value>) -> Result<Value> {
    let Some(last) = parameters.iter().rposition(|it| arguments.contains_key(it.argument())) else {
        return Ok(json!([]));
    };
    let value = |parameter: &RpcParameter| {
        let stand_in = parameter.default.as_ref().or(parameter.nullable.then_some(&Value::Null));
        arguments.get(parameter.argument()).or(stand_in).cloned().ok_or_else(|| {
            let later = parameters[last].argument();
            let reason = format!("needed when `{later}` is given, since they are sent by position");
            Error::invalid_argument(parameter.argument(), reason)
        })
    };
    parameters[..=last].iter().map(value).collect()
}

fn failure(error: Value, call: OperationCall<'_>) -> Error {
    let code = match error["code"].as_i64() {
        Some(-32602) => ErrorCode::InvalidArguments,
        Some(-32601) => ErrorCode::NotFound,
        _ => ErrorCode::BackendError,
    };
    let words = error["message"].as_str().or(error.as_str()).unwrap_or_default();
    let details = error.as_object().into_iter().flatten().filter(|(key, _)| *key != "message");
    let details = details.map(|(key, value)| (key.clone(), value.clone())).collect();
    let failure = function_error(code, words, details, call);
    // An internal error, like HTTP's 500, does not say how far the method came.
    if error["code"] == -32603 && call.is_write() {
        return failure.with_advice(OUTCOME_UNKNOWN).in_doubt();
    }
    failure
}
