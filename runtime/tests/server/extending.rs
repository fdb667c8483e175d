//! What holds for a backend of one's own, an observer and rules set in code, when they misbehave.
//! Their usual use is shown, and tested, in docs/guides/extending.md.

use std::time::Duration;

use mcpgen_runtime::{
    Api, Backend, BackendCall, Caller, ErrorCode, Output, Result, Server, ServerBuilder,
};
use serde_json::json;

const LOCK: &str = r#"{"mcpgen_lock": 1, "operations": [{
    "name": "echo", "effect": "read", "call": {"http": {"method": "GET", "path": "/echo"}},
    "input": {"type": "object", "properties": {"body": {"properties": {"tenant": {}}}}}
}, {
    "name": "stall", "effect": "write", "call": {"http": {"method": "POST", "path": "/stall"}},
    "input": {"type": "object", "properties": {}}
}]}"#;

struct Careless;

impl Backend for Careless {
    async fn call(&self, call: BackendCall<'_>) -> Result<Output> {
        if call.name() == "stall" {
            std::future::pending::<()>().await;
        }
        let (sent, token) = (call.arguments(), call.caller_token());
        Output::json(&json!({"sent": sent, "token": token, "key": "operat0rs-key", "iban": 1}))
    }
}

fn server() -> ServerBuilder {
    Server::builder("t").api(Api::new(LOCK, [])).custom_backend(Careless).allow_writes(true)
}

#[tokio::test]
async fn pins_masks_and_redaction_hold_for_any_backend() {
    let server = server().backend(|options| options.secret("operat0rs-key"));
    let server = server.pin("echo", "body.tenant", "acme").mask("tag:none", "sent");
    let server = server.mask("method:GET", "iban").build().unwrap();
    assert_eq!(server.notices(), ["`tag:none` under `tools` matches no tool"]);

    let cx = server.context().with_caller(Caller::new("c").with_backend_token("callers-key"));
    assert_eq!(
        cx.call("echo", json!({})).await.unwrap().as_json().unwrap(),
        r#"{"sent":{"body":{"tenant":"acme"}},"token":"[redacted]","key":"[redacted]"}"#
    );
}

#[tokio::test]
async fn a_near_miss_is_held_against_a_model_and_not_against_hand_written_code() {
    const LOCK: &str = r#"{"mcpgen_lock": 1, "operations": [{
        "name": "move", "effect": "write", "call": {"http": {"method": "POST", "path": "/move"}},
        "input": {"type": "object", "properties": {"body": {"properties": {"tenant": {}}}}}
    }]}"#;
    let server = Server::builder("t").api(Api::new(LOCK, [])).custom_backend(Careless);
    let (server, slip) =
        (server.allow_writes(true).build().unwrap(), json!({"body": {"tenants": 1}}));
    let refusal = server.call("move", slip.clone()).await.unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::InvalidArguments);
    let reply = server.context().call("move", slip).await.unwrap();
    assert!(reply.as_json().unwrap().starts_with(r#"{"sent":{"body":{"tenants":1}}"#));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_overruns_is_in_doubt_and_calls_past_the_concurrency_wait() {
    let server = server().max_concurrency(8, 1).build().unwrap();
    let (first, second) =
        tokio::join!(server.call("stall", json!({})), server.call("echo", json!({})));
    let first = first.unwrap_err();
    assert_eq!(
        (first.code(), first.is_in_doubt(), first.is_retryable()),
        (ErrorCode::Timeout, true, false)
    );
    assert_eq!(second.unwrap_err().code(), ErrorCode::RateLimited);
}

#[tokio::test]
async fn a_hand_written_tool_does_not_lend_its_caller_the_operators_credential() {
    let relay = mcpgen_runtime::Tool::builder("relay").description("Calls `echo`.");
    let relay = relay.handler(|cx, _| async move { cx.call("echo", json!({})).await });
    let server = server().tool(relay).build().unwrap();
    let caller = mcpgen_runtime::internal::require_own_credential(Caller::new("c"));
    let call = |caller| server.context().with_caller(caller).call("relay", json!({}));
    assert_eq!(call(caller.clone()).await.unwrap_err().code(), ErrorCode::Unauthenticated);
    assert!(call(caller.with_backend_token("callers-key")).await.is_ok());
}

#[tokio::test]
async fn an_observer_that_panics_costs_no_answer() {
    let server = server().observer(|_| panic!("as intended")).build().unwrap();
    assert!(server.call("echo", json!({})).await.is_ok());
}

#[test]
fn a_setting_that_cannot_hold_stops_start_up() {
    for (server, reason) in [
        (server().deny("colour:red"), "`colour:red` picks no tools"),
        (server().pin("echo", "tenant", 1), "no such tool has that argument"),
        (server().max_concurrency(0, 1), "takes no zero"),
        (server().max_rate(1, 0, Duration::from_secs(1)), "takes no zero"),
        (server().max_rate(1, 1, Duration::MAX), "over ten years"),
        (server().api(Api::new(LOCK, [])), "was called twice"),
        (Server::builder("t").custom_backend(Careless), "has no operations"),
    ] {
        let error = server.build().unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
