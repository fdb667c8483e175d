//! What a schema says to its reader: prose, a default, an example and the direction of a field.

use mcpgen_catalog::lunora;
use serde_json::{Value, json};

use super::parts::{Part, Role};
use super::scalars::compare;
use super::types::Types;
use super::{Normalizer, Object};
use crate::source::site::Site;

const MAX_EXAMPLE_BYTES: usize = 80;

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn annotate(&self, schema: &mut Object, parts: &[Part<'d>]) {
        self.describe(schema, parts);
        let data = self.data(schema, parts);
        schema.extend(data);
    }

    pub(super) fn annotate_reference(&self, schema: &mut Object, parts: &[Part<'d>], to: Site<'d>) {
        self.describe(schema, parts);
        if last(parts, "default").or_else(|| example(parts)).is_some() {
            let (types, values) = self.types_and_values(&self.flatten(&[to]).parts);
            let mut outline = Object::new();
            outline.extend(types.to_value().map(|types| ("type".into(), types)));
            outline.extend(values.map(|values| ("enum".into(), values.into())));
            schema.extend(self.data(&outline, parts));
        }
    }

    fn describe(&self, schema: &mut Object, parts: &[Part<'d>]) {
        let prose = |keyword, role: fn(Role) -> bool| {
            let stated = parts.iter().rev().filter(|part| role(part.role));
            stated.filter_map(|part| part.site.str(keyword)).map(str::trim).find(|s| !s.is_empty())
        };
        let title = prose("title", |role| role == Role::Own);
        let description = prose("description", |role| role != Role::Shared);
        let table = prose("x-lunora-table", |_| true).map(lunora::id_description);
        let description = description.or(table.as_deref());
        for (keyword, text) in [("title", title), ("description", description)] {
            self.documents.spend(text.map_or(0, str::len));
            schema.extend(text.map(|text| (keyword.into(), text.into())));
        }
        for keyword in ["deprecated", "readOnly", "writeOnly"] {
            if unshared(parts).find_map(|site| site.flag(keyword)) == Some(true) {
                schema.insert(keyword.into(), true.into());
            }
        }
    }

    /// The default and an example, if the schema accepts them: a model sends what it is shown.
    fn data(&self, schema: &Object, parts: &[Part<'d>]) -> Vec<(String, Value)> {
        let mut data = Vec::new();
        if let Some(default) = last(parts, "default") {
            self.documents.spend(default.value.to_string().len());
            match accepted(schema, default.value) {
                Some(value) => data.push(("default".into(), value)),
                None => self.documents.warn(default, "the schema refuses this default; left out"),
            }
        }
        let example = example(parts).filter(|_| !schema.contains_key("enum"));
        let example = example.and_then(|example| accepted(schema, example.value));
        data.extend(example.map(|example| ("examples".into(), json!([example]))));
        data
    }
}

/// The most specific first.
fn unshared<'d>(parts: &[Part<'d>]) -> impl Iterator<Item = Site<'d>> {
    parts.iter().rev().filter(|part| part.role != Role::Shared).map(|part| part.site)
}

fn last<'d>(parts: &[Part<'d>], keyword: &str) -> Option<Site<'d>> {
    unshared(parts).find_map(|site| site.get(keyword)).filter(|site| !site.value.is_null())
}

/// A short scalar. Examples of whole objects repeat their properties' examples at length.
fn example<'d>(parts: &[Part<'d>]) -> Option<Site<'d>> {
    let example = last(parts, "example").or_else(|| last(parts, "examples")?.items().next())?;
    example.as_text().filter(|text| (1..=MAX_EXAMPLE_BYTES).contains(&text.len())).map(|_| example)
}

fn accepted(schema: &Object, value: &Value) -> Option<Value> {
    let value = Types::stated_in(schema).coerce(value)?;
    let listed = schema.get("enum").and_then(Value::as_array);
    let order = |keyword| Some(compare(value.as_number()?, schema.get(keyword)?.as_number()?));
    let is_accepted = listed.is_none_or(|listed| listed.contains(&value))
        && order("minimum").is_none_or(|order| order.is_ge())
        && order("maximum").is_none_or(|order| order.is_le())
        && order("exclusiveMinimum").is_none_or(|order| order.is_gt())
        && order("exclusiveMaximum").is_none_or(|order| order.is_lt());
    is_accepted.then_some(value)
}
