//! Faults in the file, told without repeating its values, which may be secrets.

use std::path::Path;

use mcpgen_catalog::spelling::{Folded, nearest};

use crate::{Config, pasting_fault};

/// A fault in `mcpgen.toml`, with its place.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{place}: {message}")]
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

    pub(crate) fn in_files(config: &Config, message: String) -> Self {
        let paths = [Some(config.as_written()), config.addition()].into_iter().flatten();
        let names = paths.map(|(path, _)| path.display().to_string()).filter(|it| !it.is_empty());
        Self { place: names.collect::<Vec<_>>().join(" with "), message }
    }

    pub(crate) fn at(config: &Config, offset: usize, message: String) -> Self {
        let (path, text, offset) = config.locate(offset);
        let before = text.get(..offset).unwrap_or(text);
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self { place: format!("{}:{line}:{column}", path.display()), message }
    }

    pub(crate) fn from_toml(config: &Config, cause: &toml::de::Error) -> Self {
        let message = reword(cause.message().trim_end());
        match cause.span() {
            Some(span) => {
                let (_, text, offset) = config.locate(span.start);
                let line = text.get(..offset).unwrap_or(text).matches('\n').count() + 1;
                let is_syntax = toml::from_str::<toml::Table>(text).is_err();
                let pasted = pasting_fault(text, line).filter(|_| is_syntax);
                Self::at(config, span.start, pasted.unwrap_or(message))
            }
            None => Self::in_files(config, message),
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
    // A key that is only alike may do the opposite: `allow` for `disallow`.
    let given = Folded::new(&key);
    match nearest(&key, known.iter().copied().filter(|it| given.is_near_miss_of(&Folded::new(it))))
    {
        Some(nearest) => format!("unknown key `{key}`; did you mean `{nearest}`?"),
        None => format!("unknown key `{key}`; the keys here are {}", known.join(", ")),
    }
}
