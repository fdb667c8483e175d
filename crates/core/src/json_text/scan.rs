//! Finds the parts of a JSON text without building a tree of it.
//!
//! Every text here is valid and has no white space between tokens, as a payload is.

use std::borrow::Cow;

use super::string_end;

/// One member of an object, as it is written.
#[derive(Debug, Clone, Copy)]
pub struct Member<'j> {
    /// With its quotes and escapes.
    pub key: &'j str,
    /// As JSON text.
    pub value: &'j str,
}

impl<'j> Member<'j> {
    /// The key without its quotes and escapes.
    pub fn name(&self) -> Cow<'j, str> {
        unquote(self.key.as_bytes())
    }
}

/// The members of an object; any other value has none.
pub fn members(json: &str) -> impl Iterator<Item = Member<'_>> {
    let mut at = if json.starts_with('{') { 1 } else { json.len() };
    std::iter::from_fn(move || {
        json.as_bytes().get(at).filter(|&&byte| byte == b'"')?;
        let colon = string_end(json.as_bytes(), at);
        let end = value_end(json.as_bytes(), colon + 1);
        let member = Member { key: &json[at..colon], value: json.get(colon + 1..end)? };
        at = end + 1;
        Some(member)
    })
}

/// The items of an array; any other value has none.
pub fn items(json: &str) -> impl Iterator<Item = &str> {
    let mut at = if json.starts_with('[') { 1 } else { json.len() };
    std::iter::from_fn(move || {
        json.as_bytes().get(at).filter(|&&byte| byte != b']')?;
        let item = &json[at..value_end(json.as_bytes(), at)];
        at += item.len() + 1;
        Some(item)
    })
}

/// The value at a dotted path through objects. The empty path is the whole.
pub fn find<'j>(mut json: &'j str, mut path: &str) -> Option<&'j str> {
    while !path.is_empty() {
        (json, path) =
            members(json).find_map(|member| Some((member.value, after(path, &member.name())?)))?;
    }
    Some(json)
}

/// What is left of a dotted path after its first key, if that is `name`. A name may hold dots.
pub fn after<'p>(path: &'p str, name: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(name)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}

/// The position after the value that starts at `at`.
pub fn value_end(json: &[u8], mut at: usize) -> usize {
    let mut depth = 0_usize;
    while let Some(byte) = json.get(at) {
        match byte {
            b'"' => {
                at = string_end(json, at);
                continue;
            }
            b',' | b']' | b'}' if depth == 0 => break,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}

/// The text that a string token stands for.
pub fn unquote(token: &[u8]) -> Cow<'_, str> {
    let inner = token.get(1..token.len().saturating_sub(1)).unwrap_or_default();
    let decoded = inner.contains(&b'\\').then(|| serde_json::from_slice(token).ok()).flatten();
    decoded.map_or_else(|| String::from_utf8_lossy(inner), Cow::Owned)
}
