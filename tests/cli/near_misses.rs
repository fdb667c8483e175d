//! A key that a model misspells must not widen what its call does.

use serde_json::{Value, json};

use crate::support::*;

/// A write, a search and a write that invites more keys, each with a filter in its body.
fn runs(backend: &Backend, settings: &str) -> Deployment {
    let post = |id: &str, extra: Value| {
        let mut filter = json!({"type": "object", "properties": {"any_": {"type": "array"}}});
        filter.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        let schema = json!({"properties": {"state": {"anyOf": [filter, {"type": "null"}]}}});
        let content = json!({"application/json": {"schema": schema}});
        json!({"post": {"operationId": id, "requestBody": {"content": content}}})
    };
    let paths = json!({
        "/cancel": post("cancel", json!({})),
        "/search": post("search", json!({})),
        "/label": post("label", json!({"additionalProperties": true})),
    });
    Deployment::of_paths(paths, backend, &format!("policy.allow_writes = true\n{settings}"))
}

fn slip() -> Value {
    json!({"body": {"state": {"any": ["crashed"]}}})
}

#[test]
fn a_misspelt_key_is_refused_before_approval_and_nothing_is_sent() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let settings = "state.url = 'sqlite://state.db'\npolicy.approve = ['cancel']\n\
                    tools.search.effect = 'read'";
    let runs = runs(&backend, settings);
    let mut client = runs.serve(&["--tools", "search"]);
    for tool in ["cancel", "search"] {
        let error = error_of(&client.call(tool, slip()));
        assert_eq!(error["code"], "invalid_arguments");
        assert_eq!(error["issues"][0]["path"], "body.state.any");
        assert_has(error["message"].as_str().unwrap(), &["`any_`", "allow_near_misses = true"]);
        let batch =
            client.call("call_tool", json!({"calls": [{"tool": tool, "arguments": slip()}]}));
        assert_has(&batch.to_string(), &["invalid_arguments", "body.state.any"]);
    }
    assert_eq!(backend.take(), []);
}

#[test]
fn any_other_undeclared_key_is_sent_and_noted_unless_it_is_invited() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let runs = runs(&backend, "tools.search.allow_near_misses = true");
    let mut client = runs.serve(&[]);
    let noted = |keys: &str| {
        let note = format!("Sent, but not declared, so perhaps ignored: {keys}");
        json!({"_mcpgen": {"undeclared": note}})
    };
    for (tool, arguments, result) in [
        ("cancel", json!({"body": {"state": {"any_": []}}}), json!({})),
        ("cancel", json!({"body": {"ticket": 12}}), noted("body.ticket")),
        ("search", slip(), noted("body.state.any (the nearest is `any_`)")),
        ("label", slip(), json!({})),
    ] {
        assert_eq!(client.call(tool, arguments.clone())["structuredContent"], result);
        assert_eq!(backend.take()[0].body, arguments["body"].to_string());
    }
}
