//! JSON-RPC 2.0, over HTTP.

use mcpgen_catalog::{RpcBinding, RpcParameter, Structure};
use serde_json::{Map, Value, json};

use super::{Envelope, post, relay, thrown};
use crate::backend::Backend;
use crate::backend::exchange::Call;
use crate::output::Payload;
use crate::{Error, ErrorCode, Output, Result};

const PROTOCOL: &str = "a JSON-RPC server";

pub(in crate::backend) async fn call(
    backend: &Backend,
    method: &RpcBinding,
    arguments: &Map<String, Value>,
    call: Call<'_>,
) -> Result<Output> {
    let mut body = json!({ "jsonrpc": "2.0", "method": method.method });
    body["params"] = params(method, arguments)?;
    if !method.notification {
        // HTTP pairs a reply with its request, so one id serves for all.
        body["id"] = 1.into();
    }
    let request = post(backend.base_url(method.base_url.as_deref())?, &body);

    // The protocol leaves the status open, and many servers repeat their error in it.
    let reply = backend.exchange(request, call).await.map_err(|error| {
        let sent = error.details().map(|details| &details["body"]["error"]);
        match (error.status(), sent.filter(|sent| sent["code"].is_i64())) {
            (Some(status @ (400 | 404 | 422 | 500)), Some(sent)) => {
                failure(sent.clone(), call).with_status(status)
            }
            _ => error,
        }
    })?;
    if method.notification && matches!(reply.body.trim_ascii(), b"" | b"null") {
        return Ok(Payload::Empty(None).into());
    }
    let envelope = Envelope::read(reply, PROTOCOL, call)?;
    match (envelope.value("error"), envelope.raw("result")) {
        (Some(error), _) => Err(failure(error, call)),
        (None, Some(result)) => Ok(relay(result)),
        (None, None) if method.notification => Ok(Payload::Empty(None).into()),
        (None, None) => Err(envelope.malformed(PROTOCOL, call)),
    }
}

/// Where either form is allowed, positions come first: many servers that say so know no names.
pub(super) fn params(method: &RpcBinding, arguments: &Map<String, Value>) -> Result<Value> {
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

fn failure(error: Value, call: Call<'_>) -> Error {
    let code = match error["code"].as_i64() {
        Some(-32602) => ErrorCode::InvalidArguments,
        Some(-32601) => ErrorCode::NotFound,
        _ => ErrorCode::BackendError,
    };
    let words = error["message"].as_str().or(error.as_str()).unwrap_or_default();
    let details = error.as_object().into_iter().flatten().filter(|(key, _)| *key != "message");
    thrown(code, words, details.map(|(key, value)| (key.clone(), value.clone())).collect(), call)
}
