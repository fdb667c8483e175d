//! JSON as text: relayed without building a tree, and written without reshaping numbers.

use std::io;

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

/// Removes the white space between tokens, in place. A text that is not JSON comes back as it was.
pub(crate) fn compact(text: String) -> Result<String, String> {
    if serde_json::from_str::<IgnoredAny>(&text).is_err() {
        return Err(text);
    }
    let mut kept = next_space(text.as_bytes(), 0);
    if kept == text.len() {
        return Ok(text);
    }
    let mut bytes = text.into_bytes();
    let mut start = kept;
    while start < bytes.len() {
        start = bytes.len() - bytes[start..].trim_ascii_start().len();
        let end = next_space(&bytes, start);
        bytes.copy_within(start..end, kept);
        kept += end - start;
        start = end;
    }
    bytes.truncate(kept);
    Ok(String::from_utf8(bytes).expect("only ASCII was removed"))
}

/// The position after the string whose opening quote is at `start`.
pub(crate) fn string_end(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    json.len()
}

fn next_space(json: &[u8], mut at: usize) -> usize {
    while let Some(&byte) = json.get(at).filter(|&&byte| byte > b' ') {
        at = if byte == b'"' { string_end(json, at) } else { at + 1 };
    }
    at
}

/// Compact JSON in which numbers of an everyday size have no exponent and no `.0`.
pub(super) fn write(value: &Value) -> String {
    let mut bytes = Vec::with_capacity(128);
    let written = value.serialize(&mut Serializer::with_formatter(&mut bytes, PlainNumbers));
    written.ok().and_then(|()| String::from_utf8(bytes).ok()).expect("a value always serializes")
}

struct PlainNumbers;

impl Formatter for PlainNumbers {
    fn write_f64<W: io::Write + ?Sized>(&mut self, out: &mut W, number: f64) -> io::Result<()> {
        // Past 2^53 plain digits would state an integer that the float does not hold.
        if number == 0.0 || (1e-20..9e15).contains(&number.abs()) {
            write!(out, "{number}")
        } else {
            CompactFormatter.write_f64(out, number)
        }
    }
}
