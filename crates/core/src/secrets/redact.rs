//! Takes secrets out of texts, JSON, results and errors.

use std::borrow::Cow;

use serde_json::Value;

use super::pattern::{self, Pattern};
use super::{Secret, Secrets};
use crate::content::Piece;
use crate::error::ErrorExt;
use crate::json_text::scan::unquote;
use crate::json_text::{long_numbers, string_end};
use crate::output::{ERRORS_NOTE, FILE_NOTE, HEADERS_NOTE, Label, OutputParts, Payload};
use crate::{Content, Error};

/// What stands in place of a secret.
pub const REDACTED: &str = "[redacted]";

const NOTE: &str = "redacted";

/// Says in a result that it is not as the backend sent it.
pub fn note_redaction(output: &mut OutputParts) {
    let note =
        format!("A credential of this server was replaced by {REDACTED}. Do not write that back.");
    output.notes.insert(NOTE.into(), note.into());
}

/// Whether a result says that it lost a secret.
pub fn has_redaction(output: &OutputParts) -> bool {
    output.notes.contains_key(NOTE)
}

impl Secrets {
    /// Hides every secret in a text.
    pub fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        without(text, patterns(&self.read(), Reach::All)).map_or(text.into(), Cow::Owned)
    }

    /// Hides the secrets in a value, and says whether there were any.
    pub fn redact_value(&self, value: &mut Value) -> bool {
        Redaction(&self.read()).value(value)
    }

    /// Whether the bytes of a file hold a strong secret.
    pub fn are_in_file(&self, bytes: &[u8]) -> bool {
        Redaction(&self.read()).is_in_bytes(bytes)
    }

    /// Hides the secrets in everything that an error says.
    pub fn redact_error(&self, error: &mut Error) {
        let redaction = Redaction(&self.read());
        error.texts_mut().for_each(|text| _ = redaction.text(text, Reach::All));
        error.details_mut().into_iter().for_each(|details| _ = redaction.value(details));
    }

    /// Hides the secrets in a result, and notes that it did. JSON stays valid. A file that holds a
    /// secret is withheld, since a changed one would be broken.
    pub fn redact_output(&self, output: &mut OutputParts) {
        let redaction = Redaction(&self.read());
        if redaction.0.is_empty() {
            return;
        }
        let reason = "A file holds a credential of this server, so it is left out.";
        output.withhold(reason, |piece| redaction.is_in_file(piece));
        let reach = if output.label == Label::File { Reach::Strong } else { Reach::All };
        let mut found = match &mut output.payload {
            Payload::Json(json) => redaction.json(json, reach),
            _ => false,
        };
        output.pieces_mut().for_each(|piece| found |= redaction.piece(piece, reach));
        for key in [HEADERS_NOTE, FILE_NOTE, ERRORS_NOTE] {
            found |= output.notes.get_mut(key).is_some_and(|note| redaction.value(note));
        }
        if found {
            note_redaction(output);
        }
    }
}

/// Which secrets are looked for.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    All,
    Strong,
}

/// Each method says whether it found a secret.
#[derive(Clone, Copy)]
struct Redaction<'a>(&'a [Secret]);

impl Redaction<'_> {
    fn text(self, text: &mut String, reach: Reach) -> bool {
        without(text, patterns(self.0, reach)).map(|clean| *text = clean).is_some()
    }

    fn value(self, value: &mut Value) -> bool {
        if value.is_number() || long_numbers::digits(value).is_some() {
            let clean = without(&long_numbers::to_string(value), patterns(self.0, Reach::Strong));
            return clean.map(|clean| *value = clean.into()).is_some();
        }
        match value {
            Value::String(text) => self.text(text, Reach::All),
            Value::Array(items) => items.iter_mut().fold(false, |any, item| any | self.value(item)),
            Value::Object(members) => {
                let mut found = false;
                for (mut key, mut member) in std::mem::take(members) {
                    found |= self.text(&mut key, Reach::Strong) | self.value(&mut member);
                    members.insert(key, member);
                }
                found
            }
            Value::Number(_) | Value::Bool(_) | Value::Null => false,
        }
    }

    /// Works token by token, so that a match can never take a quote or half an escape with it.
    fn json(self, json: &mut String, reach: Reach) -> bool {
        let bytes = json.as_bytes();
        let in_strings = pattern::suspects_in_json(patterns(self.0, reach), bytes);
        if in_strings.is_empty() {
            return false;
        }
        let elsewhere = pattern::suspects_in_json(patterns(self.0, Reach::Strong), bytes);
        let (mut clean, mut copied, mut start) = (String::new(), 0, 0);
        while let Some(first) = bytes.get(start) {
            let (end, text) = match first {
                b'"' => {
                    let end = string_end(bytes, start);
                    (end, unquote(&bytes[start..end]))
                }
                b'-' | b'0'..=b'9' => {
                    let end = json[start..].find([',', ']', '}']).map_or(json.len(), |n| start + n);
                    (end, json[start..end].into())
                }
                _ => {
                    start += 1;
                    continue;
                }
            };
            let is_string = *first == b'"' && bytes.get(end) != Some(&b':');
            let suspects = if is_string { &in_strings } else { &elsewhere };
            if let Some(text) = without(&text, suspects.iter().copied()) {
                clean.extend([&json[copied..start], &Value::from(text).to_string()]);
                copied = end;
            }
            start = end;
        }
        if copied > 0 {
            *json = clean + &json[copied..];
        }
        copied > 0
    }

    fn piece(self, Content(piece, annotations): &mut Content, reach: Reach) -> bool {
        let strong = |text| self.text(text, Reach::Strong);
        let found = match piece {
            Piece::Text(text) => self.text(text, reach),
            Piece::Link(link) => self.value(link),
            Piece::TextResource { uri, text, media_type } => {
                strong(uri) | strong(text) | strong(media_type)
            }
            Piece::Resource { uri, media_type, .. } => strong(uri) | strong(media_type),
            Piece::Image { media_type, .. } | Piece::Audio { media_type, .. } => strong(media_type),
        };
        found | annotations.as_mut().is_some_and(|annotations| self.value(annotations))
    }

    fn is_in_file(self, piece: &Content) -> bool {
        let (Piece::Image { bytes, .. }
        | Piece::Audio { bytes, .. }
        | Piece::Resource { bytes, .. }) = &piece.0
        else {
            return false;
        };
        self.is_in_bytes(bytes)
    }

    fn is_in_bytes(self, bytes: &[u8]) -> bool {
        pattern::replace(bytes, &pattern::suspects(patterns(self.0, Reach::Strong), bytes))
            .is_some()
    }
}

fn patterns(secrets: &[Secret], reach: Reach) -> impl Iterator<Item = &Pattern> {
    let secrets = secrets.iter().filter(move |secret| secret.is_strong || reach == Reach::All);
    secrets.flat_map(|secret| secret.patterns.iter())
}

fn without<'p>(text: &str, patterns: impl IntoIterator<Item = &'p Pattern>) -> Option<String> {
    let clean = pattern::replace(text.as_bytes(), &pattern::suspects(patterns, text.as_bytes()))?;
    Some(String::from_utf8_lossy(&clean).into_owned())
}
