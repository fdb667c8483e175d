//! A child that never stops talking. Everything beside it still answers.

use serde_json::json;

use super::{Gateway, desk, desk_command, eventually};
use crate::support::{Backend, Reply};

/// A real server, beside which `flood` runs in a shell from its first call on.
fn floods(flood: &str) -> String {
    let backend = Backend::start(|_| Reply::json(r#"{"done": true}"#));
    let command = desk_command(&backend);
    let gateway = Gateway::new(&format!(
        "[mounts.loud]\ncommand = 'sh'\nargs = ['loud.sh']\nconnect_timeout = '1m'\n{}",
        desk("quiet", &backend, "")
    ));
    // The flood ends with the gateway, since its pipe then breaks.
    let script =
        format!("(until [ -e go ]; do sleep 0.02; done; {flood}) &\nexec {command} --log off");
    gateway.write("loud.sh", &script);
    let mut client = gateway.serve(&["--allow-writes"]);
    let arguments = json!({"tenant_path": "acme"});
    let mut call = |tool| client.call(tool, arguments.clone())["structuredContent"].take();
    assert_eq!(call("loud_list_tickets"), json!({"done": true}));
    gateway.write("go", "");
    eventually(|| {
        assert_eq!(call("quiet_list_tickets"), json!({"done": true}));
        gateway.path().join("flooding").exists()
    });
    for _ in 0..20 {
        assert_eq!(call("quiet_list_tickets"), json!({"done": true}));
    }
    client.log()
}

/// Repeats a line for ever, and says so once more of it was read than a pipe holds.
fn repeated(line: &str) -> String {
    format!("yes '{line}' | head -n 10000; touch flooding; exec yes '{line}'")
}

#[test]
fn endless_notifications_and_requests_hold_up_no_other_call() {
    floods(&repeated(r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#));
    floods(&repeated(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#));
}

#[test]
fn an_endless_line_holds_up_no_other_call() {
    floods("head -c 20000000 /dev/zero; touch flooding; exec cat /dev/zero");
}

#[test]
fn endless_errors_take_only_a_share_of_the_log() {
    let log = floods(&format!("exec >&2; {}", repeated("Something went wrong")));
    let logged = log.matches("Something went wrong").count();
    assert!((1_000..10_000).contains(&logged), "{logged}");
}
