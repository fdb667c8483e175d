//! Overlays and `x-mcp`.
#![allow(clippy::unwrap_used, reason = "a test's set-up may panic")]

use std::fs;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::*;

fn overlay(version: &str, actions: Value) -> String {
    json!({"overlay": version, "info": {"title": "T", "version": "1"}, "actions": actions})
        .to_string()
}

#[track_caller]
fn apply(document: &Value, overlay: impl AsRef<[u8]>, status: i32) -> Printed {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("api"), document.to_string()).unwrap();
    fs::write(folder.path().join("edits"), overlay).unwrap();
    mcpgen(&["overlay", "api", "edits"]).current_dir(&folder).exits(status)
}

#[test]
fn each_action_edits_as_the_specification_says() {
    let document = json!({"list": [1, 2, 3, 2.5], "x-a": {"/b/{c}": {"d": [1], "e": 1}}, "f": {}});
    let inner = "/x-a/~1b~1{c}";
    for (action, pointer, wanted) in [
        (json!({"target": "$.list[0,2,0]", "remove": true}), "/list", json!([2, 2.5])),
        (json!({"target": "$.list[?@ > 2.25]", "remove": true}), "/list", json!([1, 2])),
        (json!({"target": "$..d", "update": {"k": 1}}), inner, json!({"d": [1, {"k": 1}], "e": 1})),
        (json!({"target": "$..[\"d\",'d']", "update": [2]}), inner, json!({"d": [1, 2], "e": 1})),
        (json!({"target": "$.x-a./b/{c}.e", "update": "z"}), inner, json!({"d": [1], "e": "z"})),
        (json!({"target": "$.*[?@.e]", "update": {"d": [2]}}), inner, json!({"d": [1, 2], "e": 1})),
        (json!({"target": "$.f", "copy": "$['x-a'].*"}), "/f", json!({"d": [1], "e": 1})),
        (json!({"target": "$['x-a']..*", "remove": true}), "/x-a", json!({})),
    ] {
        let printed = apply(&document, overlay("1.1.0", json!([action])), 0);
        let result: Value = serde_json::from_str(&printed.out).unwrap();
        assert_eq!((result.pointer(pointer), &*printed.err), (Some(&wanted), ""), "{action}");
    }
}

#[test]
fn a_faulty_or_runaway_overlay_is_refused_with_its_place() {
    let document = json!({"a": {"b": "text"}, "c": [{"d": "x".repeat(1 << 20)}]});
    let doubling = (0..40).map(|n| json!({"target": "$.c", "copy": "$.c", "x-n": n}));
    let nested = format!("$[?{}@{}]", "(".repeat(999), ")".repeat(999));
    for (actions, said) in [
        (json!([{"target": "$.a", "remov": true}]), "#/actions/0, `remov` is unknown"),
        (json!([{"target": "$.a["}]), "is not a JSONPath"),
        (json!([{"target": "$", "remove": true}]), "cannot be removed"),
        (json!([{"target": "$.a", "update": {"b": []}}]), "`$.a.b` cannot be merged"),
        (json!([{"target": "$.a", "copy": "$.*"}]), "one value to copy, not 2"),
        (json!([{"target": nested}]), "nested brackets"),
        (json!([{"target": "$..*..*..*..*"}]), "uses of `..`"),
        (json!([{"target": format!("${}", "[*,*]".repeat(20))}]), "combinations"),
        (doubling.collect(), "limit"),
    ] {
        let printed = apply(&document, overlay("1.1.0", actions), 1);
        assert_has(&printed.err, &["edits", said]);
        assert_eq!(printed.out, "");
    }
}

#[test]
fn yaml_from_windows_works_and_an_idle_target_warns() {
    let text = "\u{feff}overlay: 1.0.0\r\ninfo: {title: T, version: 1.0}\r\nactions:\r\n\
                - {target: $, update: {a: [b]}}\r\n- {target: $.z, remove: true}\r\n";
    let saved: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let printed = apply(&json!({"a": 1}), saved, 0);
    assert_eq!(serde_json::from_str::<Value>(&printed.out).unwrap(), json!({"a": ["b"]}));
    assert_eq!(printed.err, "warning: `$.z` matches nothing (at edits#/actions/1)\n");
}

#[test]
fn the_manuals_overlay_shapes_what_is_pulled_and_what_is_served() {
    let manual = fs::read_to_string(format!("{CHECKOUT}/docs/guides/curation.md")).unwrap();
    let example = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let (folder, spec) = (tempdir().unwrap(), fixture("desk.yaml"));
    fs::write(folder.path().join("edits.yaml"), example).unwrap();
    let run = |words: &[&str]| mcpgen(words).current_dir(&folder).exits(0);

    let listed = run(&["list", "--spec", &spec, "--overlay", "edits.yaml"]).out;
    assert_has(&listed, &["find_tickets"]);
    let pull = ["pull", "--spec", &spec, "--overlay", "edits.yaml", "--out", "desk"];
    assert_eq!(run(&pull).err, "");
    let pulled = files(&folder.path().join("desk"));
    assert_has(&pulled["mcpgen.toml"], &["overlays = [\"../edits.yaml\"]"]);
    assert!(!pulled["mcpgen.lock.json"].contains("/admin"));

    assert_eq!(run(&pull).err, "", "the overlay was applied twice");
    run(&["pull", "--check", "--out", "desk"]);
    assert_eq!(run(&["list", "--config", "desk/mcpgen.toml"]).out, listed);
    fs::remove_file(folder.path().join("desk/mcpgen.lock.json")).unwrap();
    assert_eq!(run(&["list", "--config", "desk/mcpgen.toml"]).out, listed);
}

#[test]
fn x_mcp_on_an_operation_beats_its_path_item_and_its_tag() {
    let mut description = json!({
        "openapi": "3.1.0",
        "tags": [{"name": "inner", "x-mcp": {"exclude": true, "title": "Inner"}}],
        "paths": {
            "/a": {"get": {"operationId": "hidden", "tags": ["inner"]}},
            "/b": {"get": {"operationId": "shown", "tags": ["inner"], "x-mcp": true}},
            "/c": {
                "x-mcp": {"effect": "read", "description": "Shared."},
                "post": {"operationId": "query", "x-mcp": {"efect": "write"}},
                "put": {"operationId": "wipe", "x-mcp": {"effect": "destructive"}},
                "get": {"x-mcp": false},
            },
        },
    });
    let folder = tempdir().unwrap();
    let pull = |description: &Value| {
        fs::write(folder.path().join("api"), description.to_string()).unwrap();
        let pull = ["pull", "--spec", "api", "--out", "out", "--runtime-path", CHECKOUT];
        let warnings = mcpgen(&pull).current_dir(&folder).exits(0).err;
        let lock = &files(folder.path())["out/mcpgen.lock.json"];
        let lock: Value = serde_json::from_str(lock).unwrap();
        let facts = |it: &Value| json!([it["name"], it["effect"], it["title"], it["description"]]);
        (Value::from_iter(lock["operations"].as_array().unwrap().iter().map(facts)), warnings)
    };
    let (tools, warnings) = pull(&description);
    let wanted = json!([
        ["query", "read", null, "Shared."],
        ["shown", "read", "Inner", null],
        ["wipe", "destructive", null, "Shared."],
    ]);
    assert_eq!(tools, wanted);
    assert_has(&warnings, &["`efect` is ignored", "#/paths/~1c/post/x-mcp/efect"]);
    assert_eq!(warnings.lines().count(), 1, "{warnings}");

    description["paths"]["/c"]["post"]["x-mcp"] = json!({"name": "askAll"});
    assert_eq!(pull(&description).0[0][0], "ask_all");
}
