//! The crate generated from `library.yaml`, built and run.

use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::samples::Samples;
use crate::support::*;

static CRATE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = crate_folder("library");
    let mut pull =
        mcpgen(&["pull", "--spec", &fixture("library.yaml"), "--runtime-path", CHECKOUT]);
    pull.arg("--out").arg(&folder).exits(0);
    let pulled = files(&folder);
    cargo(&folder, &["fmt"]).exits(0);
    assert!(
        files(&folder.join("src"))
            .iter()
            .all(|(name, text)| pulled[&format!("src/{name}")] == *text)
    );
    cargo(&folder, &["clippy", "--all-targets", "--", "-D", "warnings"]).exits(0);

    fs::copy(fixture("library_tools.rs"), folder.join("src/tools.rs")).expect("a copy");
    fs::write(folder.join("mcpgen.toml"), "backend.token = 'built-in-key'").expect("a file");
    assert!(!cargo(&folder, &["build"]).exits(0).err.contains("warning"));
    folder
});

pub(crate) fn binary(arguments: &[&str]) -> Command {
    LazyLock::force(&CRATE);
    compiled("library", arguments)
}

fn lock(folder: &Path) -> Value {
    let text = fs::read_to_string(folder.join("mcpgen.lock.json")).expect("a lock");
    serde_json::from_str(&text).expect("JSON")
}

#[test]
fn the_binary_and_serve_list_the_same_tools_and_send_the_same_requests() {
    let backend = Backend::start(|_| Reply::json(r#"{"title": 1.10}"#));
    let flags = ["serve", "--allow-writes", "--tools", "all", "--base-url", &backend.url];
    let mut compiled = Client::start(&mut binary(&flags));
    let mut served = Client::start(mcpgen(&flags).current_dir(&*CRATE));
    assert_eq!(compiled.tools(), served.tools());
    assert_eq!(compiled.hello["instructions"], served.hello["instructions"]);

    let mut samples = Samples { lock: &lock(&CRATE), rng: fastrand::Rng::with_seed(1) };
    for (tool, arguments) in (0..40).flat_map(|_| samples.calls()) {
        let result = compiled.call(&tool, arguments.clone());
        let requests = backend.take();
        assert_eq!(requests.len(), 1, "{tool} {arguments}: {result}");
        assert_eq!(served.call(&tool, arguments.clone()), result, "{tool} {arguments}");
        assert_eq!(backend.take(), requests, "{tool} {arguments}");
        if tool == "add_book" {
            // Written out again, so that the order of keys counts and a float's spelling does not.
            let sent: Value = requests[0].body.parse().unwrap();
            assert_eq!(sent.to_string(), arguments["body"].to_string());
        }
    }
    compiled.finish();
}

#[test]
fn generated_types_lose_nothing() {
    let mut client = Client::start(binary(&[]).env("WITH_OWN_TOOLS", "1"));
    let mut samples = Samples { lock: &lock(&CRATE), rng: fastrand::Rng::with_seed(2) };
    let calls = (0..300).flat_map(|_| samples.calls());
    let typed = ["add_book", "list_books", "loans_move"];
    for (tool, arguments) in calls.filter(|(tool, _)| typed.contains(&tool.as_str())) {
        let result = client.call("round_trip", json!({"tool": tool, "arguments": arguments}));
        assert_eq!(result["structuredContent"], arguments, "{result}");
    }
}

#[test]
fn generated_types_are_fields_and_results_of_hand_written_tools() {
    let mut client = Client::start(binary(&[]).env("WITH_OWN_TOOLS", "1"));
    let tools = json!(client.tools());
    let tool = tools.as_array().unwrap().iter().find(|it| it["name"] == "add_sequel").unwrap();
    let described = ["Null removes it.", "How many to return.", "sci-fi"];
    assert_has(&tool["inputSchema"].to_string(), &described);
    assert_has(&tool["outputSchema"].to_string(), &["sequel", "Null removes it."]);

    let arguments = json!({"to": {"title": "Odes"}, "genre": "18+", "found_by": {"page_size": 3}});
    let sequel = json!({"title": "More", "subtitle": null, "genre": "18+", "copies": 3});
    assert_eq!(
        client.call("add_sequel", arguments)["structuredContent"],
        json!({"title": "Odes", "subtitle": "First", "copies": 2, "sequel": sequel})
    );
    // Only the schema knows these paths: decoding would name none, and ignore the unknown key.
    let deep = json!({"title": "", "sequel": {"title": "", "sequel": {"title": "", "genre": "?"}}});
    for (arguments, path) in [
        (json!({"to": deep}), "to.sequel.sequel.genre"),
        (json!({"to": {"title": ""}, "found_by": {"page": 1}}), "found_by.page"),
    ] {
        let error = error_of(&client.call("add_sequel", arguments));
        assert_eq!(error["issues"][0]["path"], path, "{error}");
    }
}

#[test]
fn a_type_that_does_not_fit_its_schema_fails_any_test_even_with_the_log_off() {
    let folder = crate_folder("misfit");
    let mut pull =
        mcpgen(&["pull", "--spec", &fixture("library.yaml"), "--runtime-path", CHECKOUT]);
    pull.arg("--out").arg(&folder).exits(0);
    // The schemas take texts for ids, and the types that were generated still take integers.
    let changed = lock(&folder).to_string().replace(r#""integer""#, r#""string""#);
    fs::write(folder.join("mcpgen.lock.json"), changed).unwrap();
    let backend = Backend::start(|_| Reply::json("{}"));
    let settings = format!("server.log = 'off'\nbackend.base_url = '{}'", backend.url);
    fs::write(folder.join("mcpgen.toml"), settings).unwrap();
    cargo(&folder, &["build"]).exits(0);

    let failure = |test: fn()| *catch_unwind(test).unwrap_err().downcast::<String>().unwrap();
    let warning = "valid arguments did not fit their generated type";
    let call = || drop(compiled("misfit", &["call", "get_book", r#"{"id": "x"}"#]).exits(0));
    assert_has(&failure(call), &[warning]);
    let serve = || {
        Client::start(&mut compiled("misfit", &[])).call("get_book", json!({"id": "x"}));
    };
    assert_has(&failure(serve), &[warning]);
    let silenced = || drop(compiled("misfit", &["list", "--log=error"]).exits(0));
    assert_has(&failure(silenced), &["would hide"]);
    // The caller's own JSON was sent all the same.
    assert_eq!(Vec::from_iter(backend.take().into_iter().map(|it| it.target)), ["/books/x"; 2]);
}

#[test]
fn hand_written_tools_call_and_replace_operations_under_the_same_policy() {
    let backend = Backend::start(|request| match request.method.as_str() {
        "GET" => Reply::json(r#"{"id": 1, "title": "Odes", "subtitle": null, "isbn": "0"}"#),
        _ => Reply::json(r#"{"id": 2, "title": "Odes"}"#),
    });
    let start = |flags: &[&str]| {
        Client::start(binary(&["--base-url", &backend.url]).args(flags).env("WITH_OWN_TOOLS", "1"))
    };

    let mut client = start(&[]);
    assert_eq!(client.call("get_book", json!({"id": 1}))["content"][0]["text"], "Odes");
    assert_eq!(error_of(&client.call("get_book", json!({})))["code"], "invalid_arguments");
    assert_eq!(error_of(&client.call("copy_book", json!({"id": 1})))["code"], "blocked");
    assert!(backend.take().iter().all(|request| request.method == "GET"));

    let copied = start(&["--allow-writes"]).call("copy_book", json!({"id": 1}));
    assert_eq!(copied["structuredContent"], json!({"result": 2}));
    let post = backend.take().pop().unwrap();
    assert_eq!(post.body, r#"{"title":"Odes","subtitle":null,"isbn":"0"}"#);
    assert_eq!(post.headers["x-key"], "built-in-key");
}

#[test]
fn the_binary_has_its_own_name_and_ignores_a_strangers_settings() {
    assert_eq!(binary(&["--version"]).exits(0).out, "library 0.1.0\n");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("mcpgen.toml"), "policy.allow_writes = true").unwrap();
    let listed = binary(&["list"]).current_dir(&folder).exits(0);
    assert_eq!(listed.out.lines().count(), 2);
    assert_has(&listed.err, &["mcpgen.toml is not read"]);
}

#[test]
fn a_deployed_binary_takes_a_token_from_a_file_that_adds_to_its_settings() {
    let (backend, folder) = (Backend::start(|_| Reply::json("{}")), tempfile::tempdir().unwrap());
    let deployed = |arguments: &[&str]| {
        let mut command = binary(arguments);
        command.current_dir(&folder).env("MCPGEN_BASE_URL", &backend.url);
        command
    };
    let added = ["--add-config", "mcpgen.toml"];
    assert_has(&deployed(&["token", "ci"]).exits(0).err, &[&added.join(" ")]);
    assert_has(&deployed(&["--http", "0"]).exits(2).err, &["is not read", added[0]]);
    assert_has(&deployed(&["token", "ci"]).args(added).exits(2).err, &["has a token already"]);

    let key_with = |flags: [&str; 2]| {
        let printed = deployed(&["call", "get_book", r#"{"id": 1}"#]).args(flags).exits(0);
        assert!(!printed.err.contains("is not read"), "{}", printed.err);
        backend.take().pop().unwrap().headers.remove("x-key")
    };
    assert_eq!(key_with(added).unwrap(), "built-in-key");
    assert_eq!(key_with(["--config", "mcpgen.toml"]), None);

    #[cfg(unix)]
    {
        let token = deployed(&["token", "other"]).args(added).exits(0).out;
        let server = crate::deployed::Server::start(deployed(&added));
        assert_eq!(server.anonymous().list().status, 401);
        assert_eq!(server.bearer(token.trim()).list().status, 200);

        let later = deployed(&["token", "later"]).args(added).exits(0).out;
        server.reload();
        let call = json!({"name": "get_book", "arguments": {"id": 1}});
        server.bearer(later.trim()).data(&call);
        assert_eq!(backend.take().pop().unwrap().headers["x-key"], "built-in-key");
        std::fs::remove_file(folder.path().join(added[1])).unwrap();
        assert_has(&server.reload_fails(), &["cannot be read"]);
    }
}

#[test]
fn the_binary_compares_itself_with_a_live_deployment_through_mcpgen() {
    let description = fs::read_to_string(fixture("library.yaml")).unwrap();
    let backend = Backend::start(move |request| match request.target.as_str() {
        "/same.yaml" => Reply::json(&description),
        _ => Reply::json(description.replace("Get a book", "Fetch a book")),
    });
    let diff = |file: &str, path: &Path| {
        let mut diff = binary(&["diff", "--url", &format!("{}/{file}", backend.url)]);
        diff.env("PATH", path);
        diff
    };
    let with_mcpgen = Path::new(env!("CARGO_BIN_EXE_mcpgen")).parent().unwrap();
    assert_eq!(diff("same.yaml", with_mcpgen).exits(0).out, "No changes.\n");
    assert_has(&diff("new.yaml", with_mcpgen).exits(1).out, &["get_book", "Fetch a book"]);
    diff("new.yaml", with_mcpgen).arg("--breaking").exits(0);
    assert_has(&diff("same.yaml", &CRATE).exits(2).err, &["`mcpgen`", "PATH"]);
}

#[test]
fn the_installed_entry_starts_the_binary() {
    let mut install = mcpgen(&["install", "cursor", "--print"]);
    install.current_dir(&*CRATE).env("CARGO_TARGET_DIR", builds());
    let settings: Value = serde_json::from_str(&install.exits(0).out).unwrap();
    let entry = &settings["mcpServers"]["library"];
    assert!(Path::new(entry["command"].as_str().unwrap()).starts_with(builds()));
    assert_eq!(crate::install::start(entry).hello["serverInfo"]["name"], "library");
}

#[test]
fn the_binary_installs_itself_with_the_flags_that_were_typed() {
    let project = tempfile::tempdir().unwrap();
    fs::write(project.path().join("more.toml"), "backend.headers.k = '${MORE_KEY:-k}'").unwrap();
    let install = |words: &str, status| {
        binary(&Vec::from_iter(words.split(' '))).current_dir(&project).exits(status)
    };
    let entries = || {
        let text = fs::read_to_string(project.path().join(".mcp.json")).unwrap();
        text.parse::<Value>().unwrap()["mcpServers"].take()
    };
    install("--allow-writes install claude-code --tools search --add-config more.toml", 0);
    let entry = &entries()["library"];
    let arguments = entry["args"].as_array().unwrap();
    assert_eq!(
        json!(arguments[..5]),
        json!(["serve", "--allow-writes", "--tools", "search", "--add-config"])
    );
    assert_eq!(entry["env"]["MORE_KEY"], "${MORE_KEY:-}");
    assert_has(&json!(crate::install::start(entry).tools()).to_string(), &["find_tools"]);

    let remote = "install claude-code --remote http://127.0.0.1:9/mcp";
    assert_has(&install(&format!("{remote} --tools all"), 2).err, &["--tools is for a server"]);
    install(&format!("{remote} --force"), 0);
    assert_eq!(entries()["library"], json!({"type": "http", "url": "http://127.0.0.1:9/mcp"}));
}

#[test]
fn every_command_of_the_binary_has_an_example() {
    assert!(crate::help::assert_examples("library", binary, &[]) > 8);
}

#[test]
fn the_binary_names_its_own_login_command() {
    let folder = tempfile::tempdir().unwrap();
    let (config, backend) =
        (folder.path().join("settings.toml"), Backend::start(|_| Reply::json("{}")));
    fs::write(&config, format!("[backend]\nbase_url = '{}'\nauth.login = true", backend.url))
        .unwrap();
    let run = |words: &[&str], status| binary(words).arg("--config").arg(&config).exits(status);
    assert_has(&run(&["list"], 0).err, &["`library login`"]);
    assert_has(&run(&["login"], 2).err, &["does not say where to log in"]);
    assert_has(&run(&["logout"], 0).out, &["Nobody was logged in"]);
}

#[test]
fn a_setting_that_needs_a_missing_feature_stops_the_start_and_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("settings.toml");
    for (feature, settings) in [
        ("`postgres`", "state.url = 'postgres://127.0.0.1:9/state'"),
        ("`scripts`", "scripts.enabled = true"),
        ("`cookies`", "backend.cookies = true"),
        ("`aws`", "backend.aws.service = 'sqs'"),
        ("`otlp`", "telemetry.otlp_url = 'http://127.0.0.1:9'"),
        ("`payments`", "payments = { recipient = '', network = '', facilitator = '' }"),
    ] {
        fs::write(&config, settings).unwrap();
        let mut serve = binary(&["--config", config.to_str().unwrap()]);
        assert_has(&serve.env("XDG_STATE_HOME", folder.path()).exits(2).err, &[feature]);
    }
}
