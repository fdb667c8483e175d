//! Operation files.

use serde_json::json;

use super::orchard::{Orchard, tool, tool_names};
use crate::support::*;

#[test]
fn root_fields_can_be_left_out_and_their_types_go_with_them() {
    let orchard = Orchard::new();
    orchard.edit("mcpgen.toml", "operations", "include = ['method:operation']\noperations");
    orchard.write("queries/more.graphql", "query Tree { tree(by: {id: 1}) { id } }");
    let lock = orchard.lock();
    assert_eq!(tool_names(&lock), ["fell", "look", "ripe", "tree"]);
    assert_eq!(tool(&lock, "tree")["tags"], json!(["more"]));
    assert!(!lock.to_string().contains("Sapling") && !lock.to_string().contains("girth"));
}

#[test]
fn a_schema_change_that_breaks_an_operation_fails_at_its_line_and_writes_nothing() {
    for (from, to, wanted) in [
        (
            "harvest(",
            "crop(",
            ["walks.graphql: not valid GraphQL at line 11, column 14", "`harvest`"],
        ),
        ("year: Int!", "year: Date!", ["walks.graphql: not valid GraphQL at line 11", "$year"]),
        ("  id: ID!\n", "", ["parts.graphql: not valid GraphQL at line 2, column 3", "`id`"]),
    ] {
        let orchard = Orchard::new();
        orchard.pull().exits(0);
        orchard.edit("schema.graphql", from, to);
        let before = files(orchard.0.path());
        assert_has(&orchard.pull().exits(1).err, &wanted);
        assert_has(&orchard.pull().arg("--check").exits(1).err, &wanted);
        assert_eq!(files(orchard.0.path()), before);
    }
}

#[test]
fn an_operation_that_takes_a_cursor_and_cannot_be_paged_gets_a_warning() {
    const PAGE: &str = "(after: $at) { nodes { id } pageInfo { hasNextPage endCursor } }";
    for (selection, warns) in [
        (format!("trees{PAGE}"), false),
        (format!("a: trees{PAGE} b: trees{PAGE}"), true),
        ("trees(after: $at) { nodes { id } pageInfo { endCursor } }".into(), true),
    ] {
        let orchard = Orchard::new();
        orchard.write("queries/more.graphql", format!("query More($at: String) {{ {selection} }}"));
        let Printed { out, err } = orchard.pull().exits(0);
        let said = out + &err;
        assert_eq!(said.contains("`More` takes a cursor but is not paged"), warns, "{said}");
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let nested = |depth| format!("{} id {}", "neighbour {".repeat(depth), "}".repeat(depth));
    let of_tree = |selection: &str| format!("query A {{ tree(by: {{id: 1}}) {{ {selection} }} }}");
    let doubling = (0..30).map(|n| {
        format!(
            "fragment F{n} on Tree {{ a: neighbour {{ ...F{0} }} b: neighbour {{ ...F{0} }} }}",
            n + 1
        )
    });
    let doubling = String::from_iter(doubling.skip(10)) + "fragment F30 on Tree { id }";
    for (text, wanted) in [
        ("\n{ season }".to_owned(), "line 2, column 1: an operation needs a name"),
        ("query A { season".into(), "bad.graphql: not valid GraphQL at line 1"),
        ("query Look { season }".into(), "`Look` is defined multiple times"),
        ("type A { a: Int }".into(), "must not contain"),
        (of_tree("...Lost"), "`Lost`"),
        (of_tree("...L") + "fragment L on Tree { ...L }", "cannot reference itself"),
        (of_tree("id: name id"), "bad.graphql: not valid GraphQL at line 1"),
        (of_tree(&nested(60)), "nest past the limit of 48"),
        (of_tree(&nested(100_000)), "nested deeper than the limit of 250"),
        (of_tree("...F10") + &doubling, "passes the limit of 1 MiB"),
    ] {
        let orchard = Orchard::new();
        orchard.write("queries/bad.graphql", text);
        assert_has(&orchard.refusal(), &[wanted]);
    }
    let orchard = Orchard::new();
    orchard.edit("mcpgen.toml", "queries/", "querys/");
    assert_has(&orchard.refusal(), &["querys/*.graphql: no file matches"]);
}

#[test]
fn files_are_found_and_read_as_people_keep_them() {
    let orchard = Orchard::new();
    let wanted = orchard.lock();
    let walks = orchard.read("queries/walks.graphql");
    orchard.write("queries/walks.graphql", format!("\u{feff}{}", walks.replace('\n', "\r\n")));
    orchard.write("queries/parts.graphql", "# Shared.\rfragment Label on Tree {\rid\rname\r}");
    orchard.write("queries/notes.graphql", "# To do.\n");
    orchard.write("queries/spare.graphql", "fragment Spare on Hive { id }");
    for patterns in ["'queries'", "'**/*.graphql', 'queries/walks.graphql'"] {
        let settings = orchard.read("mcpgen.toml");
        orchard.edit("mcpgen.toml", "\"queries/*.graphql\"", patterns);
        assert_eq!(orchard.lock(), wanted);
        orchard.write("mcpgen.toml", settings);
    }
    orchard.write("queries/a.graphql", "subscription S { ripened { id } }\nquery Old { season }");
    assert_has(
        &orchard.pull().exits(0).err,
        &[
            "`S` gets no tool",
            "notes.graphql has no operation",
            "old: the field `season` is deprecated",
        ],
    );
}

#[test]
fn a_key_is_required_only_where_every_reply_has_it() {
    let orchard = Orchard::new();
    let query = "query A($x: Boolean!) { tree(by: {id: 1}) {
        id @skip(if: $x) id  name @include(if: false)  state @include(if: true)
        ... @include(if: $x) { planted neighbour { name } }  neighbour { id } } }";
    orchard.write("queries/a.graphql", query);
    let lock = orchard.lock();
    let tree = &tool(&lock, "a")["result"]["properties"]["tree"];
    let keys = Vec::from_iter(tree["properties"].as_object().unwrap().keys());
    assert_eq!(keys, ["id", "state", "planted", "neighbour"]);
    assert_eq!(tree["required"], json!(["id", "state", "neighbour"]));
    assert_eq!(tree["properties"]["neighbour"]["required"], json!(["id"]));
}

#[test]
fn a_mount_takes_operations_beside_its_schema() {
    let backend = Backend::start(|_| Reply::json(r#"{"data": {"search": []}}"#));
    let orchard = Orchard::new();
    orchard.edit(
        "mcpgen.toml",
        "[source]",
        &format!("[mounts.farm]\nbackend.base_url = '{}'", backend.url),
    );
    let mut server = Client::start(&mut orchard.mcpgen(&["serve"]));
    let result = server.call("farm_look", json!({"text": "a"}));
    assert_eq!(result["structuredContent"], json!({"search": []}), "{result}");
    assert_has(&backend.take()[0].body, &["query Look("]);
}
