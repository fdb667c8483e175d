//! Faults in the file, told without repeating its values, which may be secrets.

use std::fmt;
use std::path::Path;

/// A fault in `mcpgen.toml`, with its place.
#[derive(Debug, Clone)]
pub struct ConfigError {
    place: String,
    message: String,
}

impl ConfigError {
    /// The fault without its place.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn in_file(path: &Path, message: String) -> Self {
        Self { place: path.display().to_string(), message }
    }

    pub(crate) fn at(path: &Path, text: &str, offset: usize, message: String) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self { place: format!("{}:{line}:{column}", path.display()), message }
    }

    pub(crate) fn from_toml(path: &Path, text: &str, cause: &toml::de::Error) -> Self {
        let message = reword(cause.message().trim_end());
        match cause.span() {
            Some(span) => Self::at(path, text, span.start, message),
            None => Self::in_file(path, message),
        }
    }
}

fn reword(message: &str) -> String {
    if let Some(rest) = message.strip_prefix("unknown field ") {
        return unknown_key(rest);
    }
    let refused =
        message.strip_prefix("invalid type: ").or(message.strip_prefix("invalid value: "));
    match refused.and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((found, expected)) => {
            let kind = found.split(['"', '`']).next().unwrap_or_default().trim();
            let expected = if expected.starts_with("struct ") { "a map" } else { expected };
            format!("expected {expected}, and this is a TOML {kind}")
                .replace("map", "table")
                .replace("a sequence", "an array")
                .replace("sequence", "array")
        }
        None => message.to_owned(),
    }
}

/// serde writes ``"`key`, expected one of `a`, `b`"``.
fn unknown_key(message: &str) -> String {
    let (key, known) = message.rsplit_once("`, expected").unwrap_or((message, ""));
    let key = key.trim_start_matches('`').escape_debug().to_string();
    let known: Vec<_> = known.split('`').skip(1).step_by(2).collect();
    let likeness = |name: &&str| strsim::jaro_winkler(&key.to_lowercase().replace('-', "_"), name);
    match known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(&nearest) > 0.8 => {
            format!("unknown key `{key}`; did you mean `{nearest}`?")
        }
        _ => format!("unknown key `{key}`; the keys here are {}", known.join(", ")),
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

impl std::error::Error for ConfigError {}
