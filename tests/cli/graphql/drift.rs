//! What a change of the schema is reported as.

use super::orchard::Orchard;
use crate::support::*;

/// What `pull --check` prints after these edits of the schema.
#[track_caller]
fn drift(orchard: &Orchard, edits: &[(&str, &str)], status: i32) -> String {
    orchard.pull().exits(0);
    edits.iter().for_each(|(from, to)| orchard.edit("schema.graphql", from, to));
    orchard.pull().arg("--check").exits(status).out
}

#[test]
fn what_breaks_a_caller_is_told_from_what_does_not() {
    let edits = [
        ("treeDelete(id: ID!)", "treeDelete(id: ID!, why: String)"),
        ("  planted: Date\n  height", "  height"),
        ("  notes: Notes", "  notes: Notes!"),
    ];
    let said = drift(&Orchard::new(), &edits, 1);
    assert_has(
        &said,
        &[
            "breaking    plant_tree  arguments.input.notes: is now required",
            "Tree.planted: was removed",
            "compatible  tree_delete  arguments.why: was added",
        ],
    );
    assert!(!said.contains("another way"), "{said}");
}

#[test]
fn types_that_only_a_selection_reaches_are_one_line() {
    let edits = [("  girth: Float @deprecated\n", ""), ("  stack: String", "  stack: [String]")];
    let said = drift(&Orchard::new(), &edits, 1);
    let line = "what `_select` can reach changed in Fault, Tree; it can no longer name Tree.girth";
    assert_has(&said, &[line, "0 breaking changes"]);
    assert_eq!(said.lines().count(), 2, "{said}");
}

#[test]
fn what_no_tool_uses_is_no_drift() {
    drift(&Orchard::new(), &[("scalar Notes", "scalar Notes type Shed { id: ID }")], 0);

    let orchard = Orchard::new();
    orchard.edit("mcpgen.toml", "operations", "include = ['method:operation']\noperations");
    let edits = [("  girth:", "  age: Int\n  girth:"), ("  season:", "  hives: [Hive]\n  season:")];
    drift(&orchard, &edits, 0);

    orchard.edit("queries/walks.graphql", "[FRUIT]", "[BLOSSOM]");
    let said = orchard.pull().arg("--check").exits(1).out;
    assert_has(&said, &["ripe  the text of its operation changed"]);
}

#[test]
fn two_schemas_are_compared_with_the_operations_of_the_settings() {
    let orchard = Orchard::new();
    orchard
        .write("new.graphql", orchard.read("schema.graphql").replace("Int!): Float", "Int!): ID"));
    let mut diff =
        orchard.mcpgen(&["diff", "schema.graphql", "new.graphql", "--config", "mcpgen.toml"]);
    assert_has(&diff.exits(1).out, &["breaking    ripe  result.ripe.nodes[].kilos"]);
}
