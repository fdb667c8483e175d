//! Every argument of `#[mcp_tool]` and `#[model]`, and every form of item that they accept.

use std::collections::BTreeMap;
use std::fmt::Display;

use mcpgen_runtime::{
    Call, Content, Context, Effect, Maybe, Model, Output, Result, Server, Tool, mcp_tool,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Written {
    id: i64,
}

#[derive(Model)]
struct Generated {
    id: i64,
}

#[mcp_tool(read, idempotent, name = "renamed", title = "A title", output = Written, raw_schema)]
async fn reading(_: &Context, arguments: Written) -> Result<Written> {
    Ok(arguments)
}

#[mcp_tool(write)]
async fn writing(_: &Context) {}

#[mcp_tool(destructive)]
fn deleting(_: Written) -> Result<()> {
    Ok(())
}

#[mcpgen_macros::mcp_tool]
fn unmarked() -> &'static str {
    "text"
}

#[mcp_tool(price = "$0.01")]
fn priced(_: &Context) -> String {
    String::new()
}

#[mcp_tool(replace)]
fn replacing_with_generated_arguments(_: Generated) -> Content {
    Content::text("")
}

#[mcp_tool(replace)]
fn replacing_with_own_arguments(_: Written) -> Vec<Content> {
    Vec::new()
}

#[mcp_tool]
fn failing_with_a_text() -> Result<Output, String> {
    Err(String::new())
}

#[mcp_tool]
async fn failing_with_any_error() -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
    Ok(Value::Null)
}

#[mcp_tool(operation)]
fn operation(cx: &Context, arguments: Generated) -> Call<Generated> {
    cx.operation("operation", &arguments)
}

#[mcp_tool(operation = "type")]
fn operation_under_another_name(cx: &Context) -> Call<Output> {
    cx.operation("type", &())
}

#[test]
fn a_function_stays_callable_and_gives_a_tool_of_its_name() {
    assert_eq!(unmarked(), "text");
    let _: fn() -> Tool = unmarked::tool;
    assert_eq!(operation::tool().name(), "operation");
    assert_eq!(operation_under_another_name::tool().name(), "type");
}

#[test]
fn the_arguments_of_mcp_tool_keep_their_meaning() {
    let tools = [reading::tool(), writing::tool(), deleting::tool(), unmarked::tool()];
    let builder = Server::builder("stable").allow_writes(true);
    let listed =
        tools.into_iter().fold(builder, |all, tool| all.tool(tool)).build().unwrap().tools();
    let tool = |name| listed.iter().find(|tool| tool.name() == name).unwrap();

    let effects = ["renamed", "writing", "deleting", "unmarked"].map(|name| tool(name).effect());
    assert_eq!(effects, [Effect::Read, Effect::Write, Effect::Destructive, Effect::Write]);
    let renamed = json!(tool("renamed"));
    assert_eq!(renamed["title"], "A title");
    assert_eq!(renamed["annotations"]["idempotentHint"], true);
    assert!(renamed["outputSchema"]["properties"]["id"].is_object());
}

#[derive(Model)]
struct Fields {
    #[model(rename = "newName")]
    renamed: Newtype,
    #[model(required)]
    nullable: Option<i64>,
    optional: Option<i64>,
    both: Maybe<i64>,
    #[model(extra)]
    extra: BTreeMap<String, bool>,
}

#[derive(mcpgen_macros::Model)]
struct Newtype(i64);

#[derive(Model)]
struct Empty;

#[derive(Model)]
#[model(lenient)]
struct Lenient {
    optional: Option<i64>,
    #[model(extra)]
    extra: Map<String, Value>,
}

#[derive(Model)]
enum Constants {
    Plain,
    #[model(rename = "new-name")]
    Renamed,
    #[model(json = "1.5")]
    Number,
}

#[derive(Model)]
enum Alternatives {
    Number(i64),
    #[model(other)]
    Other(Value),
}

#[test]
fn the_arguments_of_model_keep_their_meaning() {
    implements!(Fields, Newtype, Empty, Constants, Alternatives => Model + Serialize + DeserializeOwned);
    implements!(Constants => Display);

    let fields = json!({"newName": 1, "nullable": null, "both": null, "unknown": true});
    assert_eq!(Fields::from_json(&fields).unwrap().to_json(), fields);
    assert_eq!(Lenient::from_json(&json!({"optional": "x"})).unwrap().extra["optional"], "x");
    let constants = (Constants::Plain, Constants::Renamed, Constants::Number);
    assert_eq!(constants.to_json(), json!(["Plain", "new-name", 1.5]));
    assert!(matches!(Alternatives::from_json(&json!(1)), Ok(Alternatives::Number(1))));
    assert!(matches!(Alternatives::from_json(&json!("x")), Ok(Alternatives::Other(_))));
}
