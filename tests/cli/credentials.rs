//! A pull and a call present a credential alike, and keep it from the same places.

use std::fs;

use tempfile::{TempDir, tempdir};

use crate::support::{Backend, Reply, Request, Run, assert_has, files, mcpgen};

const DESCRIPTION: &str = r#"{"openapi": "3.1.0", "paths": {"/a": {"get": {}}}}"#;

fn folder_with(settings: &str) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("mcpgen.toml"), settings).unwrap();
    folder
}

fn redirect(location: String) -> Reply {
    Reply { headers: vec![("location", location)], ..Reply::new(302, "text/plain", "") }
}

/// The query of a request, and those of its headers that the tests put a credential in.
fn presented(request: &Request) -> String {
    let query = request.target.split_once('?').map(|(_, query)| format!("?{query}"));
    let header = |name| Some(format!("{name}: {}", request.headers.get(name)?));
    let headers = ["authorization", "cookie", "x-key"].into_iter().filter_map(header);
    Vec::from_iter(query.into_iter().chain(headers)).join(", ")
}

#[test]
fn a_pull_and_a_call_present_the_same_credential() {
    let backend = Backend::start(|_| Reply::json(DESCRIPTION));
    let url = &backend.url;
    for (settings, expected) in [
        ("token = ' k3y '", "authorization: Bearer k3y"),
        ("token = 'token k3y'", "authorization: token k3y"),
        ("headers = { X-Key = ' k3y ' }", "x-key: k3y"),
        ("auth = { token = ' k3y ' }", "authorization: Bearer k3y"),
        ("auth = { token = 'Bearer k3y' }", "authorization: Bearer k3y"),
        ("auth = { token = 'k3y', prefix = 'token' }", "authorization: token k3y"),
        ("auth = { token = 'Key k3y', prefix = 'Key ' }", "authorization: Key k3y"),
        ("auth = { token = 'k3y', prefix = '' }", "authorization: k3y"),
        ("auth = { token = 'k3y', header = 'Authorization' }", "authorization: k3y"),
        ("auth = { token = 'SSWS k3y', header = 'Authorization' }", "authorization: SSWS k3y"),
        ("auth = { token = 'k3y', header = 'X-Key' }", "x-key: k3y"),
        ("auth = { token = 'k3y&+', query = 'key' }", "?key=k3y%26%2B"),
        ("auth = { token = 'k3y', query = 'key', prefix = 'Key' }", "?key=Key%20k3y"),
        ("auth = { token = 'k3y', cookie = 'sid' }", "cookie: sid=k3y"),
        (
            "auth = { token = 'k3y', cookie = 'sid' }\nheaders.Cookie = 'a=b'",
            "cookie: a=b; sid=k3y",
        ),
        ("auth = { username = 'u', password = 'secret' }", "authorization: Basic dTpzZWNyZXQ="),
        ("auth = { username = 'k3y' }", "authorization: Basic azN5Og=="),
        ("auth = { username = 'k3y', header = 'X-Key' }", "x-key: Basic azN5Og=="),
        ("auth = { username = 'k3y', cookie = 'sid' }", "cookie: sid=azN5Og=="),
    ] {
        let folder = folder_with(&format!(
            "source.url = '{url}/api.json'\n[backend]\nbase_url = '{url}'\n{settings}"
        ));
        mcpgen(&["call", "get_a"]).current_dir(&folder).exits(0);
        let sent = Vec::from_iter(backend.take().iter().map(presented));
        assert_eq!(sent, [expected, expected], "{settings}");
    }
}

#[test]
fn a_pull_sends_a_token_that_names_its_scheme_as_it_is() {
    let backend = Backend::start(|_| Reply::json(DESCRIPTION));
    let folder = folder_with(&format!("source.url = '{}/api.json'", backend.url));
    mcpgen(&["list"]).current_dir(&folder).env("MCPGEN_TOKEN", "SSWS k3y").exits(0);
    assert_eq!(presented(&backend.take()[0]), "authorization: SSWS k3y");
}

#[test]
fn a_credential_in_the_query_reaches_neither_another_origin_nor_a_file() {
    let other = Backend::start(|_| Reply::json(DESCRIPTION));
    let other_url = other.url.clone();
    let home = Backend::start(move |request| match request.target.as_str() {
        "/moved.json?v=in-the-query" => redirect(format!("{other_url}{}", request.target)),
        _ => Reply::json(DESCRIPTION),
    });
    for path in ["api.json", "moved.json"] {
        // A parameter called `v` is kept where an address is saved.
        let folder = folder_with(&format!(
            "source.url = '{}/{path}'\nbackend.auth = {{ token = '${{KEY}}', query = 'v' }}",
            home.url
        ));
        let mut pull = mcpgen(&["pull", "--name", "api", "--out", "."]);
        let printed = pull.current_dir(&folder).env("KEY", "in-the-query").exits(0);
        assert_eq!(presented(&home.take()[0]), "?v=in-the-query");
        let mut texts = files(folder.path()).into_values().chain([printed.out, printed.err]);
        assert!(!texts.any(|text| text.contains("in-the-query")), "{path}");
    }
    assert_eq!(Vec::from_iter(other.take().iter().map(presented)), [""]);
}

#[test]
fn a_remote_site_cannot_redirect_a_pull_to_this_machine() {
    let local = Backend::start(|_| Reply::json(DESCRIPTION));
    let location = format!("{}/api.json", local.url);
    // As the proxy, this server stands for another machine.
    let remote = Backend::start(move |_| redirect(location.clone()));
    let folder = folder_with("source.url = 'http://site.invalid/api.json'");
    let mut list = mcpgen(&["list"]);
    list.current_dir(&folder).env("HTTP_PROXY", &remote.url).env("NO_PROXY", "");
    assert_has(&list.exits(1).err, &["redirect was not followed", "to this machine"]);
    assert_eq!(local.take(), []);
}
