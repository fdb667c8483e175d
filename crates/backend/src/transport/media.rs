//! Media types, and the text that they label.

use encoding_rs::{Encoding, UTF_8};

pub(crate) const OCTET_STREAM: &str = "application/octet-stream";

/// A `Content-Type`, which may be empty or sloppy.
#[derive(Debug, Default)]
pub(crate) struct MediaType {
    /// In lower case and without parameters, such as `text/html`.
    pub essence: String,
    pub charset: Option<&'static Encoding>,
    /// Where in the essence the subtype starts, if there is one.
    subtype_at: Option<usize>,
}

/// A body that is a sequence of items, and may never end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stream {
    Events,
    JsonLines,
}

impl MediaType {
    pub(crate) fn parse(text: &str) -> Self {
        let mut parts = text.split([';', ',']);
        let essence = parts.next().unwrap_or_default().trim().to_ascii_lowercase();
        let charset = parts
            .filter_map(|parameter| parameter.split_once('='))
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))
            .map(|(_, label)| label.trim().trim_matches(['"', '\'']).as_bytes())
            .and_then(Encoding::for_label_no_replacement);
        Self { subtype_at: essence.find('/').map(|slash| slash + 1), essence, charset }
    }

    pub(crate) fn is_json(&self) -> bool {
        let subtype = self.subtype();
        matches!(subtype, "json" | "x-json")
            || subtype.ends_with("+json")
            || subtype.starts_with("x-amz-json")
    }

    pub(crate) fn is_text(&self) -> bool {
        self.essence.starts_with("text/") || self.is_json() || self.is_xml()
    }

    /// Whether it is what backends call a text that is no file.
    pub(crate) fn is_prose(&self) -> bool {
        matches!(self.essence.as_str(), "" | "text/plain" | "text/html")
    }

    pub(crate) fn stream(&self) -> Option<Stream> {
        let subtype = self.subtype();
        match subtype.strip_prefix("x-").unwrap_or(subtype) {
            "event-stream" => Some(Stream::Events),
            "ndjson" | "jsonl" | "jsonlines" | "json-lines" | "json-seq" | "stream+json" => {
                Some(Stream::JsonLines)
            }
            other => other.ends_with("+json-seq").then_some(Stream::JsonLines),
        }
    }

    /// Decodes by the byte order mark, the charset or the XML declaration, or else as UTF-8.
    pub(crate) fn decode(&self, bytes: Vec<u8>) -> String {
        let stated = self.charset.or_else(|| self.is_xml().then(|| xml_encoding(&bytes))?);
        let encoding = stated.unwrap_or(UTF_8);
        let needs_no_decoding = |text: &str| match encoding == UTF_8 {
            true => !text.starts_with('\u{feff}'),
            false => encoding.is_ascii_compatible() && text.is_ascii(),
        };
        // Nearly every reply takes the first arm, which saves a copy.
        match String::from_utf8(bytes) {
            Ok(text) if needs_no_decoding(&text) => text,
            Ok(text) => encoding.decode(text.as_bytes()).0.into_owned(),
            Err(other) => encoding.decode(other.as_bytes()).0.into_owned(),
        }
    }

    /// Encodes in the charset, or else as UTF-8, unless the charset lacks a character.
    pub(crate) fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let (bytes, _, is_lossy) = self.charset.unwrap_or(UTF_8).encode(text);
        (!is_lossy).then(|| bytes.into_owned())
    }

    fn is_xml(&self) -> bool {
        self.subtype() == "xml" || self.subtype().ends_with("+xml")
    }

    fn subtype(&self) -> &str {
        self.subtype_at.map_or("", |at| &self.essence[at..])
    }
}

fn xml_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let rest = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    let label = rest.split(|byte| b"\"'".contains(byte)).nth(1)?;
    // A declaration that can be read as ASCII is not in UTF-16, whatever it claims.
    Encoding::for_label_no_replacement(label).map(Encoding::output_encoding)
}
