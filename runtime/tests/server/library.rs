//! Prompts and resources, as a client sees them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcpgen_runtime::schemars::JsonSchema;
use mcpgen_runtime::{
    Context, PromptMessage, Result, Server, ServerBuilder, mcp_prompt, mcp_resource, mcp_tool,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Client, error_of};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Tone {
    /// In few words.
    Brief,
    Blunt,
    Kind,
}

#[derive(Deserialize, JsonSchema)]
struct Triage {
    /// The issue's number.
    issue: u32,
    tone: Option<Tone>,
}

/// Sorts an issue.
#[mcp_prompt]
fn triage(args: Triage) -> Vec<PromptMessage> {
    let request = format!("Sort {} ({:?}).", args.issue, args.tone);
    vec![PromptMessage::user(request), PromptMessage::assistant("Gladly.")]
}

#[mcp_prompt]
async fn slow() -> String {
    std::future::pending().await
}

#[derive(Deserialize, JsonSchema)]
struct Issue {
    repo: String,
    number: u32,
}

/// One issue.
#[mcp_resource(uri = "team://{repo}/issues/{number}")]
async fn issue(cx: &Context, at: Issue) -> Result<Value> {
    let author = cx.call("author", json!({})).await?;
    let author = author.content()[0].as_text();
    Ok(json!({"repo": at.repo, "number": at.number, "author": author, "email": "a@example.com"}))
}

#[mcp_resource(uri = "team://main/issues/1", mime_type = "text/markdown")]
fn first() -> &'static str {
    "# First, with hunter2hunter2hunter2"
}

#[derive(Deserialize, JsonSchema)]
struct Size {
    bytes: usize,
}

#[mcp_resource(uri = "team://zeros/{bytes}")]
fn zeros(size: Size) -> Vec<u8> {
    vec![0; size.bytes]
}

#[mcp_tool(read)]
fn author() -> &'static str {
    "someone"
}

fn team() -> ServerBuilder {
    let server = Server::builder("team").tool(author::tool()).prompt(triage::prompt());
    server.resource(issue::resource()).resource(first::resource()).resource(zeros::resource())
}

async fn client(server: ServerBuilder) -> Client {
    Client::initialize(server.build().expect("it is well formed")).await.0
}

async fn read(client: &mut Client, uri: &str) -> Value {
    client.request("resources/read", json!({"uri": uri})).await
}

async fn get(client: &mut Client, name: &str, arguments: Value) -> Value {
    client.request("prompts/get", json!({"name": name, "arguments": arguments})).await
}

fn our_code(answer: &Value) -> &Value {
    &answer["error"]["data"]["error"]["code"]
}

#[tokio::test]
async fn a_prompt_is_listed_completed_and_filled_from_text() {
    let mut client = client(team()).await;
    let arguments =
        &client.request("prompts/list", json!({})).await["result"]["prompts"][0]["arguments"];
    assert!(arguments[0]["description"].as_str().unwrap().starts_with("The issue's number."));
    assert_eq!(
        (&arguments[0]["required"], &arguments[1]["required"]),
        (&json!(true), &json!(false))
    );

    let typed = json!({"ref": {"type": "ref/prompt", "name": "triage"}, "argument": {"name": "tone", "value": "B"}});
    let mut completed = client.request("completion/complete", typed).await;
    let values = completed["result"]["completion"]["values"].as_array_mut().unwrap();
    values.sort_by_key(Value::to_string);
    assert_eq!(*values, ["blunt", "brief"]);

    let got = get(&mut client, "triage", json!({"issue": "7", "tone": ""})).await;
    let said = |role, text| json!({"role": role, "content": {"type": "text", "text": text}});
    assert_eq!(
        got["result"]["messages"],
        json!([said("user", "Sort 7 (None)."), said("assistant", "Gladly.")])
    );
    assert_eq!(get(&mut client, "triage", json!({"issue": "x"})).await["error"]["code"], -32602);
    let unknown = get(&mut client, "triag", json!({})).await;
    assert_eq!(unknown["error"]["code"], -32602);
    assert_eq!(unknown["error"]["message"], "There is no prompt `triag`. Did you mean `triage`?");
}

#[tokio::test]
async fn a_uri_fills_the_arguments_and_the_result_keeps_its_kind() {
    let mut client = client(team()).await;
    let listed = client.request("resources/list", json!({})).await;
    let only = json!({"uri": "team://main/issues/1", "name": "first", "title": "First", "description": "First", "mimeType": "text/markdown"});
    assert_eq!(listed["result"], json!({"resources": [only]}));
    let templates = client.request("resources/templates/list", json!({})).await;
    assert_eq!(templates["result"]["resourceTemplates"].as_array().unwrap().len(), 2);

    let uri = "team://a%20b/issues/12";
    let text = r#"{"repo":"a b","number":12,"author":"someone","email":"a@example.com"}"#;
    let expected = json!([{"uri": uri, "mimeType": "application/json", "text": text}]);
    assert_eq!(read(&mut client, uri).await["result"]["contents"], expected);
    let fixed = read(&mut client, "team://main/issues/1").await;
    assert_eq!(fixed["result"]["contents"][0]["mimeType"], "text/markdown");
    assert_eq!(read(&mut client, "team://zeros/3").await["result"]["contents"][0]["blob"], "AAAA");
    assert_eq!(our_code(&read(&mut client, "team://zeros/8000000").await), "too_large");
    assert_eq!(read(&mut client, "team://zeros/many").await["error"]["code"], -32602);
    let missing = read(&mut client, "team://none").await;
    assert_eq!(
        (&missing["error"]["code"], &missing["error"]["data"]["uri"]),
        (&json!(-32002), &json!("team://none"))
    );
}

#[tokio::test]
async fn a_modern_client_gets_caching_hints_and_its_own_code_for_a_missing_resource() {
    let mut client = Client::connect(team().build().unwrap());
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    for method in ["prompts/list", "resources/list", "resources/templates/list"] {
        let list = &client.request(method, json!({"_meta": meta})).await["result"];
        assert_eq!((&list["ttlMs"], &list["cacheScope"]), (&json!(60_000), &json!("private")));
    }
    let mut read =
        async |uri| client.request("resources/read", json!({"uri": uri, "_meta": meta})).await;
    assert_eq!(read("team://zeros/1").await["result"]["ttlMs"], 0);
    assert_eq!(read("team://none").await["error"]["code"], -32602);
}

#[tokio::test]
async fn the_rules_hold_for_prompts_and_resources_and_no_call_reaches_them() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let server = (team().deny("first").deny("method:prompts/get").mask("issue", "email"))
        .observer(move |call| log.lock().unwrap().push(format!("{} {}", call.tool, call.outcome)));
    let server = server.build().unwrap();
    assert_eq!(server.notices(), [""; 0]);
    let (mut client, _) = Client::initialize(server).await;

    assert_eq!(client.request("prompts/list", json!({})).await["result"]["prompts"], json!([]));
    assert_eq!(client.request("resources/list", json!({})).await["result"]["resources"], json!([]));
    assert_eq!(our_code(&get(&mut client, "triage", json!({})).await), "blocked");
    // A template that is allowed fits this too.
    assert_eq!(our_code(&read(&mut client, "team://main/issues/1").await), "blocked");
    let masked = read(&mut client, "team://main/issues/2").await;
    assert!(!masked.to_string().contains("example.com"));
    assert_eq!(masked["result"]["_meta"]["mcpgen/notes"], json!({"masked": ["email"]}));
    let expected =
        ["prompt:triage blocked", "resource:first blocked", "author ok", "resource:issue ok"];
    assert_eq!(*seen.lock().unwrap(), expected);

    let tools = client.request("tools/list", json!({})).await;
    assert_eq!(tools["result"]["tools"].as_array().unwrap().len(), 1);
    for name in ["zeros", "resource:zeros", "team://zeros/1"] {
        let direct = client.request("tools/call", json!({"name": name})).await;
        assert_eq!(direct["error"]["code"], -32602, "{name}");
        let inner = team().build().unwrap().context().call(name, json!({"bytes": 1})).await;
        assert_eq!(inner.unwrap_err().code().as_str(), "not_found");
    }
    let mut client =
        self::client(team().deny("author").max_rate(1, 1, Duration::from_secs(3600))).await;
    assert_eq!(our_code(&read(&mut client, "team://main/issues/2").await), "blocked");
    assert_eq!(our_code(&read(&mut client, "team://zeros/1").await), "rate_limited");
    assert_eq!(error_of(&client.call("author", json!({})).await)["code"], "rate_limited");
}

#[tokio::test(start_paused = true)]
async fn secrets_pins_and_the_timeout_hold_too() {
    let server = team().prompt(slow::prompt()).pin("issue", "repo", "main").build().unwrap();
    server.add_secret("hunter2hunter2hunter2");
    let (mut client, _) = Client::initialize(server).await;
    let redacted = read(&mut client, "team://main/issues/1").await;
    assert_eq!(redacted["result"]["contents"][0]["text"], "# First, with [redacted]");
    assert!(read(&mut client, "team://main/issues/2").await["error"].is_null());
    assert!(read(&mut client, "team://other/issues/2").await["result"].is_null());
    assert_eq!(our_code(&get(&mut client, "slow", json!({})).await), "timeout");
}

#[tokio::test]
async fn a_server_announces_only_what_it_has() {
    let server = Server::builder("one").resource(zeros::resource()).build().unwrap();
    let (mut client, welcome) = Client::initialize(server).await;
    assert_eq!(welcome["capabilities"], json!({"resources": {}, "tools": {}}));
    assert_eq!(client.request("prompts/list", json!({})).await["error"]["code"], -32601);
}

#[test]
fn a_template_must_fit_its_arguments_and_be_the_only_one() {
    #[mcp_resource(uri = "team://{count}")]
    fn misnamed(size: Size) -> usize {
        size.bytes
    }
    #[mcp_resource(uri = "team://fixed")]
    fn unfilled(size: Size) -> usize {
        size.bytes
    }
    #[mcp_resource(uri = "team://zeros/{+bytes}")]
    fn again(size: Size) -> usize {
        size.bytes
    }
    let fault = |resource| team().resource(resource).build().unwrap_err().to_string();
    assert!(fault(misnamed::resource()).contains("`misnamed` has `{count}` in its URI"));
    assert!(fault(unfilled::resource()).contains("put `{bytes}` in its URI"));
    assert!(fault(again::resource()).contains("has the same URIs as `zeros`"));
    assert!(team().prompt(triage::prompt()).build().unwrap_err().to_string().contains("twice"));
}
