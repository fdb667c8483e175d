//! Lunora: one endpoint for every kind of function, and admin routes that describe the deployment.

pub(super) mod values;

use std::sync::OnceLock;
use std::time::Duration;

use mcpgen_catalog::{Binding, FunctionBinding, FunctionKind};
use reqwest::Method;
use reqwest::header::HeaderValue;
use serde_json::{Map, Value, json};

use self::values::{Lunora, decode};
use super::{Envelope, decoded, encode, internal_function, malformed, post, thrown, under};
use crate::backend::exchange::{Call, random_key};
use crate::backend::reply::Reply;
use crate::backend::{Backend, CallScope, Request};
use crate::{Error, ErrorCode, Output, Result};

const PROTOCOL: &str = "Lunora";

/// The deployment runs a mutation once for each id, however often it arrives.
pub(in crate::backend) const MUTATION_ID: &str = "x-lunora-mutation-id";
/// Without this, the deployment does not remember an anonymous caller's mutation ids.
const CLIENT_ID: &str = "x-lunora-client-id";

pub(in crate::backend) async fn call(
    backend: &Backend,
    function: &FunctionBinding,
    arguments: &Map<String, Value>,
    call: Call<'_>,
) -> Result<Output> {
    let mut arguments = arguments.clone();
    let shard = function.shard_argument.as_ref().and_then(|name| arguments.shift_remove(name));
    let mut body = json!({ "functionPath": function.path });
    body["args"] = encode::arguments(&Lunora, backend, call.operation, arguments)?;
    if let Some(shard) = shard.filter(|shard| shard != "") {
        body["shardKey"] = shard;
    }
    let mut request = post(under(backend.base_url(None)?, "_lunora/rpc"), &body);
    if function.kind == FunctionKind::Mutation {
        request.headers.insert(MUTATION_ID, random_key()?);
        request.headers.insert(CLIENT_ID, client_id()?);
    }

    let reply = backend.exchange(request, call).await.map_err(clarify)?;
    let envelope = Envelope::read(reply, PROTOCOL, call)?;
    match (envelope.raw("result"), envelope.value("error").map(decode)) {
        (Some(result), _) => decoded(result, decode),
        (None, Some(Value::Object(error))) => {
            let words = error.get("message").and_then(Value::as_str).unwrap_or_default().to_owned();
            Err(thrown(ErrorCode::BackendError, &words, error, call))
        }
        (None, Some(_)) => Err(envelope.malformed(PROTOCOL, call)),
        // JSON has no way to write the `undefined` of a function that returns nothing.
        (None, None) => decoded("null", decode),
    }
}

impl Backend {
    /// Reads one of a Lunora deployment's admin routes.
    pub(crate) async fn lunora_admin(&self, route: &str, scope: CallScope<'_>) -> Result<Value> {
        let operation = &internal_function(Binding::Lunora, FunctionKind::Query, route);
        let call = Call { operation, scope, secrets: &self.secrets };
        let request = Request::new(Method::GET, under(self.base_url(None)?, route));
        let reply = self.exchange(request, call).await.map_err(|error| of_admin(error, route))?;
        let text = reply.media_type.decode(reply.body);
        serde_json::from_str(&text).map_err(|_| malformed(PROTOCOL, &text, call))
    }
}

/// An admin route takes no arguments, so the usual advice for these statuses would mislead.
fn of_admin(error: Error, route: &str) -> Error {
    let (code, message) = match error.status() {
        Some(400) => (
            ErrorCode::BackendError,
            format!("The deployment is not set up to answer /{route}. Do without it."),
        ),
        Some(401 | 403) => (
            ErrorCode::Unauthenticated,
            "The deployment refused the admin token. Ask the user to check LUNORA_ADMIN_TOKEN, \
             or MCPGEN_PULL_TOKEN if that is set."
                .to_owned(),
        ),
        Some(404) => (
            ErrorCode::BackendError,
            format!("The backend has no /{route}. Ask the user to check the deployment's URL."),
        ),
        _ => return error,
    };
    error.reworded(code, message)
}

/// The pause that a refusal asks for in its body.
pub(in crate::backend) fn asked_pause(reply: &Reply) -> Option<Duration> {
    pause_in(&serde_json::from_slice(&reply.body).ok()?)
}

fn pause_in(body: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(body["error"]["data"]["retryAfterMs"].as_f64()? / 1000.0).ok()
}

/// The status has chosen the code. The error's data is still in the deployment's own form.
fn clarify(error: Error) -> Error {
    let Some(details) = error.details().cloned().map(decode) else { return error };
    match pause_in(&details["body"]) {
        Some(pause) => error.with_retry_after(pause).with_details(details),
        None => error.with_details(details),
    }
}

fn client_id() -> Result<HeaderValue> {
    static ID: OnceLock<Result<HeaderValue>> = OnceLock::new();
    ID.get_or_init(random_key).clone()
}
