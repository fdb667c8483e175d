//! Finds the strings of a JSON text, and the path of each.

use mcpgen_core::json_text::scan::unquote;
use mcpgen_core::json_text::string_end;
use mcpgen_core::text::{self, Length};

use crate::quote;

const MAX_PATH_CHARS: usize = 120;

/// One object or array on the way to a string.
pub(crate) struct Step<'j> {
    /// Where it starts, which tells it from every other.
    pub start: usize,
    /// In an object, the key as it is written.
    pub key: Option<&'j str>,
    index: usize,
}

/// Visits each string that is not a key, with its quotes and escapes, in the order of the text.
pub(crate) fn visit<'j>(json: &'j str, mut visit: impl FnMut(&'j str, &[Step<'j>])) {
    let (bytes, mut steps, mut at) = (json.as_bytes(), Vec::<Step>::new(), 0);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at = if byte == b'"' { string_end(bytes, at) } else { at + 1 };
        match (byte, steps.last_mut()) {
            (b'{' | b'[', _) => steps.push(Step { start, key: None, index: 0 }),
            (b'}' | b']', _) => _ = steps.pop(),
            (b',', Some(step)) => step.index += 1,
            (b'"', Some(step)) if bytes.get(at) == Some(&b':') => step.key = Some(&json[start..at]),
            (b'"', _) => visit(&json[start..at], &steps),
            _ => {}
        }
    }
}

/// Such as `data[0].body`. Clients see anything but an object under `result`.
pub(crate) fn path(steps: &[Step]) -> String {
    let is_object = steps.first().is_some_and(|step| step.key.is_some());
    let mut path = if is_object { "" } else { "result" }.to_owned();
    for (depth, step) in steps.iter().take(MAX_PATH_CHARS).enumerate() {
        let dot = if depth == 0 { "" } else { "." };
        path += &match step.key {
            Some(key) => format!("{dot}{}", quote(&unquote(key.as_bytes()))),
            None => format!("[{}]", step.index),
        };
    }
    text::cut(&path, Length::Chars(MAX_PATH_CHARS), "…").into_owned()
}

/// Where a part of a text starts in it.
pub(crate) fn position(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}
