//! The tools that the official conformance suite asks a server to have.

mod library;

use std::borrow::Cow;
use std::process::ExitCode;
use std::time::Duration;

use mcpgen_host::Host;
use mcpgen_runtime::schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use mcpgen_runtime::{Content, Context, Error, ErrorCode, Result, Server, mcp_prompt, mcp_tool};
use serde::Deserialize;

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

fn main() -> ExitCode {
    let server = Server::builder("conformance")
        .tool(test_simple_text::tool())
        .tool(test_image_content::tool())
        .tool(test_audio_content::tool())
        .tool(test_embedded_resource::tool())
        .tool(test_multiple_content_types::tool())
        .tool(test_error_handling::tool())
        .tool(test_tool_with_progress::tool())
        .tool(test_logging_tool::tool())
        .tool(test_streaming_elicitation::tool())
        .tool(test_input_required_result_elicitation::tool())
        .tool(test_input_required_result_request_state::tool())
        .tool(test_input_required_result_tampered_state::tool())
        .tool(test_input_required_result_multi_round::tool())
        .prompt(test_input_required_result_prompt::prompt())
        .tool(test_trigger_tool_change::tool())
        .tool(test_header::tool())
        .tool(json_schema_2020_12_tool::tool());
    Host::new(library::add_to(server)).run()
}

/// Gives text.
#[mcp_tool(read)]
fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
}

/// Reloads the server, which tells the clients that listen to list the tools again.
#[mcp_tool(read)]
fn test_trigger_tool_change() -> Result<bool> {
    let hang_up = format!("kill -HUP {}", std::process::id());
    let status = std::process::Command::new("sh").args(["-c", &hang_up]).status();
    Ok(status.map_err(Error::internal)?.success())
}

/// Gives an image.
#[mcp_tool(read)]
fn test_image_content() -> Content {
    Content::image(PNG_SIGNATURE, "image/png")
}

/// Gives a sound.
#[mcp_tool(read)]
fn test_audio_content() -> Content {
    Content::audio(*b"RIFF\x04\0\0\0WAVE", "audio/wav")
}

/// Gives a resource.
#[mcp_tool(read)]
fn test_embedded_resource() -> Content {
    Content::text_resource("test://embedded-resource", "An embedded resource.", "text/plain")
}

/// Gives text, an image and a resource.
#[mcp_tool(read)]
fn test_multiple_content_types() -> Vec<Content> {
    vec![Content::text(test_simple_text()), test_image_content(), test_embedded_resource()]
}

/// Fails.
#[mcp_tool(read)]
fn test_error_handling() -> Result<()> {
    Err(Error::new(ErrorCode::BackendError, "This tool always fails."))
}

/// Reports its progress.
#[mcp_tool(read)]
async fn test_tool_with_progress(cx: &Context) {
    for done in [0.0, 50.0, 100.0] {
        cx.progress(done, Some(100.0));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// Sends no log message, since none was asked for.
#[mcp_tool(read)]
fn test_logging_tool() {}

/// Needs approval.
#[mcp_tool(read)]
fn test_streaming_elicitation() {}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "mcpgen_runtime::schemars")]
struct UserName {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "mcpgen_runtime::schemars")]
struct Confirm {
    ok: bool,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "mcpgen_runtime::schemars")]
struct Favourite {
    color: String,
}

/// Asks for a name.
#[mcp_tool(read)]
async fn test_input_required_result_elicitation(cx: &Context) -> Result<String> {
    let UserName { name } = cx.ask("What is your name?").await?;
    Ok(format!("Hello, {name}!"))
}

/// Asks for a confirmation.
#[mcp_tool(read)]
async fn test_input_required_result_request_state(cx: &Context) -> Result<String> {
    let Confirm { ok } = cx.ask("Please confirm").await?;
    Ok(format!("state-ok: {ok}"))
}

/// Asks for a confirmation too.
#[mcp_tool(read)]
async fn test_input_required_result_tampered_state(cx: &Context) -> Result<String> {
    test_input_required_result_request_state(cx).await
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "mcpgen_runtime::schemars")]
struct UserContext {
    context: String,
}

/// A prompt that asks.
#[mcp_prompt]
async fn test_input_required_result_prompt(cx: &Context) -> Result<String> {
    let UserContext { context } = cx.ask("What context should the prompt use?").await?;
    Ok(format!("Work in this context: {context}"))
}

/// Asks twice.
#[mcp_tool(read)]
async fn test_input_required_result_multi_round(cx: &Context) -> Result<String> {
    let UserName { name } = cx.ask("What is your name?").await?;
    let Favourite { color } = cx.ask(format!("Which colour does {name} like?")).await?;
    Ok(format!("{name} likes {color}."))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "mcpgen_runtime::schemars")]
struct Routed {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

/// Takes an argument that is repeated in a header.
#[mcp_tool(read, raw_schema)]
fn test_header(routed: Routed) -> String {
    routed.region
}

#[derive(Deserialize)]
struct Contact {
    name: Option<String>,
}

/// Has a schema that uses much of JSON Schema 2020-12.
#[mcp_tool(read, raw_schema)]
fn json_schema_2020_12_tool(contact: Contact) -> Option<String> {
    contact.name
}

impl JsonSchema for Contact {
    fn schema_name() -> Cow<'static, str> {
        "Contact".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let text = json_schema!({"type": "string"});
        json_schema!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "$defs": {"address": {
                "$anchor": "addressDef",
                "type": "object",
                "properties": {"street": text, "city": text},
            }},
            "properties": {
                "name": text,
                "address": {"$ref": "#/$defs/address"},
                "contactMethod": {"type": "string", "enum": ["phone", "email"]},
                "phone": text,
                "email": text,
            },
            "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
            "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
            "then": {"required": ["phone"]},
            "else": {"required": ["email"]},
            "additionalProperties": false,
        })
    }
}
