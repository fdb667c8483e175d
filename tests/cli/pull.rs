//! What `pull` and `generate` write, and what they leave alone.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::support::*;

fn pull(folder: &Path, spec: &str) -> String {
    let arguments = ["pull", "--spec", spec, "--out", "library", "--runtime-path", CHECKOUT];
    mcpgen(&arguments).current_dir(folder).exits(0).out
}

#[test]
fn the_lock_the_code_and_the_summary_are_pinned() {
    let folder = tempdir().unwrap();
    insta::assert_snapshot!("summary", pull(folder.path(), &fixture("library.yaml")));
    insta::assert_snapshot!("lock", files(folder.path())["library/mcpgen.lock.json"]);
    let code = rust_files(&folder.path().join("library/src/generated"));
    let code: Vec<_> = code.iter().map(|(name, text)| format!("==> {name}\n{text}")).collect();
    insta::assert_snapshot!("code", code.join("\n"));
}

#[test]
fn a_second_pull_touches_nothing_and_generate_restores_the_code() {
    let folder = tempdir().unwrap();
    let library = folder.path().join("library");
    pull(folder.path(), &fixture("library.yaml"));
    let modified = || library.join("src/generated/mod.rs").metadata().unwrap().modified().unwrap();
    let (first, first_modified) = (files(&library), modified());

    assert_has(&mcpgen(&["pull"]).current_dir(&library).exits(0).out, &["is up to date"]);
    assert_eq!((files(&library), modified()), (first.clone(), first_modified));

    fs::remove_dir_all(library.join("src/generated")).unwrap();
    mcpgen(&["generate", "library"]).current_dir(&folder).exits(0);
    assert_eq!(files(&library), first);
}

#[test]
fn a_changed_backend_changes_only_our_files() {
    let folder = tempdir().unwrap();
    let (library, spec) = (folder.path().join("library"), folder.path().join("api.yaml"));
    let description = fs::read_to_string(fixture("library.yaml")).unwrap();
    fs::write(&spec, &description).unwrap();
    pull(folder.path(), "api.yaml");
    assert_has(&files(&library)["mcpgen.toml"], &["spec = \"../api.yaml\""]);

    for own in ["Cargo.toml", "mcpgen.toml", "src/main.rs", "src/tools.rs", "src/generated/mine.rs"]
    {
        let text = fs::read_to_string(library.join(own)).unwrap_or_default();
        fs::write(library.join(own), text + "\n# edited\n").unwrap();
    }
    fs::remove_file(library.join("README.md")).unwrap();
    let before = files(&library);
    fs::write(&spec, description.replace("tags: [loans]", "tags: [desk]")).unwrap();
    mcpgen(&["pull", "--out", "library"]).current_dir(&folder).exits(0);

    let after = files(&library);
    let mut changed: Vec<_> = before.keys().chain(after.keys()).collect();
    changed.retain(|name| before.get(*name) != after.get(*name));
    changed.sort();
    changed.dedup();
    let ours = ["desk", "loans", "mod"].map(|module| format!("src/generated/{module}.rs"));
    assert_eq!(changed, ["mcpgen.lock.json", &ours[0], &ours[1], &ours[2]]);
    assert!(!after.contains_key(&ours[1]));
}

#[test]
fn a_deployment_is_found_from_its_root_and_no_credential_is_written() {
    let description = fs::read_to_string(fixture("library.yaml")).unwrap();
    let description = description.replace("http://127.0.0.1:9/v1", "/v2");
    let backend = Backend::start(move |request| {
        match (request.target.as_str(), request.headers.get("authorization").map(String::as_str)) {
            ("/openapi.json", Some("Bearer for-pulling")) => Reply::json(&description),
            _ => Reply::new(404, "text/html", "<h1>Nothing here</h1>"),
        }
    });
    let folder = tempdir().unwrap();
    let mut pull = mcpgen(&["pull", "--url", &backend.url]);
    pull.env("MCPGEN_TOKEN", "for-calling").env("MCPGEN_PULL_TOKEN", "for-pulling");
    assert_has(&pull.current_dir(&folder).exits(0).out, &["cd library &&"]);

    let written = files(&folder.path().join("library"));
    assert_has(&written["mcpgen.lock.json"], &[&format!("\"base_url\": \"{}/v2\"", backend.url)]);
    assert_has(&written["mcpgen.toml"], &[&format!("url = \"{}", backend.url)]);
    assert!(
        !written.values().any(|text| text.contains("for-pulling") || text.contains("for-calling"))
    );

    assert_has(&written["Cargo.toml"], &["path = \"vendor/mcpgen/runtime\""]);
    let manifest = &written["vendor/mcpgen/runtime/Cargo.toml"];
    assert!(!manifest.contains("workspace") && !manifest.contains("links"), "{manifest}");
}

#[test]
fn a_part_of_the_address_that_is_not_saved_is_noted() {
    let description = fs::read_to_string(fixture("library.yaml")).unwrap();
    let backend = Backend::start(move |_| Reply::json(&description));
    let folder = tempdir().unwrap();
    let url = format!("{}/api.json?key=in-the-query", backend.url);
    let printed = mcpgen(&["pull", "--url", &url]).current_dir(&folder).exits(0);
    assert_has(&printed.err, &["without the parts that may be secret"]);
    assert!(!files(folder.path()).values().any(|text| text.contains("in-the-query")));
}

#[test]
fn fetching_a_description_keeps_to_the_rules_for_credentials() {
    let site = Backend::start(|request| match request.headers.get("authorization") {
        Some(_) => Reply::json(r#"{"openapi": "3.1.0", "paths": {"/a": {"get": {}}}}"#),
        None => Reply::new(401, "text/plain", ""),
    });
    let folder = tempdir().unwrap();
    let list = |url: &str, settings: &str, proxy: &Backend| {
        let settings = format!("source.url = '{url}/a.json'\nbackend.token = 'ours'\n{settings}");
        fs::write(folder.path().join("mcpgen.toml"), settings).unwrap();
        let mut command = mcpgen(&["list"]);
        command.current_dir(&folder).env("MCPGEN_TOKEN", "").env("HTTP_PROXY", &proxy.url);
        command.env("NO_PROXY", "");
        command
    };
    // As the proxy, the site stands for another machine.
    assert_has(&list("http://site.invalid", "", &site).exits(1).err, &["allow_plain_http"]);
    assert!(site.take().iter().all(|request| !request.headers.contains_key("authorization")));
    list("http://site.invalid", "backend.allow_plain_http = true", &site).exits(0);

    let proxy = Backend::start(|_| Reply::json("{}"));
    list(&site.url, "", &proxy).exits(0);
    assert_eq!(proxy.take(), []);
}

#[test]
fn a_base_url_is_saved_for_a_new_crate_and_shown() {
    let (folder, backend) = (tempdir().unwrap(), Backend::start(|_| Reply::json("{}")));
    let spec = "openapi: 3.1.0\nservers: [{url: /v1}]\npaths: {/a: {get: {operationId: a}}}";
    fs::write(folder.path().join("api.yaml"), spec).unwrap();
    let pull = |base_url: &str, status| {
        let arguments = ["pull", "--spec", "api.yaml", "--out", "kiln", "--runtime-path", CHECKOUT];
        mcpgen(&arguments).args(["--base-url", base_url]).current_dir(&folder).exits(status)
    };
    assert_has(&pull("kiln.example", 2).err, &["must start with http"]);
    let printed = pull(&format!("{}/v2?key=opensesame", backend.url), 0);
    assert_has(&printed.out, &[&format!("Calls go to {}/v2,", backend.url), "0 warnings"]);
    assert_has(&printed.err, &["base URL without the parts that may be secret"]);
    assert!(!format!("{:?}", files(folder.path())).contains("opensesame"));
    mcpgen(&["call", "a"]).current_dir(folder.path().join("kiln")).exits(0);
    assert_eq!(backend.take()[0].target, "/v2/a");

    assert_has(&pull("http://127.0.0.1:9", 0).err, &["--base-url changed nothing"]);
}

#[test]
fn shortened_names_are_one_warning_unless_all_are_asked_for() {
    let folder = tempdir().unwrap();
    let route = |n| format!("  /{n}: {{get: {{operationId: {}{n}}}}}\n", "very_long_".repeat(8));
    let spec = format!("openapi: 3.1.0\npaths:\n{}", String::from_iter((0..30).map(route)));
    fs::write(folder.path().join("api.yaml"), spec).unwrap();
    let pull = ["pull", "--spec", "api.yaml", "--out", "kiln", "--runtime-path", CHECKOUT];
    let warnings = |flags: &[&str]| mcpgen(&pull).args(flags).current_dir(&folder).exits(0).err;
    let folded = warnings(&[]);
    assert!(folded.starts_with("warning: 30 names") && folded.lines().count() == 1, "{folded}");
    assert_eq!(warnings(&["--verbose"]).matches("is shortened").count(), 30);
}
