//! What users made with version 0.1 still opens and builds. Those fixtures are never regenerated.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::tempdir;

use crate::support::*;

/// Writes the crate of 0.1, whose manifest finds the libraries in the folder `libraries`.
pub(crate) fn write_crate(folder: &Path, libraries: &str) {
    for (name, text) in files(fixture("0.1/crate").as_ref()) {
        let path = folder.join(name.trim_end_matches(".tmpl"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace("{{checkout}}", libraries)).unwrap();
    }
}

/// Builds that crate, and calls the hand-written tool that replaces an operation.
pub(crate) fn assert_builds_and_answers(folder: &Path, name: &str) {
    cargo(folder, &["build"]).exits(0);
    let backend = Backend::start(|_| Reply::json(r#"{"title": "Odes"}"#));
    let call = ["call", "get_book", r#"{"id": 1}"#, "--base-url", &backend.url];
    assert_eq!(compiled(name, &call).exits(0).out, "Odes\n");
}

#[test]
fn a_crate_builds_as_it_was_and_generates_again_from_its_lock() {
    let folder = crate_folder("released");
    write_crate(&folder, CHECKOUT);
    fs::copy(format!("{CHECKOUT}/Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    assert_builds_and_answers(&folder, "released");

    mcpgen(&["generate"]).current_dir(&folder).exits(0);
    assert_builds_and_answers(&folder, "released");
}

#[test]
fn a_lock_of_each_kind_is_served() {
    for (kind, tool) in
        [("lunora", "jars_add"), ("convex", "scores_record"), ("openrpc", "room_set")]
    {
        let folder = tempdir().unwrap();
        let lock = fixture(&format!("0.1/{kind}.lock.json"));
        fs::copy(lock, folder.path().join("mcpgen.lock.json")).unwrap();
        assert_has(&mcpgen(&["list", "--allow-writes"]).current_dir(&folder).exits(0).out, &[tool]);
    }
}

#[test]
fn a_state_database_keeps_its_journal_and_its_works() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let settings = "state = { url = 'sqlite://state.db', name = 'desk' }\nworks.enabled = true";
    let desk = Deployment::new("desk.yaml", &backend, settings);
    fs::copy(fixture("0.1/state.db"), desk.0.path().join("state.db")).unwrap();
    let journal = desk.mcpgen(&["journal", "--json"]).exits(0).out;
    assert_eq!(journal, fs::read_to_string(fixture("0.1/journal.jsonl")).unwrap());

    let mut client = desk.serve(&[]);
    let id = client.call("work_list", json!({}))["structuredContent"]["works"][0]["id"].take();
    let work = client.call("work_select", json!({"id": id}))["structuredContent"].take();
    assert_eq!(work["calls"][1]["outcome"], "ok");
    assert_eq!(work["open_questions"][0]["question"], "Which queue?");
}
