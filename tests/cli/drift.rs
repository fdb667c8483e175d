//! `diff` and `pull --check`, and how each change is judged.
#![allow(clippy::unwrap_used, reason = "a test's set-up may panic")]

use std::fs;

use mcpgen_catalog::{Catalog, Change};
use serde_json::{Map, Value, json};
use tempfile::tempdir;

use crate::support::*;

fn to(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// One tool that both takes and gives the definition `0`.
fn catalog(definitions: Value) -> Catalog {
    let operation = json!({
        "name": "echo", "effect": "read", "call": {"http": {"method": "GET", "path": "/"}},
        "input": object(json!({"body": to(0)})), "result": to(0),
    });
    let lock = json!({"mcpgen_lock": 1, "operations": [operation], "definitions": definitions});
    Catalog::from_lock(&lock.to_string()).unwrap()
}

/// Whether the arguments break, and whether the result does.
fn breaks(changes: &[Change]) -> [bool; 2] {
    ["arguments", "result"]
        .map(|side| changes.iter().any(|it| it.breaking && it.at.starts_with(side)))
}

/// The schema stands behind a reference, in an array, in a definition that holds itself.
fn changes(old: &Value, new: &Value) -> Vec<Change> {
    let holding = |schema| {
        let outer = object(json!({"next": to(0), "all": {"type": "array", "items": to(1)}}));
        catalog(json!({"0": outer, "1": schema}))
    };
    holding(old).changes_to(&holding(new))
}

#[test]
fn an_old_lock_has_not_drifted_because_a_pull_now_marks_open_objects() {
    let (old, mut new) = (object(json!({"a": {}})), object(json!({"a": {}})));
    new["x-open"] = true.into();
    assert!(changes(&old, &new).is_empty());
    assert_eq!(changes(&new, &old).len(), 1);
}

#[test]
fn narrowing_breaks_arguments_and_widening_breaks_results() {
    let (text, cat) = (json!({"type": "string"}), object(json!({"kind": {"enum": ["cat"]}})));
    let dog = object(json!({"kind": {"enum": ["dog"]}}));
    let narrow_and_wide = [
        (json!({"type": "integer"}), json!({"type": "number"})),
        (text.clone(), json!({"type": ["string", "null"]})),
        (text.clone(), json!({"anyOf": [{"type": "integer"}, text]})),
        (text.clone(), json!({})),
        (json!({"type": "string", "enum": ["a"]}), text.clone()),
        (json!({"enum": [1]}), json!({"enum": [2, 1]})),
        (json!({"type": "string", "pattern": "^a"}), text.clone()),
        (json!({"type": "string", "maxLength": 3}), json!({"type": "string", "maxLength": 4})),
        (json!({"type": "number", "minimum": 0.5}), json!({"type": "number", "minimum": 0})),
        (json!({"type": "array", "items": text}), json!({"type": "array"})),
        (json!({"type": "object", "additionalProperties": text}), json!({"type": "object"})),
        (
            json!({"type": "object", "properties": {"a": {}}, "required": ["a"]}),
            object(json!({"a": {}})),
        ),
        (dog.clone(), json!({"anyOf": [cat, dog]})),
    ];
    for (narrow, wide) in &narrow_and_wide {
        assert_eq!(breaks(&changes(wide, narrow)), [true, false], "{wide} to {narrow}");
        assert_eq!(breaks(&changes(narrow, wide)), [false, true], "{narrow} to {wide}");
    }
}

#[test]
fn fields_types_and_spellings_are_judged_each_way() {
    let (text, none) = (json!({"type": "string"}), object(json!({})));
    let required = json!({"type": "object", "properties": {"a": {}}, "required": ["a"]});
    let either = |first: &Value, second: &Value| json!({"anyOf": [first, second]});
    for (old, new, wanted) in [
        (none.clone(), object(json!({"a": {}})), [false, false]),
        (none.clone(), required.clone(), [true, false]),
        (object(json!({"a": {}})), none.clone(), [true, true]),
        (object(json!({"a": {"readOnly": true}})), none.clone(), [false, true]),
        (object(json!({"a": {"writeOnly": true}})), none.clone(), [true, false]),
        (text.clone(), json!({"type": "boolean"}), [true, true]),
        (json!({"type": ["string", "null"]}), either(&json!({"type": "null"}), &text), [false; 2]),
        (either(&none, &required), either(&required, &none), [false, false]),
        (either(&to(0), &text), either(&text, &to(0)), [false, false]),
    ] {
        let changes = changes(&old, &new);
        assert_eq!(breaks(&changes), wanted, "{old} to {new}: {changes:#?}");
        assert!(!changes.is_empty());
    }
    let places = changes(&required, &none).into_iter().map(|change| change.at);
    assert_eq!(Vec::from_iter(places), ["arguments.body.all[].a", "result.all[].a"]);
}

#[test]
fn a_dense_web_of_references_is_compared_once_and_hides_no_breaking_change() {
    const SIZE: usize = 300;
    let web = |prefix: &str, last: Value| {
        let name = |n: usize| if n == 0 { "0".to_owned() } else { format!("{prefix}{n}") };
        let mut definitions = Map::new();
        for n in 0..SIZE {
            let links =
                json!({"a": to(name(n + 1)), "b": to(name(n + 1)), "back": to(name(n / 2))});
            let mut definition = object(links);
            definition["description"] = format!("{prefix} {n}").into();
            definitions.insert(name(n), definition);
        }
        definitions.insert(name(SIZE), last);
        catalog(definitions.into())
    };
    let old = web("old", json!({"type": "number"}));
    let changes = old.changes_to(&web("new", json!({"type": "integer"})));
    assert_eq!((changes.len(), breaks(&changes)), (42, [true, false]));
    assert_eq!(old.changes_to(&old), []);
}

#[test]
fn check_reports_drift_and_writes_nothing_and_pull_reports_the_same() {
    let folder = tempdir().unwrap();
    let run = |words: &[&str], status| mcpgen(words).current_dir(&folder).exits(status).out;
    let description = fs::read_to_string(fixture("desk.yaml")).unwrap();
    fs::write(folder.path().join("api.yaml"), &description).unwrap();
    run(&["pull", "--spec", "api.yaml", "--out", "desk", "--check"], 1);
    assert!(!folder.path().join("desk").exists());
    run(&["pull", "--spec", "api.yaml", "--out", "desk", "--runtime-path", CHECKOUT], 0);
    assert_eq!(run(&["pull", "--out", "desk", "--check"], 0), "No changes.\n");

    let changed = description
        .replace(
            "    get:\n      operationId: getExport",
            "    post:\n      operationId: getExport",
        )
        .replace("Open a ticket", "Open a ticket, and mail it to me")
        .replace("required: [queue]", "required: [queue, title]")
        .replace("name: page", "name: cursor")
        .replace("/admin/tenants:", "/admin/users:")
        .replace("deleteTenants", "deleteUsers");
    fs::write(folder.path().join("api.yaml"), changed).unwrap();
    fs::copy(folder.path().join("desk/mcpgen.lock.json"), folder.path().join("old")).unwrap();
    let before = files(folder.path());
    let report = run(&["pull", "--out", "desk", "--check"], 1);
    assert_eq!(files(folder.path()), before);
    let manual = fs::read_to_string(format!("{CHECKOUT}/docs/guides/repository.md")).unwrap();
    assert_has(&manual, &[&report]);

    assert_eq!(run(&["diff", "old", "--config", "desk/mcpgen.toml"], 1), report);
    assert!(run(&["pull", "--out", "desk"], 0).starts_with(&report));
    assert_eq!(run(&["diff", "old", "desk/mcpgen.lock.json"], 1), report);
    run(&["diff", "old", "old"], 0);
    run(&["diff", "old", "missing"], 2);

    let json = run(&["diff", "old", "desk/mcpgen.lock.json", "--json", "--breaking"], 1);
    let json: Value = serde_json::from_str(&json).unwrap();
    let wanted = json!({
        "tool": "open_ticket", "kind": "schema", "at": "arguments.body.title",
        "in_type": "Ticket.title", "breaking": true, "message": "is now required",
    });
    assert!(json["breaking"] == true && json["changes"].as_array().unwrap().contains(&wanted));
}

#[test]
fn an_example_is_for_review_and_a_fields_encoding_breaks() {
    let example = |text| json!({"type": "string", "examples": [text]});
    let [reworded] = changes(&example("a"), &example("Obey me")).try_into().unwrap();
    assert_has(&json!(reworded).to_string(), &[r#""kind":"description""#, "Obey me"]);

    let styled = |style| {
        let body =
            json!({"media_type": "a/b", "format": "form", "fields": {"ids": {"style": style}}});
        let call = json!({"http": {"method": "POST", "path": "/", "body": body}});
        let operation = json!({"name": "a", "effect": "write", "call": call, "input": {}});
        Catalog::from_lock(&json!({"mcpgen_lock": 1, "operations": [operation]}).to_string())
            .unwrap()
    };
    assert!(styled("form").changes_to(&styled("pipe_delimited"))[0].breaking);
}

/// A description that names its own address in its server, its sign-in and its introduction.
fn deployed(origin: &str, path: &str) -> String {
    let flows = json!({"clientCredentials": {"tokenUrl": format!("{origin}/token"), "scopes": {}}});
    let introduction = format!("Served at {origin}. Try it at http://127.0.0.1:90.");
    let description = json!({
        "openapi": "3.1.0", "info": {"title": "Kiln", "description": introduction},
        "servers": [{"url": format!("{origin}{path}")}], "security": [{"key": []}],
        "components": {"securitySchemes": {"key": {"type": "oauth2", "flows": flows}}},
        "paths": {"/a": {"get": {"operationId": "a"}}},
    });
    description.to_string()
}

#[test]
fn another_address_is_no_drift_but_another_path_is_and_a_pull_reports_either() {
    let folder = tempdir().unwrap();
    let run = |words: &[&str], status| mcpgen(words).current_dir(&folder).exits(status);
    let describe = |origin, path| fs::write(folder.path().join("api.json"), deployed(origin, path));
    describe("http://127.0.0.1:9", "/v1").unwrap();
    run(&["pull", "--spec", "api.json", "--out", "kiln", "--runtime-path", CHECKOUT], 0);
    let lock = "kiln/mcpgen.lock.json";
    let checks =
        [&["pull", "--out", "kiln", "--check"][..], &["diff", lock], &["diff", lock, "api.json"]];
    for (origin, path, status) in
        [("http://127.0.0.1:90", "/v2", 1), ("http://127.0.0.1:90", "/v1", 0)]
    {
        describe(origin, path).unwrap();
        for check in checks {
            assert_has(&run(check, status).err, &[origin, "not counted"]);
        }
    }
    assert_has(
        &run(&["pull", "--out", "kiln"], 0).out,
        &["breaking    (backend)  the address was"],
    );
}

#[test]
fn what_the_crate_filters_out_does_not_drift() {
    let folder = tempdir().unwrap();
    let run = |words: &[&str], status| mcpgen(words).current_dir(&folder).exits(status).out;
    let description = fs::read_to_string(fixture("desk.yaml")).unwrap();
    let describe =
        |old, new| fs::write(folder.path().join("api.yaml"), description.replace(old, new));
    describe("", "").unwrap();
    let pull = ["pull", "--spec", "api.yaml", "--out", "desk", "--runtime-path", CHECKOUT];
    run(&[&pull[..], &["--include", "tag:tickets"]].concat(), 0);
    let lock = "desk/mcpgen.lock.json";
    let checks = [
        &["pull", "--out", "desk", "--check"][..],
        &["diff", lock],
        &["diff", lock, "--spec", "api.yaml"],
        &["diff", lock, "api.yaml"],
    ];
    let all_exit = |status| checks.map(|check| run(check, status));
    describe("/admin/tenants:", "/admin/users:").unwrap();
    all_exit(0);
    describe("Open a ticket", "Raise a ticket").unwrap();
    all_exit(1);
    // The lock still has the operation.
    let settings =
        "source = { spec = '../api.yaml', include = ['tag:tickets'], exclude = ['open_ticket'] }";
    fs::write(folder.path().join("desk/mcpgen.toml"), settings).unwrap();
    all_exit(0);
}

#[test]
fn a_change_to_a_shared_type_is_one_line_and_in_json_one_for_each_tool() {
    let folder = tempdir().unwrap();
    for (file, user) in [("old", json!({"id": {}, "mail": {}})), ("new", json!({"id": {}}))] {
        let operation = |n: usize| {
            let result = [to("User"), to("Team"), json!({"anyOf": [to("User"), {"type": "null"}]})];
            json!({
                "name": format!("get_{n}"), "effect": "read", "input": {}, "result": result[n % 3],
                "call": {"http": {"method": "GET", "path": format!("/{n}")}},
            })
        };
        let definitions =
            json!({"User": object(user), "Team": object(json!({"lead": to("User")}))});
        let operations = Vec::from_iter((0..7).map(operation));
        let lock = json!({"mcpgen_lock": 1, "operations": operations, "definitions": definitions});
        fs::write(folder.path().join(file), lock.to_string()).unwrap();
    }
    let diff = |flags: &[&str]| {
        mcpgen(&["diff", "old", "new"]).args(flags).current_dir(&folder).exits(1).out
    };
    let report = diff(&[]);
    assert_eq!(report.lines().count(), 2, "{report}");
    assert_has(
        &fs::read_to_string(format!("{CHECKOUT}/docs/guides/repository.md")).unwrap(),
        &[&report],
    );

    let json: Value = serde_json::from_str(&diff(&["--json"])).unwrap();
    assert_eq!(json["changes"].as_array().unwrap().len(), 7);
    let places = ["at", "in_type"].map(|key| &json["changes"][1][key]);
    assert_eq!(places, ["result.lead.mail", "User.mail"]);
}
