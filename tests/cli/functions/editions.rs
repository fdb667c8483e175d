//! What a Lunora crate of each edition gets, where the rules differ.

use std::fs;

use mcpgen_runtime::{Api, Call, Context, ErrorCode, Server, mcp_tool};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::lunora::calls;
use crate::support::*;

const FOR_A_PERSON: [&str; 3] =
    ["agents:agentResolveApproval", "agents:agentSupplySecret", "agents:agentDeclineSecret"];

/// The typed document lacks `org`, and the types of `cents` and of the items of `parts`.
fn app() -> Backend {
    let add = json!({"path": "notes:add", "kind": "mutation", "args": [
        {"name": "cents", "kind": "bigint", "optional": false},
        {"name": "org", "kind": "string", "optional": false},
        {"name": "parts", "kind": "array", "element": "bigint", "optional": true},
        {"name": "text", "kind": "string", "optional": true},
    ]});
    let documented = json!({"type": "object", "required": ["cents"], "properties": {
        "cents": {"description": "The price."},
        "parts": {"type": "array", "items": {}},
        "text": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    }});
    let method = json!({"name": "notes:add", "x-lunora-function-kind": "mutation", "params": [
        {"name": "args", "schema": documented},
    ]});
    let answers = FOR_A_PERSON.map(|path| json!({"path": path, "kind": "mutation", "args": []}));
    let functions = Value::from_iter(answers.into_iter().chain([add]));
    Backend::start(move |request| match request.target.as_str() {
        "/_lunora/admin/functions" => Reply::json(json!({"functions": functions})),
        "/_lunora/admin/openrpc" => Reply::json(json!({"openrpc": "1.3.2", "methods": [method]})),
        _ => Reply::json(format!(r#"{{"result": {}}}"#, json!(request.body))),
    })
}

struct Crate(TempDir);

impl Crate {
    /// As 0.1 would have pulled it, whose locks state no edition.
    fn of_first_edition(backend: &Backend) -> Self {
        let this = Self(tempdir().unwrap());
        this.pull(&["--url", &backend.url, "--kind", "lunora", "--name", "app", "--out", "."]);
        let path = this.0.path().join("mcpgen.lock.json");
        let mut lock: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
        lock.as_object_mut().unwrap().remove("edition").unwrap();
        fs::write(path, lock.to_string()).unwrap();
        this
    }

    fn pull(&self, flags: &[&str]) -> String {
        let mut pull = mcpgen(&["pull", "--verbose", "--runtime-path", CHECKOUT]);
        let Printed { out, err } = pull.args(flags).current_dir(&self.0).exits(0);
        out + &err
    }

    fn code(&self) -> String {
        rust_files(&self.0.path().join("src/generated")).into_values().collect()
    }

    fn serve(&self, backend: &Backend) -> Client {
        let mut serve = mcpgen(&["serve", "--config", "mcpgen.toml", "--allow-writes"]);
        Client::start(serve.current_dir(&self.0).env("LUNORA_URL", &backend.url))
    }
}

#[test]
fn no_route_reaches_a_function_that_answers_for_a_person() {
    let backend = app();
    let app = Crate::of_first_edition(&backend);
    for (flags, has_function) in [(&[][..], true), (&["--upgrade"], false)] {
        assert_has(&app.pull(flags), &["only a person may call it"]);
        assert_eq!(app.code().contains("fn agents_agent_resolve_approval"), has_function);

        let mut client = app.serve(&backend);
        let listed = client.call("lunora_list_functions", json!({})).to_string();
        let shown = client.names().join(" ") + &listed;
        assert_has(&shown, &["notes_add", "notes:add"]);
        assert!(!shown.contains("agents"), "{shown}");
        for path in FOR_A_PERSON {
            for tool in ["lunora_run_mutation", "lunora_get_function_schema"] {
                let error = error_of(&client.call(tool, json!({"functionPath": path})));
                assert_eq!(error["code"], "blocked");
            }
        }
        let call = json!({"name": "agents_agent_resolve_approval", "arguments": {}});
        client.send(json!({"id": 2, "method": "tools/call", "params": call}));
        assert_has(&client.receive()["error"].to_string(), &["There is no tool"]);
        assert_eq!(calls(&backend), []);
    }
}

#[mcp_tool(operation)]
fn supply(cx: &Context) -> Call<Value> {
    cx.operation("supply", &())
}

#[tokio::test]
async fn an_old_crates_own_code_cannot_call_such_a_function() {
    const LOCK: &str = r#"{"mcpgen_lock": 1, "operations": [{
        "name": "supply", "effect": "write", "input": {"type": "object", "properties": {}},
        "call": {"lunora": {"path": "agents:agentSupplySecret", "kind": "mutation"}}
    }]}"#;
    let server = Server::builder("app").api(Api::new(LOCK, [vec![supply::tool()]]));
    let server = server.allow_writes(true).build().unwrap();
    assert_eq!(supply(&server.context()).await.unwrap_err().code(), ErrorCode::Blocked);
}

#[test]
fn such_a_function_is_withheld_when_its_document_is_read_as_plain_openapi() {
    let folder = tempdir().unwrap();
    let route = |path| (format!("/_lunora/rpc#{path}"), json!({"post": {"operationId": path}}));
    let paths = Value::from_iter([FOR_A_PERSON[0], "notes:add"].map(route));
    let document = json!({"openapi": "3.1.0", "info": {"title": "App"}, "paths": paths});
    fs::write(folder.path().join("api.json"), document.to_string()).unwrap();
    let mut serve = mcpgen(&["serve", "--spec", "api.json", "--kind", "openapi", "--allow-writes"]);
    assert_eq!(Client::start(serve.current_dir(&folder)).names(), ["notes_add"]);
}

#[test]
fn the_list_fills_in_the_typed_document_once_a_crate_is_upgraded() {
    let backend = app();
    let app = Crate::of_first_edition(&backend);
    let arguments = json!({"cents": 5, "org": "o", "parts": [6], "text": null});
    let tagged = |digits| json!(["$lunora.wire$", "bigint", digits]);
    let expected = json!({"cents": tagged("5"), "org": "o", "parts": [tagged("6")], "text": null});
    let sent = || calls(&backend).pop().unwrap().body.parse::<Value>().unwrap()["args"].take();

    assert_has(&app.pull(&[]), &["--upgrade", "taken from the function list"]);
    assert!(!app.code().contains("pub org:"));
    let generic = json!({"functionPath": "notes:add", "args": arguments});
    app.serve(&backend).call("lunora_run_mutation", generic);
    assert_eq!(sent(), expected);

    assert_has(&app.pull(&["--upgrade"]), &["does not describe `org`"]);
    assert_has(&app.code(), &["pub org: String", "The price."]);
    app.serve(&backend).call("notes_add", arguments);
    assert_eq!(sent(), expected);
}

#[test]
fn install_gives_a_crate_its_own_variables_beside_those_of_lunora() {
    let backend = app();
    let app = Crate::of_first_edition(&backend);
    fs::write(app.0.path().join("mcpgen.toml"), "backend.headers.k = '${APP_KEY}'").unwrap();
    let mut install = mcpgen(&["install", "claude-code", "--print"]);
    let entry = install.current_dir(&app.0).env("LUNORA_URL", &backend.url).exits(0).out;
    assert_has(
        &entry,
        &["mcpgen.toml", "${APP_KEY:-}", "${LUNORA_URL:-}", "${LUNORA_ADMIN_TOKEN:-}"],
    );
}
