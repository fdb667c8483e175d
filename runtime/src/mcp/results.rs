//! A call's outcome as an MCP result.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mcpgen_core::content::Piece;
use mcpgen_core::output::{NOTES_KEY, OutputParts, Payload, TextSource};
use mcpgen_core::{Content, Error, Output, Result};
use mcpgen_schema::OutputShape;
use rmcp::model::ResourceContents::{BlobResourceContents, TextResourceContents};
use rmcp::model::{CallToolResult, ContentBlock, Resource};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::hooks::Demand;

/// `structuredContent` is always the JSON of the first text block, so it is left empty here, and
/// copied in when the message is [encoded](super::wire::encode).
pub(super) fn to_result(outcome: Result<Output>, shape: Option<&OutputShape>) -> CallToolResult {
    let mut output = match outcome {
        Ok(output) => OutputParts::from(output),
        Err(error) => return failure(&error),
    };
    if let Some(result) = shape.is_none().then(|| as_relayed(&mut output)).flatten() {
        return result;
    }
    output.drop_repeats();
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

/// Another server's content beside its `structuredContent`, where we have nothing to add.
fn as_relayed(output: &mut OutputParts) -> Option<CallToolResult> {
    if output.text_source == TextSource::Json || !output.notes.is_empty() {
        return None;
    }
    let structured = match output.as_json()?.parse().ok()? {
        // The transport would take an empty object for a request to splice the first text in.
        object @ Value::Object(_) => Some(object).filter(|object| !is_placeholder(object))?,
        other => json!({ "result": other }),
    };
    let mut result = CallToolResult::success(output.attachments.drain(..).map(to_block).collect());
    result.structured_content = Some(structured);
    Some(result)
}

/// Whether this `structuredContent` is still to be copied in.
pub(super) fn is_placeholder(structured: &Value) -> bool {
    structured.as_object().is_some_and(Map::is_empty)
}

fn failure(error: &Error) -> CallToolResult {
    let text = Demand::of(error).map_or_else(|| error.to_json(), Value::to_string);
    let mut result = CallToolResult::error(vec![ContentBlock::text(text)]);
    result.structured_content = Demand::of(error).cloned();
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

pub(super) fn to_block(content: Content) -> ContentBlock {
    let (piece, annotations) = Piece::split(content);
    let mut block = unannotated(piece);
    let annotations = annotations.and_then(|written| serde_json::from_value(*written).ok());
    match &mut block {
        ContentBlock::Text(it) => it.annotations = annotations,
        ContentBlock::Image(it) => it.annotations = annotations,
        ContentBlock::Audio(it) => it.annotations = annotations,
        ContentBlock::Resource(it) => it.annotations = annotations,
        ContentBlock::ResourceLink(it) => it.annotations = annotations,
        _ => {}
    }
    block
}

fn unannotated(piece: Piece) -> ContentBlock {
    let base64 = |bytes| BASE64_STANDARD.encode::<Vec<u8>>(bytes);
    let stated = |media_type: String| Some(media_type).filter(|it| !it.is_empty());
    match piece {
        Piece::Text(text) => ContentBlock::text(text),
        Piece::Image { bytes, media_type } => ContentBlock::image(base64(bytes), media_type),
        Piece::Audio { bytes, media_type } => ContentBlock::audio(base64(bytes), media_type),
        Piece::TextResource { uri, text, media_type } => {
            let mime_type = stated(media_type);
            ContentBlock::resource(TextResourceContents { uri, mime_type, text, meta: None })
        }
        Piece::Resource { uri, bytes, media_type } => {
            let (blob, mime_type) = (base64(bytes), stated(media_type));
            ContentBlock::resource(BlobResourceContents { uri, mime_type, blob, meta: None })
        }
        Piece::Link(link) => Resource::deserialize(&*link)
            .map_or_else(|_| ContentBlock::text(link.to_string()), ContentBlock::ResourceLink),
    }
}
