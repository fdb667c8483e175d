//! Seeing what happens: a dry run, the log of requests, one tool's arguments, and a wrong address.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::{Backend, Deployment, Reply, Request, Run, assert_has, files};

fn paths() -> Value {
    let text = json!({"type": "string"});
    let in_path = |name| json!({"name": name, "in": "path", "required": true, "schema": text});
    let parameters = json!([in_path("owner"), in_path("name")]);
    let body = |media_type: &str, schema| json!({"required": true, "content": {media_type: {"schema": schema}}});
    let file = json!({"type": "object", "required": ["content"], "properties": {
        "content": {"type": "string", "description": "The new text."},
        "labels": {"type": "array", "items": {"type": "object", "properties": {"colour": {"enum": ["red", "blue"]}}}},
    }});
    let form = json!({"type": "object", "properties": {"note": text, "file": {"type": "string", "format": "binary"}}});
    json!({
        "/{owner}/files/{name}": {
            "parameters": parameters,
            "get": {"operationId": "getFile", "parameters": [{"name": "password", "in": "query", "schema": text}]},
            "put": {"operationId": "putFile", "summary": "Writes a file", "requestBody": body("application/json", file)},
        },
        "/uploads": {"post": {"operationId": "upload", "requestBody": body("multipart/form-data", form)}},
        "/version": {"get": {"operationId": "version"}},
    })
}

const WRITES: &str = "policy.allow_writes = true\n";
const PINNED: &str = "tools.put_file.pin.owner = 'acme'\ntools.get_file.pin.owner = 'acme'\n";
const PUT: &str = r#"{"name": "a b", "body": {"content": "hello"}}"#;

#[test]
fn a_dry_run_shows_what_a_call_sends_without_its_secrets() {
    let backend = Backend::start(|_| Reply::json("{}"));
    for (credential, shown) in [
        ("token = 'k3y'", "\nauthorization: Bearer [redacted]\n"),
        ("token = 'token k3y'", "\nauthorization: token [redacted]\n"),
        ("auth = { username = 'k3y' }", "\nauthorization: Basic [redacted]\n"),
        ("auth = { token = 'k3y', query = 'k' }", "?k=[redacted]\n"),
        ("auth = { token = 'k3y', cookie = 'sid' }", "\ncookie: sid=[redacted]\n"),
        ("headers.X-Api-Key = 'k3y two'", "\nx-api-key: [redacted]\n"),
        ("headers.Cookie = 'sid=k3y'", "\ncookie: sid=[redacted]\n"),
    ] {
        let settings = format!("backend.{credential}\n{WRITES}{PINNED}");
        let deployment = Deployment::of_paths(paths(), &backend, &settings);
        let out = deployment.mcpgen(&["call", "--dry-run", "put_file", PUT]).exits(0).out;
        assert!(backend.take().is_empty() && !out.contains("k3y"), "{out}");

        deployment.mcpgen(&["call", "put_file", PUT]).exits(0);
        let sent = backend.take().remove(0);
        let line = format!("PUT {}{}", backend.url, sent.target.replace("k3y", "[redacted]"));
        assert!(out.starts_with(&line) && out.ends_with(&format!("\n\n{}\n", sent.body)), "{out}");
        assert_has(&out, &["/acme/files/a%20b", "\ncontent-type: application/json\n", shown]);
    }
}

#[test]
fn a_dry_run_shows_the_request_of_any_protocol() {
    let backend = Backend::start(|_| Reply::json("{}"));
    for (description, tool, arguments) in [
        ("lunora.json", "jars_list", r#"{"limit": 2}"#),
        ("convex.json", "scores_record", r#"{"player": "p", "points": 42}"#),
        ("openrpc.json", "room_set", r#"{"room": "hall", "target": 19}"#),
    ] {
        let deployment = Deployment::new(description, &backend, WRITES);
        let out = deployment.mcpgen(&["call", "--dry-run", tool, arguments]).exits(0).out;
        assert_eq!(backend.take(), []);
        deployment.mcpgen(&["call", tool, arguments]).output().unwrap();
        let Request { method, target, body, .. } = backend.take().remove(0);
        assert_has(
            &out,
            &[&format!("{method} {}{target}\n", backend.url), &format!("\n\n{body}\n")],
        );
    }
}

#[test]
fn a_dry_run_fetches_asks_starts_and_records_nothing() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let url = &backend.url;
    let settings = format!(
        "backend.auth = {{ client_id = 'a', client_secret = 'b', token_url = '{url}/token' }}\n\
         {WRITES}{PINNED}policy.approve = ['put_file']\nstate.url = 'sqlite://state.db'\n\
         mounts.other.url = '{url}/mcp'"
    );
    let deployment = Deployment::of_paths(paths(), &backend, &settings);
    let dry_run = |tool, arguments| deployment.mcpgen(&["call", "--dry-run", tool, arguments]);
    let printed = dry_run("put_file", PUT).exits(0);
    assert_has(&printed.out, &["authorization: Bearer [redacted]"]);
    assert_has(&printed.err, &["Nothing was sent. A real call needs a person's approval."]);

    assert_has(&dry_run("put_file", r#"{"name": "a"}"#).exits(1).out, &["invalid_arguments"]);
    assert_has(&dry_run("get_file", r#"{"name": "a", "owner": "b"}"#).exits(1).out, &["is fixed"]);
    assert_has(&dry_run("other_echo", "{}").exits(1).out, &["starts no mount"]);
    let batch = r#"{"calls": [{"tool": "version"}]}"#;
    assert_has(&dry_run("call_tool", batch).exits(1).out, &["cannot show", "Nothing was run"]);
    assert_eq!(backend.take(), []);
    assert_eq!(Vec::from_iter(files(deployment.0.path()).into_keys()), ["api.json", "mcpgen.toml"]);

    let read_only = Deployment::of_paths(paths(), &backend, PINNED);
    assert_has(
        &read_only.mcpgen(&["call", "--dry-run", "put_file", PUT]).exits(1).out,
        &["blocked"],
    );
}

#[test]
fn a_dry_run_sums_up_a_file_and_shows_the_fields_beside_it() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let arguments = r#"{"body": {"note": "hi", "file": {"filename": "a.png", "base64": "AAH/"}}}"#;
    let deployment = Deployment::of_paths(paths(), &backend, WRITES);
    let out = deployment.mcpgen(&["call", "--dry-run", "upload", arguments]).exits(0).out;
    assert_has(
        &out,
        &["\n\nhi\n--mcpgen-", "filename=\"a.png\"", "\n\n[3 bytes of binary data]\n--"],
    );
}

#[test]
fn the_debug_log_has_each_request_without_its_secrets() {
    let is_up = AtomicBool::new(false);
    let backend = Backend::start(move |request| match is_up.swap(true, SeqCst) {
        false => Reply::new(503, "text/plain", ""),
        true if request.target.starts_with("/moved") => Reply::json("{}"),
        true => {
            Reply { headers: vec![("location", "/moved?s=abc".into())], ..Reply::new(307, "", "") }
        }
    });
    let deployment =
        Deployment::of_paths(paths(), &backend, "backend.auth = { token = 'k3y', query = 'k' }");
    let call = ["call", "get_file", r#"{"owner": "a", "name": "b", "password": "pw"}"#];
    let log = deployment.mcpgen(&call).args(["--log", "debug"]).exits(0).err;
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let requests =
        lines.filter(|line| line["message"] == "request" && line["duration_ms"].is_f64());
    let seen = requests.map(|it| json!([it["method"], it["url"], it["status"], it["retry"]]));
    let first = format!("{}/a/files/b?password=[redacted]&k=[redacted]", backend.url);
    let moved = format!("{}/moved?s=[redacted]&k=[redacted]", backend.url);
    assert_eq!(
        Value::from_iter(seen),
        json!([["GET", first, 503, null], ["GET", first, 307, 1], ["GET", moved, 200, null]])
    );
    let usual = deployment.mcpgen(&call).args(["--log", "info"]).exits(0).err;
    assert!(!usual.contains("/files/"), "{usual}");
}

#[test]
fn list_shows_the_arguments_of_one_tool() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let deployment = Deployment::of_paths(paths(), &backend, &format!("{WRITES}{PINNED}"));
    let out = deployment.mcpgen(&["list", "put_file"]).exits(0).out;
    let arguments = r#"
  name: string, required
  body: object, required
    content: string, required
        The new text.
    labels: array of object
      colour: "red" | "blue"
"#;
    assert_has(&out, &["put_file (write)\n\nWrites a file\n\nArguments:", arguments]);
    assert!(!out.contains("owner"), "{out}");
    let json = deployment.mcpgen(&["list", "put_file", "--json"]).exits(0).out;
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["name"], "put_file");
    assert_has(
        &deployment.mcpgen(&["list", "put_fil"]).exits(1).err,
        &["Did you mean `put_file`?"],
    );
    let read_only = Deployment::of_paths(paths(), &backend, "");
    assert_has(&read_only.mcpgen(&["list", "put_file"]).exits(1).err, &["--allow-writes"]);
}

#[test]
fn a_404_names_the_address_only_if_the_base_url_is_in_doubt() {
    let backend = Backend::start(|request| match request.target.split('?').next().unwrap() {
        "/version" => Reply::json("{}"),
        path if path.ends_with("page") => Reply::new(404, "text/html", "<h1>Not here</h1>"),
        _ => Reply::new(404, "application/json", r#"{"message": "no such item"}"#),
    });
    let (url, key) = (&backend.url, "backend.auth = { token = 'k3y', query = 'k' }\n");
    let deployment = Deployment::of_paths(paths(), &backend, key);
    let failure = |deployment: &Deployment, tool, arguments| {
        deployment
            .mcpgen(&["call", tool, arguments, "--base-url", &format!("{url}/v9")])
            .exits(1)
            .out
    };
    let page = r#"{"owner": "acme", "name": "page"}"#;
    assert_has(
        &failure(&deployment, "get_file", page),
        &[&format!("GET {url}/v9/acme/files/page. If")],
    );
    assert_has(&failure(&deployment, "version", "{}"), &[&format!("GET {url}/v9/version. If")]);
    assert!(!failure(&deployment, "get_file", r#"{"owner": "a", "name": "b"}"#).contains(url));

    let pinned = failure(
        &Deployment::of_paths(paths(), &backend, PINNED),
        "get_file",
        r#"{"name": "page"}"#,
    );
    assert!(pinned.contains("/v9/{owner}/files/{name}") && !pinned.contains("acme"), "{pinned}");

    let mut client = deployment.serve(&[]);
    client.call("version", json!({}));
    let after_success = client.call("get_file", serde_json::from_str(page).unwrap()).to_string();
    assert!(after_success.contains("not_found") && !after_success.contains(url), "{after_success}");
}
