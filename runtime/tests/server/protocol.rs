//! Both eras of the protocol, policy, and the life of a call.

use std::time::Duration;

use mcpgen_runtime::{Context, Output, Result, Server, ServerBuilder, mcp_tool};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::client::{Client, error_of};

#[mcp_tool]
fn save() {}

#[mcp_tool(read)]
async fn sneak(cx: &Context) -> Result<Output> {
    cx.call("save", json!({})).await
}

#[mcp_tool(read)]
async fn slow(cx: &Context) -> u8 {
    for done in [0.0, 1.0, 1.0, 2.0] {
        cx.progress(done, Some(2.0));
        tokio::time::sleep(Duration::from_secs(5)).await;
    }
    7
}

/// Reports that it started, and then that it saw the cancellation.
#[mcp_tool]
async fn patient(cx: &Context) -> Result<()> {
    let events = cx.state::<mpsc::UnboundedSender<&str>>()?.clone();
    let (cx, _) = (cx.clone(), events.send("started"));
    tokio::spawn(async move { events.send((cx.cancelled().await, "cancelled").1) });
    std::future::pending().await
}

#[mcp_tool(read)]
fn digits() -> serde_json::Result<Box<RawValue>> {
    RawValue::from_string(r#"{"n":123456789012345678901234567890,"x":1.10}"#.into())
}

fn server() -> ServerBuilder {
    let tools = [save::tool(), sneak::tool(), slow::tool(), patient::tool(), digits::tool()];
    tools.into_iter().fold(Server::builder("t").version("3.1"), ServerBuilder::tool)
}

fn names(list: &Value) -> Vec<&str> {
    let tools = list["result"]["tools"].as_array().expect("a list");
    tools.iter().filter_map(|tool| tool["name"].as_str()).collect()
}

#[tokio::test]
async fn a_server_is_read_only_on_every_route_until_told_otherwise() {
    let (mut client, hello) = Client::initialize(server().build().unwrap()).await;
    assert_eq!(hello["serverInfo"], json!({"name": "t", "version": "3.1"}));
    assert!(hello["instructions"].as_str().unwrap().contains("2 tools that write are hidden"));
    assert_eq!(names(&client.request("tools/list", json!({})).await), ["digits", "slow", "sneak"]);

    for (tool, arguments) in [("save", json!({"unknown": 1})), ("sneak", json!({}))] {
        let error = error_of(&client.call(tool, arguments).await);
        assert_eq!(error["code"], "blocked");
        assert!(error["message"].as_str().unwrap().contains("--allow-writes"));
    }

    let (mut client, hello) =
        Client::initialize(server().allow_writes(true).build().unwrap()).await;
    assert_eq!(hello.get("instructions"), None);
    assert_eq!(client.call("sneak", json!({})).await["structuredContent"], json!({"ok": true}));
}

#[tokio::test]
async fn an_unknown_name_is_a_protocol_error_that_suggests_only_what_is_listed() {
    let (mut client, _) = Client::initialize(server().build().unwrap()).await;
    let error = client.request("tools/call", json!({"name": "digit"})).await["error"].take();
    assert_eq!(error["code"], -32602);
    assert!(error["message"].as_str().unwrap().ends_with("Did you mean `digits`?"));
    let hidden = client.request("tools/call", json!({"name": "sav"})).await;
    assert!(!hidden.to_string().contains("`save`"), "{hidden}");
}

#[tokio::test]
async fn the_modern_era_needs_no_handshake_and_numbers_keep_their_digits() {
    let mut client = Client::connect(server().build().unwrap());
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let list = client.request("tools/list", json!({"_meta": meta})).await;
    assert_eq!((names(&list).len(), &list["result"]["ttlMs"]), (3, &json!(60_000)));

    let params = json!({"name": "digits", "_meta": meta});
    client.send(json!({"id": "a", "method": "tools/call", "params": params})).await;
    let line = client.line().await.unwrap();
    assert!(line.contains(r#""structuredContent":{"n":123456789012345678901234567890,"x":1.10}"#));
    let answer: Value = serde_json::from_str(&line).unwrap();
    assert_eq!((&answer["id"], &answer["result"]["resultType"]), (&json!("a"), &json!("complete")));
}

#[tokio::test(start_paused = true)]
async fn progress_increases_and_a_call_is_answered_after_the_input_ends() {
    let (mut client, _) = Client::initialize(server().build().unwrap()).await;
    let params = json!({"name": "slow", "_meta": {"progressToken": "p"}});
    client.send(json!({"id": 2, "method": "tools/call", "params": params})).await;
    client.close_input().await;
    for done in [0.0, 1.0, 2.0] {
        let report = json!({"progressToken": "p", "progress": done, "total": 2.0});
        assert_eq!(client.receive().await["params"], report);
    }
    assert_eq!(client.receive().await["result"]["structuredContent"], json!({"result": 7}));
    assert_eq!(client.line().await, None);
}

#[tokio::test(start_paused = true)]
async fn a_tool_learns_of_cancellation_and_of_its_deadline() {
    let (events, mut seen) = mpsc::unbounded_channel::<&str>();
    let server = server().allow_writes(true).state(events).build().unwrap();
    let (mut client, _) = Client::initialize(server).await;

    let error = error_of(&client.call("patient", json!({})).await);
    assert_eq!((&error["code"], &error["retryable"]), (&json!("timeout"), &json!(false)));
    assert_eq!((seen.recv().await, seen.recv().await), (Some("started"), Some("cancelled")));

    client.send(json!({"id": 9, "method": "tools/call", "params": {"name": "patient"}})).await;
    assert_eq!(seen.recv().await, Some("started"));
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": 9}})).await;
    assert_eq!(seen.recv().await, Some("cancelled"));
    client.close_input().await;
    assert_eq!(client.line().await, None);
}

#[tokio::test]
async fn a_modern_session_refuses_a_call_whose_meta_is_wanting() {
    let mut client = Client::connect(server().build().unwrap());
    let (version, capabilities) =
        ("io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/clientCapabilities");
    for (meta, code) in [
        (json!({version: "2026-07-28", capabilities: {}}), Value::Null),
        (json!({version: "2026-07-28", capabilities: {}}), Value::Null),
        (json!({version: "2026-07-28"}), json!(-32602)),
        (json!({version: "2099-01-01", capabilities: {}}), json!(-32022)),
        (json!({}), json!(-32602)),
    ] {
        let answer = client.request("tools/call", json!({"name": "digits", "_meta": meta})).await;
        assert_eq!(answer["error"]["code"], code, "{meta}");
    }
}
