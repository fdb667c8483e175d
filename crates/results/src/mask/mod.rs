//! Masks: fields that are never shown. What may hold one and cannot be read as JSON is withheld.

mod error;
mod mention;

use mcpgen_core::Content;
use mcpgen_core::content::{Piece, text_mut};
use mcpgen_core::json_text::scan::unquote;
use mcpgen_core::json_text::string_end;
use mcpgen_core::output::{HEADERS_NOTE, Label, OutputParts, Payload};
use mcpgen_core::pins::LooseName;
use serde_json::Value;

pub use self::error::mask_error;
use self::mention::{claims_to_be_json, has_field, has_quoted_key, is_complaint};
use crate::filter::{self, Start};
use crate::{MASKED, content, plain};

/// JSON inside a string is read this many strings deep.
const MAX_NESTING: usize = 4;

/// Removes the fields that these dotted paths name. One without a dot is a key at any depth.
pub fn mask_output(output: &mut OutputParts, masks: &[String]) {
    if masks.is_empty() {
        return;
    }
    error::mask_errors_note(output, masks);
    let mut masker = Masker::new(masks);
    let start = if output.label == Label::Events { Start::Anywhere } else { Start::Top };
    if let Payload::Json(json) = &mut output.payload
        && masker.json(json, start, 0)
    {
        output.drop_repeats();
        let reason = "The text beside this result may quote a masked field.";
        output.withhold(reason, |piece| piece.as_text().is_some());
    }
    let mut has_changed = false;
    for text in output.pieces_mut().filter_map(text_mut) {
        if let Some(mut json) = content::as_json(text)
            && masker.json(&mut json, Start::Top, 0)
        {
            (*text, has_changed) = (json, true);
        }
    }
    if has_changed {
        content::drop_json(output);
    }

    let is_labelled_json = output.label == Label::Json;
    let reason = "The call succeeded, but its reply may hold a masked field and cannot be read as \
                  JSON, so it is left out.";
    let may_hold_field = |piece: &Content| match (Piece::of(piece), piece.as_text()) {
        (Piece::Link(_), _) => false,
        (_, Some(text)) if content::as_json(text).is_some() => false,
        _ => is_labelled_json || masker.may_be_in(piece.as_bytes()),
    };
    if output.attachments.iter().any(|piece| piece.as_text().is_some() && may_hold_field(piece)) {
        content::drop_json(output);
    }
    output.withhold(reason, may_hold_field);
    if let Some(Value::Object(headers)) = output.notes.get_mut(HEADERS_NOTE) {
        headers.retain(|name, value| !masker.header(name, value.as_str().unwrap_or_default()));
        if headers.is_empty() {
            output.notes.shift_remove(HEADERS_NOTE);
        }
    }
    if !masker.applied.is_empty() {
        output.notes.insert("masked".into(), masker.applied.into());
    }
}

/// Whether a part of a file, which is too large to be read whole, may hold a masked field. The
/// other keys of a path may be in another part, so its last key is enough.
pub fn may_hold_masked(part: &[u8], is_first: bool, masks: &[String]) -> bool {
    let is_in_part = |mask: &String| has_field(part, last_key(&plain(mask)));
    masks.iter().any(|mask| (is_first && claims_to_be_json(part)) || is_in_part(mask))
}

fn last_key(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

struct Masker<'m> {
    /// Each as it was written, and as a plain path.
    masks: Vec<(&'m str, String)>,
    /// Those that removed something.
    applied: Vec<&'m str>,
    /// The values that were removed from an error, as JSON. A result has none.
    removed: Option<Vec<String>>,
}

impl<'m> Masker<'m> {
    fn new(masks: &'m [String]) -> Self {
        let masks = masks.iter().map(|mask| (mask.as_str(), plain(mask))).collect();
        Self { masks, applied: Vec::new(), removed: None }
    }

    /// Says whether anything was removed.
    fn json(&mut self, json: &mut String, start: Start, nesting: usize) -> bool {
        let mut has_changed = false;
        for (written, path) in &self.masks {
            if filter::mask(json, path, start, self.removed.as_mut()) {
                has_changed = true;
                add_once(&mut self.applied, written);
            }
        }
        has_changed | self.strings(json, nesting)
    }

    /// Backends put JSON into strings, and a stream's record that cannot be read becomes one.
    fn strings(&mut self, json: &mut String, nesting: usize) -> bool {
        let (mut clean, mut copied, mut at) = (String::new(), 0, 0);
        while let Some(distance) = memchr::memchr(b'"', &json.as_bytes()[at..]) {
            let start = at + distance;
            at = string_end(json.as_bytes(), start);
            let token = &json.as_bytes()[start..at];
            if token.iter().any(|byte| matches!(byte, b'\\' | b':' | b'<' | b'='))
                && let Some(text) = self.string(&unquote(token), nesting)
            {
                clean.extend([&json[copied..start], &Value::from(text).to_string()]);
                copied = at;
            }
        }
        if copied > 0 {
            *json = clean + &json[copied..];
        }
        copied > 0
    }

    /// What to show in place of a string, if it cannot stay.
    fn string(&mut self, text: &str, nesting: usize) -> Option<String> {
        if let Some(mut json) = content::as_json(text).filter(|_| nesting < MAX_NESTING) {
            return self.json(&mut json, Start::Anywhere, nesting + 1).then_some(json);
        }
        // In the prose of a result, `name: ` is too common to count. An error is another matter,
        // but `email: is required` shows nothing.
        let is_data = text.trim_start().starts_with(['{', '[', '<'])
            || (self.removed.is_some() && !is_one_complaint(text));
        let is_in = if is_data { has_field } else { has_quoted_key };
        let (written, _) = self.masks.iter().find(|(_, path)| is_in(text.as_bytes(), path))?;
        add_once(&mut self.applied, written);
        Some(MASKED.to_owned())
    }

    /// Whether a header must go: it ends in a mask's last key, as `x-owner-email` does in `email`,
    /// or its value has that field.
    fn header(&mut self, name: &str, value: &str) -> bool {
        let starts = name.match_indices(['-', '_']).map(|(at, _)| at + 1).chain([0]);
        let endings = Vec::from_iter(starts.map(|at| LooseName::new([&name[at..]])));
        let hides = |key: &str| {
            let loose = LooseName::new([key]);
            endings.iter().any(|it| it.is_like(&loose)) || has_field(value.as_bytes(), key)
        };
        let mask = self.masks.iter().find(|(_, path)| hides(last_key(path)));
        mask.map(|(written, _)| add_once(&mut self.applied, written)).is_some()
    }

    /// For a whole reply that is not valid JSON.
    fn may_be_in(&self, reply: &[u8]) -> bool {
        claims_to_be_json(reply) || self.masks.iter().any(|(_, path)| has_field(reply, path))
    }
}

fn is_one_complaint(text: &str) -> bool {
    text.split_once(':').is_some_and(|(_, rest)| is_complaint(rest) && !rest.contains([':', '=']))
}

fn add_once<'m>(masks: &mut Vec<&'m str>, mask: &'m str) {
    if !masks.contains(&mask) {
        masks.push(mask);
    }
}
