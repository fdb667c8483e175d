//! The argument that carries bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcpgen_macros::Model;
use schemars::JsonSchema;

/// A file to upload: a part of a multipart body, or a whole binary body.
///
/// ```
/// use mcpgen_runtime::File;
///
/// let notes = File::from_bytes("hello").with_filename("notes.txt").with_content_type("text/plain");
/// assert_eq!(notes.base64.as_deref(), Some("aGVsbG8="));
/// assert_eq!(File::from_text("hello").text.as_deref(), Some("hello"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Model, JsonSchema)]
#[schemars(description = "A file to upload.", deny_unknown_fields)]
#[non_exhaustive]
pub struct File {
    /// The name that the backend is told.
    pub filename: Option<String>,
    /// The media type that the backend is told.
    pub content_type: Option<String>,
    /// The bytes, in base64.
    pub base64: Option<String>,
    /// Instead of the bytes: a file in the server's upload folder.
    pub path: Option<String>,
    /// Instead of the bytes: the file's text, which is sent as UTF-8.
    pub text: Option<String>,
}

impl File {
    const EMPTY: Self =
        Self { filename: None, content_type: None, base64: None, path: None, text: None };

    /// A file with these bytes.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self { base64: Some(STANDARD.encode(bytes)), ..Self::EMPTY }
    }

    /// A file with this text, in UTF-8.
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::EMPTY }
    }

    /// A file in the server's upload folder, which is read when the call is made.
    pub fn from_path(path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..Self::EMPTY }
    }

    /// Sets the name that the backend is told.
    #[must_use]
    pub fn with_filename(self, filename: impl Into<String>) -> Self {
        Self { filename: Some(filename.into()), ..self }
    }

    /// Sets the media type that the backend is told.
    #[must_use]
    pub fn with_content_type(self, content_type: impl Into<String>) -> Self {
        Self { content_type: Some(content_type.into()), ..self }
    }
}
