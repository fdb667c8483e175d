//! Media types, and which of several to prefer.

use crate::source::documents::Documents;
use crate::source::node::Node;

pub(super) const JSON: &str = "application/json";
pub(super) const JSON_PATCH: &str = "application/json-patch+json";
pub(super) const FORM: &str = "application/x-www-form-urlencoded";
pub(super) const MULTIPART: &str = "multipart/form-data";
pub(super) const XML: &str = "application/xml";
pub(super) const BYTES: &str = "application/octet-stream";

#[derive(Clone)]
pub(super) struct MediaType {
    /// As it is sent, with its parameters.
    pub(super) full: String,
    /// In lower case and without parameters.
    essence: String,
}

/// From the kind that says most about a value, and is easiest to get right, to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MediaKind {
    Json,
    Form,
    Multipart,
    /// `*/*` or `application/*`.
    Any,
    JsonLines,
    Yaml,
    Text,
    /// An application's own type, which may be text or bytes.
    Unknown,
    Bytes,
}

impl MediaType {
    /// Reads the first of a list. What could not be a header's value reads as `*/*`.
    pub(super) fn new(text: &str) -> Self {
        let first = text.split(',').next().unwrap_or_default().trim();
        let is_usable =
            first.contains('/') && first.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let full = if is_usable { first } else { "*/*" };
        let essence = full.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        Self { full: full.to_owned(), essence }
    }

    pub(super) fn kind(&self) -> MediaKind {
        let (kind, subtype) = self.essence.split_once('/').unwrap_or_default();
        let suffix = subtype.rsplit('+').next().unwrap_or_default();
        match (kind, suffix.strip_prefix("x-").unwrap_or(suffix)) {
            (_, "json") => MediaKind::Json,
            (_, name) if name.starts_with("amz-json") => MediaKind::Json,
            (_, "www-form-urlencoded") => MediaKind::Form,
            ("multipart", _) => MediaKind::Multipart,
            ("*" | "application", "*") => MediaKind::Any,
            (_, "ndjson" | "jsonl" | "jsonlines" | "json-lines") => MediaKind::JsonLines,
            (_, "yaml") => MediaKind::Yaml,
            ("image" | "audio" | "video" | "font", _) => MediaKind::Bytes,
            ("text", _) | (_, "xml" | "graphql" | "sql" | "javascript" | "jwt") => MediaKind::Text,
            (_, "octet-stream" | "pdf" | "zip" | "gzip" | "tar" | "protobuf" | "cbor") => {
                MediaKind::Bytes
            }
            _ => MediaKind::Unknown,
        }
    }

    pub(super) fn is_json(&self) -> bool {
        self.kind() == MediaKind::Json
    }

    pub(super) fn is_xml(&self) -> bool {
        self.essence.ends_with("/xml") || self.essence.ends_with("+xml")
    }

    /// RFC 7396, or a dialect such as Kubernetes' `strategic-merge-patch`.
    pub(super) fn is_merge_patch(&self) -> bool {
        self.essence.ends_with("merge-patch+json")
    }

    /// RFC 7464: JSON texts, each after a record separator.
    pub(super) fn is_json_sequence(&self) -> bool {
        self.essence.ends_with("json-seq")
    }

    pub(super) fn is_wildcard(&self) -> bool {
        self.essence.contains('*')
    }

    /// Lower is better. A merge patch has the resource's own shape, which a JSON Patch has not.
    pub(super) fn rank(&self) -> (MediaKind, usize) {
        let best = [JSON, "application/merge-patch+json", MULTIPART, "text/plain", BYTES];
        let place = best.iter().position(|best| *best == self.essence);
        (self.kind(), place.unwrap_or(best.len() + usize::from(self.is_wildcard())))
    }

    /// The type to send: this one, unless it is a wildcard.
    pub(super) fn or(&self, concrete: &str) -> String {
        if self.is_wildcard() { concrete.to_owned() } else { self.full.clone() }
    }
}

/// The entries of a `content` map.
pub(super) fn offered<'d>(
    documents: &Documents<'d>,
    owner: Node<'d>,
) -> Vec<(MediaType, Node<'d>)> {
    let entry = |(name, node): (&str, Node<'d>)| {
        documents.spend(size_of::<MediaType>() + name.len());
        Some((MediaType::new(name), documents.resolve(node)?))
    };
    owner.map("content").filter_map(entry).collect()
}

/// Swagger's `consumes` or `produces`, of the operation or else of the whole description.
pub(super) fn listed<'d>(
    documents: &Documents<'d>,
    operation: Node<'d>,
    key: &str,
) -> Vec<MediaType> {
    let Some(list) = operation.get(key).or_else(|| documents.root().get(key)) else {
        return Vec::new();
    };
    let names = list.items().chain([list]).filter_map(|name| name.value.as_str());
    names.inspect(|name| documents.spend(name.len() + 1)).map(MediaType::new).collect()
}
