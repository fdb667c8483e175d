//! What is wrong with a value, in words that let a model correct it.

use std::cmp::Ordering;
use std::collections::HashSet;

use serde_json::{Number, Value};

use super::Checker;
use super::expected::Expected;
use super::node::{Bound, Node, Size};
use super::pattern::Pattern;
use super::place::Place;
use crate::error::Issue;
use crate::schema::types::Types;
use crate::schema::{head, list_within};

const MAX_ECHO_BYTES: usize = 40;
const MAX_LIST_BYTES: usize = 400;
const MAX_PATTERN_BYTES: usize = 200;

/// How alike two names must be for one to be suggested for the other, from 0 to 1.
const MIN_LIKENESS: f64 = 0.8;

/// A fault that is not yet put into words, since most are met in alternatives and never told.
pub(super) enum Fault<'a> {
    Type(&'a Checker, &'a Node, &'a Value),
    Value(&'a [Value], &'a Value),
    Unexpected(&'a Expected<'a>, &'a Value),
    Bound(&'a Bound),
    Multiple(&'a Number),
    Inexact,
    Pattern(&'a Pattern),
    Undecided(&'a Pattern),
    Size(&'a Size, usize),
    Contains { min: usize, max: usize, found: usize },
    Repeated(usize),
    Missing,
    Unknown { noun: &'a str, name: &'a str, known: Vec<&'a str> },
    Name(&'a str),
    Excluded(&'a Node),
    NoAlternative,
    Ambiguous,
    Endless,
}

impl Fault<'_> {
    pub(super) fn at(&self, place: &Place) -> Issue {
        Issue { path: place.to_string(), message: self.message() }
    }

    fn message(&self) -> String {
        let quoted = |pattern: &Pattern| shortened(&pattern.source, MAX_PATTERN_BYTES);
        match *self {
            Self::Type(checker, node, value) => {
                unexpected(&Expected::of_any(checker, [node]), value)
            }
            Self::Value(allowed, value) => unexpected(&Expected::listing(allowed), value),
            Self::Unexpected(expected, value) => unexpected(expected, value),
            Self::Bound(bound) => {
                format!("must be {} {}", relation(bound.side, bound.inclusive), bound.limit)
            }
            Self::Multiple(step) => format!("must be a multiple of {step}"),
            Self::Inexact => {
                "cannot be read exactly: write an integer of at most 64 bits in plain digits".into()
            }
            Self::Pattern(pattern) => format!("must match the pattern {}", quoted(pattern)),
            Self::Undecided(pattern) => {
                format!("takes too long to match with the pattern {}: shorten it", quoted(pattern))
            }
            Self::Size(size, actual) => {
                let unit = match size.of {
                    Types::STRING => "character",
                    Types::ARRAY => "item",
                    _ => "field",
                };
                format!(
                    "must have {} {}, not {actual}",
                    relation(size.side, true),
                    counted(size.limit, unit)
                )
            }
            Self::Contains { min, max, found } => {
                let (relation, limit) =
                    if found < min { ("at least", min) } else { ("at most", max) };
                format!(
                    "must have {relation} {} that fit its `contains` schema, not {found}",
                    counted(limit, "item")
                )
            }
            Self::Repeated(first) => format!("repeats item {first}, and items must differ"),
            Self::Missing => "is required".into(),
            Self::Unknown { noun, name, ref known } => unknown(noun, name, known),
            Self::Name(fault) => format!("is not an allowed name: {fault}"),
            Self::Excluded(node) => match node.fields().filter(|fields| fields.declared.is_empty())
            {
                Some(fields) if !fields.required.is_empty() => {
                    let together = if fields.required.len() > 1 { " together" } else { "" };
                    format!(
                        "must not have {}{together}",
                        list_within(&fields.required, MAX_LIST_BYTES)
                    )
                }
                _ => "is a value that the schema excludes".into(),
            },
            Self::NoAlternative => "fits none of the alternatives".into(),
            Self::Ambiguous => "fits several alternatives, and must fit exactly one".into(),
            Self::Endless => {
                "cannot be checked, because its schema refers to itself without end".into()
            }
        }
    }
}

fn unexpected(expected: &Expected, value: &Value) -> String {
    let mut seen = HashSet::new();
    let values =
        expected.values.iter().map(|value| shortened(&value.to_string(), 2 * MAX_ECHO_BYTES));
    let values: Vec<_> = values.filter(|value| seen.insert(value.clone())).collect();
    let mut options: Vec<_> = expected.types.named().map(|(name, _)| with_article(name)).collect();
    match values.as_slice() {
        [] if options.is_empty() => return "is not allowed here".into(),
        [] => {}
        [only] => options.push(only.clone()),
        _ => options.push(format!("one of {}", list_within(&values, MAX_LIST_BYTES))),
    }
    let hint = value.as_str().and_then(|text| hint(expected, text)).unwrap_or_default();
    format!("expected {}, got {}{hint}", options.join(" or "), echo(value))
}

/// What a string that is not allowed was probably meant to be.
fn hint(expected: &Expected, text: &str) -> Option<String> {
    if expected.types.overlaps(Types::OBJECT | Types::ARRAY)
        && text.trim_start().starts_with(['{', '['])
    {
        let cause = serde_json::from_str::<serde::de::IgnoredAny>(text).err()?;
        return Some(format!(", which is not valid JSON ({cause})"));
    }
    let allowed = expected.values.iter().filter_map(|value| value.as_str());
    let nearest = nearest(text, allowed).filter(|_| expected.values.len() > 1)?;
    Some(format!(" (the nearest is {nearest:?})"))
}

fn unknown(noun: &str, name: &str, known: &[&str]) -> String {
    match nearest(name, known.iter().copied()) {
        Some(nearest) => format!("unknown {noun} (the nearest is `{nearest}`)"),
        None if known.is_empty() => format!("unknown {noun} (none is declared)"),
        None => format!("unknown {noun} (known: {})", list_within(known, MAX_LIST_BYTES)),
    }
}

fn nearest<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let fold = |name: &str| head(name, 128).to_lowercase().replace(['_', '-'], "");
    let name = fold(name);
    let scored = known.map(|known| (strsim::jaro_winkler(&name, &fold(known)), known));
    let (likeness, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= MIN_LIKENESS).then_some(nearest)
}

/// Names the value. A long text is not repeated, not even in part: it could be a secret.
fn echo(value: &Value) -> String {
    match value {
        Value::String(text) if text.len() > MAX_ECHO_BYTES => {
            format!("a string of {} characters", text.chars().count())
        }
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        _ => value.to_string(),
    }
}

fn shortened(text: &str, limit: usize) -> String {
    format!("{}{}", head(text, limit), if text.len() > limit { "…" } else { "" })
}

fn with_article(name: &str) -> String {
    match name {
        "null" => name.into(),
        "object" | "array" | "integer" => format!("an {name}"),
        _ => format!("a {name}"),
    }
}

fn relation(side: Ordering, inclusive: bool) -> &'static str {
    match (side.is_gt(), inclusive) {
        (true, true) => "at least",
        (true, false) => "greater than",
        (false, true) => "at most",
        (false, false) => "less than",
    }
}

fn counted(count: usize, unit: &str) -> String {
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
