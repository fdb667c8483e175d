//! What `mcpgen journal` shows of a server's calls.

use mcpgen_records::store::{Location, Store};

use super::support::*;

#[test]
fn a_call_has_an_intent_and_an_outcome_and_a_refusal_has_one_record() {
    let desk = Desk::with_backend("policy.deny = ['tag:admin']", failing_reads);
    let token = desk.token("ci", "write");
    let server = desk.serve();
    let ci = server.bearer(&token);
    ci.fails(&read(), "not_found");
    ci.fails(&tool("delete_tenants", json!({})), "blocked");
    ci.fails(&tool("get_export", json!({})), "invalid_arguments");
    // The write is last because only a write waits for the disk however long that takes.
    ci.data(&write("Jam"));

    let records = desk.journal(&[]);
    let intent = json!({"input": write("Jam")["arguments"], "effect": "write"});
    assert_includes(
        &records,
        json!([
            {"type": "tool.called", "tool": "list_tickets", "outcome": "not_found"},
            {"type": "tool.completed", "tool": "list_tickets", "payload": {"code": "not_found"}},
            {"type": "tool.rejected", "tool": "delete_tenants", "outcome": "blocked"},
            {"type": "tool.rejected", "tool": "get_export", "outcome": "invalid_arguments"},
            {"type": "tool.called", "tool": "open_ticket", "caller": "token:ci", "payload": intent},
            {"type": "tool.completed", "tool": "open_ticket", "outcome": "ok", "v": 1},
        ]),
    );
    assert_eq!(records[4]["call_id"], records[5]["call_id"]);
    assert_ne!(records[4]["call_id"], records[0]["call_id"]);

    assert_eq!(desk.journal(&["--tool", "list_*", "--type", "tool.called"]), json!([records[0]]));
    assert_eq!(desk.journal(&["--outcome", "blocked"]), json!([records[2]]));
    assert_eq!(desk.journal(&["--last", "1"]), json!([records[5]]));
    assert_eq!(desk.journal(&["--caller", "token:another"]), json!([]));
}

#[test]
fn a_writes_intent_is_on_disk_before_the_backend_answers() {
    let (desk, replies) = Desk::with_held_backend();
    let server = desk.serve();
    std::thread::scope(|threads| {
        threads.spawn(|| server.anonymous().data(&write("Jam")));
        eventually(|| desk.backend.take().pop());
        let meanwhile = desk.journal(&[]);
        replies.send(Reply::json(done())).unwrap();
        assert_includes(&meanwhile, json!([{"type": "tool.called", "outcome": "unknown"}]));
    });
    assert_includes(&desk.journal(&[]), json!([{"outcome": "ok"}, {"outcome": "ok"}]));
}

#[test]
fn a_write_that_may_have_arrived_is_unknown_with_its_own_number_of_attempts() {
    let settings = "server.tools = 'search'";
    let desk = Desk::with_backend(settings, |_| Reply::new(502, "text/plain", "No upstream"));
    let server = desk.serve();
    server.anonymous().data(&batch(&[read(), tool("delete_tenants", json!({})), write("Jam")]));
    for (tool, outcome, attempts) in [
        ("list_tickets", "unavailable", 3),
        ("delete_tenants", "unknown", 3),
        ("open_ticket", "unknown", 1),
    ] {
        let payload = json!({"code": "unavailable", "attempts": attempts});
        let ended = desk.journal(&["--tool", tool, "--type", "tool.completed"]);
        assert_includes(&ended, json!([{"outcome": outcome, "payload": payload}]));
    }
}

#[test]
fn a_cancelled_write_is_unknown_with_its_attempts_so_far() {
    let (desk, replies) = Desk::with_held_backend();
    let mut client = desk.deployment.serve(&[]);
    let call = tool("delete_tenants", json!({}));
    client.send(json!({"id": "a", "method": "tools/call", "params": call}));
    eventually(|| desk.backend.take().pop());
    replies.send(Reply::new(502, "text/plain", "No upstream")).unwrap();
    eventually(|| desk.backend.take().pop());
    let params = json!({"requestId": "a"});
    client.send(json!({"method": "notifications/cancelled", "params": params}));
    let ended = eventually(|| desk.journal(&["--type", "tool.completed"]).get(0).cloned());
    replies.send(Reply::json(done())).unwrap();
    let payload = json!({"code": "cancelled", "attempts": 2});
    assert_includes(&ended, json!({"outcome": "unknown", "payload": payload}));
}

#[test]
fn secret_arguments_reach_the_backend_and_not_the_journal() {
    let desk = Desk::new("backend.token = 'the-backends-key'\njournal.redact = ['iban']");
    let server = desk.serve();
    let body = json!({
        "queue": 1,
        "title": "It said the-backends-key",
        "login": [{"db_password": "open-sesame", "apiKey": 12345678}],
        "IBAN": "DE89370400",
    });
    server.anonymous().data(&tool("open_ticket", json!({"tenant": "acme", "body": body})));
    assert_eq!(desk.backend.take()[0].body, body.to_string());

    let records = desk.journal(&[]);
    let redacted = json!({
        "queue": 1,
        "title": "It said [redacted]",
        "login": [{"db_password": "[redacted]", "apiKey": "[redacted]"}],
        "IBAN": "[redacted]",
    });
    assert_eq!(records[0]["payload"]["input"]["body"], redacted);
    assert_lacks(&records.to_string(), &["the-backends-key", "open-sesame", "DE89370400"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_first_read_does_not_replace_a_deleted_database() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(Location::parse("sqlite://state.db", folder.path()).unwrap()).unwrap();
    store.flush().await.unwrap();
    let file = folder.path().join("state.db");
    std::fs::remove_file(&file).unwrap();
    for outcome in [store.read(|_| Ok(())).await, store.flush().await] {
        assert_has(&outcome.unwrap_err().to_string(), &["its file is gone"]);
    }
    assert!(!file.exists());
}
