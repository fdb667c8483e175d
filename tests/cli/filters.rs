//! `include` and `exclude` when a crate is written.
#![allow(clippy::unwrap_used, reason = "a test's set-up may panic")]

use std::fs;
use std::path::Path;

use mcpgen_catalog::Catalog;
use serde_json::json;
use tempfile::tempdir;

use crate::support::*;

fn pull(folder: &Path, flags: &[&str]) -> Printed {
    mcpgen(&["pull", "--out", "."]).args(flags).current_dir(folder).exits(0)
}

fn lock(folder: &Path) -> Catalog {
    Catalog::from_lock(&fs::read_to_string(folder.join("mcpgen.lock.json")).unwrap()).unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    lock(folder).operations.into_iter().map(|operation| operation.name).collect()
}

#[test]
fn flags_are_saved_once_and_later_ones_get_a_note() {
    let (folder, spec) = (tempdir().unwrap(), fixture("desk.yaml"));
    let folder = folder.path();
    let flags = ["--spec", &spec, "--include", "tag:tickets,tag:nope", "--exclude", "open_*"];
    assert_eq!(
        pull(folder, &flags).err,
        "warning: `tag:nope` under `include` matches no operation\n"
    );
    assert_eq!(names(folder), ["list_tickets", "search_tickets"]);
    let first = files(folder);
    assert!(!first["src/generated/tickets.rs"].contains("queue"));
    assert_has(&first["mcpgen.toml"], &["include = [\"tag:tickets\", \"tag:nope\"]"]);

    assert!(!pull(folder, &flags).err.contains("note"));
    pull(folder, &[]);
    assert_eq!(files(folder), first);

    let narrower = pull(folder, &["--exclude", "method:post"]);
    assert_has(&narrower.err, &["note: --exclude holds for this pull only"]);
    assert_has(&narrower.out, &["search_tickets  removed"]);
    assert_eq!(files(folder)["mcpgen.toml"], first["mcpgen.toml"]);
}

#[test]
fn a_filter_drops_what_only_the_excluded_reach_and_changes_no_name() {
    let to = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let holding = |name| json!({"type": "object", "properties": {"inner": to(name)}});
    let list = |name| {
        let reply = json!({"content": {"application/json": {"schema": to(name)}}});
        json!({"get": {"operationId": "list", "responses": {"200": reply}}})
    };
    let description = json!({
        "openapi": "3.1.0",
        "paths": {"/a": list("Own"), "/plums": list("Plum")},
        "components": {"schemas": {
            "Own": holding("Shared"), "Plum": holding("Shared"), "Shared": holding("Shared"),
        }},
    });
    let (source, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let spec = source.path().join("api.json");
    fs::write(&spec, description.to_string()).unwrap();
    pull(folder.path(), &["--spec", spec.to_str().unwrap(), "--exclude", "path:/a"]);
    assert_eq!(names(folder.path()), ["list_get_plums"]);
    assert_eq!(Vec::from_iter(lock(folder.path()).definitions.keys()), ["Plum", "Shared"]);
}

#[test]
fn pull_generate_and_serve_filter_by_the_names_and_effects_of_the_settings() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let settings = |filter: &str| {
        let rules = "tools.search_tickets = { effect = 'read' }\ntools.get_export.name = 'peek'";
        let text = format!("source.spec = '{}'\n{filter}\n{rules}", fixture("desk.yaml"));
        fs::write(folder.join("mcpgen.toml"), text).unwrap();
    };
    let list = || mcpgen(&["list", "--allow-writes"]).current_dir(folder).exits(0).out;
    settings("source.include = ['effect:read']\nsource.exclude = ['peek']");
    let served = list();
    assert_eq!(pull(folder, &[]).err, "");
    assert_eq!(names(folder), ["list_tickets", "search_tickets"]);
    assert_eq!(list(), served);

    settings("source.exclude = ['list_*']");
    mcpgen(&["generate"]).current_dir(folder).exits(0);
    let code = &files(folder)["src/generated/tickets.rs"];
    assert!(code.contains("search_tickets") && !code.contains("list_tickets"));
}

#[test]
fn an_operation_that_is_excluded_by_name_stays_so_when_a_namesake_comes() {
    let folder = tempdir().unwrap();
    let (spec, out) = (folder.path().join("api.json"), folder.path().join("out"));
    fs::create_dir(&out).unwrap();
    let mut paths = json!({"/kept": {"get": {"operationId": "kept"}}});
    for (path, expected) in [("/pears", &["kept"][..]), ("/a", &["kept", "list_get_a"])] {
        paths[path] = json!({"get": {"operationId": "list"}});
        fs::write(&spec, json!({"openapi": "3.1.0", "paths": paths}).to_string()).unwrap();
        pull(&out, &["--spec", spec.to_str().unwrap(), "--exclude", "list"]);
        assert_eq!(names(&out), expected);
    }
}
