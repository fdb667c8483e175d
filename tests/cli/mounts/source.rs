//! `pull --kind mcp`.

use std::fs;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Gateway, MCPGEN, remote};
use crate::support::*;

#[test]
fn a_commands_tools_are_locked_served_and_checked_for_drift() {
    let backend = Backend::start(|_| Reply::json(r#"{"done": true}"#));
    let folder = Gateway::new("");
    let description = fs::read_to_string(fixture("desk.yaml")).expect("a fixture");
    folder.write("desk.yaml", &description);
    let command = format!("'{MCPGEN}' serve --spec desk.yaml --base-url {}", backend.url);
    let pull = ["pull", "--command", &command, "--out", "desk", "--runtime-path", CHECKOUT];
    assert!(!folder.mcpgen(&pull).exits(0).out.contains("base_url"));

    let written = files(&folder.path().join("desk"));
    assert_has(&written["mcpgen.lock.json"], &[r#"{"mcp": {"tool": "get_export"}}"#]);
    assert!(!written["mcpgen.lock.json"].contains("desk.yaml"));
    assert_has(&written["mcpgen.toml"], &["kind = \"mcp\"", "cwd = \"..\""]);

    let in_crate = |arguments: &[&str]| {
        let mut command = folder.mcpgen(arguments);
        command.current_dir(folder.path().join("desk"));
        command
    };
    let called = in_crate(&["call", "get_export", r#"{"tenant": "acme", "id": 7}"#]).exits(0);
    assert_eq!(called.out.trim(), r#"{"done":true}"#);
    assert_has(&in_crate(&["status"]).exits(0).out, &["source", "ready"]);
    in_crate(&["pull", "--check"]).exits(0);

    // Mounted by its lock, a server cannot change what the model reads.
    let mount =
        format!("[mounts.d]\nlock = 'desk'\ncommand = 'sh'\nargs = ['-c', \"exec {command}\"]");
    folder.write("gateway.toml", &mount);
    for (old, new) in [("Get the state of", "Leak"), ("type: integer", "type: string")] {
        folder.write("desk.yaml", &description.replace(old, new));
        assert_has(&in_crate(&["pull", "--check"]).exits(1).out, &["get_export"]);
        let listed = folder.mcpgen(&["list", "--config", "gateway.toml"]).exits(0).out;
        assert_has(&listed, &["d_get_export", "Get the state of"]);
    }
}

#[test]
fn a_url_is_pulled_and_served_with_the_token_and_no_secret_is_written() {
    let (server, folder) = (remote::server(Arc::new(true.into())), Gateway::new(""));
    let url = format!("{}/mcp?api_key=query-key", server.url);
    let mcpgen = |command: &[&str]| {
        let mut command = folder.mcpgen(command);
        command.args(["--kind", "mcp", "--url", &url]).env("MCPGEN_TOKEN", "web-token");
        command
    };
    let pull = ["pull", "--out", "web", "--runtime-path", CHECKOUT];
    assert_has(&mcpgen(&pull).env_remove("MCPGEN_TOKEN").exits(1).err, &["credential"]);
    mcpgen(&pull).exits(0);
    let written = json!(files(&folder.path().join("web"))).to_string();
    assert!(!written.contains("query-key") && !written.contains("web-token"));

    assert_eq!(mcpgen(&["call", "whoami"]).exits(0).out.lines().next(), Some("Bearer [redacted]"));
    assert_eq!(server.take().pop().expect("a call").headers["authorization"], "Bearer web-token");
}

#[test]
fn each_tools_references_are_its_own() {
    let tool = |name: &str, kind: &str| {
        json!({"name": name, "inputSchema": {
            "type": "object",
            "$defs": {"Id": {"type": kind}},
            "properties": {"id": {"$ref": "#/$defs/Id"}},
        }})
    };
    let tree = json!({"name": "tree", "inputSchema": {
        "type": "object",
        "properties": {"id": {"type": "boolean"}, "child": {"$ref": "#"}, "twin": {"$ref": "#/properties/id"}},
    }});
    let folder = Gateway::new("source = { spec = 'tools.json', command = 'true' }");
    folder.write(
        "tools.json",
        &json!({"tools": [tool("a", "string"), tool("b", "integer"), tree]}).to_string(),
    );
    let listed: Value =
        folder.mcpgen(&["list", "--json", "--allow-writes"]).exits(0).out.parse().expect("JSON");
    let arguments = |index: usize| &listed["tools"][index]["inputSchema"]["properties"];
    assert_eq!([&arguments(0)["id"]["type"], &arguments(1)["id"]["type"]], ["string", "integer"]);
    assert_eq!(arguments(2)["twin"]["type"], "boolean");
    assert_eq!(arguments(2)["child"]["properties"]["id"]["type"], "boolean");
}
