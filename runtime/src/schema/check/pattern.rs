//! Regular expressions that always come to an end.

use std::sync::OnceLock;

use fancy_regex::{Regex, RegexBuilder};

const MAX_BACKTRACKS: usize = 200_000;

/// A look-around can read the rest of the text from every position, which counts as one backtrack.
const MAX_BACKTRACKED_BYTES: usize = 32 * 1024;

/// An ECMA-262 pattern, compiled when a value first meets it.
#[derive(Debug)]
pub(super) struct Pattern {
    pub source: String,
    regex: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Self {
        Self { source: source.to_owned(), regex: OnceLock::new() }
    }

    /// `None` when the answer would take too long. A pattern that does not compile matches all.
    pub(super) fn matches(&self, text: &str) -> Option<bool> {
        let Some(regex) = self.regex.get_or_init(|| self.compile()) else { return Some(true) };
        if text.len() > MAX_BACKTRACKED_BYTES && self.backtracks() {
            return None;
        }
        regex.is_match(text).ok()
    }

    fn compile(&self) -> Option<Regex> {
        let translated = jsonschema_regex::to_rust_regex(&self.source).ok();
        let regex = translated.and_then(|pattern| {
            RegexBuilder::new(&pattern).backtrack_limit(MAX_BACKTRACKS).build().ok()
        });
        if regex.is_none() {
            tracing::warn!("the pattern {:?} does not compile, so it is not checked", self.source);
        }
        regex
    }

    /// Whether it has a look-around or a back-reference.
    fn backtracks(&self) -> bool {
        let source = &self.source;
        ["(?=", "(?!", "(?<=", "(?<!", r"\k<"].iter().any(|opening| source.contains(opening))
            || source.as_bytes().windows(2).any(|pair| matches!(pair, [b'\\', b'1'..=b'9']))
    }
}
