//! Operations that go on after their reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::*;

const WRITES: &[&str] = &["--allow-writes"];

fn accepted(location: &str) -> Reply {
    let mut reply = Reply::new(202, "application/json", r#"{"job": {"id": 7}}"#);
    reply.headers.push(("location", location.into()));
    reply
}

#[test]
fn a_202_with_a_location_is_awaited_with_progress() {
    let looks = AtomicUsize::new(0);
    let backend = Backend::start(move |request| match request.method.as_str() {
        "POST" => accepted("/jobs/7"),
        _ => match looks.fetch_add(1, SeqCst) {
            0 => Reply::new(202, "application/json", "{}"),
            1 => Reply::json(r#"{"status": "In Progress"}"#),
            _ => Reply::json(r#"{"status": "failed"}"#),
        },
    });
    let settings = "backend.token = 'a-long-key'\ntools.start_export.wait.interval = '10ms'";
    let desk = Deployment::new("desk.yaml", &backend, settings);
    let mut client = desk.serve(WRITES);
    let call = json!({"name": "start_export", "arguments": {"tenant": "a"}, "_meta": {"progressToken": 1}});
    client.send(json!({"id": 2, "method": "tools/call", "params": call}));
    let mut message = client.receive();
    assert_eq!(message["method"], "notifications/progress");
    while message.get("result").is_none() {
        message = client.receive();
    }
    assert_eq!(message["result"]["structuredContent"], json!({"status": "failed"}));
    let last = backend.take().pop().unwrap();
    assert_eq!((&*last.target, &*last.headers["authorization"]), ("/jobs/7", "Bearer a-long-key"));
}

#[test]
fn another_replica_continues_and_no_caller_can_aim_it() {
    let done = Arc::new(AtomicBool::new(false));
    let backend = Backend::start({
        let done = done.clone();
        move |_| {
            if done.load(SeqCst) {
                Reply::json(r#"{"rows": 3, "key": 1}"#)
            } else {
                accepted("/jobs/7")
            }
        }
    });
    // There is time for one look, and no look is cut short.
    let settings =
        "[tools.start_export]\nwait = { budget = '10s', interval = '10s' }\nmask = ['key']";
    let desk = Deployment::new("desk.yaml", &backend, settings);
    let running =
        desk.serve(WRITES).call("start_export", json!({"tenant": "a"}))["structuredContent"].take();
    assert_eq!(
        (&running["status"], &running["reply"]["job"]["id"]),
        (&json!("running"), &json!(7))
    );
    let id = running["operation_id"].as_str().unwrap();
    let resume =
        |client: &mut Client, id: &str| client.call("operation_wait", json!({"operation_id": id}));

    done.store(true, SeqCst);
    backend.take();
    let mut stranger =
        Client::start(desk.mcpgen(&["serve"]).env("MCPGEN_SECRET_KEY", "another-server-key"));
    assert_eq!(error_of(&resume(&mut stranger, id))["code"], "invalid_arguments");
    assert_eq!(error_of(&resume(&mut desk.serve(&[]), id))["code"], "blocked");
    let mut replica = desk.serve(WRITES);
    for forged in [&id[1..], &id.to_lowercase(), "/admin/tenants"] {
        assert_eq!(error_of(&resume(&mut replica, forged))["code"], "invalid_arguments");
    }
    assert_eq!(backend.take(), []);

    assert!(replica.names().contains(&"operation_wait".to_owned()));
    let result = resume(&mut replica, id)["structuredContent"].take();
    assert_eq!((&result["rows"], result.get("key")), (&json!(3), None));
}

#[test]
fn a_location_on_another_origin_is_not_followed() {
    let other = Backend::start(|_| Reply::json("{}"));
    let location = format!("{}/jobs/7", other.url);
    let backend = Backend::start(move |_| accepted(&location));
    let desk = Deployment::new("desk.yaml", &backend, "");
    let result = desk.serve(WRITES).call("start_export", json!({"tenant": "a"}));
    assert_eq!(result["structuredContent"]["job"]["id"], 7);
    assert_has(&result["structuredContent"]["_mcpgen"]["wait"].to_string(), &["another host"]);
    assert_eq!(other.take(), []);
}

#[test]
fn a_job_that_the_settings_describe_is_polled_through_its_status_tool() {
    let looks = AtomicUsize::new(0);
    let backend = Backend::start(move |request| match request.method.as_str() {
        "POST" => Reply::json(r#"{"job": {"id": 7}}"#),
        _ => Reply::json(json!({"phase": (["copying", "READY"][looks.fetch_add(1, SeqCst)])})),
    });
    let settings = "[tools.start_export.wait]\n\
                    tool = 'get_export'\nid = 'job.id'\nstate = 'phase'\ndone = ['ready']\ninterval = '10ms'";
    let desk = Deployment::new("desk.yaml", &backend, settings);
    let result = desk.serve(WRITES).call("start_export", json!({"tenant": "a"}));
    assert_eq!(result["structuredContent"], json!({"phase": "READY"}));
    let targets: Vec<_> = backend.take().into_iter().map(|request| request.target).collect();
    assert_eq!(targets, ["/a/exports", "/a/exports/7", "/a/exports/7"]);
}

#[test]
fn a_long_pause_is_passed_on_and_a_failed_look_is_not_called_running() {
    let backend = Backend::start(|request| match request.method.as_str() {
        "POST" => {
            let mut reply = accepted("/jobs/7");
            reply.headers.push(("retry-after", "600".into()));
            reply
        }
        _ => Reply::new(502, "text/plain", ""),
    });
    let settings =
        "backend.retries = 0\ntools.start_export.wait = { budget = '1m', interval = '2m' }";
    let desk = Deployment::new("desk.yaml", &backend, settings);
    let mut client = desk.serve(WRITES);
    let running = client.call("start_export", json!({"tenant": "a"}))["structuredContent"].take();
    assert_eq!((&running["retry_after_ms"], backend.take().len()), (&json!(600_000), 1));
    let later = client.call("operation_wait", json!({"operation_id": running["operation_id"]}));
    assert_has(&later["structuredContent"]["hint"].to_string(), &["could not be read"]);
}

#[test]
fn a_job_can_be_awaited_where_every_call_needs_a_work() {
    let looks = AtomicUsize::new(0);
    let backend = Backend::start(move |request| match request.method.as_str() {
        "POST" => Reply::json(r#"{"id": 7}"#),
        _ => Reply::json(json!({"status": (["copying", "ready"][looks.fetch_add(1, SeqCst)])})),
    });
    let settings = "works.required = true\n\
                    tools.start_export.wait = { tool = 'get_export', done = ['ready'], interval = '1m' }";
    let desk = Deployment::new("desk.yaml", &backend, settings);
    let mut client = desk.serve(WRITES);
    let mut data = |tool, arguments| client.call(tool, arguments)["structuredContent"].take();
    let work = data("work_create", json!({"objective": "Export"}));
    let running = data("start_export", json!({"tenant": "a", "_work": work["id"]}));
    let ended = data("operation_wait", json!({"operation_id": running["operation_id"]}));
    assert_eq!(ended, json!({"status": "ready"}));
}

#[test]
fn the_fields_that_a_call_selects_survive_waiting() {
    let looks = AtomicUsize::new(0);
    let backend = Backend::start(move |_| match looks.fetch_add(1, SeqCst) {
        ..3 => accepted("/jobs/7"),
        _ => Reply::json(r#"{"rows": 3, "by": "Ann"}"#),
    });
    let settings = "server.max_result_chars = 1000\ntools.start_export.wait.interval = '1m'";
    let desk = Deployment::new("desk.yaml", &backend, settings);
    let mut client = desk.serve(WRITES);
    let mut data = |tool, arguments| client.call(tool, arguments)["structuredContent"].take();
    // So many that the id is longer than the budget, and must still be whole.
    let mut answer = data("start_export", json!({"tenant": "a", "_fields": vec!["rows"; 200]}));
    for _ in 0..2 {
        answer = data("operation_wait", json!({"operation_id": answer["operation_id"]}));
    }
    assert_eq!(answer, json!({"rows": 3}));
}
