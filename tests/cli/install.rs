//! `install`, in a home folder of its own. The entry is read back and started as a client would
//! start it. Real clients run in `tests/interop/test_agents.py`.
#![allow(clippy::unwrap_used, reason = "a test's set-up may panic")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::*;

const CODEX: &str = "project/.codex/config.toml";

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempdir().unwrap());
        fs::copy(fixture("desk.yaml"), home.file("project/api.yaml")).unwrap();
        let settings =
            "source.spec = 'api.yaml'\n# ${UNUSED}\nbackend.headers.k = '${DESK_KEY:-x}'";
        fs::write(home.file("project/mcpgen.toml"), settings).unwrap();
        home
    }

    fn file(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn install(&self, words: &[&str]) -> Command {
        let mut command = mcpgen(&["install"]);
        command.args(words).current_dir(self.file("project"));
        command.env("HOME", self.0.path()).env("USERPROFILE", self.0.path());
        let places = "XDG_CONFIG_HOME APPDATA CODEX_HOME CLAUDE_CONFIG_DIR GEMINI_CLI_HOME";
        let machine =
            "XDG_STATE_HOME SSL_CERT_FILE SSL_CERT_DIR ALL_PROXY HTTP_PROXY HTTPS_PROXY NO_PROXY";
        for name in places.split(' ').chain(machine.split(' ')) {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command.env("MCPGEN_TOKEN", "hunter2").env("DESK_KEY", "hunter2");
        command
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).or_else(|_| toml::from_str(text)).unwrap()
}

/// From another folder than the one that it was installed in.
pub(crate) fn start(entry: &Value) -> Client {
    let arguments = entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let mut server = program(entry["command"].as_str().unwrap(), &Vec::from_iter(arguments));
    Client::start(server.current_dir(env!("CARGO_TARGET_TMPDIR")))
}

#[test]
fn every_client_gets_an_entry_that_starts_and_holds_no_secret() {
    let passed = |form: &str| {
        let pair = |name| (name, form.replace("NAME", name));
        Value::from_iter(["DESK_KEY", "MCPGEN_TOKEN"].map(pair))
    };
    for (words, file, key, variables) in [
        ("claude-code", "project/.mcp.json", "mcpServers", passed("${NAME:-}")),
        ("claude-code --user", ".claude.json", "mcpServers", passed("${NAME:-}")),
        ("claude-desktop", "Claude/claude_desktop_config.json", "mcpServers", Value::Null),
        ("cursor --user", ".cursor/mcp.json", "mcpServers", passed("${env:NAME}")),
        ("vscode", "project/.vscode/mcp.json", "servers", passed("${env:NAME}")),
        ("gemini", "project/.gemini/settings.json", "mcpServers", passed("${NAME}")),
        ("codex", CODEX, "mcp_servers", json!(["DESK_KEY", "MCPGEN_TOKEN"])),
        ("codex --user", ".codex/config.toml", "mcp_servers", json!(["DESK_KEY", "MCPGEN_TOKEN"])),
    ] {
        let (home, words) = (Home::new(), Vec::from_iter(words.split(' ')));
        let flags = ["--allow-writes", "--", "--include", "tag:admin"];
        let shown = home.install(&words).arg("--print").args(flags).exits(0).out;
        assert_eq!(files(home.0.path()).len(), 2);

        home.install(&words).args(flags).exits(0);
        let written = files(home.0.path());
        let text = written.iter().find(|(name, _)| name.ends_with(file)).unwrap().1;
        assert_eq!((written.len(), text.trim()), (3, shown.trim()));
        assert!(!text.contains("hunter2"), "{text}");
        let entry = &parse(text)[key]["desk"];
        assert_eq!(entry.get("env").unwrap_or(&entry["env_vars"]), &variables);
        assert_eq!(json!(start(entry).tools())[0]["name"], "delete_tenants");
        assert_has(&home.install(&words).args(flags).exits(0).out, &["up to date"]);
    }
}

#[test]
fn everything_else_in_the_file_stays_as_it_was_saved() {
    let json = "\u{feff}// mine\r\n{\r\n\t\"servers\": {\r\n\t\t\"other\": { \"n\": 1.10 }, // kept\r\n\
                \t\t\"desk\": {\r\n\t\t\t\"command\": \"mcpgen\",\r\n\
                \t\t\t\"env\": {\r\n\t\t\t\t\"MCPGEN_TOKEN\": \"own\",\r\n\t\t\t},\r\n\t\t},\r\n\t},\r\n}\r\n";
    let toml = "\u{feff}# mine\r\nmodel = 'm'\r\n\r\n[mcp_servers.other] # kept\r\ncommand = 'o'\r\n\r\n\
                [mcp_servers.desk]\r\ncommand = \"mcpgen\" # ours\r\nenabled = false\r\n";
    for (client, file, saved) in
        [("vscode", "project/.vscode/mcp.json", json), ("codex", CODEX, toml)]
    {
        let home = Home::new();
        fs::write(home.file(file), saved).unwrap();
        home.install(&[client]).exits(0);
        let text = fs::read_to_string(home.file(file)).unwrap();
        let lines = saved.split_inclusive('\n').filter(|line| !line.contains("\"mcpgen\""));
        assert_has(&text, &Vec::from_iter(lines.chain(["DESK_KEY", "serve"])));
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
        assert_eq!(text.contains("# ours"), client == "codex");
    }
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let home = Home::new();
    let (real, link) = (home.file("dotfiles/mcp.json"), home.file("project/.mcp.json"));
    fs::write(&real, "").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    home.install(&["claude-code"]).exits(0);
    assert!(link.is_symlink() && fs::read_to_string(&real).unwrap().contains("desk"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_refusal_changes_nothing_and_repeats_no_secret() {
    let (json, toml) = ("project/.cursor/mcp.json", CODEX);
    let taken = r#"{"mcpServers": {"desk": {"url": "http://127.0.0.1:9"}}}"#;
    let args_twice = r#"{"mcpServers": {"desk": {"command": "mcpgen", "args": [], "args": []}}}"#;
    let header_twice = r#"{"mcpServers": {"remote": {"url": "http://127.0.0.1:9",
        "headers": {"Authorization": "a", "Authorization": "hunter2"}}}}"#;
    let other_source =
        r#"{"mcpServers": {"desk": {"command": "mcpgen", "args": ["--spec=other"]}}}"#;
    for (words, file, saved, status, said) in [
        ("cursor", json, "{\"a\": \"hunter2\" ", 1, "not valid JSON"),
        ("cursor", json, "{\"mcpServers\": []}", 1, "not an object"),
        ("cursor", json, r#"{"mcpServers": {}, "mcpServers": {}}"#, 1, "stands twice"),
        ("cursor", json, args_twice, 1, "`args` stands twice"),
        ("cursor --remote http://127.0.0.1:9 --token-env KEY", json, header_twice, 1, "twice"),
        ("cursor", json, other_source, 1, "--force"),
        ("cursor", json, taken, 1, "--force"),
        ("codex", toml, "\nkey = \"hunter2", 1, "line 2"),
        ("codex", toml, "mcp_servers.desk.command = 'other'", 1, "--force"),
        ("cursor --base-url http://me:hunter2@127.0.0.1:9", json, "{}", 2, "secret"),
        ("cursor --url http://127.0.0.1:9/api.json?key=hunter2", json, "{}", 2, "secret"),
        ("cursor -- --base-url=http://me:hunter2@127.0.0.1:9", json, "{}", 2, "secret"),
        ("cursor -- --tools many", json, "{}", 2, "would not start"),
        ("cursor --http 8080", json, "{}", 2, "--remote URL"),
        ("cursor --token-env DESK_KEY", json, "{}", 2, "--remote"),
        ("cursor --remote localhost/hunter2", json, "{}", 2, "an address such as"),
        ("cursor --remote http://me:hunter2@127.0.0.1:9", json, "{}", 2, "secret"),
        ("cursor --remote http://127.0.0.1:9?key=hunter2", json, "{}", 2, "secret"),
        ("cursor --remote http://127.0.0.1:9/s/hunter2a9f8e7d/mcp", json, "{}", 2, "secret"),
        ("cursor --base-url http://127.0.0.1:9/bot1:hunter2a9f8e7d", json, "{}", 2, "secret"),
        ("cursor --remote http://127.0.0.1:9 --token-env hunter2", json, "{}", 2, "not the token"),
        ("cursor --remote http://desk.invalid --token-env KEY", json, "{}", 2, "unencrypted"),
        ("cursor --remote http://127.0.0.1:9 --allow-writes", json, "{}", 2, "--allow-writes is"),
        ("cursor --remote http://127.0.0.1:9 --spec api.yaml", json, "{}", 2, "--spec is"),
        ("cursor --remote http://127.0.0.1:9 --config mcpgen.toml", json, "{}", 2, "--config is"),
        ("cursor --remote http://127.0.0.1:9 -- hunter2", json, "{}", 2, "what follows --"),
        ("claude-desktop --remote http://127.0.0.1:9", json, "{}", 2, "Connectors"),
        ("claude-desktop --remote http://127.0.0.1:9", json, "{}", 2, "--config relay.toml"),
        ("cursor --spec missing.yaml", json, "{}", 1, "missing.yaml"),
    ] {
        let (home, words) = (Home::new(), Vec::from_iter(words.split(' ')));
        fs::write(home.file(file), saved).unwrap();
        let before = files(home.0.path());
        let error = home.install(&words).exits(status).err;
        assert!(error.contains(said) && !error.contains("hunter2"), "{error}");
        assert_eq!(files(home.0.path()), before);
        if said == "--force" {
            home.install(&words).arg("--force").exits(0);
            let text = fs::read_to_string(home.file(file)).unwrap();
            assert!(text.contains("serve") && !text.contains("url") && !text.contains("other"));
        }
    }
}

#[test]
fn installing_again_names_the_flags_that_are_lost_and_not_their_values() {
    for client in ["cursor", "codex"] {
        let home = Home::new();
        let install = |flags: &str| home.install(&[client]).args(flags.split(' ')).exits(0).err;
        assert!(!install("--exclude tag:admin --exclude open_* --scripts").contains("no longer"));
        let said = install("--exclude open_* --allow-writes");
        assert_has(&said, &["no longer has its earlier --exclude, --scripts;"]);
        assert!(!said.contains("admin"), "{said}");
        assert!(!install("--allow-writes --scripts -- --exclude=open_*").contains("no longer"));
    }
}

#[test]
fn the_database_is_the_same_file_from_any_folder() {
    let home = Home::new();
    let shown = home.install(&["cursor", "--print", "--state", "sqlite://state.db"]).exits(0).out;
    let entry = parse(&shown);
    let url = entry["mcpServers"]["desk"]["args"].as_array().unwrap().last().unwrap();
    let file = PathBuf::from(url.as_str().unwrap().strip_prefix("sqlite://").unwrap());
    assert!(file.is_absolute() && file.ends_with("project/state.db"), "{url}");
}

#[test]
fn another_api_of_the_same_title_does_not_inherit_an_entry() {
    for client in ["cursor", "codex"] {
        let home = Home::new();
        fs::copy(fixture("desk.yaml"), home.file("project/other.yaml")).unwrap();
        home.install(&[client, "--spec", "api.yaml"]).exits(0);
        home.install(&[client, "--spec", "api.yaml", "--allow-writes"]).exits(0);
        assert_has(&home.install(&[client, "--spec", "other.yaml"]).exits(1).err, &["--force"]);
        home.install(&[client, "--spec", "other.yaml", "--force"]).exits(0);
    }
}

#[test]
fn a_remote_server_is_written_in_each_clients_form_and_is_sent_nothing() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let (typed, bare) = (json!({"type": "http", "url": url}), json!({"url": url}));
    let header = |token| ("headers", json!({"Authorization": format!("Bearer {token}")}));
    for (client, file, key, plain, (token_key, token)) in [
        ("claude-code", "project/.mcp.json", "mcpServers", &typed, header("${DESK_KEY:-}")),
        ("cursor", "project/.cursor/mcp.json", "mcpServers", &bare, header("${env:DESK_KEY}")),
        ("vscode", "project/.vscode/mcp.json", "servers", &typed, header("${input:DESK_KEY}")),
        ("gemini", "project/.gemini/settings.json", "mcpServers", &typed, header("${DESK_KEY}")),
        ("codex", CODEX, "mcp_servers", &bare, ("bearer_token_env_var", json!("DESK_KEY"))),
    ] {
        let home = Home::new();
        let install = |url: &str, flags: &[&str], status| {
            home.install(&[client, "--remote", url]).args(flags).exits(status);
            parse(&fs::read_to_string(home.file(file)).unwrap())
        };
        assert_eq!(install(&url, &[], 0), json!({key: {"remote": plain}}));

        let mut with_token = plain.clone();
        with_token[token_key] = token;
        let settings = install(&url, &["--token-env", "DESK_KEY"], 0);
        assert_eq!(settings[key]["remote"], with_token);
        assert_eq!(settings["inputs"][0]["password"] == true, client == "vscode");
        assert_eq!(install(&url, &["--token-env", "DESK_KEY"], 0), settings);

        // The token does not follow its name to another address.
        assert_eq!(install(&format!("{url}2"), &[], 1), settings);
        assert_eq!(&install(&url, &["--force"], 0)[key]["remote"], plain);
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn a_remote_entry_loses_its_old_token_and_keeps_what_the_user_added() {
    let url = "http://127.0.0.1:9/mcp";
    let install = |client, file, saved: &str, flags: &[&str]| {
        let home = Home::new();
        fs::write(home.file(file), saved).unwrap();
        home.install(&[client, "--remote", url]).args(flags).exits(0);
        parse(&fs::read_to_string(home.file(file)).unwrap())
    };
    let headers = json!({"authorization": "Bearer old", "X-Team": "a"});
    let saved =
        json!({"mcpServers": {"remote": {"httpUrl": url, "trust": true, "headers": headers}}});
    let gemini =
        install("gemini", "project/.gemini/settings.json", &saved.to_string(), &["--force"]);
    let kept = json!({"type": "http", "url": url, "trust": true, "headers": {"X-Team": "a"}});
    assert_eq!(gemini["mcpServers"]["remote"], kept);

    let saved = format!(
        "[mcp_servers.remote]\nurl = '{url}'\nenv_http_headers.authorization = 'OLD'\n\
         http_headers = {{ Authorization = 'Bearer old', X-Team = 'a' }}"
    );
    let mut kept = json!({"url": url, "http_headers": {"X-Team": "a"}});
    assert_eq!(install("codex", CODEX, &saved, &["--force"])["mcp_servers"]["remote"], kept);
    kept["bearer_token_env_var"] = "KEY".into();
    assert_eq!(
        install("codex", CODEX, &saved, &["--token-env", "KEY"])["mcp_servers"]["remote"],
        kept
    );
}

#[test]
fn a_remote_server_is_named_after_its_host() {
    let words = ["cursor", "--print", "--remote", "https://mcp.shop.invalid/mcp"];
    assert!(parse(&Home::new().install(&words).exits(0).out)["mcpServers"]["shop"].is_object());
}

#[test]
fn settings_for_http_still_give_an_entry_on_standard_input() {
    let home = Home::new();
    let settings = "source.spec = 'api.yaml'\nhttp.listen = '127.0.0.1:0'";
    fs::write(home.file("project/mcpgen.toml"), settings).unwrap();
    let settings = parse(&home.install(&["cursor", "--print"]).exits(0).out);
    assert!(!start(&settings["mcpServers"]["desk"]).tools().is_empty());
}

#[test]
fn a_variable_that_a_client_would_withhold_is_named_if_it_is_set() {
    let set = [
        ("https_proxy", "http://me:hunter2@127.0.0.1:9"),
        ("MCPGEN_EXCLUDE", "tag:admin"),
        ("MCPGEN_STATE", "sqlite://state.db"),
        ("PGPASSWORD", "hunter2"),
    ];
    for (client, wanted) in
        [("codex", [true; 4]), ("gemini", [true, false, true, true]), ("claude-code", [false; 4])]
    {
        let entry = Home::new().install(&[client, "--print"]).envs(set).exits(0).out;
        assert_eq!(set.map(|(name, _)| entry.contains(name)), wanted, "{entry}");
        assert!(!entry.contains("hunter2"), "{entry}");
    }
}

#[test]
fn codex_gets_no_entry_that_it_would_merge_with_another_servers() {
    let remote = ["codex", "--name", "desk", "--force", "--remote", "http://127.0.0.1:9/mcp"];
    for (first, second) in [(Some("--user"), None), (None, Some("--user"))] {
        let home = Home::new();
        home.install(&["codex"]).args(first).exits(0);
        let before = files(home.0.path());
        assert_has(&home.install(&remote).args(second).exits(1).err, &["would merge"]);
        assert_eq!(files(home.0.path()), before);
        home.install(&["codex"]).args(second).exits(0);
    }
    // In the home folder the two files are one.
    let home = Home::new();
    home.install(&["codex", "--user"]).exits(0);
    home.install(&remote).current_dir(home.0.path()).exits(0);
}
