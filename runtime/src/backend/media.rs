//! Media types, and the text that they label.

use encoding_rs::{Encoding, UTF_8};

/// A `Content-Type`, which may be empty or sloppy.
#[derive(Debug, Default)]
pub(super) struct MediaType {
    /// In lower case and without parameters, such as `text/html`.
    pub essence: String,
    charset: Option<&'static Encoding>,
}

/// A body that is a sequence of items, and may never end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Stream {
    Events,
    JsonLines,
}

impl MediaType {
    pub(super) fn parse(text: &str) -> Self {
        let mut parts = text.split([';', ',']);
        let essence = parts.next().unwrap_or_default().trim().to_ascii_lowercase();
        let charset = parts
            .filter_map(|parameter| parameter.split_once('='))
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))
            .and_then(|(_, label)| encoding(label.trim().trim_matches(['"', '\'']).as_bytes()));
        Self { essence, charset }
    }

    pub(super) fn is_json(&self) -> bool {
        let subtype = self.subtype();
        matches!(subtype, "json" | "x-json")
            || subtype.ends_with("+json")
            || subtype.starts_with("x-amz-json")
    }

    pub(super) fn is_text(&self) -> bool {
        self.essence.starts_with("text/") || self.is_json() || self.is_xml()
    }

    pub(super) fn has_charset(&self) -> bool {
        self.charset.is_some()
    }

    pub(super) fn stream(&self) -> Option<Stream> {
        match self.subtype().trim_start_matches("x-") {
            "event-stream" => Some(Stream::Events),
            "ndjson" | "jsonl" | "jsonlines" | "json-lines" | "json-seq" | "stream+json" => {
                Some(Stream::JsonLines)
            }
            other => other.ends_with("+json-seq").then_some(Stream::JsonLines),
        }
    }

    /// Decodes by the byte order mark, the charset or the XML declaration, or else as UTF-8.
    /// Valid UTF-8 is not copied.
    pub(super) fn decode(&self, mut bytes: Vec<u8>) -> String {
        let declared = self.charset.or_else(|| self.is_xml().then(|| xml_encoding(&bytes))?);
        let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((declared.unwrap_or(UTF_8), 0));
        bytes.drain(..mark);
        if encoding == UTF_8 || (encoding.is_ascii_compatible() && bytes.is_ascii()) {
            return String::from_utf8(bytes)
                .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned());
        }
        encoding.decode_without_bom_handling(&bytes).0.into_owned()
    }

    /// Encodes in the charset, or else as UTF-8, unless the charset lacks a character.
    pub(super) fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let (bytes, _, is_lossy) = self.charset.unwrap_or(UTF_8).encode(text);
        (!is_lossy).then(|| bytes.into_owned())
    }

    fn is_xml(&self) -> bool {
        self.subtype() == "xml" || self.subtype().ends_with("+xml")
    }

    fn subtype(&self) -> &str {
        self.essence.split_once('/').map_or("", |(_, subtype)| subtype)
    }
}

fn encoding(label: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label)
}

fn xml_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let rest = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    // A declaration that can be read as ASCII is not in UTF-16, whatever it claims.
    encoding(rest.split(|byte| b"\"'".contains(byte)).nth(1)?).map(Encoding::output_encoding)
}
