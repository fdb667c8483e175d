//! What passes between a client and a mounted server.

use serde_json::{Value, json};

use super::puppet::{Puppet, tool};
use super::{eventually, next, signal};
use crate::support::{assert_has, error_of};

fn text(text: impl ToString) -> Value {
    json!({"type": "text", "text": text.to_string()})
}

#[test]
fn pages_are_followed_and_a_changed_list_is_passed_on() {
    let (mut puppet, mut client) = Puppet::start("");
    let long = "x".repeat(100);
    let first = json!([tool("get-Sum"), {"name": "bare"}, {"description": "no name"}]);
    puppet.answer("tools/list", json!({"tools": first, "nextCursor": ""}));
    let asked = puppet.answer("tools/list", json!({"tools": [tool("日本"), tool(&long)]}));
    assert_eq!(asked["cursor"], "");
    eventually(|| client.names().len() == 4);
    assert!(client.names().iter().all(|name| name.starts_with("p_") && name.len() <= 64));

    puppet.say(json!({"method": "notifications/tools/list_changed"}));
    puppet.answer("tools/list", json!({"tools": [tool("get_sum"), tool("get-Sum")]}));
    next(&mut client, |message| message["method"] == "notifications/tools/list_changed");
    eventually(|| client.names().len() == 2);

    // A newcomer never takes over a name that clients know.
    for name in ["p_get_sum", "p.get-Sum"] {
        client.send(json!({"id": 2, "method": "tools/call", "params": {"name": name}}));
        assert_eq!(puppet.answer("tools/call", json!({"content": []}))["name"], "get-Sum");
        next(&mut client, |message| message["id"] == 2);
    }
}

#[test]
fn every_kind_of_content_comes_through_unchanged() {
    let (mut puppet, mut client) = Puppet::with_tools("", json!([tool("show")]));
    let annotations = json!({"audience": ["user"], "priority": 0.5});
    let content = json!([
        {"type": "text", "text": "{ \"a\": 1 }", "annotations": annotations},
        {"type": "image", "data": "AAEC", "mimeType": "image/png", "annotations": annotations},
        {"type": "audio", "data": "AAE=", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "a:b", "text": "c"}},
        {"type": "resource", "resource": {"uri": "a:b", "blob": "AA==", "mimeType": "x/y"}},
        {"type": "resource_link", "uri": "a:b", "name": "n", "size": 3, "annotations": annotations},
    ]);
    for result in [
        json!({"content": content, "isError": false}),
        json!({"content": content, "structuredContent": {"n": 1}, "isError": false}),
        json!({"content": [text("hi")], "structuredContent": {"result": "hi"}, "isError": false}),
    ] {
        assert_eq!(puppet.relay(&mut client, ("p_show", json!({})), result.clone()), result);
    }

    let empty = json!({"content": [text("done")], "structuredContent": {}});
    let result = puppet.relay(&mut client, ("p_show", json!({})), empty);
    assert_eq!(result["structuredContent"], json!({}));
    assert_eq!(result["content"], json!([text("{}"), text("done")]));
}

#[test]
fn secrets_masks_selections_and_the_budget_reach_every_part() {
    let settings = "trust_hints = true\nenv.KEY = '${VAULT}'\n\
                    [tools.p_show]\nmask = ['pin']\nmax_result_chars = 2000";
    let (mut puppet, mut client) = Puppet::with_tools(settings, json!([tool("show")]));
    let mut relay = |arguments, result| puppet.relay(&mut client, ("p_show", arguments), result);

    let (secret, record) = ("hunter2-hunter2", json!({"id": 1, "pin": "4711-4711"}));
    let link = json!({"type": "resource_link", "uri": format!("a:{secret}"), "name": secret});
    let resource =
        json!({"type": "resource", "resource": {"uri": "a:b", "text": record.to_string()}});
    for result in [
        json!({"content": [text(secret), link], "structuredContent": {"key": secret}}),
        json!({"content": [text(format!("{record:#}")), resource]}),
        json!({"content": [text("The PIN is 4711-4711.")], "structuredContent": record}),
        json!({"content": [text(&record)], "structuredContent": {"result": record.to_string()}}),
        json!({"content": [text(&record)], "isError": true}),
        json!({"content": [text(format!("Bad 4711-4711, {secret}"))], "structuredContent": record, "isError": true}),
    ] {
        let shown = relay(json!({}), result).to_string();
        assert!(!shown.contains("hunter2") && !shown.contains("4711"), "{shown}");
    }

    let selected =
        relay(json!({"_fields": ["a"]}), json!({"content": [text(r#"{"a": 1, "b": 2}"#)]}));
    assert_eq!(selected["content"], json!([text(r#"{"a":1}"#)]));

    let (long, link) =
        ("word ".repeat(2000), json!({"type": "resource_link", "uri": "a:b", "name": "n"}));
    for result in [
        json!({"content": [text(&long)], "structuredContent": {"result": long}}),
        json!({"content": [text(&long)], "structuredContent": {"other": long.to_uppercase()}}),
        json!({"content": vec![link; 500]}),
    ] {
        let shown = relay(json!({}), result)["content"].to_string();
        assert!(shown.len() < 4000 && shown.contains("cut"), "{shown}");
    }
}

#[test]
fn a_tools_own_failure_is_an_error_in_our_form() {
    let (mut puppet, mut client) = Puppet::with_tools("", json!([tool("show")]));
    let failure = json!({"content": [text("No such page.")], "isError": true});
    let error = error_of(&puppet.relay(&mut client, ("p_show", json!({})), failure));
    assert_eq!(
        error,
        json!({"code": "backend_error", "message": "No such page.", "retryable": false})
    );

    client.send(json!({"id": 2, "method": "tools/call", "params": {"name": "p_show"}}));
    let id = puppet.hear("tools/call")["id"].take();
    puppet.say(json!({"id": id, "error": {"code": -32602, "message": "Too short."}}));
    let error = error_of(&next(&mut client, |message| message["id"] == 2)["result"]);
    assert_eq!(error["code"], "invalid_arguments");
    assert_has(error["message"].as_str().unwrap(), &["`p`", "Too short."]);
}

#[test]
fn progress_cancellation_and_the_trace_are_passed_on() {
    let (mut puppet, mut client) = Puppet::with_tools("", json!([tool("slow")]));
    let trace = "0af7651916cd43dd8448eb211c80319c";
    let meta =
        json!({"progressToken": "mine", "traceparent": format!("00-{trace}-b7ad6b7169203331-01")});
    client.send(
        json!({"id": 2, "method": "tools/call", "params": {"name": "p_slow", "_meta": meta}}),
    );
    let call = puppet.hear("tools/call");
    let meta = &call["params"]["_meta"];
    assert_has(meta["traceparent"].as_str().unwrap(), &[trace]);

    let report =
        |token| json!({"progressToken": token, "progress": 1.5, "total": 3.5, "message": "m"});
    puppet.say(json!({"method": "notifications/progress", "params": report(meta["progressToken"].clone())}));
    let heard = next(&mut client, |message| message["method"] == "notifications/progress");
    assert_eq!(heard["params"], report("mine".into()));

    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": 2}}));
    assert_eq!(puppet.hear("notifications/cancelled")["params"]["requestId"], call["id"]);
}

#[test]
fn a_call_that_times_out_is_cancelled() {
    let (mut puppet, mut client) = Puppet::with_tools("timeout = '200ms'", json!([tool("slow")]));
    let error = error_of(&client.call("p_slow", json!({})));
    assert_eq!((&error["code"], &error["retryable"]), (&json!("timeout"), &json!(false)));
    let call = puppet.hear("tools/call");
    assert_eq!(puppet.hear("notifications/cancelled")["params"]["requestId"], call["id"]);
}

#[test]
fn a_call_in_flight_fails_when_the_child_dies_and_its_tools_stay_listed() {
    let (mut puppet, mut client) = Puppet::with_tools("timeout = '1h'", json!([tool("slow")]));
    client.send(json!({"id": 2, "method": "tools/call", "params": {"name": "p_slow"}}));
    puppet.hear("tools/call");
    // The other half of the puppet keeps the output open.
    assert!(signal("-KILL", &puppet.gateway.read("pid")));
    let error = error_of(&next(&mut client, |message| message["id"] == 2)["result"]);
    assert_eq!((&error["code"], &error["retryable"]), (&json!("unavailable"), &json!(false)));
    assert_has(error["message"].as_str().unwrap(), &["outcome is unknown"]);

    assert_eq!(client.names(), ["p_slow"]);
    let error = error_of(&client.call("p_slow", json!({})));
    assert_has(error["message"].as_str().unwrap(), &["nothing was sent", "Ask the operator"]);
}

#[test]
fn the_progress_of_a_masked_tool_has_no_words() {
    let (mut puppet, mut client) =
        Puppet::with_tools("[tools.p_t]\nmask = ['email']", json!([tool("t")]));
    let params = json!({"name": "p_t", "_meta": {"progressToken": 7}});
    client.send(json!({"id": 2, "method": "tools/call", "params": params}));
    let token = puppet.hear("tools/call")["params"]["_meta"]["progressToken"].take();
    let report = json!({"progressToken": token, "progress": 1, "message": "email: a@example.com"});
    puppet.say(json!({"method": "notifications/progress", "params": report}));
    let report = next(&mut client, |message| message["method"] == "notifications/progress");
    assert_eq!(report["params"].get("message"), None);
}
