//! What users made with a released version still opens and builds. Those fixtures are never regenerated.

use std::fs;
use std::path::Path;

use mcpgen_catalog::Catalog;
use mcpgen_config::Config;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::*;

/// Each has a folder in `tests/fixtures`.
const VERSIONS: [&str; 2] = ["0.1", "0.2"];

/// Writes the crate of 0.1, whose manifest finds the libraries in the folder `libraries`.
pub(crate) fn write_crate(folder: &Path, libraries: &str) {
    write_crate_of("0.1", folder, libraries);
}

fn write_crate_of(version: &str, folder: &Path, libraries: &str) {
    for (name, text) in files(fixture(&format!("{version}/crate")).as_ref()) {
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

/// Gives a deployment the state database of a version, which must export the journal that it did.
pub(crate) fn restore_database(deployment: &Deployment, version: &str) {
    let released = |name: &str| fixture(&format!("{version}/{name}"));
    fs::copy(released("state.db"), deployment.0.path().join("state.db")).unwrap();
    let journal = deployment.mcpgen(&["journal", "--json"]).exits(0).out;
    assert_eq!(journal, fs::read_to_string(released("journal.jsonl")).unwrap());
}

#[test]
fn a_crate_builds_as_it_was_and_generates_again_from_its_lock() {
    for (version, name) in VERSIONS.into_iter().zip(["released", "released-two"]) {
        let folder = crate_folder(name);
        write_crate_of(version, &folder, CHECKOUT);
        fs::copy(format!("{CHECKOUT}/Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        assert_builds_and_answers(&folder, name);

        mcpgen(&["generate"]).current_dir(&folder).exits(0);
        assert_builds_and_answers(&folder, name);
    }
}

#[test]
fn a_lock_loses_nothing_when_it_is_read() {
    for version in VERSIONS {
        let mut locks = files(fixture(version).as_ref());
        locks.retain(|name, _| name.ends_with(".lock.json"));
        assert!(locks.len() > 3);
        for (name, text) in locks {
            let written = Catalog::from_lock(&text).unwrap().to_lock().unwrap();
            let [written, text] = [written, text].map(|it| it.parse::<Value>().unwrap());
            assert_eq!(written, text, "{version}/{name}");
        }
    }
}

#[test]
fn every_key_of_the_settings_is_still_known() {
    let path = fixture("0.2/every-key.toml");
    Config::parse(fs::read_to_string(&path).unwrap(), path.as_ref()).unwrap();
}

#[test]
fn a_lock_of_each_kind_is_served() {
    let kinds = [("lunora", "jars_add"), ("convex", "scores_record"), ("openrpc", "room_set")];
    for (version, (kind, tool)) in VERSIONS.iter().flat_map(|it| kinds.map(|kind| (it, kind))) {
        let folder = tempdir().unwrap();
        let lock = fixture(&format!("{version}/{kind}.lock.json"));
        fs::copy(lock, folder.path().join("mcpgen.lock.json")).unwrap();
        assert_has(&mcpgen(&["list", "--allow-writes"]).current_dir(&folder).exits(0).out, &[tool]);
    }
}

#[test]
fn the_state_database_of_0_1_keeps_its_journal_and_its_works() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let settings = "state = { url = 'sqlite://state.db', name = 'desk' }\nworks.enabled = true";
    let desk = Deployment::new("desk.yaml", &backend, settings);
    restore_database(&desk, "0.1");

    let mut client = desk.serve(&[]);
    let id = client.call("work_list", json!({}))["structuredContent"]["works"][0]["id"].take();
    let work = client.call("work_select", json!({"id": id}))["structuredContent"].take();
    assert_eq!(work["calls"][1]["outcome"], "ok");
    assert_eq!(work["open_questions"][0]["question"], "Which queue?");
}
