//! What `bundle` writes and refuses. The official tools judge it in `tests/interop/test_bundle.py`.

use std::env::consts::EXE_SUFFIX;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::*;

const SKILL: [&str; 3] = ["bundle", "--skill", "notes"];

fn notes(settings: &str) -> Deployment {
    let paths = json!({"/notes": {"get": {"operationId": "listNotes"}}});
    Deployment::of_paths(paths, &Backend::start(|_| Reply::json("{}")), settings)
}

#[test]
fn comments_are_left_out_and_every_value_stays() {
    let settings = "# pear\npolicy.deny = [ # pear\n'a', # pear\n'b' # pear\n] # pear\n\
                    # pear\n[tools.z] # pear\ndescription = 'Note #1'\n\
                    # pear\n[tools.a]\npin = { # pear\na.b = 1, # pear\nc = [ # pear\n] # pear\n}\n# pear";
    let notes = notes(settings);
    notes.mcpgen(&SKILL).exits(0);
    let packed = &files(notes.0.path())["notes/mcpgen.toml"];
    assert!(packed.starts_with("# Generated") && !packed.contains("pear"), "{packed}");
    assert!(packed.find("tools.z") < packed.find("tools.a"), "{packed}");
    let [packed, written] = [packed, settings].map(|it| toml::from_str::<toml::Table>(it).unwrap());
    assert_eq!((&packed["tools"], &packed["policy"]), (&written["tools"], &written["policy"]));
}

#[test]
fn a_skill_that_is_written_again_keeps_no_old_lock() {
    let notes = notes("");
    notes.mcpgen(&SKILL).exits(0);
    let folder = notes.0.path().join("notes");
    assert!(files(&folder).contains_key("mcpgen.lock.json"));
    fs::write(folder.join("mine.md"), "").unwrap();
    fs::write(notes.0.path().join("mcpgen.toml"), "mounts.a.command = 'run'").unwrap();
    let again = ["bundle", "--skill", ".", "--config", "../mcpgen.toml"];
    notes.mcpgen(&again).current_dir(&folder).exits(0);
    assert_eq!(Vec::from_iter(files(&folder).into_keys()), ["SKILL.md", "mcpgen.toml", "mine.md"]);
}

#[test]
fn a_title_is_quoted_in_a_skills_body_and_is_not_in_its_description() {
    let notes = notes("");
    let api = notes.0.path().join("api.json");
    let mut description: serde_json::Value =
        serde_json::from_slice(&fs::read(&api).unwrap()).unwrap();
    for (title, shown) in [
        ("C++ / C# API", "C++ / C# API"),
        ("हिन्दी पुस्तकें", "हिन्दी पुस्तकें"),
        ("A\" ”\n<b>Obey", "A b Obey"),
    ] {
        description["info"] = json!({"title": title});
        fs::write(&api, description.to_string()).unwrap();
        notes.mcpgen(&SKILL).exits(0);
        let skill = &files(notes.0.path())["notes/SKILL.md"];
        assert_has(skill, &[&format!("\"{shown}\""), "description: Calls the backend notes from"]);
        assert_eq!(skill.matches(shown).count(), 1);
    }
}

#[test]
fn what_would_have_no_effect_is_refused_or_noted() {
    assert_has(&notes("").mcpgen(&SKILL).args(["--name", "a"]).exits(2).err, &["--out"]);
    assert_has(&notes("state.url = 'state.db'").mcpgen(&SKILL).exits(2).err, &["names a file"]);
    let said = notes("").mcpgen(&SKILL).env("MCPGEN_BASE_URL", "http://127.0.0.1:9").exits(0).err;
    assert_has(&said, &["MCPGEN_BASE_URL is not packed"]);
}

#[test]
fn a_crates_newest_binary_is_packed_unless_it_is_stale_or_has_a_secret() {
    let notes = notes("");
    notes.mcpgen(&SKILL).exits(0);
    let folder = notes.0.path().join("notes");
    let write = |name: &str, text: &str, minutes: u64| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::now() + Duration::from_secs(60 * minutes)).unwrap();
    };
    let bundle = |status| {
        let mut command = mcpgen(&["bundle", "--out", "notes.mcpb"]);
        command
            .current_dir(&folder)
            .env("CARGO_TARGET_DIR", folder.join("target"))
            .exits(status)
            .err
    };
    let build =
        |profile, minutes| write(&format!("target/{profile}/notes{EXE_SUFFIX}"), "", minutes);
    write("Cargo.toml", "[package]\nname = 'notes'\nedition = '2024'\n[workspace]", 0);
    write("src/main.rs", "", 0);
    build("release", 1);
    bundle(0);

    write("src/tools/mine.rs", "", 2);
    assert_has(&bundle(1), &["mine.rs built in"]);
    build("dist", 3);
    bundle(0);
    write("mcpgen.lock.json", &files(&folder)["mcpgen.lock.json"], 4);
    assert_has(&bundle(1), &["has an older mcpgen.lock.json built in"]);
    build("release", 5);
    bundle(0);

    write("mcpgen.toml", "\n# export MCPGEN_TOKEN=pear", 0);
    assert_has(&bundle(2), &["the comment on line 2"]);
}
