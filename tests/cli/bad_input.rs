//! Each mistake gets its own message, and leaves nothing behind.

use std::fs;

use tempfile::tempdir;

use crate::support::{Backend, Reply, Run, assert_has, files, fixture, mcpgen};

/// Runs `pull` in a folder with these files, and asserts that it fails and changes none.
#[track_caller]
fn refused(present: &[(&str, &str)], arguments: &[&str], status: i32, mentioned: &[&str]) {
    let folder = tempdir().unwrap();
    for (name, text) in present {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    let entries = || (files(folder.path()), fs::read_dir(&folder).unwrap().count());
    let before = entries();
    let mut pull = mcpgen(&["pull", "--out", "out"]);
    assert_has(&pull.args(arguments).current_dir(&folder).exits(status).err, mentioned);
    assert_eq!(entries(), before);
}

#[test]
fn a_deployment_that_is_down_or_asks_for_a_login() {
    let stopped = Backend::start(|_| Reply::json("{}")).url;
    refused(&[], &["--url", &stopped], 1, &[&stopped]);

    let login = Backend::start(|_| Reply::new(200, "text/html", "<!doctype html><form>Sign in"));
    refused(&[], &["--url", &login.url], 1, &["/openapi.json", "/swagger.json"]);

    let locked = Backend::start(|_| Reply::new(401, "text/plain", "no"));
    refused(&[], &["--url", &format!("{}/openapi.json", locked.url)], 1, &["401", "MCPGEN_"]);
}

#[test]
fn a_description_that_cannot_be_read() {
    refused(&[], &["--spec", "api.json"], 1, &["api.json"]);
    let json = [("api.json", "{\n  \"openapi\": \"3.1.0\",\n  \"paths\": {,}\n}")];
    refused(&json, &["--spec", "api.json"], 1, &["api.json", "line 3"]);
    let yaml = [("api.yaml", "openapi: 3.1.0\npaths:\n  /a: 1\n /b: 2\n")];
    refused(&yaml, &["--spec", "api.yaml"], 1, &["api.yaml", "line 4"]);
    refused(&[("api.json", "{\"name\": 1}")], &["--spec", "api.json"], 1, &["api.json", "OpenAPI"]);
}

#[test]
fn an_output_folder_that_is_not_ours() {
    let spec = ["--spec", &fixture("library.yaml")];
    refused(&[("out/thesis.txt", "mine")], &spec, 2, &["out is not empty", "--out"]);
    refused(&[("out", "a file")], &spec, 2, &["cannot be used as a folder"]);
    refused(&[("out/mcpgen.lock.json", "<<<<<<< HEAD")], &spec, 1, &["mcpgen.lock.json", "line 1"]);
    refused(&[("out/mcpgen.lock.json", "{\"mcpgen_lock\": 99}")], &spec, 1, &["upgrade mcpgen"]);
    let own = [("out/mcpgen.toml", ""), ("out/src/generated/mod.rs", "// Mine.")];
    refused(&own, &spec, 2, &["mod.rs was not written by mcpgen"]);
}

#[test]
fn wrong_flags_or_settings() {
    let spec = fixture("library.yaml");
    refused(&[], &[], 2, &["--url or --spec"]);
    refused(&[], &["--spec", &spec, "--name", "9 lives"], 2, &["starts with a letter"]);
    refused(&[], &["--spec", &spec, "--runtime-path", "."], 2, &["runtime/Cargo.toml"]);
    let misspelt = [("out/mcpgen.toml", "[source]\nsepc = 'api.yaml'")];
    refused(&misspelt, &[], 2, &["mcpgen.toml:2:1", "did you mean `spec`?"]);
}

#[test]
fn an_address_for_a_file_and_what_pasting_adds_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let said = |arguments: &[&str]| {
        let output = mcpgen(arguments).current_dir(&folder).output().unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    let error = said(&["list", "--spec", "http://127.0.0.1:9/api.json?key=opensesame"]);
    assert!(error.contains("--url") && !error.contains("opensesame"), "{error}");

    let yaml = "openapi: 3.1.0\npaths:\n  /a:\n    get: {operationId: a}\n";
    let json = "{\n  \"openapi\": \"3.1.0\",\n  \"paths\": {}\n}\n";
    let toml = "[policy]\nallow_writes = true\n";
    for (flag, text, cause) in [
        ("--spec", format!("```yaml\n{yaml}```\n"), "line 1 is a Markdown fence"),
        ("--spec", format!("\n```json\r\n{json}```"), "line 2 is a Markdown fence"),
        ("--spec", format!("{json}```"), "line 5 is a Markdown fence"),
        ("--spec", yaml.replace("  ", "\u{a0}\u{a0}"), "line 3 has a no-break space"),
        ("--spec", yaml.replace("openapi: ", "openapi:\u{a0}"), "line 1 has a no-break space"),
        ("--config", format!("```toml\n{toml}```"), "line 1 is a Markdown fence"),
        ("--config", toml.replace(' ', "\u{a0}"), "line 2 has a no-break space"),
    ] {
        std::fs::write(folder.path().join("pasted"), &text).unwrap();
        assert_has(&said(&["list", flag, "pasted"]), &[cause]);
    }
    let prose = format!("{yaml}info:\n  description: |\n    ```\n    \u{a0}a:\u{a0}b\n    ```\n");
    std::fs::write(folder.path().join("pasted"), prose).unwrap();
    mcpgen(&["list", "--spec", "pasted"]).current_dir(&folder).exits(0);
}
