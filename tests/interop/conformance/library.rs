//! The prompts and resources that the suite asks for.

use mcpgen_runtime::schemars::JsonSchema;
use mcpgen_runtime::{Content, PromptMessage, ServerBuilder, mcp_prompt, mcp_resource};
use serde::{Deserialize, Serialize};

use crate::PNG_SIGNATURE;

pub(crate) fn add_to(server: ServerBuilder) -> ServerBuilder {
    server
        .prompt(test_simple_prompt::prompt())
        .prompt(test_prompt_with_arguments::prompt())
        .prompt(test_prompt_with_embedded_resource::prompt())
        .prompt(test_prompt_with_image::prompt())
        .resource(static_text::resource())
        .resource(static_binary::resource())
        .resource(template::resource())
}

/// Gives text.
#[mcp_prompt]
fn test_simple_prompt() -> &'static str {
    "This is a simple prompt for testing."
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "mcpgen_runtime::schemars")]
struct Pair {
    #[schemars(extend("enum" = ["hello", "testValue1"]))]
    arg1: String,
    arg2: String,
}

/// Repeats its arguments, the first of which can be completed.
#[mcp_prompt]
fn test_prompt_with_arguments(Pair { arg1, arg2 }: Pair) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "mcpgen_runtime::schemars")]
#[serde(rename_all = "camelCase")]
struct Embedded {
    resource_uri: String,
}

/// Embeds a resource.
#[mcp_prompt]
fn test_prompt_with_embedded_resource(embedded: Embedded) -> PromptMessage {
    PromptMessage::user(Content::text_resource(embedded.resource_uri, static_text(), "text/plain"))
}

/// Shows an image.
#[mcp_prompt]
fn test_prompt_with_image() -> Vec<PromptMessage> {
    let image = Content::image(PNG_SIGNATURE, "image/png");
    vec![PromptMessage::user(image), PromptMessage::user("Describe it.")]
}

/// A text.
#[mcp_resource(uri = "test://static-text")]
fn static_text() -> &'static str {
    "This is the content of the static text resource."
}

/// An image.
#[mcp_resource(uri = "test://static-binary", mime_type = "image/png")]
fn static_binary() -> &'static [u8] {
    PNG_SIGNATURE
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(crate = "mcpgen_runtime::schemars")]
struct Record {
    id: u32,
}

/// Repeats its id.
#[mcp_resource(uri = "test://template/{id}/data")]
fn template(record: Record) -> Record {
    record
}
