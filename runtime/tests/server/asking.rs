//! A tool's questions to the user, in both eras of the protocol.
#![allow(clippy::unwrap_used, reason = "a test's set-up may panic")]

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use mcpgen_runtime::{
    Api, AskError, Backend, BackendCall, Context, Error, ErrorCode, Output, Result, Server,
    ServerBuilder, mcp_tool,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::client::{Client, error_of};

const SECRET: &str = "kiln-0123456789";

type Writes = Arc<AtomicUsize>;

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Size {
    Small,
    /// Rather large
    Large,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
enum Extra {
    Lid,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
struct Order {
    /// How many.
    #[schemars(range(max = 9))]
    count: u8,
    size: Option<Size>,
    #[serde(default)]
    extras: Vec<Extra>,
    #[schemars(pattern("^[a-z]+$"))]
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Shop {
    shop: String,
}

#[mcp_tool(write)]
fn store(cx: &Context) -> Result<usize> {
    Ok(cx.state::<Writes>()?.fetch_add(1, SeqCst))
}

#[mcp_tool(write)]
async fn order(cx: &Context, Shop { shop }: Shop) -> Result<Value> {
    let order: Order = cx.ask(format!("What from {shop}, with {SECRET}?")).await?;
    // A tool that goes on after any failure must not do so before the user has been asked.
    let is_gift = cx.ask("A gift?").await.unwrap_or(false);
    cx.call("store", json!({})).await?;
    Ok(json!({"count": order.count, "is_gift": is_gift}))
}

#[mcp_tool(write)]
async fn ask_late(cx: &Context) -> Result<bool> {
    cx.call("store", json!({})).await?;
    Ok(cx.ask("Again?").await?)
}

#[mcp_tool(write)]
async fn ask_while_writing(cx: &Context) -> Result<bool> {
    let (stored, answer) = tokio::join!(cx.call("store", json!({})).into_future(), cx.ask("Sure?"));
    stored.and(Ok(answer?))
}

#[mcp_tool(read)]
async fn count_yeses(cx: &Context) -> Result<u32> {
    let mut count = 0;
    while cx.ask("More?").await? {
        count += 1;
    }
    Ok(count)
}

#[mcp_tool(read)]
async fn ask_and_hang(cx: &Context) -> Result<()> {
    cx.ask::<bool>("Ready?").await?;
    std::future::pending().await
}

fn server() -> (Server, Writes) {
    let tools = [
        store::tool(),
        order::tool(),
        ask_late::tool(),
        ask_while_writing::tool(),
        count_yeses::tool(),
        ask_and_hang::tool(),
    ];
    let writes = Writes::default();
    let builder = Server::builder("shop").allow_writes(true).state(writes.clone());
    let server = tools.into_iter().fold(builder, ServerBuilder::tool).build().unwrap();
    server.add_secret(SECRET);
    (server, writes)
}

fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

fn modern(tool: &str, arguments: Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    json!({"name": tool, "arguments": arguments, "_meta": meta})
}

/// The same request, with an answer to the question that it got.
fn answering(request: &Value, asked: &Value, answer: Value) -> Value {
    let (key, _) = asked["inputRequests"].as_object().unwrap().iter().next().unwrap();
    let mut request = request.clone();
    request["inputResponses"] = json!({key: answer});
    request["requestState"] = asked["requestState"].clone();
    request
}

async fn result(client: &mut Client, request: Value) -> Value {
    client.request("tools/call", request).await["result"].take()
}

async fn legacy(server: Server) -> Client {
    let mut client = Client::connect(server);
    let (version, info) = ("2025-11-25", json!({"name": "test", "version": "1"}));
    let hello = json!({"protocolVersion": version, "capabilities": {"elicitation": {}}, "clientInfo": info});
    client.request("initialize", hello).await;
    client.send(json!({"method": "notifications/initialized"})).await;
    client
}

/// Answers the server's request, and gives its next message.
async fn reply(client: &mut Client, asked: &Value, answer: Value) -> Value {
    assert_eq!(asked["method"], "elicitation/create", "{asked}");
    client.send(json!({"id": asked["id"], "result": answer})).await;
    client.receive().await
}

#[tokio::test]
async fn a_modern_client_answers_in_rounds_and_the_write_is_made_once() {
    let ((server, writes), request) = (server(), modern("order", json!({"shop": "a"})));
    let client = &mut Client::connect(server);
    let first = result(client, request.clone()).await;
    let sizes =
        json!([{"const": "small", "title": "small"}, {"const": "large", "title": "Rather large"}]);
    let fields = json!({
        "count": {"type": "integer", "description": "How many.", "minimum": 0, "maximum": 9},
        "size": {"type": "string", "oneOf": sizes},
        "extras": {"type": "array", "items": {"type": "string", "enum": ["Lid"]}, "default": []},
        "note": {"type": "string"},
    });
    let form = json!({"type": "object", "properties": fields, "required": ["count"]});
    assert_eq!(
        first["inputRequests"]["order"]["params"],
        json!({"mode": "form", "message": "What from a, with [redacted]?", "requestedSchema": form})
    );

    let second = result(client, answering(&request, &first, accept(json!({"count": 2})))).await;
    assert_eq!((&second["resultType"], writes.load(SeqCst)), (&json!("input_required"), 0));
    let last = result(client, answering(&request, &second, accept(json!({"answer": true})))).await;
    assert_eq!(last["structuredContent"], json!({"count": 2, "is_gift": true}));
    assert_eq!(writes.load(SeqCst), 1);
}

#[tokio::test]
async fn the_state_of_a_question_serves_no_other_call() {
    let request = modern("order", json!({"shop": "a"}));
    let client = &mut Client::connect(server().0);
    let asked = result(client, request.clone()).await;
    let answered = answering(&request, &asked, accept(json!({"count": 2})));
    let state = asked["requestState"].as_str().unwrap();
    for (key, value) in [
        ("name", json!("ask_late")),
        ("arguments", json!({"shop": "b"})),
        ("requestState", json!(format!("AAAA{state}"))),
        ("requestState", json!(state[..8])),
    ] {
        let mut changed = answered.clone();
        changed[key] = value;
        assert_eq!(client.request("tools/call", changed).await["error"]["code"], -32602, "{key}");
    }
    let elsewhere = Client::connect(server().0).request("tools/call", answered).await;
    assert_eq!(elsewhere["error"]["code"], -32602);
}

#[tokio::test]
async fn no_write_is_repeated_for_a_question() {
    let (server, writes) = server();
    let client = &mut Client::connect(server);
    for tool in ["ask_late", "ask_while_writing"] {
        let error = error_of(&result(client, modern(tool, json!({}))).await);
        assert_eq!(
            (&error["code"], &error["details"]["writes"]),
            (&json!("needs_answer"), &json!(["store"]))
        );
        assert!(error["message"].as_str().unwrap().contains("ask before it writes"), "{error}");
    }
    let batch = json!({"calls": [{"tool": "store"}, {"tool": "count_yeses"}]});
    let results =
        result(client, modern("call_tool", batch)).await["structuredContent"]["results"].take();
    assert_eq!((&results[1]["error"]["code"], writes.load(SeqCst)), (&json!("needs_answer"), 3));

    // A write that follows the question waits for the answer.
    let request =
        modern("call_tool", json!({"calls": [{"tool": "count_yeses"}, {"tool": "store"}]}));
    let asked = result(client, request.clone()).await;
    assert_eq!(writes.load(SeqCst), 3);
    let done = result(client, answering(&request, &asked, accept(json!({"answer": false})))).await;
    assert_eq!((&done["isError"], writes.load(SeqCst)), (&json!(false), 4));
}

#[tokio::test]
async fn a_question_may_be_repeated_up_to_a_limit() {
    let (client, request) = (&mut Client::connect(server().0), modern("count_yeses", json!({})));
    let mut asked = result(client, request.clone()).await;
    for count in 0..20 {
        let no =
            result(client, answering(&request, &asked, accept(json!({"answer": false})))).await;
        assert_eq!(no["structuredContent"]["result"], count);
        asked = result(client, answering(&request, &asked, accept(json!({"answer": true})))).await;
    }
    assert_eq!(error_of(&asked)["code"], "limit_reached");
}

#[tokio::test(start_paused = true)]
async fn the_time_of_a_legacy_user_is_not_the_tools_up_to_a_limit() {
    let client = &mut legacy(server().0).await;
    let call = |tool, arguments| json!({"name": tool, "arguments": arguments});
    let mut message = client.request("tools/call", call("order", json!({"shop": "a"}))).await;
    for answer in [json!({"count": 1}), json!({"answer": true})] {
        tokio::time::sleep(Duration::from_secs(9 * 60)).await;
        message = reply(client, &message, accept(answer)).await;
    }
    assert_eq!(message["result"]["structuredContent"], json!({"count": 1, "is_gift": true}));

    let asked = client.request("tools/call", call("ask_and_hang", json!({}))).await;
    let hung = reply(client, &asked, accept(json!({"answer": true}))).await;
    assert_eq!(error_of(&hung["result"])["code"], "timeout");

    client.request("tools/call", call("count_yeses", json!({}))).await;
    let error = error_of(&client.receive().await["result"]);
    assert!(error["message"].as_str().unwrap().contains("within 10 minutes"), "{error}");
}

#[tokio::test]
async fn a_refusal_a_bad_answer_and_a_client_without_forms_are_told_apart() {
    let (client, call) =
        (&mut legacy(server().0).await, json!({"name": "order", "arguments": {"shop": "a"}}));
    for (answer, code, words) in [
        (json!({"action": "decline"}), "denied", "declined"),
        (json!({"action": "cancel"}), "denied", "closed"),
        (accept(json!({"count": 10})), "needs_answer", "does not fit the question: count"),
        (
            accept(json!({"count": 1, "note": "X"})),
            "needs_answer",
            "does not fit the question: note",
        ),
        (accept(json!({"count": 1, "note": "x".repeat(40_000)})), "too_large", "limit"),
    ] {
        let asked = client.request("tools/call", call.clone()).await;
        let error = error_of(&reply(client, &asked, answer).await["result"]);
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(words),
            "{error}"
        );
    }
    let error =
        error_of(&Client::initialize(server().0).await.0.call("count_yeses", json!({})).await);
    assert!(error["message"].as_str().unwrap().contains("supports elicitation"), "{error}");
}

#[tokio::test]
async fn a_unit_test_answers_and_finds_a_type_or_a_question_that_cannot_work() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "it is never answered")]
    struct Nested {
        inner: Order,
    }
    let cx = server().0.context().with_answers(|question| match question {
        "Size?" => Ok(json!("large")),
        _ => Err(AskError::Declined),
    });
    assert!(matches!(cx.ask("Size?").await, Ok(Size::Large)));
    assert!(matches!(cx.ask::<bool>("Other?").await, Err(AskError::Declined)));
    let nested = Error::from(cx.ask::<Nested>("").await.unwrap_err());
    assert!(nested.message().contains("the field `inner` of `Nested`"), "{nested}");
    let map = Error::from(cx.ask::<BTreeMap<String, u8>>("").await.unwrap_err());
    assert_eq!(map.code(), ErrorCode::Internal);
    assert_eq!(ask_late(&cx).await.unwrap_err().code(), ErrorCode::NeedsAnswer);
}

#[tokio::test]
async fn a_question_may_follow_a_write_only_if_the_backend_refused_it() {
    const LOCK: &str = r#"{"mcpgen_lock": 1, "operations": [{
        "name": "add", "effect": "write", "call": {"http": {"method": "POST", "path": "/add"}},
        "input": {"type": "object", "properties": {}}
    }]}"#;
    struct Failing(Error);
    impl Backend for Failing {
        async fn call(&self, _: BackendCall<'_>) -> Result<Output> {
            Err(self.0.clone())
        }
    }
    let error = |status| Error::new(ErrorCode::BackendError, "No.").with_status(status);
    for (error, may_ask) in
        [(error(409), true), (error(500), false), (error(408).in_doubt(), false)]
    {
        let server = Server::builder("t").api(Api::new(LOCK, [])).custom_backend(Failing(error));
        let cx =
            server.allow_writes(true).build().unwrap().context().with_answers(|_| Ok(json!(true)));
        cx.call("add", json!({})).await.unwrap_err();
        assert_eq!(cx.ask::<bool>("Another name?").await.is_ok(), may_ask);
    }
}
