//! Rates, concurrency and time.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;

use crate::support::*;

#[test]
fn calls_past_the_rate_are_refused_with_the_time_to_wait() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let desk = Deployment::new("desk.yaml", &backend, "limits.caller_rate = '3/h'");
    let mut client = desk.serve(&["--tools", "search"]);
    let export = json!({"tool": "get_export", "arguments": {"tenant": "a", "id": 1}});
    client.call("call_tool", json!({"calls": [export, export, export]}));
    assert_eq!(backend.take().len(), 2);

    let error = error_of(&client.call("get_export", export["arguments"].clone()));
    assert_eq!((&error["code"], &error["retryable"]), (&json!("rate_limited"), &json!(true)));
    assert!((1..=1_200_002).contains(&error["retry_after_ms"].as_u64().unwrap()));
}

#[test]
fn unknown_names_count_towards_the_rate_directly_and_in_a_batch() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let desk = Deployment::new("desk.yaml", &backend, "limits.caller_rate = '4/h'");
    let mut client = desk.serve(&["--tools", "search"]);
    client.send(json!({"id": 1, "method": "tools/call", "params": {"name": "nope"}}));
    assert_eq!(client.receive()["error"]["code"], -32602);

    let batch = client.call("call_tool", json!({"calls": vec![json!({"tool": "nope"}); 4]}));
    let results = batch["structuredContent"]["results"].as_array().unwrap();
    let count = |code: &str| results.iter().filter(|it| it["error"]["code"] == code).count();
    assert_eq!((count("not_found"), count("rate_limited")), (2, 2));
    assert_eq!(error_of(&client.call("nope", json!({})))["code"], "rate_limited");
}

#[test]
fn calls_past_the_concurrency_wait_their_turn() {
    let running = AtomicUsize::new(0);
    let backend = Backend::start(move |_| {
        let at_once = running.fetch_add(1, SeqCst) + 1;
        std::thread::sleep(Duration::from_millis(20));
        running.fetch_sub(1, SeqCst);
        Reply::json(at_once)
    });
    let desk = Deployment::new("desk.yaml", &backend, "limits.concurrency = 1");
    let calls = vec![json!({"tool": "get_export", "arguments": {"tenant": "a", "id": 1}}); 5];
    let result = desk.serve(&["--tools", "search"]).call("call_tool", json!({ "calls": calls }));
    let alone = json!({"tool": "get_export", "result": {"result": 1}});
    assert_eq!(result["structuredContent"]["results"], json!(vec![alone; 5]));
}

#[test]
fn a_tool_has_its_own_timeout_and_a_result_says_where_the_time_went() {
    let backend = Backend::start(|_| {
        std::thread::sleep(Duration::from_millis(300));
        Reply::json("{}")
    });
    let desk = Deployment::new("desk.yaml", &backend, "tools.get_export.timeout = '50ms'");
    let mut client = desk.serve(&[]);
    assert_eq!(
        error_of(&client.call("get_export", json!({"tenant": "a", "id": 1})))["code"],
        "timeout"
    );

    let call = json!({"name": "list_tickets", "arguments": {"tenant_path": "a"}});
    let timing = client.request("tools/call", call)["_meta"]["mcpgen/timing"].take();
    let [total, backend] = ["total_ms", "backend_ms"].map(|key| timing[key].as_f64().unwrap());
    assert!(total >= backend && backend >= 300.0 && timing["retries"] == 0, "{timing}");
}
