//! What a schema says to its reader: prose, a default, an example and the direction of a field.

use mcpgen_catalog::lunora;
use serde_json::{Value, json};

use super::parts::{Part, Provenance, unshared};
use super::scalars::compare;
use super::types::{coerce, schema_of, stated_in};
use super::{Normalizer, Object};
use crate::source::node::Node;

const MAX_EXAMPLE_BYTES: usize = 80;

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn annotate(&self, schema: &mut Object, parts: &[Part<'d>]) {
        self.describe(schema, parts);
        let data = self.data(schema, parts);
        schema.extend(data);
    }

    pub(super) fn annotate_reference(&self, schema: &mut Object, parts: &[Part<'d>], to: Node<'d>) {
        self.describe(schema, parts);
        if last(parts, "default").or_else(|| example(parts)).is_some() {
            let (types, values) = self.types_and_values(&self.flatten(&[to]).parts);
            let mut outline = schema_of(types);
            outline.extend(values.map(|values| ("enum".into(), values.into())));
            schema.extend(self.data(&outline, parts));
        }
    }

    fn describe(&self, schema: &mut Object, parts: &[Part<'d>]) {
        let prose = |keyword, provenance: fn(Provenance) -> bool| {
            let stated = parts.iter().rev().filter(|part| provenance(part.provenance));
            stated.filter_map(|part| part.node.str(keyword)).map(str::trim).find(|s| !s.is_empty())
        };
        let title = prose("title", |provenance| provenance == Provenance::Own);
        let description = prose("description", |provenance| provenance != Provenance::Shared);
        let table = prose("x-lunora-table", |_| true).map(lunora::id_description);
        let description = description.or(table.as_deref());
        for (keyword, text) in [("title", title), ("description", description)] {
            self.documents.spend(text.map_or(0, str::len));
            schema.extend(text.map(|text| (keyword.into(), text.into())));
        }
        for keyword in ["deprecated", "readOnly", "writeOnly"] {
            if unshared(parts).find_map(|node| node.flag(keyword)) == Some(true) {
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

fn last<'d>(parts: &[Part<'d>], keyword: &str) -> Option<Node<'d>> {
    unshared(parts).find_map(|node| node.get(keyword)).filter(|node| !node.value.is_null())
}

/// A short scalar. Examples of whole objects repeat their properties' examples at length.
fn example<'d>(parts: &[Part<'d>]) -> Option<Node<'d>> {
    let example = last(parts, "example").or_else(|| last(parts, "examples")?.items().next())?;
    example.as_text().filter(|text| (1..=MAX_EXAMPLE_BYTES).contains(&text.len())).map(|_| example)
}

fn accepted(schema: &Object, value: &Value) -> Option<Value> {
    let value = coerce(stated_in(schema), value)?;
    let listed = schema.get("enum").and_then(Value::as_array);
    let order = |keyword| Some(compare(value.as_number()?, schema.get(keyword)?.as_number()?));
    let is_accepted = listed.is_none_or(|listed| listed.contains(&value))
        && order("minimum").is_none_or(|order| order.is_ge())
        && order("maximum").is_none_or(|order| order.is_le())
        && order("exclusiveMinimum").is_none_or(|order| order.is_gt())
        && order("exclusiveMaximum").is_none_or(|order| order.is_lt());
    is_accepted.then_some(value)
}
