//! Reads a schema as a list of typed alternatives, so that its spelling does not count as a change.

use std::collections::{BTreeSet, HashSet};
use std::ptr;

use serde_json::Value;

use super::graph::{Comparison, Direction, SchemaPair, Shift};
use super::{Pairing, ParsedDefinitions, reworded};
use crate::Schema;

const ANY: &str = "anything";

struct Alternative<'a> {
    kind: &'a str,
    schema: &'a Value,
    /// The definition that it is, if it is one.
    name: Option<&'a str>,
}

pub(super) fn compare<'a>(comparison: &mut Comparison<'a>, old: &'a Value, new: &'a Value) {
    let [old_definitions, new_definitions] = comparison.definitions;
    let (old_target, new_target) = (target(old, old_definitions), target(new, new_definitions));
    annotations(comparison, [old, old_target], [new, new_target]);

    let (was, is) = (alternatives(old, old_definitions), alternatives(new, new_definitions));
    comparison.steps += was.len() + is.len();
    let mut pairing = Pairing::new(&was, &is);
    if was.len() > 1 || is.len() > 1 {
        pairing.by(|it| Some((it.kind, it.name?)));
        pairing.by(|it| Some((it.kind, Schema::unmarked_text(it.schema))));
        pairing.by(|it| Some((it.kind, discriminator(it.schema)?)));
        pairing.by(|it| Some((it.kind, property_names(it.schema)?)));
    }
    pairing.by(|it| Some(it.kind));
    pairing.by(|it| matches!(it.kind, "integer" | "number").then_some(()));

    let mut compared = HashSet::new();
    for (old, new) in pairing.pairs.iter().filter(|(old, _)| old.kind != "null") {
        let (old, new) = (old.schema, new.schema);
        if compared.insert((ptr::from_ref(old), ptr::from_ref(new))) {
            comparison.inner.push((String::new(), SchemaPair::Alike(old, new)));
            if !ptr::eq(old, old_target) && !ptr::eq(new, new_target) {
                annotations(comparison, [old; 2], [new; 2]);
            }
        }
    }
    let has_any = |all: &[Alternative<'_>]| all.iter().any(|it| it.kind == ANY);
    let became = |kinds| pairing.pairs.iter().any(|(old, new)| (old.kind, new.kind) == kinds);
    let lost = became(("number", "integer")) || !(pairing.old.is_empty() || has_any(&is));
    let gained = became(("integer", "number")) || !(pairing.new.is_empty() || has_any(&was));
    let shift = match (lost, gained) {
        (false, false) => return,
        (true, false) => Shift::Narrowed,
        (false, true) => Shift::Widened,
        (true, true) => Shift::Replaced,
    };
    let (was, is) = (kinds(&was), kinds(&is));
    let message = match shift {
        _ if was != is => format!("was {was} and is now {is}"),
        Shift::Narrowed => "has fewer alternatives".to_owned(),
        Shift::Widened => "has more alternatives".to_owned(),
        _ => "has other alternatives".to_owned(),
    };
    comparison.note("", shift, message);
}

pub(super) fn target<'a>(schema: &'a Value, definitions: &'a ParsedDefinitions<'_>) -> &'a Value {
    Schema::referent(schema).and_then(|name| definitions.get(name)).unwrap_or(schema)
}

fn alternatives<'a>(
    schema: &'a Value,
    definitions: &'a ParsedDefinitions<'_>,
) -> Vec<Alternative<'a>> {
    let (mut open, mut seen, mut found) = (vec![schema], HashSet::new(), Vec::new());
    while let Some(written) = open.pop() {
        let (name, schema) = (Schema::referent(written), target(written, definitions));
        if *schema == false || name.is_some_and(|name| !seen.insert(name)) {
            continue;
        }
        if let Some(members) = schema["anyOf"].as_array() {
            open.extend(members.iter().rev());
            continue;
        }
        let kinds: BTreeSet<_> = match (&schema["type"], schema["enum"].as_array()) {
            (Value::String(kind), _) => [kind.as_str()].into(),
            (Value::Array(kinds), _) => kinds.iter().filter_map(Value::as_str).collect(),
            (_, Some(values)) => values.iter().map(kind_of).collect(),
            (_, None) => [ANY].into(),
        };
        found.extend(kinds.into_iter().map(|kind| Alternative { kind, schema, name }));
    }
    found
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn kinds(alternatives: &[Alternative<'_>]) -> String {
    let kinds: BTreeSet<_> = alternatives.iter().map(|it| it.kind).collect();
    if kinds.is_empty() { "nothing".to_owned() } else { Vec::from_iter(kinds).join(" or ") }
}

/// The first property that has one allowed value, with that value.
fn discriminator(schema: &Value) -> Option<(&str, &str)> {
    schema["properties"].as_object()?.iter().find_map(|(name, property)| {
        let [value] = property["enum"].as_array()?.as_slice() else { return None };
        Some((name.as_str(), value.as_str()?))
    })
}

fn property_names(schema: &Value) -> Option<BTreeSet<&String>> {
    Some(schema["properties"].as_object()?.keys().collect())
}

/// Each side is a schema and the definition that it refers to. The schema's own annotation wins.
fn annotations(comparison: &mut Comparison<'_>, old: [&Value; 2], new: [&Value; 2]) {
    let stated = |key| [old, new].map(|[own, target]| own.get(key).unwrap_or(&target[key]));
    let [was, is] = stated("description").map(|text| text.as_str().unwrap_or_default());
    comparison.changes.extend(reworded("description", was, is));
    if comparison.direction == Direction::Arguments {
        let [was, is] =
            stated("examples").map(|all| all.get(0).map(Value::to_string).unwrap_or_default());
        comparison.changes.extend(reworded("example", &was, &is));
    }
    let [was, is] = stated("default");
    if was != is && comparison.direction == Direction::Arguments {
        let message = format!("its default was {} and is now {}", brief(was), brief(is));
        comparison.note("", Shift::Harmless, message);
    }
    let [was, is] = stated("deprecated");
    if *was != true && *is == true {
        comparison.note("", Shift::Harmless, "is now deprecated");
    }
}

pub(super) fn brief(value: &Value) -> String {
    const MAX_CHARS: usize = 60;
    let text = if value.is_null() { "not set".to_owned() } else { value.to_string() };
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
