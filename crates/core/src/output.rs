//! What a successful call gives back.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::content::plain_text;
use crate::json_text::scan::{self, Member};
use crate::json_text::{compact, long_numbers};
use crate::text::{Length, cut};
use crate::{Content, Extension, Model, Result};

/// The key under which a result carries what the server must add to it.
pub const NOTES_KEY: &str = "_mcpgen";

/// The note with the headers of a reply. Like [`FILE_NOTE`], it has a backend's words, and so must
/// be masked and redacted.
pub const HEADERS_NOTE: &str = "headers";

/// The note with the name of a file, and its place if it was saved.
pub const FILE_NOTE: &str = "file";

/// The note with the errors that came beside a partial result: a list of objects, each with a
/// `message` and perhaps the `path` of its field. These are a backend's words too.
pub const ERRORS_NOTE: &str = "errors";

/// The note that says why a part of a result is missing.
pub const WITHHELD: &str = "withheld";

/// A successful result: one JSON value, or pieces of content.
#[derive(Debug, Clone, PartialEq)]
pub struct Output(pub(crate) OutputParts);

/// The inside of an [`Output`], which our own crates work on and users cannot name.
#[derive(Debug, Clone, PartialEq)]
pub struct OutputParts {
    /// The result itself.
    pub payload: Payload,
    /// What goes under [`NOTES_KEY`].
    pub notes: Map<String, Value>,
    /// Content that comes with JSON.
    pub attachments: Vec<Content>,
    /// How the attachments relate to the JSON.
    pub text_source: TextSource,
    /// What the backend called it.
    pub label: Label,
    /// Whether it says that the real result is still to come.
    pub is_interim: bool,
    /// What the backend's protocol said around the payload.
    pub extension: Extension,
}

/// What a client gets as the text of a JSON result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TextSource {
    /// The JSON itself, followed by the attachments.
    Json,
    /// The attachments, in which another server says more than its JSON does.
    Own,
    /// The attachments, whose texts only repeat the JSON, and so go when that changes.
    Repeated,
}

/// What a backend said of a reply, as far as masks and redaction care.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Label {
    /// Nothing that matters.
    None,
    /// That it is JSON, which it is not.
    Json,
    /// That it is a stream of events, each of which is now wrapped in an object.
    Events,
    /// That it is a file.
    File,
}

/// The forms that a result takes.
#[derive(Debug, Clone, PartialEq)]
pub enum Payload {
    /// Valid JSON with no white space between tokens. It stays text so that numbers keep their
    /// digits, and so that relaying a reply never builds a tree of it.
    Json(String),
    /// Anything but JSON.
    Content(Vec<Content>),
    /// A success with nothing to show, and the backend's status if it gave one.
    Empty(Option<u16>),
}

impl Output {
    /// A JSON result.
    pub fn json<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        Ok(Payload::Json(long_numbers::unmark(serde_json::to_string(value)?)).into())
    }

    /// The result as JSON text, if it is JSON.
    pub fn as_json(&self) -> Option<&str> {
        self.0.as_json()
    }

    /// The pieces of a result that is not JSON.
    pub fn content(&self) -> &[Content] {
        self.0.content()
    }
}

impl OutputParts {
    /// Looks inside an output.
    pub fn of(output: &Output) -> &Self {
        &output.0
    }

    /// The result as JSON text, if it is JSON.
    pub fn as_json(&self) -> Option<&str> {
        match &self.payload {
            Payload::Json(text) => Some(text),
            _ => None,
        }
    }

    /// The pieces of a result that is not JSON.
    pub fn content(&self) -> &[Content] {
        match &self.payload {
            Payload::Content(pieces) => pieces,
            _ => &[],
        }
    }

    /// The bytes of its JSON and its content.
    pub fn size(&self) -> usize {
        let pieces = self.content().iter().chain(&self.attachments);
        self.as_json().map_or(0, str::len) + pieces.map(|it| it.as_bytes().len()).sum::<usize>()
    }

    /// The JSON object that a client gets, with the notes in it. Content has one only for notes.
    pub fn into_object(self) -> Option<String> {
        let mut object = match self.payload {
            Payload::Json(text) if text.starts_with('{') => text,
            Payload::Json(mut text) => {
                text.insert_str(0, r#"{"result":"#);
                text + "}"
            }
            Payload::Empty(None) => r#"{"ok":true}"#.to_owned(),
            Payload::Empty(Some(status)) => format!(r#"{{"ok":true,"status":{status}}}"#),
            Payload::Content(_) if self.notes.is_empty() => return None,
            Payload::Content(_) => "{}".to_owned(),
        };
        if !self.notes.is_empty() {
            let mut notes = take_notes(&mut object);
            notes.extend(self.notes);
            object.pop();
            let comma = if object.len() > 1 { "," } else { "" };
            // The call for the next page repeats this call's arguments.
            let notes = long_numbers::to_string(&notes.into());
            object += &format!(r#"{comma}"{NOTES_KEY}":{notes}}}"#);
        }
        Some(object)
    }

    /// Moves the notes that another mcpgen server put into its result to this result's own. They are
    /// never cut there, so large ones stay where they are.
    pub fn adopt_notes(&mut self) {
        const MAX_BYTES: usize = 16 << 10;
        let are_small =
            |json: &str| scan::members(json).last().is_some_and(|it| it.value.len() <= MAX_BYTES);
        let theirs = match &mut self.payload {
            Payload::Json(json) if are_small(json) => take_notes(json),
            // Beside content, they are a text of their own, and come first.
            Payload::Content(pieces) if pieces.len() > 1 => {
                let text = pieces.first().and_then(plain_text).filter(|it| it.len() <= MAX_BYTES);
                let Some(Ok(mut json)) = text.map(|it| compact(it.to_owned())) else { return };
                let notes = take_notes(&mut json);
                if notes.is_empty() || json != "{}" {
                    return;
                }
                pieces.remove(0);
                notes
            }
            _ => return,
        };
        let own = std::mem::replace(&mut self.notes, theirs);
        self.notes.extend(own);
    }

    /// Cuts the texts of [`ERRORS_NOTE`] to size, once masks and redaction have seen them whole.
    pub fn admit_errors(&mut self) {
        fn shorten(value: &mut Value) {
            match value {
                Value::String(text) => {
                    *text = cut(text, Length::Chars(300), "… (cut)").into_owned()
                }
                Value::Array(items) => items.iter_mut().for_each(shorten),
                Value::Object(members) => members.values_mut().for_each(shorten),
                _ => {}
            }
        }
        self.notes.get_mut(ERRORS_NOTE).into_iter().for_each(shorten);
    }

    /// Drops the texts that only repeat the JSON.
    pub fn drop_repeats(&mut self) {
        if self.text_source == TextSource::Repeated {
            self.attachments.retain(|piece| plain_text(piece).is_none());
            self.text_source = TextSource::Json;
        }
    }

    /// Every piece of content, be it the result or an attachment.
    pub fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Content> {
        let content = match &mut self.payload {
            Payload::Content(pieces) => pieces.as_mut_slice(),
            _ => &mut [],
        };
        content.iter_mut().chain(&mut self.attachments)
    }

    /// Leaves out the pieces that must not be shown, and notes why.
    pub fn withhold(&mut self, reason: &str, must_go: impl Fn(&Content) -> bool) {
        let count = self.pieces_mut().count();
        self.attachments.retain(|piece| !must_go(piece));
        if let Payload::Content(pieces) = &mut self.payload {
            pieces.retain(|piece| !must_go(piece));
        }
        if self.pieces_mut().count() == count {
            return;
        }
        self.notes.insert(WITHHELD.into(), reason.into());
        if self.attachments.is_empty() {
            self.text_source = TextSource::Json;
        }
        if matches!(&self.payload, Payload::Content(pieces) if pieces.is_empty()) {
            self.payload = Payload::Empty(None);
        }
    }

    /// Adds a note under [`NOTES_KEY`].
    #[must_use]
    pub fn with_note(mut self, key: &str, note: impl Into<Value>) -> Self {
        self.notes.insert(key.to_owned(), note.into());
        self
    }
}

/// Takes the notes out of a result that another mcpgen server gave. Of two members with one name, a
/// client would see only the last.
fn take_notes(object: &mut String) -> Map<String, Value> {
    let theirs = scan::members(object).last().filter(|member| member.name() == NOTES_KEY);
    let Some(Member { key, value }) = theirs else { return Map::new() };
    let Ok(Value::Object(notes)) = long_numbers::parse(value) else { return Map::new() };
    let start = object.len() - [key, ":", value, "}"].map(str::len).iter().sum::<usize>();
    *object = [object[..start].trim_end_matches(','), "}"].concat();
    notes
}

/// What awaiting a call can give: the [`Output`] itself, or any [`Model`].
pub trait FromOutput: Sized {
    /// Fails with the reason why the output does not fit.
    fn from_output(output: Output) -> Result<Self, String>;
}

impl FromOutput for Output {
    fn from_output(output: Output) -> Result<Self, String> {
        Ok(output)
    }
}

impl<T: Model> FromOutput for T {
    fn from_output(output: Output) -> Result<Self, String> {
        let value = match &output.0.payload {
            Payload::Json(text) => serde_json::from_str(text).map_err(|cause| cause.to_string())?,
            Payload::Empty(_) if output.0.notes.contains_key(WITHHELD) => {
                return Err("it is withheld".into());
            }
            Payload::Empty(_) => Value::Null,
            Payload::Content(pieces) => {
                let text = pieces.first().and_then(Content::as_text).filter(|_| pieces.len() == 1);
                text.ok_or("it is not JSON")?.into()
            }
        };
        Self::from_json(&value).map_err(|cause| cause.to_string())
    }
}

/// The other way round from [`FromOutput`].
pub trait ToOutput {
    /// What a backend would have answered.
    fn to_output(self) -> Output;
}

impl ToOutput for Output {
    fn to_output(self) -> Output {
        self
    }
}

impl<T: Model> ToOutput for T {
    fn to_output(self) -> Output {
        Payload::Json(self.to_json().to_string()).into()
    }
}

/// A success with nothing to show.
impl Default for Output {
    fn default() -> Self {
        Payload::Empty(None).into()
    }
}

impl From<Payload> for OutputParts {
    fn from(payload: Payload) -> Self {
        Self {
            payload,
            notes: Map::new(),
            attachments: Vec::new(),
            text_source: TextSource::Json,
            label: Label::None,
            is_interim: false,
            extension: Extension::default(),
        }
    }
}

impl From<Payload> for Output {
    fn from(payload: Payload) -> Self {
        Self(payload.into())
    }
}

impl From<OutputParts> for Output {
    fn from(parts: OutputParts) -> Self {
        Self(parts)
    }
}

impl From<Output> for OutputParts {
    fn from(output: Output) -> Self {
        output.0
    }
}

impl From<Vec<Content>> for Output {
    fn from(pieces: Vec<Content>) -> Self {
        Payload::Content(pieces).into()
    }
}

impl From<Content> for Output {
    fn from(piece: Content) -> Self {
        vec![piece].into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_beside_content_are_adopted() {
        let pieces = vec![Content::text(r#"{"_mcpgen":{"total":2}}"#), Content::text("a,b")];
        let mut output = OutputParts::from(Payload::Content(pieces));
        output.adopt_notes();
        assert_eq!(
            output,
            OutputParts::from(Output::from(Content::text("a,b"))).with_note("total", 2)
        );
    }

    #[test]
    fn notes_join_those_that_a_result_has_already() {
        let with_note = |json: &str| {
            OutputParts::from(Payload::Json(json.into())).with_note("b", 2).into_object().unwrap()
        };
        assert_eq!(
            with_note(r#"{"n":1.0,"_mcpgen":{"a":1}}"#),
            r#"{"n":1.0,"_mcpgen":{"a":1,"b":2}}"#
        );
        assert_eq!(with_note(r#"{"_mcpgen":{"b":1}}"#), r#"{"_mcpgen":{"b":2}}"#);
    }
}
