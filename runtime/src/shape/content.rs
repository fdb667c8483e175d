//! Content that holds JSON or comes with it, as other MCP servers send both.

use serde_json::json;

use super::budget::NOTE_ALLOWANCE;
use super::{cut, length};
use crate::backend::json::compact;
use crate::output::{Payload, Piece, Wording};
use crate::{Content, Output};

/// The characters that a model reads of a piece.
pub(super) fn size(piece: &Content) -> usize {
    match &piece.0 {
        Piece::Link(link) => length(&link.to_string()),
        _ => piece.as_text().map_or(0, length),
    }
}

/// The text without white space, if it is a JSON object or array.
pub(super) fn as_json(text: &str) -> Option<String> {
    text.trim_start().starts_with(['{', '[']).then(|| compact(text.to_owned()).ok())?
}

/// Readies a result for a change of its fields: a lone text that holds JSON becomes that JSON, and
/// texts that repeat the JSON go.
pub(super) fn prefer_json(output: &mut Output) {
    output.drop_repeats();
    if let [piece] = output.content()
        && let Some(json) = piece.as_plain_text().and_then(as_json)
    {
        output.payload = Payload::Json(json);
    }
}

/// For a result that has lost a masked field, which any text beside it may quote.
pub(super) fn without_texts(mut output: Output) -> Output {
    output.drop_repeats();
    let count = output.attachments.len();
    output.attachments.retain(|piece| piece.as_text().is_none());
    if output.attachments.len() == count {
        return output;
    }
    output.with_note("withheld", "The text beside this result may quote a masked field.")
}

/// For a result whose text has lost a masked field, which its JSON may hold in a string or under
/// another path.
pub(super) fn without_json(mut output: Output) -> Output {
    if output.as_json().is_none() {
        return output;
    }
    output.payload = Payload::Content(std::mem::take(&mut output.attachments));
    output.wording = Wording::Json;
    output.with_note("withheld", "The structured form of this result may hold a masked field.")
}

/// Cuts the attachments to their share of the budget, and returns what is left for the payload.
pub(super) fn fit_attachments(mut output: Output, budget: usize) -> (Output, usize) {
    if output.attachments.is_empty() {
        return (output, budget);
    }
    let total = |pieces: &[Content]| pieces.iter().map(size).sum::<usize>();
    let json = output.as_json().map_or(0, length);
    // A client shows the model either form, and not both.
    let is_alternative = output.wording == Wording::Repeated && output.notes.is_empty();
    if is_alternative && json.max(total(&output.attachments)) <= budget {
        return (output, budget);
    }
    output.drop_repeats();
    let wanted = total(&output.attachments);
    let share = budget - (json + NOTE_ALLOWANCE).min(budget / 2);
    if wanted <= share {
        return (output, budget - wanted);
    }
    output.attachments = cut::content(&output.attachments, share).0;
    let kept = total(&output.attachments);
    let note = json!({ "kept": kept, "of": wanted, "unit": "characters" });
    (output.with_note("content_cut", note), budget - kept)
}
