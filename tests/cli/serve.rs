//! `serve`, `list` and `call`, and where their settings come from.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::*;

fn library(command: &str, backend: &Backend) -> Command {
    mcpgen(&[command, "--spec", &fixture("library.yaml"), "--base-url", &backend.url])
}

#[test]
fn writes_are_hidden_and_refused_until_allowed() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let mut client = Client::start(&mut library("serve", &backend));
    assert_eq!(client.names(), ["get_book", "list_books"]);
    assert_has(client.hello["instructions"].as_str().unwrap(), &["Library", "4 tools that write"]);
    assert_eq!(error_of(&client.call("delete_books_id", json!({"id": 1})))["code"], "blocked");
    assert_eq!(backend.take(), []);

    let tools = Client::start(library("serve", &backend).arg("--allow-writes")).tools();
    let delete = tools.iter().find(|tool| tool["name"] == "delete_books_id").unwrap();
    assert_eq!(delete["title"], "Discard a book");
    assert_eq!(
        delete["annotations"],
        json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": true})
    );
}

#[test]
fn the_token_reaches_the_backend_and_nothing_else() {
    let backend = Backend::start(|request| Reply::json(json!({"echo": request.headers["x-key"]})));
    let mut client = Client::start(library("serve", &backend).env("MCPGEN_TOKEN", "s3cret-key-1"));
    let result = client.call("get_book", json!({"id": 7}));
    let log = client.finish();

    assert_eq!(backend.take()[0].headers["x-key"], "s3cret-key-1");
    assert!(result["structuredContent"]["echo"].is_string(), "{result}");
    assert!(!format!("{result}{log}").contains("s3cret-key-1"), "{result}\n{log}");
    let line: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    for (key, value) in
        [("level", "info"), ("tool", "get_book"), ("caller", "local"), ("outcome", "ok")]
    {
        assert_eq!(line[key], value);
    }
}

#[test]
fn a_tool_that_writes_is_suggested_only_for_a_slip_in_its_name() {
    let paths = ["delete_repo", "lock_door", "set_colour"]
        .map(|name| (format!("/{name}"), json!({"post": {"operationId": name}})));
    let backend = Backend::start(|_| Reply::json("{}"));
    let api = Deployment::of_paths(Value::from_iter(paths), &backend, "policy.allow_writes = true");
    let advice = |name| api.mcpgen(&["call", name]).exits(1).out;
    for opposite in ["create_repo", "undelete_repo", "unlock_door", "get_colour"] {
        assert_has(&advice(opposite), &["Use a name from the tool list."]);
    }
    for slip in ["delete_repos", "delte_repo", "deleteRepo"] {
        assert_has(&advice(slip), &["Did you mean `delete_repo`?"]);
    }
}

#[test]
fn list_and_call_work_from_a_terminal() {
    let backend = Backend::start(|request| match request.target.as_str() {
        "/books/7" => Reply::json("{\n \"price\": 1.10 }"),
        _ => Reply::new(404, "text/plain", "no such book"),
    });
    let listed = library("list", &backend).exits(0);
    assert_eq!(
        listed.out,
        "get_book    read         Get a book\nlist_books  read         List books\n"
    );
    assert_has(&listed.err, &["--allow-writes"]);
    let json: Value =
        serde_json::from_str(&library("list", &backend).arg("--json").exits(0).out).unwrap();
    assert_eq!(json["tools"], json!(Client::start(&mut library("serve", &backend)).tools()));

    let call = |tool, json, status| {
        library("call", &backend).args([tool, json]).env("MCPGEN_TOKEN", "a-long-key").exits(status)
    };
    assert_eq!(call("get_book", r#"{"id": 7}"#, 0).out, "{\"price\":1.10}\n");
    assert_has(&call("get_book", r#"{"id": 8}"#, 1).out, &["not_found", "no such book"]);
    assert_has(&call("get_bok", "{}", 1).out, &["Did you mean `get_book`?"]);
    assert_has(&call("get_book", "{id: 7}", 2).err, &["not JSON"]);
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let folder = tempdir().unwrap();
    let settings = format!(
        "source.spec = '{}'\npolicy.allow_writes = true\n\
         [backend]\nbase_url = '{}/file'\nheaders = {{ X-Key = 'key ${{KEY}}' }}",
        fixture("library.yaml"),
        backend.url
    );
    fs::write(folder.path().join("mcpgen.toml"), settings).unwrap();
    let call = || {
        let mut call = mcpgen(&["call", "delete_books_id", r#"{"id": 1}"#]);
        call.current_dir(&folder).env("KEY", "from-variable");
        call
    };
    let [variable, flag] = ["variable", "flag"].map(|path| format!("{}/{path}", backend.url));
    call().exits(0);
    call().env("MCPGEN_BASE_URL", &variable).exits(0);
    call().env("MCPGEN_BASE_URL", &variable).args(["--base-url", &flag]).exits(0);
    let requests = backend.take();
    let targets: Vec<_> = requests.iter().map(|request| &request.target).collect();
    assert_eq!(targets, ["/file/books/1", "/variable/books/1", "/flag/books/1"]);
    assert_eq!(requests[0].headers["x-key"], "key from-variable");

    assert_has(&call().env("MCPGEN_ALLOW_WRITES", "0").exits(1).out, &["blocked"]);
    assert_has(&call().env_remove("KEY").exits(2).err, &["mcpgen.toml:5:21", "KEY is not set"]);
}

#[test]
fn a_file_that_merely_lies_in_the_working_folder_is_not_obeyed() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("mcpgen.toml"), "policy.allow_writes = true").unwrap();
    let listed = library("list", &backend).current_dir(&folder).exits(0);
    assert_eq!(listed.out.lines().count(), 2);
    assert_has(&listed.err, &["mcpgen.toml is not read", "--config"]);
    let listed =
        library("list", &backend).args(["--config", "mcpgen.toml"]).current_dir(&folder).exits(0);
    assert_eq!(listed.out.lines().count(), 6);
}

#[test]
fn with_output_schemas_every_success_satisfies_its_own() {
    let backend = Backend::start(|request| match request.target.as_str() {
        "/books/1" => Reply::json(r#"{"title": "Odes"}"#),
        "/books/2" => Reply::json(r#"{"title": ["Odes"]}"#),
        _ => Reply::new(200, "text/plain", "Odes"),
    });
    let folder = tempdir().unwrap();
    let config = folder.path().join("mcpgen.toml");
    fs::write(&config, "server.output_schemas = true\nbackend.token = 'a-long-key'").unwrap();
    let mut client = Client::start(library("serve", &backend).arg("--config").arg(config));
    assert!(client.tools()[0]["outputSchema"]["properties"]["title"].is_object());

    let mut get = |id: u8| client.call("get_book", json!({ "id": id }));
    assert_eq!(get(1)["structuredContent"], json!({"title": "Odes"}));
    assert_eq!(get(2)["structuredContent"]["_mcpgen"]["reply"], json!({"title": ["Odes"]}));
    let text = get(3);
    assert!(text["structuredContent"]["_mcpgen"].is_object());
    assert_eq!(text["content"][1]["text"], "Odes");
}

#[test]
fn a_signal_lets_the_call_in_flight_finish() {
    let (arrived, has_arrived) = std::sync::mpsc::channel();
    let backend = Backend::start(move |_| {
        arrived.send(()).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(300));
        Reply::json(r#"{"late": true}"#)
    });
    let mut client = Deployment::new("desk.yaml", &backend, "").serve(&[]);
    let call = json!({"name": "list_tickets", "arguments": {"tenant_path": "acme"}});
    client.send(json!({"id": 2, "method": "tools/call", "params": call}));
    has_arrived.recv().unwrap();
    program("sh", &["-c", &format!("kill -TERM {}", client.process.id())]).exits(0);
    assert_eq!(client.receive()["result"]["structuredContent"], json!({"late": true}));
    // Its input is still open.
    let _input = client.process.stdin.take();
    assert!(client.process.wait().unwrap().success());
}
