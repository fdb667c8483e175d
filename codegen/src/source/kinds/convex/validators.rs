//! Convex's validators, as JSON Schema.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;
use mcpgen_catalog::{Scalar, Schema};
use serde_json::{Map, Value, json};

use crate::source::documents::Documents;
use crate::source::node::Node;
use crate::source::operations::{BIG_INT, FLOAT64, decimal_string};

/// Each level of validators nests the lock by two, and `serde_json` reads at most 128 levels.
const MAX_DEPTH: usize = 48;
/// Up to this size, a float holds every integer exactly.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Arguments,
    Result,
}

pub(super) struct Validators<'a, 'd> {
    pub documents: &'a Documents<'d>,
    pub direction: Direction,
}

impl Validators<'_, '_> {
    pub(super) fn schema(&self, validator: Node<'_>, depth: usize) -> Value {
        if depth > MAX_DEPTH {
            return self.untyped(validator, &format!("it is nested more than {MAX_DEPTH} deep"));
        }
        let inner =
            |node: Option<Node>| node.map_or(json!({}), |node| self.schema(node, depth + 1));
        match validator.str("type").unwrap_or_default() {
            kind @ ("null" | "boolean" | "string") => json!({ "type": kind }),
            // The last two are retired, and the backend takes anything for them.
            "any" | "map" | "set" => json!({}),
            "number" => FLOAT64.reference(),
            "bigint" | "commitTs" if self.direction == Direction::Arguments => BIG_INT.reference(),
            "bigint" | "commitTs" => decimal_string(),
            "bytes" => Scalar::Bytes.schema(),
            "id" => {
                let table = validator.str("tableName").unwrap_or_default();
                json!({ "type": "string", "description": format!("The id of a document in `{table}`.") })
            }
            "literal" => (self.literal(&validator.value["value"]))
                .unwrap_or_else(|| self.untyped(validator, "its literal cannot be read")),
            "array" => json!({ "type": "array", "items": inner(validator.get("value")) }),
            "record" => {
                let values = validator.get("values").and_then(|values| values.get("fieldType"));
                json!({ "type": "object", "additionalProperties": inner(values) })
            }
            "object" => object(validator, inner),
            "union" => union(validator.list("value").map(Some).map(inner)),
            other => self.untyped(validator, &format!("the validator `{other}` is unknown")),
        }
    }

    fn literal(&self, value: &Value) -> Option<Value> {
        let encoded =
            |key: &str| BASE64_STANDARD.decode(value[key].as_str()?).ok()?.try_into().ok();
        let integer = encoded("$integer").map(i64::from_le_bytes);
        let number = json!({ "type": "number" });
        let (mut schema, values) = match (integer, encoded("$float").map(f64::from_le_bytes)) {
            (Some(integer), _) if self.direction == Direction::Arguments => {
                let either = json!({ "type": ["integer", "string"], "format": "int64" });
                (either, json!([integer, integer.to_string()]))
            }
            (Some(integer), _) => (decimal_string(), json!([integer.to_string()])),
            (_, Some(f64::INFINITY)) => (Scalar::NonFinite.schema(), json!(["Infinity"])),
            (_, Some(f64::NEG_INFINITY)) => (Scalar::NonFinite.schema(), json!(["-Infinity"])),
            (_, Some(float)) if float.is_nan() => (Scalar::NonFinite.schema(), json!(["NaN"])),
            (_, Some(float)) => (number, json!([float])),
            (None, None) => match value.as_f64() {
                // The backend writes 3 as `3.0`, and its command line as `3`.
                Some(float) if float.fract() == 0.0 && float.abs() <= EXACT_FLOATS => {
                    (number, json!([float as i64]))
                }
                Some(float) => (number, json!([float])),
                None if value.is_boolean() => (json!({ "type": "boolean" }), json!([value])),
                None => (json!({ "type": "string" }), json!([value.as_str()?])),
            },
        };
        schema["enum"] = values;
        Some(schema)
    }

    fn untyped(&self, validator: Node<'_>, reason: &str) -> Value {
        self.documents.warn(validator, format!("any value is accepted here, since {reason}"));
        json!({})
    }
}

fn object(validator: Node<'_>, inner: impl Fn(Option<Node>) -> Value) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, field) in validator.map("value") {
        let schema = inner(field.get("fieldType"));
        properties.insert(name.into(), if schema == nothing() { false.into() } else { schema });
        required.extend((!field.is("optional")).then(|| name.to_owned()));
    }
    Schema::closed_object(properties, required)
}

/// One flat list of alternatives, in which the literal strings are one `enum`.
fn union(members: impl Iterator<Item = Value>) -> Value {
    let flat = members.flat_map(|mut member| match member.get_mut("anyOf").map(Value::take) {
        Some(Value::Array(inner)) => inner,
        _ => vec![member],
    });
    let (mut alternatives, mut words, mut seen) = (Vec::new(), IndexSet::new(), HashSet::new());
    for member in flat.filter(|member| *member != nothing()) {
        let is_text = member["type"] == "string" && Scalar::of(&member).is_none();
        match member["enum"].as_array().filter(|_| is_text) {
            Some(listed) => words.extend(listed.iter().cloned()),
            None if member == json!({}) => return member,
            None => alternatives.extend(seen.insert(member.to_string()).then_some(member)),
        }
    }
    if !words.is_empty() {
        alternatives.insert(0, json!({ "type": "string", "enum": Value::from_iter(words) }));
    }
    match alternatives.len() {
        0 => nothing(),
        1 => alternatives.swap_remove(0),
        _ => json!({ "anyOf": alternatives }),
    }
}

fn nothing() -> Value {
    json!({ "not": {} })
}
