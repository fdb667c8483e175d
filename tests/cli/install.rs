//! `install`, in a home folder of its own. No vendor's client runs here: the entry is read back
//! and started as one would start it.
#![allow(clippy::unwrap_used, reason = "a test's set-up may panic")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::*;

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
        for name in ["XDG_CONFIG_HOME", "APPDATA", "CODEX_HOME", "CLAUDE_CONFIG_DIR"] {
            command.env_remove(name);
        }
        command.env("MCPGEN_TOKEN", "hunter2").env("DESK_KEY", "hunter2");
        command
    }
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
        ("codex", ".codex/config.toml", "mcp_servers", json!(["DESK_KEY", "MCPGEN_TOKEN"])),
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
        let settings: Value = serde_json::from_str(text).or_else(|_| toml::from_str(text)).unwrap();
        let entry = &settings[key]["desk"];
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
        [("vscode", "project/.vscode/mcp.json", json), ("codex", ".codex/config.toml", toml)]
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
    let (json, toml) = ("project/.cursor/mcp.json", ".codex/config.toml");
    let taken = r#"{"mcpServers": {"desk": {"url": "http://127.0.0.1:9"}}}"#;
    for (words, file, saved, status, said) in [
        ("cursor", json, "{\"a\": \"hunter2\" ", 1, "not valid JSON"),
        ("cursor", json, "{\"mcpServers\": []}", 1, "not an object"),
        ("cursor", json, taken, 1, "--force"),
        ("codex", toml, "\nkey = \"hunter2", 1, "line 2"),
        ("codex", toml, "mcp_servers.desk.command = 'other'", 1, "--force"),
        ("cursor --base-url http://me:hunter2@127.0.0.1:9", json, "{}", 2, "secret"),
        ("cursor --url http://127.0.0.1:9/api.json?key=hunter2", json, "{}", 2, "secret"),
        ("cursor -- --base-url=http://me:hunter2@127.0.0.1:9", json, "{}", 2, "secret"),
        ("cursor -- --tools many", json, "{}", 2, "would not start"),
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
