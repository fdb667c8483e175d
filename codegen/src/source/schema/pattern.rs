//! Regular expressions in other dialects, rewritten as the ECMA-262 that JSON Schema uses.

use std::collections::HashMap;

use jsonschema_regex::{is_valid_ecma_regex, to_rust_regex};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::Normalizer;
use crate::source::node::Node;

const MAX_LENGTH: usize = 4096;
/// A pattern of fewer states than this is sure to compile, so parsing it is proof enough.
const SURELY_SMALL: usize = 20_000;
/// The states that may be compiled in all to find out about the others: a few seconds' worth.
const MAX_COMPILED: usize = 40_000_000;
/// The regex engine gives up at about this size, so no pattern costs more.
const TOO_LARGE: usize = 2_000_000;

/// Java's and POSIX's names for classes of ASCII characters.
const CLASSES: [(&str, &str); 11] = [
    ("alpha", "a-zA-Z"),
    ("alnum", "a-zA-Z0-9"),
    ("digit", "0-9"),
    ("xdigit", "0-9a-fA-F"),
    ("lower", "a-z"),
    ("upper", "A-Z"),
    ("space", r"\s"),
    ("blank", r" \t"),
    ("graph", "!-~"),
    ("print", " -~"),
    ("punct", r"!-/:-@\[-`{-~"),
];

#[derive(Default)]
pub(super) struct Patterns {
    verdicts: HashMap<String, Option<String>>,
    compiled: usize,
}

impl<'d> Normalizer<'_, 'd> {
    /// The pattern in a form that compiles. One that has none must not block valid values.
    pub(super) fn pattern(&mut self, node: Node<'d>, pattern: &str) -> Option<String> {
        self.documents.spend(pattern.len());
        if !self.patterns.verdicts.contains_key(pattern) && !self.documents.has_failed() {
            // Parsing costs far more than copying, and Unicode classes most of all.
            let classes = pattern.matches(r"\p").count() + pattern.matches(r"\P").count();
            self.documents.spend(pattern.len().min(MAX_LENGTH) * 64 + classes * 1024);
            let verdict = (pattern.len() <= MAX_LENGTH).then(|| rewrite(pattern));
            let verdict = verdict.filter(|rewritten| self.patterns.compiles(rewritten));
            self.patterns.verdicts.insert(pattern.to_owned(), verdict);
        }
        let verdict = self.patterns.verdicts.get(pattern).cloned().flatten();
        match &verdict {
            None => self.documents.warn(node, "this pattern cannot be used; the backend checks it"),
            Some(rewritten) if rewritten.replace('\\', "") != pattern.replace('\\', "") => {
                let message = format!("this pattern is in another dialect; read as `{rewritten}`");
                self.documents.warn(node, message);
            }
            Some(_) => {}
        }
        verdict
    }
}

impl Patterns {
    fn compiles(&mut self, pattern: &str) -> bool {
        let Some(Ok(rust)) = is_valid_ecma_regex(pattern).then(|| to_rust_regex(pattern)) else {
            return false;
        };
        self.compiled += match regex_syntax::parse(&rust).map(|parsed| states(&parsed)) {
            Ok(..SURELY_SMALL) => return true,
            Ok(TOO_LARGE..) => return false,
            Ok(states) => states,
            // Look-arounds and back-references, which that parser does not know.
            Err(_) if rust.contains(r"\p") || rust.contains(r"\P") => TOO_LARGE / 4,
            Err(_) => SURELY_SMALL * 2,
        };
        self.compiled <= MAX_COMPILED && fancy_regex::Regex::new(&rust).is_ok()
    }
}

fn states(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().map(|range| if range.end().is_ascii() { 1 } else { 8 }).sum()
        }
        HirKind::Capture(capture) => states(&capture.sub) + 2,
        HirKind::Repetition(repeated) => {
            let times = repeated.max.unwrap_or(repeated.min).max(1);
            (states(&repeated.sub).saturating_add(1)).saturating_mul(times as usize).min(TOO_LARGE)
        }
        HirKind::Concat(all) | HirKind::Alternation(all) => all.iter().map(states).sum(),
    }
}

fn rewrite(pattern: &str) -> String {
    let mut rest = without_delimiters(pattern);
    let mut out = String::with_capacity(rest.len());
    let mut in_class = false;
    while let Some(first) = rest.chars().next() {
        let (length, text) = piece(rest, first, in_class, &out);
        match first {
            '[' if length == 1 => in_class = true,
            ']' => in_class = false,
            _ => {}
        }
        out += text.as_deref().unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    out
}

/// JavaScript's and PHP's `/^a$/`. A pattern for a path, such as `/a/`, has no anchor inside.
fn without_delimiters(pattern: &str) -> &str {
    let inner = pattern.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    match inner {
        Some((inner, flags)) if inner.starts_with('^') || inner.ends_with('$') => {
            // A flag that changes the meaning leaves something that does not compile.
            if flags.chars().all(|flag| matches!(flag, 'g' | 'u')) { inner } else { "(" }
        }
        _ => pattern,
    }
}

/// The length of the next piece, and what replaces it if it cannot stay.
fn piece(rest: &str, first: char, in_class: bool, before: &str) -> (usize, Option<String>) {
    let is_set = |text: &str| [r"\w", r"\d", r"\s", r"\W", r"\D", r"\S"].contains(&text);
    let escaped = (1, Some(format!("\\{first}")));
    match first {
        '\\' => escape(rest, in_class),
        '[' if in_class => {
            named_class(rest, "[:", ":]").map_or(escaped, |(n, set)| (n, Some(set.into())))
        }
        '-' if in_class => {
            let previous = before.get(before.len().saturating_sub(2)..).unwrap_or_default();
            let is_beside_set = is_set(previous) || rest.get(1..3).is_some_and(is_set);
            if is_beside_set { escaped } else { (1, None) }
        }
        '(' if !in_class && rest.starts_with("(?P<") => (4, Some("(?<".into())),
        '{' if !in_class => {
            let counts = rest[1..].split_once('}').map(|(counts, _)| counts).unwrap_or_default();
            let is_count = counts.contains(|c: char| c.is_ascii_digit())
                && counts.chars().all(|c| c.is_ascii_digit() || matches!(c, ',' | ' '));
            let zero = if counts.starts_with(',') { "0" } else { "" };
            let fixed = format!("{{{zero}{}}}", counts.replace(' ', ""));
            if is_count { (counts.len() + 2, Some(fixed)) } else { escaped }
        }
        '}' | ']' if !in_class => escaped,
        _ => (first.len_utf8(), None),
    }
}

fn escape(rest: &str, in_class: bool) -> (usize, Option<String>) {
    let Some(c) = rest[1..].chars().next() else { return (1, None) };
    let length = 1 + c.len_utf8();
    if let Some((length, set)) = named_class(rest, r"\p{", "}") {
        return (length, Some(if in_class { set.into() } else { format!("[{set}]") }));
    }
    let braced = rest[length..].starts_with('{').then(|| rest.find('}')).flatten();
    match (c, braced) {
        ('x', Some(end)) => (end + 1, Some(format!(r"\u{}", &rest[2..=end]))),
        ('p' | 'P' | 'u', Some(end)) => (end + 1, None),
        ('A', _) if !in_class => (length, Some("^".into())),
        ('z' | 'Z', _) if !in_class => (length, Some("$".into())),
        ('-', _) if in_class => (length, None),
        _ if c.is_ascii_alphanumeric() || r"^$\.*+?()[]{}|/".contains(c) => (length, None),
        _ => (length, Some(c.into())),
    }
}

fn named_class(text: &str, open: &str, close: &str) -> Option<(usize, &'static str)> {
    let (name, _) = text.strip_prefix(open)?.split_once(close)?;
    let (_, set) = CLASSES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    Some((open.len() + name.len() + close.len(), set))
}
