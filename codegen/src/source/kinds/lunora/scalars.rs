//! Rewrites the schemas of big integers and bytes for a model. Lunora's documents allow only a
//! string for the first, and do not say in words that the second are base64.

use mcpgen_catalog::{Scalar, Schema};
use serde_json::{Value, json};

use crate::source::operations::{BIG_INT, decimal_string};

/// How big integers are to be described.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Integers {
    /// As arguments, through the shared definition.
    Shared,
    /// As arguments, in place.
    Inline,
    /// As results, where they are always strings.
    Received,
}

/// A lowered schema, with its special values as tools take or give them.
pub(super) fn rewritten(mut schema: Value, integers: Integers) -> Value {
    rewrite(&mut schema, integers);
    schema
}

fn rewrite(schema: &mut Value, integers: Integers) {
    match Scalar::of(schema) {
        Some(Scalar::BigInt) => return *schema = integer(schema, integers),
        Some(Scalar::Bytes) if schema.get("description").is_none() => {
            schema["description"] = Scalar::Bytes.schema()["description"].take();
        }
        _ => {}
    }
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(named)) => {
                named.values_mut().for_each(|inner| rewrite(inner, integers));
            }
            ("anyOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().for_each(|inner| rewrite(inner, integers));
            }
            ("items" | "additionalProperties", inner) => rewrite(inner, integers),
            _ => {}
        }
    }
}

fn integer(stated: &Value, integers: Integers) -> Value {
    let mut schema = match (integers, stated["enum"].as_array()) {
        (Integers::Received, _) => decimal_string(),
        (_, Some(listed)) => {
            let digits = listed
                .iter()
                .filter(|it| !it.is_null())
                .map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into));
            let both =
                digits.flat_map(|it| [it.parse::<i64>().ok().map(Value::from), Some(it.into())]);
            json!({ "type": ["integer", "string"], "format": "int64", "enum": Value::from_iter(both.flatten()) })
        }
        (Integers::Shared, None) => BIG_INT.reference(),
        (Integers::Inline, None) => Scalar::BigInt.schema(),
    };
    if Schema::has_type(stated, "null") {
        schema = json!({ "anyOf": [schema, { "type": "null" }] });
    }
    let annotations = ["description", "deprecated"].into_iter();
    for (keyword, value) in annotations.filter_map(|key| Some((key, stated.get(key)?))) {
        schema[keyword] = value.clone();
    }
    schema
}
