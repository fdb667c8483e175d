//! A crate keeps its Rust signatures until it is upgraded. The fixture is what 0.1 generated.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::released::write_crate;
use crate::support::*;

const LOCK: &str = "mcpgen.lock.json";

fn description() -> String {
    fixture("0.1-writes/harbour.yaml")
}

/// The manifest and `main.rs` of the released crate, around the harbour's lock, code and tools.
fn write_old_crate(folder: &Path) {
    write_crate(folder, CHECKOUT);
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    // Crates that share a target folder need different names.
    fs::write(folder.join("Cargo.toml"), manifest.replace("\"released\"", "\"harbour\"")).unwrap();
    fs::write(folder.join("mcpgen.toml"), "policy.allow_writes = true").unwrap();
    fs::remove_dir_all(folder.join("src/generated")).unwrap();
    fs::create_dir(folder.join("src/generated")).unwrap();
    for (name, text) in files(fixture("0.1-writes/crate").as_ref()) {
        fs::write(folder.join(name), text).unwrap();
    }
}

fn pull(folder: &Path, flags: &[&str]) -> Command {
    let mut command = mcpgen(&["pull", "--spec", &description(), "--out"]);
    command.arg(folder).args(flags);
    command
}

/// The format and the edition.
fn versions(folder: &Path) -> Value {
    let lock: Value = fs::read_to_string(folder.join(LOCK)).unwrap().parse().unwrap();
    json!([lock["mcpgen_lock"], lock["edition"]])
}

fn code(folder: &Path) -> BTreeMap<String, String> {
    rust_files(&folder.join("src/generated"))
}

#[test]
fn a_crate_of_0_1_that_sends_a_patch_and_xml_builds_after_a_pull() {
    let folder = crate_folder("harbour");
    write_old_crate(&folder);
    fs::copy(format!("{CHECKOUT}/Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let backend = Backend::start(|_| Reply::json("{}"));
    let sent = |tool: &str, arguments: &str| {
        compiled("harbour", &["call", tool, arguments, "--base-url", &backend.url]).exits(0);
        Vec::from_iter(backend.take().into_iter().map(|it| format!("{} {}", it.method, it.body)))
    };
    pull(&folder, &[]).exits(0);
    cargo(&folder, &["build"]).exits(0);
    let patch = r#"PATCH {"name":"East","berths":0,"note":"closed"}"#;
    assert_eq!(sent("close_pier", "{}"), [patch, "POST <Parcel><grams>20</grams></Parcel>"]);

    // The same tools would not have survived the new rules.
    pull(&folder, &["--upgrade"]).exits(0);
    assert_has(&cargo(&folder, &["build"]).exits(101).err, &["src/tools.rs"]);
    let no_tools = "use mcpgen_runtime::ServerBuilder as B;\npub fn register(it: B) -> B { it }";
    fs::write(folder.join("src/tools.rs"), no_tools).unwrap();
    cargo(&folder, &["build"]).exits(0);
    assert_eq!(sent("change_pier", r#"{"id":3,"body":{"note":"x"}}"#), [r#"PATCH {"note":"x"}"#]);
    let parcel = sent("send_parcel", r#"{"body":{"grams":5,"depot":"7"}}"#);
    assert_eq!(parcel, [r#"POST <Parcel depot="7"><grams>5</grams></Parcel>"#]);
    let photo = sent("add_photo", r#"{"body":[{"caption":"Dawn"},{"base64":"aGk="}]}"#);
    assert_has(&photo[0], &[r#"{"caption":"Dawn"}"#, "image/png\r\n\r\nhi"]);
    assert_eq!(sent("add_photo", r#"{"body":[{"caption":"Dawn"},{"text":"hi"}]}"#), photo);
}

#[test]
fn only_an_upgrade_changes_the_code_of_an_old_crate() {
    let (old, new) = (tempdir().unwrap(), tempdir().unwrap());
    let (old, new) = (old.path(), new.path());
    write_old_crate(old);
    let before = code(old);

    let offer = pull(old, &["--check"]).exits(0).err;
    let gains = [
        "`mcpgen pull --upgrade`",
        "the fields that change (change_pier)",
        "may be left out (add_pier)",
        "typed fields (send_parcel)",
        "unnamed parts is an array (add_photo)",
        "not a file (log_tides)",
    ];
    assert_has(&offer, &gains);
    assert_has(&pull(old, &[]).exits(0).err, &gains);
    mcpgen(&["generate"]).current_dir(old).exits(0);
    for files in
        [&[LOCK, "--spec", &description()][..], &[LOCK, &description()], &[&description(), LOCK]]
    {
        mcpgen(&["diff"]).args(files).current_dir(old).exits(0);
    }
    let preview = pull(old, &["--check", "--upgrade"]).exits(1).out;
    assert_has(&preview, &["the edition was 1 and is now 2", "change_pier"]);
    assert_eq!((code(old), versions(old)), (before.clone(), json!([1, null])));

    assert!(!pull(old, &["--upgrade"]).exits(0).err.contains("--upgrade"));
    assert!(!pull(old, &[]).exits(0).err.contains("--upgrade"));
    pull(new, &["--runtime-path", CHECKOUT, "--name", "harbour"]).exits(0);
    assert_ne!(code(old), before);
    assert_eq!((code(old), versions(old)), (code(new), json!([2, 2])));
}

#[test]
fn no_upgrade_is_offered_where_it_would_change_no_tool() {
    let folder = tempdir().unwrap();
    write_crate(folder.path(), CHECKOUT);
    let library = ["pull", "--spec", &fixture("library.yaml")];
    assert!(!mcpgen(&library).current_dir(&folder).exits(0).err.contains("--upgrade"));

    write_old_crate(folder.path());
    let offer = pull(folder.path(), &["--include", "log_tides"]).exits(0).err;
    assert!(offer.contains("json-seq") && !offer.contains("PATCH"), "{offer}");
}

#[test]
fn the_first_lock_of_a_build_script_has_the_edition_that_the_script_had() {
    for (calls, edition) in [
        (".spec(\"a.yaml\")", json!(null)),
        (".spec(\"a.yaml\").edition(2)", json!(2)),
        ("", json!(2)),
    ] {
        let folder = tempdir().unwrap();
        let script = format!("fn main() {{ mcpgen_codegen::Build::new(){calls}.run().unwrap() }}");
        fs::write(folder.path().join("build.rs"), script).unwrap();
        fs::write(folder.path().join("Cargo.toml"), "").unwrap();
        pull(folder.path(), &[]).exits(0);
        assert_eq!(versions(folder.path())[1], edition, "{calls}");
    }
}

#[test]
fn a_lock_has_the_lowest_format_that_holds_it() {
    for (tool, format) in [("*pier", 1), ("log_tides", 1), ("send_parcel", 2), ("add_photo", 2)] {
        let folder = tempdir().unwrap();
        pull(folder.path(), &["--runtime-path", CHECKOUT, "--include", tool]).exits(0);
        assert_eq!(versions(folder.path()), json!([format, 2]), "{tool}");
    }
}

#[test]
fn a_lock_of_format_2_is_served() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let lock = fixture("0.2/harbour.lock.json");
    let flags = ["serve", "--spec", &lock, "--allow-writes", "--base-url", &backend.url];
    let mut client = Client::start(&mut mcpgen(&flags));
    client.call("send_parcel", json!({"body": {"grams": 5, "depot": "7"}}));
    client.call("add_photo", json!({"body": [{}, {"base64": "aGk="}]}));
    let sent = backend.take();
    assert_eq!(sent[0].body, r#"<Parcel depot="7"><grams>5</grams></Parcel>"#);
    assert_has(&sent[1].body, &["Content-Type: image/png\r\n\r\nhi"]);
}
