//! Schemas on disk.

use serde_json::json;

use super::orchard::{Orchard, tool};
use crate::support::*;

#[test]
fn the_lock_and_the_code_are_pinned() {
    let orchard = Orchard::new();
    let Printed { out, err } = orchard.pull().exits(0);
    assert_has(&out, &["9 tools (6 reads, 3 writes)", "names no server"]);
    assert_eq!(err, "warning: subscriptions get no tools: `ripened`\n");
    insta::assert_snapshot!("lock", orchard.read("orchard/mcpgen.lock.json"));
    let code = rust_files(&orchard.path("orchard/src/generated"));
    let code: Vec<_> = code.iter().map(|(name, text)| format!("==> {name}\n{text}")).collect();
    insta::assert_snapshot!("code", code.join("\n"));

    // The new crate's own settings repeat the pull.
    assert_has(&orchard.mcpgen(&["pull", "--out", "orchard"]).exits(0).out, &["is up to date"]);
}

#[test]
fn only_a_lock_with_graphql_needs_the_second_format() {
    let orchard = Orchard::new();
    assert_eq!(orchard.lock()["mcpgen_lock"], 2);
    orchard.write("mcpgen.toml", format!("source.spec = '{}'", fixture("library.yaml")));
    let lock = orchard.lock();
    assert_eq!((&lock["mcpgen_lock"], lock.get("graphql")), (&json!(1), None));
}

#[test]
fn every_form_of_a_schema_gives_the_same_lock() {
    let orchard = Orchard::new();
    let (wanted, sdl) = (orchard.lock(), orchard.read("schema.graphql"));
    let saved = orchard.read("introspection.json");
    let bare = saved.parse::<serde_json::Value>().unwrap()["data"].to_string();
    let utf16 = [0xff, 0xfe].into_iter().chain(sdl.encode_utf16().flat_map(u16::to_le_bytes));
    orchard.edit("mcpgen.toml", "schema.graphql", "schema.yaml");
    for form in [
        saved.into_bytes(),
        bare.into_bytes(),
        format!("\u{feff}{}", sdl.replace('\n', "\r\n")).into_bytes(),
        sdl.replace('\n', " ").into_bytes(),
        utf16.collect(),
    ] {
        orchard.write("schema.yaml", form);
        assert_eq!(orchard.lock(), wanted);
    }
}

#[test]
fn flaws_that_change_no_tool_are_warnings() {
    let orchard = Orchard::new();
    let wanted = orchard.lock();
    orchard.edit("schema.graphql", "type Length {", "scalar String\ntype Length @key(by: 1) {");
    orchard.edit("schema.graphql", "  metres: Float!", "  metres: Float!\n  metres: Float!");
    orchard.edit("schema.graphql", "type Mutation {", "extend type Mutation {");
    let warnings = orchard.pull().exits(0).err;
    assert_has(&warnings, &["`@key`", "schema.graphql:53:13", "duplicate", "schema.graphql:55:3"]);
    assert_eq!(orchard.lock(), wanted);
}

#[test]
fn a_bad_schema_is_refused_with_its_line_and_column() {
    let lists = |depth| format!("{}Float{}", "[".repeat(depth), "]".repeat(depth));
    for (to, wanted) in [
        ("metres Float".to_owned(), "schema.graphql: not valid GraphQL at line 53, column 10"),
        ("metres: Flaot".into(), "line 53, column 11: the type `Flaot` is not defined"),
        ("metres: Sapling".into(), "line 53, column 11: `Sapling` stands where an output type"),
        ("metres(é: Int): Int".into(), "line 53, column 10"),
        ("metres:\u{a0}Float".into(), "line 53 has a no-break space"),
        (format!("metres: {}", lists(17)), "lists nest past the limit of 16"),
        (format!("metres: {}", lists(100_000)), "nested deeper than the limit of 250"),
    ] {
        let orchard = Orchard::new();
        orchard.edit("schema.graphql", "metres: Float!", &to);
        assert_has(&orchard.refusal(), &[wanted]);
    }
    let orchard = Orchard::new();
    orchard.write("schema.graphql", "type Pot { id: ID }");
    assert_has(&orchard.refusal(), &["no type `Query` or `Mutation`"]);
    orchard.write("schema.graphql", orchard.read("introspection.json").replace("metres", "a } b"));
    assert_has(&orchard.refusal(), &["in `Length`, `a } b` is not a GraphQL name"]);
}

#[test]
fn the_settings_give_a_scalar_its_schema_and_may_declare_it() {
    let orchard = Orchard::new();
    orchard.edit("schema.graphql", "\"A day, such as 2020-03-21.\"\nscalar Date", "");
    assert_eq!(orchard.lock()["definitions"]["Date"], json!({"type": "string", "format": "date"}));

    orchard.edit("mcpgen.toml", "scalars.Date", "scalars.Tree = {}\nscalars.Date");
    assert_has(&orchard.refusal(), &["`Tree` under [source.scalars]", "not a custom scalar"]);
    orchard.edit("mcpgen.toml", "scalars.Tree", "scalars.Tiem");
    assert_has(&orchard.pull().exits(0).err, &["`Tiem` under [source.scalars] is used nowhere"]);
}

#[test]
fn arguments_are_checked_as_graphql_would() {
    let backend = Backend::start(|_| Reply::json(r#"{"data": {}}"#));
    let orchard = Orchard::new();
    let flags = ["serve", "--allow-writes", "--base-url", &backend.url];
    let mut server = Client::start(&mut orchard.mcpgen(&flags));
    assert!(!json!(server.tools()).to_string().contains("x-open"));
    let sapling = |key: &str, value| json!({"input": {"name": "Oak", key: value}});
    for (tool, arguments, is_valid) in [
        ("tree", json!({"by": {"id": "7"}}), true),
        ("tree", json!({"by": {"id": 7}}), false),
        ("tree", json!({"by": {"id": "7"}}), true),
        ("tree", json!({"by": {"id": "7", "name": "Oak"}}), false),
        ("tree", json!({"by": {}}), false),
        ("trees", json!({"where": {"not": {"not": null, "state": ["REST"]}}}), true),
        ("trees", json!({"where": {"not": {"state": ["SNOW"]}}}), false),
        ("plant_tree", sapling("row", json!(i32::MAX)), true),
        ("plant_tree", sapling("row", json!(1_i64 << 31)), false),
        ("plant_tree", sapling("notes", json!({"any": [1]})), true),
        ("plant_tree", sapling("planted", json!({})), false),
    ] {
        server.call(tool, arguments.clone());
        let bodies = backend.take().into_iter().map(|it| it.body.parse::<serde_json::Value>());
        let sent: Vec<_> = bodies.map(|body| body.unwrap()["variables"].take()).collect();
        assert_eq!(sent, Vec::from_iter(is_valid.then(|| arguments.clone())), "{arguments}");
    }
}

#[test]
fn a_mutation_is_destructive_by_its_verb_wherever_that_stands() {
    let orchard = Orchard::new();
    let more = "removeHive: ID transferDelete: ID updateCanDeleteSetting: ID treeDelete(";
    orchard.edit("schema.graphql", "treeDelete(", more);
    let lock = orchard.lock();
    let names = ["remove_hive", "transfer_delete", "fell", "update_can_delete_setting", "ripe"];
    let effects = ["destructive", "destructive", "destructive", "write", "read"];
    assert_eq!(names.map(|name| tool(&lock, name)["effect"].clone()), effects);
}
