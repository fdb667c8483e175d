//! Which sets of tools make a server.

use mcpgen_runtime::internal::Settings;
use mcpgen_runtime::{Api, Call, Context, Output, Server, ServerBuilder, include_lock, mcp_tool};
use schemars::JsonSchema;
use serde::Deserialize;

const LOCK: &str = r#"{"mcpgen_lock": 1, "operations": [{
    "name": "ping", "title": "Ping the backend", "effect": "read",
    "call": {"http": {"method": "GET", "path": "/ping"}},
    "input": {"type": "object", "properties": {}}
}]}"#;

#[mcp_tool(operation)]
fn ping(cx: &Context) -> Call<Output> {
    cx.operation("ping", &())
}

#[mcp_tool(operation)]
fn removed(cx: &Context) -> Call<Output> {
    cx.operation("removed", &())
}

#[mcp_tool(read, name = "ping")]
fn namesake() {}

#[mcp_tool(read, replace, name = "ping")]
fn substitute() {}

#[derive(Deserialize, JsonSchema)]
struct Wrapped(u8);

#[mcp_tool(read)]
fn scalar(wrapped: Wrapped) -> u8 {
    wrapped.0
}

fn with_api() -> ServerBuilder {
    Server::builder("t").api(Api::new(LOCK, [vec![ping::tool()]]))
}

#[test]
fn a_set_of_tools_that_cannot_be_meant_stops_start_up() {
    for (server, reason) in [
        (with_api().tool(namesake::tool()), "`ping` has the name of a generated tool"),
        (with_api().tool(substitute::tool()).tool(substitute::tool()), "is registered twice"),
        (Server::builder("t").tool(namesake::tool()).tool(namesake::tool()), "is registered twice"),
        (Server::builder("t").tool(substitute::tool()), "`ping` replaces nothing"),
        (Server::builder("t").tool(scalar::tool()), "not a JSON object"),
        (Server::builder("t").tool(ping::tool()), "is generated"),
        (Server::builder("t").api(Api::new(LOCK, [vec![removed::tool()]])), "mcpgen generate"),
    ] {
        let error = server.build().unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_replacement_keeps_the_description_that_it_does_not_rewrite() {
    let tools = with_api().tool(substitute::tool()).build().unwrap().tools();
    let listed: Vec<_> = tools.iter().map(|tool| (tool.name(), tool.description())).collect();
    assert_eq!(listed, [("ping", "Ping the backend")]);
}

#[tokio::test]
async fn an_operation_needs_a_server() {
    let error = ping(&Context::default()).await.unwrap_err();
    assert!(error.message().contains("Server::context"), "{error}");
}

#[test]
fn a_lock_that_is_built_in_with_its_schemas_apart_holds_the_same_catalog() {
    macro_rules! both_ways {
        ($($path:literal),*) => { [$((include_lock!($path), include_str!($path))),*] };
    }
    let catalog = |lock| {
        let server = Server::builder("t").api(Api::new(lock, []));
        Settings::of(&server).catalog().unwrap().unwrap().clone()
    };
    for (packed, plain) in both_ways![
        "../../../tests/fixtures/0.1/crate/mcpgen.lock.json",
        "../../../tests/fixtures/0.1/convex.lock.json",
        "../../../tests/fixtures/0.1/openrpc.lock.json",
        "../../../tests/fixtures/0.2/harbour.lock.json"
    ] {
        assert!(packed.starts_with('\0'), "it was built in as it is");
        assert_eq!(catalog(packed), catalog(plain));
    }
}

#[test]
fn a_lock_that_is_not_json_is_reported_with_its_line() {
    let error =
        Server::builder("t").api(Api::new(include_lock!("main.rs"), [])).build().unwrap_err();
    assert!(error.to_string().contains("not a valid lock: expected value at line 1"), "{error}");
}
