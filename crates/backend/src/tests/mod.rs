//! Calls over loopback sockets, to a scripted server that can also stall and hang up.

mod credentials;
mod faults;
mod functions;
mod http2;
mod protocols;
mod replies;
mod server;
mod sign_in;
mod tls;
mod tokens;

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::{Binding, Catalog, Effect, Operation, Schema};
use mcpgen_core::error::ErrorExt;
use mcpgen_core::output::OutputParts;
use mcpgen_core::progress::Progress;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::timing::Timing;
use mcpgen_core::{ErrorCode, Output, Result};
use serde_json::{Value, json};
use tokio::time::Instant;

use self::server::{Server, Step, answer, ok};
use super::*;

/// An operation on `/thing`, with the effect that its method implies.
fn operation(method: &str) -> Operation {
    operation_with(method, json!({}))
}

fn operation_with(method: &str, mut binding: Value) -> Operation {
    binding["method"] = method.into();
    binding["path"] = "/thing".into();
    Operation {
        name: "thing".into(),
        title: String::new(),
        description: "".into(),
        tags: Vec::new(),
        effect: if matches!(method, "GET" | "HEAD") { Effect::Read } else { Effect::Write },
        idempotent: !matches!(method, "POST" | "PATCH"),
        likely_read: false,
        deprecated: false,
        binding: Binding::Http(serde_json::from_value(binding).unwrap()),
        input: Schema::new(&json!({"type": "object", "properties": {}})),
        result: None,
    }
}

fn catalog(schemes: Value, security: Value) -> Catalog {
    Catalog {
        security_schemes: serde_json::from_value(schemes).unwrap(),
        security: serde_json::from_value(security).unwrap(),
        operations: vec![operation("GET")],
        ..Catalog::default()
    }
}

pub(super) fn manual(page: &str) -> String {
    std::fs::read_to_string(format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn options() -> BackendOptions {
    BackendOptions::default()
}

/// A backend and the scope of its calls.
struct Caller {
    backend: HttpBackend,
    time: Duration,
    token: Option<&'static str>,
    trace: Vec<(&'static str, String)>,
    progress: Progress,
    timing: Timing,
}

impl Caller {
    fn new(server: &Server, options: BackendOptions) -> Self {
        Self::of(&Catalog::default(), options.base_url(&server.url))
    }

    fn of(catalog: &Catalog, options: BackendOptions) -> Self {
        Self {
            backend: HttpBackend::new(catalog, options).unwrap(),
            time: Duration::from_secs(30),
            token: None,
            trace: Vec::new(),
            progress: Progress::default(),
            timing: Timing::default(),
        }
    }

    async fn send(&self, method: &str) -> Result<Output> {
        self.call(&operation(method), json!({})).await
    }

    async fn call(&self, operation: &Operation, arguments: Value) -> Result<Output> {
        fn is_send<T: Send>(future: T) -> T {
            future
        }
        let Self { backend, time, token, trace, progress, timing } = self;
        let scope = CallScope {
            kept: None,
            wants_all_headers: false,
            deadline: Instant::now() + *time,
            progress,
            token: *token,
            caller: None,
            pins: &[],
            trace,
            timing,
            share: Default::default(),
        };
        let outcome = is_send(backend.call(operation, arguments.as_object().unwrap(), scope)).await;
        // As the runtime does with whatever a backend gives.
        let secrets = Secrets::union([backend.secrets()]);
        token.inspect(|token| secrets.add(token));
        let mut outcome = outcome.map(OutputParts::from);
        match &mut outcome {
            Ok(output) => secrets.redact_output(output),
            Err(error) => {
                secrets.redact_error(error);
                error.admit_reply();
            }
        }
        outcome.map(Output::from)
    }
}

#[tokio::test]
async fn a_missing_base_url_is_a_notice_and_fails_each_call() {
    let caller = Caller::of(&catalog(json!({}), json!(null)), options());
    assert!(caller.backend.notices()[0].contains("--base-url"));
    assert!(caller.send("GET").await.unwrap_err().message().contains("--base-url"));
}

#[tokio::test]
async fn an_operation_has_its_own_server_unless_the_base_url_is_given() {
    let server = Server::always(ok()).await;
    let catalog = Catalog { base_url: Some(format!("{}/main", server.url)), ..Catalog::default() };
    let own = operation_with("GET", json!({"base_url": format!("{}/own", server.url)}));
    Caller::of(&catalog, options()).send("GET").await.unwrap();
    Caller::of(&catalog, options()).call(&own, json!({})).await.unwrap();
    Caller::of(&catalog, options().base_url(&server.url)).call(&own, json!({})).await.unwrap();
    assert_eq!(server.lines(), ["GET /main/thing", "GET /own/thing", "GET /thing"]);
}

#[tokio::test]
async fn the_trace_is_passed_on_and_an_empty_post_states_its_length() {
    let server = Server::always(ok()).await;
    let trace = vec![("traceparent", "00-1-2-01".into())];
    let caller = Caller { trace, ..Caller::new(&server, options()) };
    caller.send("POST").await.unwrap();
    assert_eq!(server.headers("traceparent"), ["00-1-2-01"]);
    assert_eq!(server.headers("content-length"), ["0"]);
    assert!(caller.timing.backend() > Duration::ZERO);
}

#[test]
fn faulty_options_are_refused_without_quoting_secrets() {
    let oauth = Credential::oauth(OAuth::new("id").client_secret("hunter22"));
    for (options, wanted) in [
        (options().base_url("me:hunter22@localhost:3000"), "base URL"),
        (options().token("hunter22\nmore"), "control character"),
        (options().header("X-Key: hunter22", ""), "header name"),
        (options().header("X-Key", "hunter22\r\nX: 1"), "control character"),
        (options().scheme_credential("kye", Credential::token("hunter22")), "it has `key`"),
        (options().credential(Credential::command(Vec::new())), "empty command"),
        (options().credential(oauth), "token_url"),
        (options().ca_pem("hunter22"), "CA file"),
        (options().identity_pem("hunter22"), "client certificate"),
        (options().upload_folder("no such folder"), "upload folder"),
        (options().download_folder("no such folder"), "download folder"),
        (options().reply_header("Set-Cookie"), "never shown"),
        (options().reply_header("X-Auth-Token"), "never shown"),
        (options().idempotency_header("a b"), "header name"),
    ] {
        let catalog = catalog(json!({"key": {"type": "bearer"}}), json!(null));
        let said = HttpBackend::new(&catalog, options).err().unwrap().to_string();
        assert!(said.contains(wanted) && !said.contains("hunter22"), "{said}");
    }
}

#[test]
fn debug_output_holds_no_secret() {
    let options = options()
        .base_url("https://me:hunter22@api.example/hunter22?key=hunter22")
        .token("hunter22")
        .header("X-Key", "hunter22")
        .secret("hunter22")
        .credential(Credential::basic("me", "hunter22"))
        .credential(Credential::command(vec!["echo".into(), "hunter22".into()]))
        .credential(Credential::oauth(
            OAuth::new("id").client_secret("hunter22").refresh_token("hunter22"),
        ));
    assert!(!format!("{options:?}").contains("hunter22"));
}
