//! Results of other MCP servers, which may hold JSON inside a text, or texts beside their JSON.

use mcpgen_core::Content;
use mcpgen_core::content::{Piece, plain_text};
use mcpgen_core::json_text::compact;
use mcpgen_core::output::{OutputParts, Payload, TextSource};

use crate::length;

/// The characters that a model reads of a piece.
pub(crate) fn size(piece: &Content) -> usize {
    match Piece::of(piece) {
        Piece::Link(link) => length(&link.to_string()),
        _ => piece.as_text().map_or(0, length),
    }
}

/// The text without white space, if it is a JSON object or array.
pub(crate) fn as_json(text: &str) -> Option<String> {
    text.trim_start().starts_with(['{', '[']).then(|| compact(text.to_owned()).ok())?
}

/// Readies a result for a change of its fields: a lone text that holds JSON becomes that JSON, and
/// texts that repeat the JSON go.
pub(crate) fn prefer_json(output: &mut OutputParts) {
    output.drop_repeats();
    if let [piece] = output.content()
        && let Some(json) = plain_text(piece).and_then(as_json)
    {
        output.payload = Payload::Json(json);
    }
}

/// Drops the JSON beside a text that has lost a masked field, since it may hold that field in a
/// string or under another path.
pub(crate) fn drop_json(output: &mut OutputParts) {
    if output.as_json().is_some() {
        output.payload = Payload::Content(std::mem::take(&mut output.attachments));
        output.text_source = TextSource::Json;
        let reason = "The structured form of this result may hold a masked field.";
        output.notes.insert("withheld".into(), reason.into());
    }
}
