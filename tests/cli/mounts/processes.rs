//! The life of a child.

use std::process::Command;

use serde_json::json;

use super::{Gateway, desk, eventually, signal};
use crate::support::*;

fn backend() -> Backend {
    Backend::start(|_| Reply::json("{}"))
}

/// A process that has ended may wait a long time for an init process to notice.
fn is_running(id: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", id]).output().expect("ps").stdout;
    state.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

#[test]
fn a_child_that_is_killed_five_times_comes_back_five_times() {
    let backend = backend();
    let gateway = Gateway::new(&desk("desk", &backend, "echo $$ > pid;"));
    let mut client = gateway.serve(&["--allow-writes"]);
    let works =
        |client: &mut Client| client.call("desk_delete_tenants", json!({}))["isError"] == false;
    assert!(works(&mut client));
    for _ in 0..5 {
        let id = gateway.read("pid");
        assert!(signal("-KILL", &id));
        assert_eq!(client.names().len(), 7);
        eventually(|| gateway.read("pid") != id && works(&mut client));
    }
    assert_eq!(backend.take().len(), 6);
    let last = gateway.read("pid");
    assert_eq!(client.finish().matches("SIGKILL").count(), 5);
    assert!(!is_running(&last));
}

#[test]
fn mounts_that_hang_crash_or_are_missing_do_not_hold_up_the_others() {
    let backend = backend();
    let broken = "[mounts.hangs]\ncommand = 'sh'\nargs = ['-c', 'cat > heard']\nconnect_timeout = '1h'\n\
                  [mounts.crashes]\ncommand = 'sh'\nargs = ['-c', 'echo No config. >&2; exit 3']\n\
                  [mounts.missing]\ncommand = 'no-such-program'\nrestart = false\n\
                  [mounts.unread]\nlock = 'none.json'\n\
                  [mounts.off]\ncommand = '${NOBODY}'\nenabled = false\n\
                  [tools.'hangs_*']\npin.account = 'ours'\n";
    let gateway = Gateway::new(&format!("{broken}{}", desk("works", &backend, "")));
    let mut client = gateway.serve(&["--allow-writes"]);
    assert_eq!(client.call("works_delete_tenants", json!({}))["isError"], false);
    assert_eq!(client.names().len(), 7);
    client.finish();

    gateway.write("mcpgen.toml", &broken.replace("1h", "200ms"));
    let words = ["status: 3", "No config.", "within 200ms", "install it", "none.json"];
    assert_has(&gateway.mcpgen(&["status"]).exits(1).out, &words);
}

#[test]
fn a_server_that_ends_at_the_modern_greeting_is_asked_in_the_legacy_way() {
    let backend = backend();
    let mount = desk("old", &backend, "[ -e asked ] || { read line; : > asked; exit 1; };");
    let status = Gateway::new(&mount).status(0);
    assert_eq!((&status[0]["protocol"], &status[0]["restarts"]), (&json!("2025-11-25"), &json!(0)));
}

#[test]
fn a_child_gets_its_own_settings_and_none_of_our_secrets() {
    let backend = backend();
    let mount =
        desk("desk", &backend, "env > ../env; echo $OWN $API_KEY $STAGE $DB >&2; echo stray;");
    let gateway = Gateway::new(&format!(
        "{mount}cwd = 'inner'\nenv = {{ OWN = '${{VAULT}}', API_KEY = 'written-key', \
         STAGE = '${{STAGE:-live}}', DB = '${{DB_PASSWORD}}' }}"
    ));
    std::fs::create_dir(gateway.path().join("inner")).expect("a folder");
    let variables = [
        ("VAULT", "7c1e9a4f2b6d"),
        ("MCPGEN_TOKEN", "our-token"),
        ("AWS_KEY", "our-key"),
        ("STAGE", "production"),
        ("DB_PASSWORD", "letmein"),
    ];
    let log = gateway.mcpgen(&["status", "--log", "info"]).envs(variables).exits(0).err;

    let environment = gateway.read("env");
    assert_has(&environment, &["OWN=7c1e9a4f2b6d", "API_KEY=written-key", "PATH="]);
    assert!(!environment.contains("our-") && !environment.contains("VAULT"), "{environment}");
    assert_has(&log, &["[redacted] [redacted] production [redacted]"]);
}

#[test]
fn shutdown_closes_the_input_then_terminates_then_kills_the_whole_group() {
    let backend = backend();
    let polite = "(trap \"echo TERM > signal; exit\" TERM; while :; do sleep 1; done) &";
    let stubborn = "(trap \"\" TERM; exec sleep 600) & echo $! > pid;";
    let gateway = Gateway::new(&desk("desk", &backend, &format!("{polite} {stubborn}")));
    let mut client = gateway.serve(&["--allow-writes"]);
    client.call("desk_delete_tenants", json!({}));
    let stubborn = gateway.read("pid");
    assert!(is_running(&stubborn));

    assert!(signal("-TERM", &client.process.id().to_string()));
    client.finish();
    assert_eq!(gateway.read("signal"), "TERM");
    eventually(|| !is_running(&stubborn));
}

#[test]
fn a_closed_terminal_leaves_no_child_behind() {
    let backend = backend();
    let gateway = Gateway::new(&desk("desk", &backend, "sleep 600 & echo $! > pid;"));
    let client = gateway.serve(&[]);
    let left = gateway.read("pid");
    assert!(signal("-HUP", &client.process.id().to_string()));
    client.finish();
    eventually(|| !is_running(&left));
}
