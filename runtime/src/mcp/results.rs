//! A call's outcome as an MCP result.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Map, Value, json};

use crate::output::{NOTES_KEY, Payload, Piece};
use crate::schema::OutputShape;
use crate::{Content, Error, Output, Result};

/// `structuredContent` is always the JSON of the first text block, so it is left empty here, and
/// copied in when the message is [encoded](super::wire::encode).
pub(super) fn to_result(outcome: Result<Output>, shape: Option<&OutputShape>) -> CallToolResult {
    let mut output = match outcome {
        Ok(output) => output,
        Err(error) => return failure(&error),
    };
    let pieces = match &mut output.payload {
        Payload::Content(pieces) => std::mem::take(pieces),
        _ => Vec::new(),
    };
    let attachments = std::mem::take(&mut output.attachments);
    let object = output.into_object();
    let object = match shape {
        Some(shape) => Some(fit(object, shape)),
        None => object,
    };

    // Beside content, the object holds only notes. Clients show the model `structuredContent` in
    // place of the content, so it is set only where an output schema demands it.
    let structured = object.is_some() && (pieces.is_empty() || shape.is_some());
    let pieces = pieces.into_iter().chain(attachments).map(to_block);
    let blocks = object.map(ContentBlock::text).into_iter().chain(pieces);
    let mut result = CallToolResult::success(blocks.collect());
    result.structured_content = structured.then(|| Map::new().into());
    result
}

/// Whether this `structuredContent` is still to be copied in.
pub(super) fn is_placeholder(structured: &Value) -> bool {
    structured.as_object().is_some_and(Map::is_empty)
}

fn failure(error: &Error) -> CallToolResult {
    let text = error.demand().map_or_else(|| error.to_json(), Value::to_string);
    let mut result = CallToolResult::error(vec![ContentBlock::text(text)]);
    result.structured_content = error.demand().cloned();
    result
}

/// Clients reject a success that breaks the listed schema, so such a reply moves under our own key.
fn fit(object: Option<String>, shape: &OutputShape) -> String {
    let Some(object) = object else {
        return json!({ NOTES_KEY: { "not_json": "The result is in the content." } }).to_string();
    };
    if serde_json::from_str(&object).is_ok_and(|value: Value| shape.admits(&value)) {
        return object;
    }
    let note = Value::from("The reply does not match the tool's outputSchema.");
    format!(r#"{{"{NOTES_KEY}":{{"mismatch":{note},"reply":{object}}}}}"#)
}

fn to_block(Content(piece): Content) -> ContentBlock {
    let base64 = |bytes| BASE64_STANDARD.encode::<Vec<u8>>(bytes);
    match piece {
        Piece::Text(text) => ContentBlock::text(text),
        Piece::Image { bytes, media_type } => ContentBlock::image(base64(bytes), media_type),
        Piece::Audio { bytes, media_type } => ContentBlock::audio(base64(bytes), media_type),
        Piece::TextResource { uri, text, media_type } => {
            ContentBlock::resource(ResourceContents::text(text, uri).with_mime_type(media_type))
        }
        Piece::Resource { uri, bytes, media_type } => ContentBlock::resource(
            ResourceContents::blob(base64(bytes), uri).with_mime_type(media_type),
        ),
    }
}
