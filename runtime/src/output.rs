//! What a successful call gives back.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::Result;

/// The key under which a result carries what the server must add to it.
pub(crate) const NOTES_KEY: &str = "_mcpgen";

/// A successful result: one JSON value, or pieces of content.
#[derive(Debug, Clone, PartialEq)]
pub struct Output {
    pub(crate) payload: Payload,
    /// What goes under [`NOTES_KEY`].
    pub(crate) notes: Map<String, Value>,
    /// Content that comes with JSON.
    pub(crate) attachments: Vec<Content>,
    pub(crate) wording: Wording,
    /// Whether it says that the real result is still to come.
    pub(crate) is_interim: bool,
    /// Present when a backend answered.
    pub(crate) reply: Option<ReplyHead>,
}

/// What a client gets as the text of a JSON result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Wording {
    /// The JSON itself, followed by the attachments.
    Json,
    /// The attachments, in which another server says more than its JSON does.
    Own,
    /// The attachments, whose texts only repeat the JSON, and so go when that changes.
    Repeated,
}

/// What a reply says of further pages and of work still going on. It is not redacted, and its
/// addresses may hold a key.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ReplyHead {
    pub status: u16,
    /// Every `Link` header, joined by commas.
    pub link: Option<String>,
    /// The `Location` header, made absolute.
    pub location: Option<String>,
    pub retry_after: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Payload {
    /// Valid JSON with no white space between tokens. It stays text so that numbers keep their
    /// digits, and so that relaying a reply never builds a tree of it.
    Json(String),
    Content(Vec<Content>),
    /// A success with nothing to show, and the HTTP status if a backend answered.
    Empty(Option<u16>),
}

/// One piece of a result that is not JSON.
#[derive(Debug, Clone, PartialEq)]
pub struct Content(pub(crate) Piece, pub(crate) Annotations);

/// The audience and priority that another server gave a piece, as the protocol spells them.
type Annotations = Option<Box<Value>>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Piece {
    Text(String),
    Image {
        bytes: Vec<u8>,
        media_type: String,
    },
    Audio {
        bytes: Vec<u8>,
        media_type: String,
    },
    TextResource {
        uri: String,
        text: String,
        media_type: String,
    },
    Resource {
        uri: String,
        bytes: Vec<u8>,
        media_type: String,
    },
    /// Another server's link to a resource, as the protocol spells it.
    Link(Box<Value>),
}

impl Output {
    /// A JSON result.
    pub fn json<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        Ok(Payload::Json(serde_json::to_string(value)?).into())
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

    /// What another MCP server sent beside JSON, apart from texts that only repeat it.
    #[doc(hidden)]
    pub fn attachments(&self) -> impl Iterator<Item = &Content> {
        let repeats = self.wording == Wording::Repeated;
        self.attachments.iter().filter(move |piece| !repeats || piece.as_plain_text().is_none())
    }

    /// The JSON object that a client gets, with the notes in it. Content has one only for notes.
    #[doc(hidden)]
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
            object.pop();
            let comma = if object.len() > 1 { "," } else { "" };
            object += &format!(r#"{comma}"{NOTES_KEY}":{}}}"#, Value::Object(self.notes));
        }
        Some(object)
    }

    /// Drops the texts that only repeat the JSON.
    pub(crate) fn drop_repeats(&mut self) {
        if self.wording == Wording::Repeated {
            self.attachments.retain(|piece| piece.as_plain_text().is_none());
            self.wording = Wording::Json;
        }
    }

    /// Every piece of content, be it the result or an attachment.
    pub(crate) fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Content> {
        let content = match &mut self.payload {
            Payload::Content(pieces) => pieces.as_mut_slice(),
            _ => &mut [],
        };
        content.iter_mut().chain(&mut self.attachments)
    }

    pub(crate) fn with_note(mut self, key: &str, note: impl Into<Value>) -> Self {
        self.notes.insert(key.to_owned(), note.into());
        self
    }
}

impl Content {
    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Piece::Text(text.into()), None)
    }

    /// A picture, such as an `image/png`.
    pub fn image(bytes: impl Into<Vec<u8>>, media_type: impl Into<String>) -> Self {
        Self(Piece::Image { bytes: bytes.into(), media_type: media_type.into() }, None)
    }

    /// A sound, such as an `audio/wav`.
    pub fn audio(bytes: impl Into<Vec<u8>>, media_type: impl Into<String>) -> Self {
        Self(Piece::Audio { bytes: bytes.into(), media_type: media_type.into() }, None)
    }

    /// Any other bytes, as a resource embedded in the result.
    pub fn resource(
        uri: impl Into<String>,
        bytes: impl Into<Vec<u8>>,
        media_type: impl Into<String>,
    ) -> Self {
        Self(
            Piece::Resource { uri: uri.into(), bytes: bytes.into(), media_type: media_type.into() },
            None,
        )
    }

    /// A document, as a resource embedded in the result.
    pub fn text_resource(
        uri: impl Into<String>,
        text: impl Into<String>,
        media_type: impl Into<String>,
    ) -> Self {
        Self(
            Piece::TextResource {
                uri: uri.into(),
                text: text.into(),
                media_type: media_type.into(),
            },
            None,
        )
    }

    /// The text, if this is text.
    pub fn as_text(&self) -> Option<&str> {
        match &self.0 {
            Piece::Text(text) | Piece::TextResource { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The text, unless it is a resource's.
    pub(crate) fn as_plain_text(&self) -> Option<&str> {
        self.as_text().filter(|_| matches!(self.0, Piece::Text(_)))
    }

    pub(crate) fn text_mut(&mut self) -> Option<&mut String> {
        match &mut self.0 {
            Piece::Text(text) | Piece::TextResource { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The bytes of any kind of content, or the address that a link names.
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Piece::Text(text) | Piece::TextResource { text, .. } => text.as_bytes(),
            Piece::Image { bytes, .. }
            | Piece::Audio { bytes, .. }
            | Piece::Resource { bytes, .. } => bytes,
            Piece::Link(link) => link["uri"].as_str().unwrap_or_default().as_bytes(),
        }
    }

    /// The media type.
    pub fn media_type(&self) -> &str {
        match &self.0 {
            Piece::Text(_) => "text/plain",
            Piece::Link(_) => "text/uri-list",
            Piece::Image { media_type, .. }
            | Piece::Audio { media_type, .. }
            | Piece::TextResource { media_type, .. }
            | Piece::Resource { media_type, .. } => media_type,
        }
    }
}

impl From<Payload> for Output {
    fn from(payload: Payload) -> Self {
        Self {
            payload,
            notes: Map::new(),
            attachments: Vec::new(),
            wording: Wording::Json,
            is_interim: false,
            reply: None,
        }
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
