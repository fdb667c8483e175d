//! Backends that list functions. The interoperability suite has the real engines.

mod agents;
mod editions;
mod lunora;

use std::fs;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::*;

#[test]
fn the_lock_and_the_code_of_each_source_are_pinned() {
    for source in ["lunora", "convex", "openrpc"] {
        let (folder, spec) = (tempdir().unwrap(), fixture(&format!("{source}.json")));
        let arguments = ["pull", "--spec", &spec, "--out", "app", "--runtime-path", CHECKOUT];
        let summary = mcpgen(&arguments).current_dir(&folder).exits(0).out;
        let mut written = files(&folder.path().join("app"));
        let is_code = |name: &str| name.starts_with("src/generated") && name.ends_with(".rs");
        written.retain(|name, _| name == "mcpgen.lock.json" || is_code(name));
        let written = written.iter().map(|(name, text)| format!("==> {name}\n{text}"));
        insta::assert_snapshot!(
            source,
            format!("{summary}\n{}", Vec::from_iter(written).join("\n"))
        );
    }
}

#[test]
fn convex_hides_what_is_internal_and_reports_a_failure_that_came_as_200() {
    let backend = Backend::start(|request| match request.target.as_str() {
        "/api/query" => Reply::json("[]"),
        _ => Reply::json(json!({
            "status": "error",
            "errorMessage": "[Request ID: 7f] Server Error\nUncaught ConvexError",
            "errorData": {"limit": {"$integer": "KgAAAAAAAAA="}},
        })),
    });
    let deployment = Deployment::new("convex.json", &backend, "");
    let mut client = deployment.serve(&["--allow-writes"]);
    assert_eq!(client.names(), ["scores_best", "scores_record"]);

    let error = error_of(&client.call("scores_record", json!({"player": "p", "points": 42})));
    assert_eq!(
        (&error["request_id"], &error["details"]["data"]),
        (&json!("7f"), &json!({"limit": "42"}))
    );
    assert_has(&backend.take()[0].body, &[r#""points":{"$integer":"KgAAAAAAAAA="}"#]);

    let malformed = error_of(&client.call("scores_best", json!({})));
    assert_has(malformed["message"].as_str().unwrap(), &["not one that Convex gives"]);
}

#[test]
fn an_unknown_validator_costs_only_its_field() {
    let folder = tempdir().unwrap();
    let spec = fs::read_to_string(fixture("convex.json")).unwrap().replace("boolean", "vector");
    fs::write(folder.path().join("spec.json"), spec).unwrap();
    let mut list = mcpgen(&["list", "--spec", "spec.json", "--allow-writes", "--json"]);
    let listed = list.current_dir(&folder).exits(0);
    assert_has(&listed.err, &["scores_record", "vector"]);
    assert_has(&listed.out, &["\"ranked\"", "\"easy\""]);
}

#[test]
fn json_rpc_methods_are_writes_until_the_config_says_otherwise() {
    let backend = Backend::start(|_| Reply::json(r#"{"jsonrpc":"2.0","id":1,"result":1.50}"#));
    assert!(Deployment::new("openrpc.json", &backend, "").serve(&[]).names().is_empty());

    let deployment = Deployment::new("openrpc.json", &backend, "tools.'*_get'.effect = 'read'");
    assert_eq!(deployment.serve(&[]).names(), ["room_get"]);
    let mut client = deployment.serve(&["--allow-writes"]);
    let result = client.call("room_get", json!({"In_fahrenheit": false, "room": "hall"}));
    assert_eq!(result["content"][0]["text"], r#"{"result":1.50}"#);
    client.call("room_set", json!({"room": "hall", "target": 19}));
    let sent =
        backend.take().into_iter().map(|it| it.body.parse::<Value>().unwrap()["params"].take());
    assert_eq!(
        Vec::from_iter(sent),
        [json!(["hall", false]), json!({"room": "hall", "target": 19})]
    );
}

#[test]
fn a_deployment_that_will_not_describe_itself_says_why() {
    for (kind, status, body, advice) in [
        ("lunora", 403, json!({"error": {"code": "ADMIN_FORBIDDEN"}}), "MCPGEN_PULL_TOKEN"),
        ("lunora", 400, json!({"error": {"code": "FUNCTIONS_NOT_CONFIGURED"}}), "no introspection"),
        ("lunora", 200, json!({"functions": 3}), "a Lunora deployment"),
        ("convex", 401, json!({"code": "BadAdminKey"}), "deploy key"),
        ("openrpc", 200, json!({"jsonrpc": "2.0", "error": {"code": -32601}}), "rpc.discover"),
    ] {
        let backend = Backend::start(move |_| Reply::new(status, "application/json", &body));
        let folder = tempdir().unwrap();
        let mut pull = mcpgen(&["pull", "--url", &backend.url, "--kind", kind]);
        assert_has(&pull.current_dir(&folder).exits(1).err, &[advice]);
        assert!(files(folder.path()).is_empty());
    }
}
