//! Mounted tools under the server's own rules, and the ways to declare a mount.

use serde_json::{Value, json};

use super::{Gateway, MCPGEN, desk, desk_command, eventually};
use crate::support::*;

fn backend() -> Backend {
    Backend::start(|_| Reply::json(r#"{"id": 12345678901234567890123, "title": "Printer"}"#))
}

#[test]
fn a_config_with_only_mounts_is_a_gateway_in_both_eras() {
    let backend = backend();
    let (new, old) = (desk("new", &backend, ""), desk("Old-Desk", &backend, ""));
    let gateway =
        Gateway::new(&format!("{new}trust_hints = true\nroles = ['help']\n{old}legacy = true"));
    let status = gateway.status(0);
    assert_eq!(
        status[0],
        json!({
            "name": "new", "state": "ready", "server": "mcpgen", "version": env!("CARGO_PKG_VERSION"),
            "protocol": "2026-07-28", "tools": 7, "roles": ["help"], "restarts": 0,
        })
    );
    assert_eq!(
        (&status[1]["name"], &status[1]["protocol"]),
        (&json!("old_desk"), &json!("2025-11-25"))
    );
    assert_has(&gateway.mcpgen(&["status"]).exits(0).out, &["STATE", "new       ready", "help"]);

    // Only the trusted server's hints make reads.
    let listed = gateway.mcpgen(&["list"]).exits(0).out;
    assert!(listed.contains("new_list_tickets") && !listed.contains("old_desk"), "{listed}");
    let refused = gateway.mcpgen(&["call", "old_desk_list_tickets"]).exits(1).out;
    assert_has(&refused, &["blocked", "--allow-writes"]);

    let mut client = gateway.serve(&["--allow-writes"]);
    for tool in ["new_get_export", "old_desk.get_export"] {
        let result = client.call(tool, json!({"tenant": "acme", "id": 7}));
        assert_eq!(
            result["content"][0]["text"],
            r#"{"id":12345678901234567890123,"title":"Printer"}"#
        );
        assert_eq!(backend.take()[0].target, "/acme/exports/7");
    }
    assert_has(&client.finish(), &[r#""mount":"new","stream":"stderr""#]);
}

#[test]
fn mounted_tools_are_validated_ruled_and_searched_like_any_other() {
    let backend = backend();
    let gateway = Gateway::new(&format!(
        "{}roles = ['help']\nexclude = ['start_*']\n\
         [policy]\nallow_writes = true\ndeny = ['*delete*']\n\
         approve = ['role:help']\nallow = ['desk_get_*']\n\
         [tools.desk_get_export]\npin.tenant = 'acme'",
        desk("desk", &backend, "")
    ));
    let mut client = gateway.serve(&["--tools", "search"]);
    assert_eq!(
        error_of(&client.call("desk_get_export", json!({"id": "x"})))["code"],
        "invalid_arguments"
    );
    assert_eq!(error_of(&client.call("desk_delete_tenants", json!({})))["code"], "blocked");
    let open = json!({"tenant": "acme", "body": {"queue": 1}});
    assert_eq!(error_of(&client.call("desk_open_ticket", open))["code"], "needs_approval");
    assert_eq!(backend.take(), []);

    for query in ["state of an export", "select:desk.get_export,desk.start_export"] {
        let found = client.call("find_tools", json!({"query": query}));
        let found = &found["structuredContent"]["tools"];
        assert_eq!(found[0]["name"], "desk_get_export");
        assert!(!found.to_string().contains("desk_start_export"));
    }
    let calls = json!({"calls": [{"tool": "desk.get_export", "arguments": {"id": 7}}]});
    let results = client.call("call_tool", calls);
    assert_eq!(results["structuredContent"]["results"][0]["result"]["title"], "Printer");
    assert_eq!(backend.take()[0].target, "/acme/exports/7");
}

#[test]
fn a_pin_that_does_nothing_stops_the_server_before_any_call() {
    let backend = backend();
    for rule in ["desk_get_export]\npin.tennant", "desk_get_exports]\npin.tenant"] {
        let gateway =
            Gateway::new(&format!("{}[tools.{rule} = 'acme'", desk("desk", &backend, "")));
        let call = ["call", "desk_get_export", r#"{"tenant": "other", "id": 1}"#, "--allow-writes"];
        assert_has(&gateway.mcpgen(&call).exits(2).err, &["is pinned for"]);
    }
    assert_eq!(backend.take(), []);
}

#[test]
fn a_pin_for_a_missing_mount_stops_no_other_and_call_tool_waits_for_a_slow_one() {
    let backend = backend();
    let gateway = Gateway::new(&format!(
        "{}[mounts.gone]\ncommand = 'no-such-program'\n[tools.'*']\npin.account = 'ours'",
        desk("desk", &backend, "sleep 4;")
    ));
    let mut client = gateway.serve(&["--allow-writes"]);
    let results = client.call("call_tool", json!({"calls": [{"tool": "desk.delete_tenants"}]}));
    assert_eq!(results["structuredContent"]["results"][0]["result"]["title"], "Printer");
    assert_has(&client.finish(), &["unless it is for a mount that is down"]);
}

#[test]
fn a_mount_that_comes_late_is_withheld_if_its_pin_does_nothing() {
    let backend = backend();
    let mount = desk("desk", &backend, "[ -e go ] || exit 1;");
    let gateway = Gateway::new(&format!(
        "{mount}[tools.desk_get_export]\npin.tennant = 'acme'\n\
         [mounts.other]\nspec = '{}'\nbackend.base_url = '{}'",
        fixture("library.yaml"),
        backend.url,
    ));
    let mut client = gateway.serve(&["--allow-writes"]);
    client.send(json!({"id": 2, "method": "tools/call", "params": {"name": "none"}}));
    super::next(&mut client, |message| message["id"] == 2);
    gateway.write("go", "");
    eventually(|| client.log().contains("is pinned for"));
    let names = client.names();
    assert!(!names.is_empty() && names.iter().all(|name| name.starts_with("other_")), "{names:?}");
}

#[test]
fn locks_and_descriptions_are_mounted_with_their_own_credentials() {
    let (own, locked, described) = (backend(), backend(), backend());
    let settings = format!(
        "[mounts.a]\nlock = 'desk'\ninclude = ['tag:exports']\n\
         backend = {{ base_url = '{}', token = 'token-of-a' }}\n\
         [mounts.b]\nspec = '{}'\nbackend.base_url = '{}'",
        locked.url,
        fixture("desk.yaml"),
        described.url,
    );
    let deployment = Deployment::new("desk.yaml", &own, &settings);
    let pull =
        ["pull", "--spec", &fixture("desk.yaml"), "--out", "desk", "--runtime-path", CHECKOUT];
    deployment.mcpgen(&pull).exits(0);

    let mut client = Client::start(deployment.mcpgen(&["serve"]).env("MCPGEN_TOKEN", "own-token"));
    for (tool, backend, credential) in [
        ("get_export", &own, Some("Bearer own-token")),
        ("a_get_export", &locked, Some("Bearer token-of-a")),
        ("b_get_export", &described, None),
    ] {
        client.call(tool, json!({"tenant": "acme", "id": 7}));
        assert_eq!(backend.take()[0].headers.get("authorization").map(String::as_str), credential);
    }
    assert!(!client.names().contains(&"a_list_tickets".to_owned()));
}

#[test]
fn a_clients_file_is_imported_and_a_bad_entry_costs_only_itself() {
    let backend = backend();
    let gateway =
        Gateway::new("import.mcp_servers = ['.mcp.json']\n[mounts.help_desk]\nroles = ['help']");
    let script = format!("echo $WHO > who; exec {}", desk_command(&backend));
    let servers = json!({
        "help-desk": {"command": "sh", "args": ["-c", script], "env": {"WHO": "${env:NOBODY:-me}"}},
        "off.under-a-name-that-is-longer-than-any-of-ours": {"command": "none", "disabled": true},
        "old": {"type": "sse", "url": backend.url},
        "self": {"command": MCPGEN, "args": ["serve"]},
        "unset": {"command": "sh", "env": {"KEY": "${NOBODY}"}},
    });
    gateway.write(
        ".mcp.json",
        &format!("\u{feff}// Saved by hand.\r\n{{\"mcpServers\": {servers},}}"),
    );

    let status = gateway.status(1);
    let all =
        |key| Vec::from_iter(status.as_array().into_iter().flatten().map(|it: &Value| &it[key]));
    assert_eq!(all("state"), ["ready", "stopped", "failed", "restarting", "failed"]);
    assert_eq!((gateway.read("who"), &status[0]["roles"]), ("me".into(), &json!(["help"])));
    assert_has(
        &json!(all("error")).to_string(),
        &["HTTP+SSE", "this same file", "NOBODY is not set"],
    );
}

#[test]
fn a_wrong_table_is_refused_at_the_start() {
    for (settings, words) in [
        ("[mounts.a]", "needs one of `command`"),
        ("[mounts.a]\ncomand = 'x'", "did you mean `command`?"),
        ("[mounts.a]\ncommand = 'x'\nurl = 'http://127.0.0.1'", "either a `command` or a `url`"),
        ("[mounts.a]\nurl = 'ftp://127.0.0.1'", "starts with http://"),
        ("[mounts.a]\nlock = 'x'\nargs = ['y']", "no `command`"),
        ("[mounts.a]\ncommand = 'x'\nheaders.a = 'b'", "takes `env`"),
        ("[mounts.a]\ncommand = 'x'\nenv.A = '${NOBODY}'", "NOBODY is not set"),
        ("[mounts.a-b]\ncommand = 'x'\n[mounts.a_b]\ncommand = 'x'", "two mounts"),
        ("[mounts.'!']\ncommand = 'x'", "needs a name"),
        ("import.mcp_servers = ['mcpgen.toml']", "is not JSON"),
    ] {
        assert_has(&Gateway::new(settings).mcpgen(&["status"]).exits(2).err, &[words]);
    }
}
