//! Measures a result as a client gets it, and finds how much room its notes leave.

use mcpgen_core::output::{NOTES_KEY, OutputParts};
use serde_json::{Map, Value};

use crate::{content, length, length_within};

/// About how many characters the note on a cut takes. A good guess saves cutting twice.
pub(crate) const NOTE_ALLOWANCE: usize = 400;

/// Gives `make` as much room for a payload as leaves the result, notes included, within the budget.
pub(crate) fn fill(
    budget: usize,
    frame: usize,
    make: impl Fn(usize) -> OutputParts,
) -> OutputParts {
    let least = least_room(budget);
    let mut room = budget.saturating_sub(frame + NOTE_ALLOWANCE).max(least);
    loop {
        let output = make(room);
        let size = payload_size(&output, room).unwrap_or(room);
        let excess = (size + frame_size(&output)).saturating_sub(budget);
        if excess == 0 || room == least {
            return output;
        }
        room = size.saturating_sub(excess).max(least);
    }
}

/// Notes are never cut, since part of a cursor is of no use. However large they are, the payload
/// keeps a tenth of the budget.
pub(crate) fn least_room(budget: usize) -> usize {
    budget / 10
}

/// The characters of JSON or text, unless they are more than `limit`.
pub(crate) fn payload_size(output: &OutputParts, limit: usize) -> Option<usize> {
    match output.as_json() {
        Some(json) => length_within(json, limit),
        None => Some(output.content().iter().map(content::size).sum()).filter(|&it| it <= limit),
    }
}

/// The characters that a client gets around the payload.
pub(crate) fn frame_size(output: &OutputParts) -> usize {
    let wrapper = match output.as_json() {
        Some(json) if json.starts_with('{') => "",
        Some(_) => r#"{"result":}"#,
        None => "{}",
    };
    if output.notes.is_empty() {
        return if output.as_json().is_some() { wrapper.len() } else { 0 };
    }
    wrapper.len() + notes_size(&output.notes)
}

pub(crate) fn notes_size(notes: &Map<String, Value>) -> usize {
    r#","":"#.len() + NOTES_KEY.len() + length(&serde_json::to_string(notes).unwrap_or_default())
}
