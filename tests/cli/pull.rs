//! What `pull` and `generate` write, and what they leave alone.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::support::{Backend, CHECKOUT, Reply, Run, assert_has, files, fixture, mcpgen};

fn pull(folder: &Path, spec: &str) -> String {
    let arguments = ["pull", "--spec", spec, "--out", "library", "--runtime-path", CHECKOUT];
    mcpgen(&arguments).current_dir(folder).exits(0).out
}

#[test]
fn the_lock_the_code_and_the_summary_are_pinned() {
    let folder = tempdir().unwrap();
    insta::assert_snapshot!("summary", pull(folder.path(), &fixture("library.yaml")));
    insta::assert_snapshot!("lock", files(folder.path())["library/mcpgen.lock.json"]);
    let code = files(&folder.path().join("library/src/generated"));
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
fn a_description_is_fetched_with_the_credential_that_calls_use() {
    let description = fs::read_to_string(fixture("library.yaml")).unwrap();
    for (auth, header, value) in [
        ("token = 'k3y'", "authorization", "Bearer k3y"),
        ("token = 'k3y', prefix = 'token'", "authorization", "token k3y"),
        ("token = 'k3y', header = 'X-Key'", "x-key", "k3y"),
        ("token = 'k3y', cookie = 'sid'", "cookie", "sid=k3y"),
        ("username = 'u', password = 'secret'", "authorization", "Basic dTpzZWNyZXQ="),
    ] {
        let description = description.clone();
        let backend = Backend::start(move |_| Reply::json(&description));
        let folder = tempdir().unwrap();
        let url = &backend.url;
        let config = format!(
            "source.url = '{url}/api.json'\nbackend.base_url = '{url}'\nbackend.auth = {{ {auth} }}"
        );
        fs::write(folder.path().join("mcpgen.toml"), config).unwrap();
        mcpgen(&["call", "list_books"]).current_dir(&folder).exits(0);
        let sent: Vec<_> = backend.take().iter().map(|it| it.headers[header].clone()).collect();
        assert_eq!(sent, [value, value]);
    }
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
