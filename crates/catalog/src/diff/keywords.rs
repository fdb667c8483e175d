//! Compares two schemas of one type, keyword by keyword.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::ParsedDefinitions;
use super::alternatives::{brief, target};
use super::graph::{Comparison, Direction, SchemaPair, Shift};
use crate::schema::references_under;

const LOWER_BOUNDS: [&str; 5] =
    ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] =
    ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// If one of these keywords changes, we cannot tell whether the schema allows more or less.
const CONDITIONS: [&str; 15] = [
    "format",
    "pattern",
    "multipleOf",
    "uniqueItems",
    "prefixItems",
    "contains",
    "patternProperties",
    "propertyNames",
    "dependentRequired",
    "dependentSchemas",
    "allOf",
    "not",
    "if",
    "then",
    "else",
];
const MAX_VALUES_SHOWN: usize = 8;

pub(super) fn compare<'a>(comparison: &mut Comparison<'a>, old: &'a Value, new: &'a Value) {
    values(comparison, old, new);
    for key in LOWER_BOUNDS.into_iter().chain(UPPER_BOUNDS).chain(CONDITIONS) {
        constraint(comparison, key, &old[key], &new[key]);
    }
    properties(comparison, old, new);
    if old.get("items").or(new.get("items")).is_some() {
        comparison.inner.push(("[]".to_owned(), SchemaPair::Written(&old["items"], &new["items"])));
    }
    let (was, is) = (&old["additionalProperties"], &new["additionalProperties"]);
    match (*was == false, *is == false) {
        (false, true) => comparison.note("", Shift::Narrowed, "no longer allows other fields"),
        // A reader of results has to put up with new fields in any case.
        (true, false) => comparison.note("", Shift::Harmless, "now allows other fields"),
        _ if was.is_object() || is.is_object() => {
            comparison.inner.push((".*".to_owned(), SchemaPair::Written(was, is)));
        }
        _ => {}
    }
}

/// Compares `enum`. Null is left out, since it is reported as an alternative of its own.
fn values(comparison: &mut Comparison<'_>, old: &Value, new: &Value) {
    let allowed = |schema: &Value| -> Option<BTreeSet<String>> {
        let values = schema["enum"].as_array()?.iter().filter(|value| !value.is_null());
        Some(values.map(Value::to_string).collect())
    };
    let (was, is) = (allowed(old), allowed(new));
    comparison.steps += was.iter().chain(&is).map(BTreeSet::len).sum::<usize>();
    let mut tell = |shift, words: &str, values: Vec<&String>| {
        let shown: Vec<_> = values.iter().take(MAX_VALUES_SHOWN).map(|it| it.as_str()).collect();
        let more = if values.len() > shown.len() { " and more" } else { "" };
        if !shown.is_empty() {
            comparison.note("", shift, format!("{words} {}{more}", shown.join(", ")));
        }
    };
    match (&was, &is) {
        (None, None) => {}
        (None, Some(is)) => tell(Shift::Narrowed, "is now limited to", is.iter().collect()),
        (Some(was), None) => tell(Shift::Widened, "is no longer limited to", was.iter().collect()),
        (Some(was), Some(is)) => {
            tell(Shift::Narrowed, "can no longer be", was.difference(is).collect());
            tell(Shift::Widened, "can now be", is.difference(was).collect());
        }
    }
}

fn constraint<'a>(comparison: &mut Comparison<'a>, key: &str, old: &'a Value, new: &'a Value) {
    let says_nothing = |value: &Value| {
        let is_least_count = *value == 0 && key.starts_with("min") && key != "minimum";
        value.is_null() || is_least_count || (key == "uniqueItems" && *value == false)
    };
    let shift = match (old.as_f64(), new.as_f64()) {
        _ if old == new => {
            // The same names may stand for other definitions now.
            let inner = references_under(key, new, |_| true).into_iter();
            let inner = inner.map(|same| (String::new(), SchemaPair::Written(same, same)));
            return comparison.inner.extend(inner);
        }
        _ if says_nothing(old) && says_nothing(new) => return,
        _ if says_nothing(old) => Shift::Narrowed,
        _ if says_nothing(new) => Shift::Widened,
        (Some(was), Some(is)) if was == is && old.is_f64() != new.is_f64() => return,
        (Some(was), Some(is)) if was != is && !CONDITIONS.contains(&key) => {
            if (is > was) == LOWER_BOUNDS.contains(&key) { Shift::Narrowed } else { Shift::Widened }
        }
        _ => Shift::Replaced,
    };
    comparison.note("", shift, format!("its {key} was {} and is now {}", brief(old), brief(new)));
}

struct Property<'a> {
    schema: &'a Value,
    is_required: bool,
}

fn properties<'a>(comparison: &mut Comparison<'a>, old: &'a Value, new: &'a Value) {
    let [old_definitions, new_definitions] = comparison.definitions;
    let was = travelling(old, old_definitions, comparison.direction);
    let is = travelling(new, new_definitions, comparison.direction);
    for name in was.keys().chain(is.keys()).collect::<BTreeSet<_>>() {
        let step = format!(".{name}");
        match (was.get(name), is.get(name)) {
            (Some(was), Some(is)) => {
                match (was.is_required, is.is_required) {
                    (false, true) => comparison.note(&step, Shift::Narrowed, "is now required"),
                    (true, false) => comparison.note(&step, Shift::Widened, "is now optional"),
                    _ => {}
                }
                comparison.inner.push((step, SchemaPair::Written(was.schema, is.schema)));
            }
            (_, None) => comparison.note(&step, Shift::Replaced, "was removed"),
            (None, Some(is)) if is.is_required => {
                comparison.note(&step, Shift::Narrowed, "was added, and is required");
            }
            (None, Some(_)) => comparison.note(&step, Shift::Harmless, "was added"),
        }
    }
}

/// The properties that values have when they travel in this direction.
fn travelling<'a>(
    schema: &'a Value,
    definitions: &'a ParsedDefinitions<'_>,
    direction: Direction,
) -> BTreeMap<&'a str, Property<'a>> {
    let mut all = BTreeMap::new();
    for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
        all.insert(name.as_str(), Property { schema, is_required: false });
    }
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        let undeclared = Property { schema: &schema["properties"][name], is_required: true };
        all.entry(name).or_insert(undeclared).is_required = true;
    }
    let absent = if direction == Direction::Arguments { "readOnly" } else { "writeOnly" };
    all.retain(|_, it| it.schema[absent] != true && target(it.schema, definitions)[absent] != true);
    all
}
