//! What `#[mcp_tool]` makes of a function.

use std::sync::atomic::{AtomicU32, Ordering};

use mcpgen_runtime::{
    Caller, Content, Context, Error, ErrorCode, Output, Result, Server, mcp_tool,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::client::{Client, error_of};

#[derive(Deserialize, JsonSchema)]
struct Step {
    /// How far to count on.
    by: u32,
    note: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
struct Count {
    total: u32,
    by: String,
}

/// Counts on.
///
/// The count is shared.
#[mcp_tool(output = Count)]
async fn count(cx: &Context, step: Step) -> Result<Count> {
    let total = cx.state::<AtomicU32>()?.fetch_add(step.by, Ordering::Relaxed) + step.by;
    Ok(Count { total, by: step.note.unwrap_or_else(|| cx.caller().id().to_owned()) })
}

#[mcp_tool(destructive, idempotent, name = "wipe_all", title = "Wipe")]
fn wipe() {}

#[tokio::test]
async fn a_tool_stays_callable_as_a_function() {
    let cx = Context::default().with_state(AtomicU32::new(1)).with_caller(Caller::new("ci"));
    let counted = count(&cx, Step { by: 2, note: None }).await.unwrap();
    assert_eq!(counted, Count { total: 3, by: "ci".into() });

    let stateless = count(&Context::default(), Step { by: 2, note: None }).await.unwrap_err();
    assert!(stateless.message().contains(".state("), "{stateless}");
}

#[test]
fn the_listing_comes_from_the_function_and_its_comments() {
    let server = Server::builder("t").tool(count::tool()).tool(wipe::tool()).allow_writes(true);
    let tools = serde_json::to_value(server.build().unwrap().tools()).unwrap();
    let hints = |destructive, idempotent| json!({"readOnlyHint": false, "destructiveHint": destructive, "idempotentHint": idempotent});
    assert_eq!(tools[0]["name"], "count");
    assert_eq!(tools[0]["description"], "Counts on.\n\nThe count is shared.");
    assert_eq!(tools[0]["annotations"], hints(false, false));
    assert_eq!(tools[0]["inputSchema"]["required"], json!(["by"]));
    let by = tools[0]["inputSchema"]["properties"]["by"]["description"].as_str().unwrap();
    assert!(by.starts_with("How far to count on."), "{by}");
    assert!(tools[0]["outputSchema"]["properties"]["total"].is_object());

    assert_eq!((&tools[1]["name"], &tools[1]["title"]), (&json!("wipe_all"), &json!("Wipe")));
    assert_eq!(tools[1]["annotations"], hints(true, true));
    assert_eq!(tools[1].get("outputSchema"), None);
}

#[tokio::test]
async fn arguments_are_repaired_and_checked_before_the_function_runs() {
    let server = Server::builder("t").tool(count::tool()).state(AtomicU32::new(0));
    let (mut client, _) = Client::initialize(server.allow_writes(true).build().unwrap()).await;
    for (arguments, mentioned) in
        [(json!({}), "by"), (json!({"by": -1}), "by"), (json!({"by": 1, "nte": ""}), "note")]
    {
        let error = error_of(&client.call("count", arguments).await);
        assert_eq!(error["code"], "invalid_arguments");
        assert!(error["message"].as_str().unwrap().contains(mentioned), "{error}");
    }
    let result = client.call("count", json!({"by": 3.0})).await;
    assert_eq!(result["structuredContent"], json!({"total": 3, "by": "local"}));
}

#[mcp_tool(read)]
fn list() -> Vec<u8> {
    vec![1, 2]
}

#[mcp_tool(read)]
async fn text() -> Result<String, std::fmt::Error> {
    Ok("plain".into())
}

#[mcp_tool(read)]
fn picture() -> Vec<Content> {
    vec![Content::text("a dot"), Content::image([1, 2, 3], "image/png")]
}

#[mcp_tool(read)]
async fn relay(cx: &Context) -> Result<Output> {
    cx.call("list", json!({})).await
}

#[tokio::test]
async fn each_kind_of_value_has_its_form() {
    let tools = [list::tool(), text::tool(), picture::tool(), relay::tool(), wipe::tool()];
    let server = tools.into_iter().fold(Server::builder("t"), |server, tool| server.tool(tool));
    let (mut client, _) = Client::initialize(server.allow_writes(true).build().unwrap()).await;
    let text = |text| json!({"type": "text", "text": text});
    let image = json!({"type": "image", "data": "AQID", "mimeType": "image/png"});
    for (tool, content, structured) in [
        ("list", json!([text(r#"{"result":[1,2]}"#)]), json!({"result": [1, 2]})),
        ("relay", json!([text(r#"{"result":[1,2]}"#)]), json!({"result": [1, 2]})),
        ("wipe_all", json!([text(r#"{"ok":true}"#)]), json!({"ok": true})),
        ("text", json!([text("plain")]), json!(null)),
        ("picture", json!([text("a dot"), image]), json!(null)),
    ] {
        let result = client.call(tool, json!({})).await;
        assert_eq!((&result["content"], &result["structuredContent"]), (&content, &structured));
    }
}

#[mcp_tool(read)]
async fn boxed() -> Result<(), Box<dyn std::error::Error>> {
    Err(Error::new(ErrorCode::NotFound, "No shelf 7."))?
}

#[mcp_tool(read)]
fn foreign() -> Result<u8, std::num::ParseIntError> {
    "x".parse()
}

#[mcp_tool(read)]
async fn crash() {
    panic!("a private detail")
}

#[mcp_tool(read)]
fn crash_blocking() {
    panic!("a private detail")
}

#[mcp_tool(read)]
async fn for_ever(cx: &Context) -> Result<Output> {
    cx.call("for_ever", json!({})).await
}

#[tokio::test]
async fn a_failure_has_its_code_and_costs_only_that_call() {
    let tools =
        [boxed::tool(), foreign::tool(), crash::tool(), crash_blocking::tool(), for_ever::tool()];
    let server = tools.into_iter().fold(Server::builder("t"), |server, tool| server.tool(tool));
    let (mut client, _) = Client::initialize(server.build().unwrap()).await;
    for (tool, code, message) in [
        ("crash", "internal", "The tool crashed."),
        ("crash_blocking", "internal", "The tool crashed."),
        ("for_ever", "limit_reached", "Tools call each other more than 16 deep."),
        ("boxed", "not_found", "No shelf 7."),
        ("foreign", "internal", "invalid digit"),
    ] {
        let error = error_of(&client.call(tool, json!({})).await);
        assert_eq!((&error["code"], &error["retryable"]), (&json!(code), &json!(false)));
        assert!(error["message"].as_str().unwrap().starts_with(message), "{error}");
        assert!(!error.to_string().contains("private detail"));
    }
}
