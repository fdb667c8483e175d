//! The pieces of a result that is not JSON.

use serde_json::Value;

/// One piece of a result that is not JSON.
#[derive(Debug, Clone, PartialEq)]
pub struct Content(pub(crate) Piece, pub(crate) Annotations);

/// The audience and priority that another server gave a piece, as the protocol spells them.
pub type Annotations = Option<Box<Value>>;

/// The inside of a [`Content`]: one variant for each of its constructors, and links.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "the constructors of `Content` say what these are")]
pub enum Piece {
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
        let (uri, bytes, media_type) = (uri.into(), bytes.into(), media_type.into());
        Self(Piece::Resource { uri, bytes, media_type }, None)
    }

    /// A document, as a resource embedded in the result.
    pub fn text_resource(
        uri: impl Into<String>,
        text: impl Into<String>,
        media_type: impl Into<String>,
    ) -> Self {
        let (uri, text, media_type) = (uri.into(), text.into(), media_type.into());
        Self(Piece::TextResource { uri, text, media_type }, None)
    }

    /// The text, if this is text.
    pub fn as_text(&self) -> Option<&str> {
        match &self.0 {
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

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl Piece {
    /// Looks inside a piece of content.
    pub fn of(content: &Content) -> &Self {
        &content.0
    }

    /// Takes a piece of content apart.
    pub fn split(content: Content) -> (Self, Annotations) {
        (content.0, content.1)
    }

    /// Puts a piece of content together.
    pub fn annotated(self, annotations: Annotations) -> Content {
        Content(self, annotations)
    }
}

/// The text of a piece, unless it is a resource's.
pub fn plain_text(content: &Content) -> Option<&str> {
    content.as_text().filter(|_| matches!(content.0, Piece::Text(_)))
}

/// The text of a piece, to be changed.
pub fn text_mut(content: &mut Content) -> Option<&mut String> {
    match &mut content.0 {
        Piece::Text(text) | Piece::TextResource { text, .. } => Some(text),
        _ => None,
    }
}
