//! What is wrong with a value, in words that let a model correct it.

use std::cmp::Ordering;
use std::collections::HashSet;

use mcpgen_catalog::Types;
use mcpgen_catalog::spelling::nearest;
use mcpgen_core::error::Issue;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::text::{Length, cut};
use serde_json::{Number, Value};

use super::Validator;
use super::expected::Expected;
use super::place::Place;
use crate::compiled::{Bound, Fields, Node, Pattern, Size};
use crate::list_within;

const MAX_ECHO_BYTES: usize = 40;
const MAX_LIST_BYTES: usize = 400;
const MAX_PATTERN: Length = Length::Bytes(200);
const MAX_LISTED_VALUE: Length = Length::Bytes(80);

/// A broken rule. It is put into words only on demand, since most are found while trying
/// alternatives and are never reported.
pub(super) enum Violation<'a> {
    Type(&'a Validator, &'a Node, &'a Value),
    Value(&'a [Value], &'a Value),
    Unexpected(&'a Expected<'a>, &'a Value),
    Bound(&'a Bound),
    Multiple(&'a Number),
    Inexact,
    Pattern(&'a Pattern),
    Size(&'a Size, usize),
    Contains { side: Ordering, limit: usize, found: usize },
    Repeated(usize),
    Missing,
    Unknown { noun: &'a str, name: &'a str, known: Vec<&'a str> },
    Name(&'a str),
    Excluded(&'a Node),
    NoAlternative,
    Ambiguous,
    Endless,
    TooManyReadings,
}

impl Violation<'_> {
    pub(super) fn at(&self, place: &Place) -> Issue {
        Issue { path: place.to_string(), message: self.message() }
    }

    fn message(&self) -> String {
        let quoted = |pattern: &Pattern| cut(&pattern.source, MAX_PATTERN, "…").into_owned();
        match *self {
            Self::Type(validator, node, value) => {
                unexpected(&Expected::of(validator, [node]), value)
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
            Self::Size(size, actual) => {
                let unit = match size.of {
                    Types::STRING => "character",
                    Types::ARRAY => "item",
                    _ => "field",
                };
                format!("{}, not {actual}", must_have(size.side, size.limit, unit))
            }
            Self::Contains { side, limit, found } => {
                let wanted = must_have(side, limit, "item");
                format!("{wanted} that fit its `contains` schema, not {found}")
            }
            Self::Repeated(first) => format!("repeats item {first}, and items must differ"),
            Self::Missing => "is required".into(),
            Self::Unknown { noun, name, ref known } => unknown(noun, name, known),
            Self::Name(reason) => format!("is not an allowed name: {reason}"),
            Self::Excluded(node) => match node.fields() {
                Some(Fields { declared, required, .. })
                    if declared.is_empty() && !required.is_empty() =>
                {
                    let together = if required.len() > 1 { " together" } else { "" };
                    format!("must not have {}{together}", list_within(required, MAX_LIST_BYTES))
                }
                _ => "is a value that the schema excludes".into(),
            },
            Self::NoAlternative => "fits none of the alternatives".into(),
            Self::Ambiguous => "fits several alternatives, and must fit exactly one".into(),
            Self::TooManyReadings => "it has too many possible readings; send less".into(),
            Self::Endless => {
                "cannot be checked, because its schema refers to itself without end".into()
            }
        }
    }
}

fn unexpected(expected: &Expected, value: &Value) -> String {
    let mut seen = HashSet::new();
    let quoted = |value: &&Value| cut(&value.to_string(), MAX_LISTED_VALUE, "…").into_owned();
    let mut values: Vec<_> = expected.values.iter().map(quoted).collect();
    values.retain(|value| seen.insert(value.clone()));
    let mut options: Vec<_> = expected.types.named().map(|(name, _)| with_article(name)).collect();
    match values.as_slice() {
        [] if options.is_empty() => return "is not allowed here".into(),
        [] => {}
        [only] => options.push(only.clone()),
        _ => options.push(format!("one of {}", list_within(&values, MAX_LIST_BYTES))),
    }
    let text = value.as_str().filter(|_| long_numbers::digits(value).is_none());
    let hint = text.and_then(|text| hint(expected, text)).unwrap_or_default();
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

/// Names the value. A long text is not repeated, not even in part: it could be a secret.
fn echo(value: &Value) -> String {
    if let Some(digits) = long_numbers::digits(value) {
        return cut(digits, Length::Bytes(MAX_ECHO_BYTES), "…").into_owned();
    }
    match value {
        Value::String(text) if text.len() > MAX_ECHO_BYTES => {
            format!("a string of {} characters", text.chars().count())
        }
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        _ => value.to_string(),
    }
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

fn must_have(side: Ordering, count: usize, unit: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("must have {} {count} {unit}{plural}", relation(side, true))
}
