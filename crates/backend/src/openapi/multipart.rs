//! The multipart format.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use memchr::memmem;

const DISPOSITION: &str = "Content-Disposition";

#[derive(Default, Hash)]
pub(super) struct Part {
    /// Only the parts of a form have one.
    pub name: Option<String>,
    pub filename: Option<String>,
    pub media_type: Option<String>,
    /// A `Content-Disposition` among these replaces the name.
    pub headers: BTreeMap<String, String>,
    pub bytes: Vec<u8>,
}

impl Part {
    fn head(&self) -> impl Iterator<Item = (&str, String)> {
        let is_disposition = |name: &str| name.eq_ignore_ascii_case(DISPOSITION);
        let stated = self.headers.iter().find(|(name, _)| is_disposition(name));
        let disposition = (stated.map(|(_, value)| value.clone()))
            .or_else(|| Some(format!("form-data; name={}", quoted(self.name.as_ref()?))))
            .or_else(|| self.filename.is_some().then(|| "attachment".into()));
        let disposition = disposition.map(|text| match &self.filename {
            Some(name) if stated.is_none() || !text.contains("filename=") => {
                format!("{text}; filename={}", quoted(name))
            }
            _ => text,
        });
        let own = [(DISPOSITION, disposition), ("Content-Type", self.media_type.clone())];
        let others = self.headers.iter().filter(move |(name, _)| !is_disposition(name));
        let own = own.into_iter().filter_map(|(name, value)| Some((name, value?)));
        own.chain(others.map(|(name, value)| (name.as_str(), value.clone())))
    }
}

/// The boundary and the body.
pub(super) fn write(parts: &[Part]) -> (String, Vec<u8>) {
    let boundary = boundary(parts);
    let mut body = Vec::with_capacity(parts.iter().map(|part| part.bytes.len() + 256).sum());
    for part in parts {
        let mut head = format!("--{boundary}");
        for (name, value) in part.head() {
            head += "\r\n";
            head += &format!("{name}: {value}").replace(|c: char| c.is_ascii_control(), " ");
        }
        for piece in [head.as_bytes(), b"\r\n\r\n", &part.bytes, b"\r\n"] {
            body.extend_from_slice(piece);
        }
    }
    body.extend_from_slice(format!("--{boundary}--\r\n").as_bytes());
    (boundary, body)
}

/// Derived from the parts, so that the same arguments give the same bytes.
fn boundary(parts: &[Part]) -> String {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    loop {
        let boundary = format!("mcpgen-{:016x}", hasher.finish());
        if parts.iter().all(|part| memmem::find(&part.bytes, boundary.as_bytes()).is_none()) {
            return boundary;
        }
        hasher.write_u8(0);
    }
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        c if c.is_ascii_control() => format!("%{:02X}", u32::from(c)),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
