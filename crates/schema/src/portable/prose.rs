//! The descriptions in a listed schema.

use mcpgen_catalog::Types;
use mcpgen_core::text::{Length, head};
use serde_json::Value;

use super::size;
use super::view::View;

const MAX_FACT_BYTES: usize = 60;

/// Cuts a text to about `limit` bytes: after a sentence if one ends late enough, else after a word.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = head(text, Length::Bytes(limit));
    let sentence =
        start.rmatch_indices('.').find(|(at, _)| text[at + 1..].starts_with(char::is_whitespace));
    match sentence {
        Some((at, _)) if at >= limit / 4 => start[..=at].to_owned(),
        _ if start.is_empty() => String::new(),
        _ => {
            let words = start.rsplit_once(char::is_whitespace).map(|(words, _)| words.trim_end());
            format!("{}…", words.unwrap_or(start))
        }
    }
}

/// The format, range and default in words, since some clients strip those keywords.
pub(crate) fn facts(view: &View) -> Option<String> {
    let mut facts = Vec::new();
    let format = view.text("format").filter(|_| view.types().without(Types::NULL) == Types::STRING);
    facts.extend(format.filter(|format| format.len() <= MAX_FACT_BYTES).map(str::to_owned));
    // A bound that only restates the width of an integer tells a model nothing.
    let bound = |keyword| {
        view.get(keyword).filter(|bound| bound.as_f64().is_some_and(|bound| bound.abs() < 2e9))
    };
    match (bound("minimum"), bound("maximum")) {
        (Some(min), Some(max)) => facts.push(format!("{min} to {max}")),
        (Some(min), None) => facts.push(format!("at least {min}")),
        (None, Some(max)) => facts.push(format!("at most {max}")),
        (None, None) => {}
    }
    let default = view.get("default").filter(|default| is_brief(default));
    facts.extend(default.map(|default| format!("default {default}")));
    (!facts.is_empty()).then(|| format!("({})", facts.join(", ")))
}

/// Whether a default or an example is worth its bytes.
pub(super) fn is_brief(value: &Value) -> bool {
    !value.is_null() && size(value) <= MAX_FACT_BYTES
}

/// Adds a sentence, or a remark in brackets.
pub(crate) fn append(text: &mut String, more: &str) {
    if text.ends_with(char::is_alphanumeric) && more.starts_with(char::is_uppercase) {
        text.push('.');
    }
    if !text.is_empty() && !more.is_empty() {
        text.push(' ');
    }
    text.push_str(more);
}
