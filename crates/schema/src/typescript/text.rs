//! Text from a description, written so that it stays text in TypeScript.

use mcpgen_core::text::printable;
use serde_json::Value;

/// Past this, a script sees an integer as a BigInt.
pub(super) const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// The type that has this one value.
pub(super) fn literal(value: &Value) -> String {
    let magnitude = value.as_u64().or(value.as_i64().map(i64::unsigned_abs));
    if magnitude.is_some_and(|magnitude| magnitude > MAX_SAFE_INTEGER) {
        return format!("{value}n");
    }
    printable(&value.to_string()).replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// A property's name, in quotes unless it is a plain word.
pub(super) fn key(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_word { name.to_owned() } else { literal(&name.into()) }
}

/// A comment on one line, or nothing for no text.
pub(super) fn comment(text: &str) -> String {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    // The compiler takes `@ts-ignore` and its like as orders.
    let text = printable(&text).replace("*/", "*\\/").replace("@ts-", "\\@ts-");
    if text.is_empty() { text } else { format!("/** {text} */ ") }
}

/// A name for a type, from a reference such as `#/definitions/io.k8s.pod-spec`. It starts with a
/// capital, so it is no keyword.
pub(super) fn type_name(reference: &str) -> String {
    let last = reference.rsplit(['/', '.']).next().unwrap_or_default();
    let words = last.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
    let name = name.trim_start_matches(|c: char| !c.is_ascii_uppercase());
    if name.is_empty() { "Shape".to_owned() } else { name.chars().take(40).collect() }
}
