//! The `multipart/form-data` format.

use std::hash::{DefaultHasher, Hash, Hasher};

use memchr::memmem;

#[derive(Hash)]
pub(super) struct Part {
    pub name: String,
    pub filename: Option<String>,
    pub media_type: Option<String>,
    pub bytes: Vec<u8>,
}

/// The boundary and the body.
pub(super) fn write(parts: &[Part]) -> (String, Vec<u8>) {
    let boundary = boundary(parts);
    let mut body = Vec::with_capacity(parts.iter().map(|part| part.bytes.len() + 256).sum());
    for part in parts {
        let mut head =
            format!("--{boundary}\r\nContent-Disposition: form-data; name={}", quoted(&part.name));
        if let Some(filename) = &part.filename {
            head += &format!("; filename={}", quoted(filename));
        }
        if let Some(media_type) = &part.media_type {
            head += &format!("\r\nContent-Type: {}", media_type.replace(char::is_control, " "));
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
