//! The tools that the official conformance suite asks a server to have.

use std::borrow::Cow;
use std::process::ExitCode;
use std::time::Duration;

use mcpgen_host::Host;
use mcpgen_runtime::schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use mcpgen_runtime::{Content, Context, Error, ErrorCode, Result, Server, mcp_tool};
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
        .tool(test_header::tool())
        .tool(json_schema_2020_12_tool::tool());
    Host::new(server).run()
}

/// Gives text.
#[mcp_tool(read)]
fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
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

/// Needs approval, which is the one thing that a user is ever asked for.
#[mcp_tool(read)]
fn test_streaming_elicitation() {}

/// Needs approval too.
#[mcp_tool(read)]
fn test_input_required_result_elicitation() {}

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
