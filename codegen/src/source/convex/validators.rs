//! Convex's validators, as JSON Schema.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpgen_catalog::Scalar;
use serde_json::{Map, Value, json};

use crate::source::documents::Documents;
use crate::source::functions::{Shared, decimal_string};
use crate::source::site::Site;

/// Each level takes two in the lock, whose readers stop at 128.
const MAX_DEPTH: usize = 48;
/// Up to here, a whole float stands for one integer.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Sent,
    Received,
}

pub(super) struct Validators<'a, 'd> {
    pub documents: &'a Documents<'d>,
    pub direction: Direction,
}

impl Validators<'_, '_> {
    pub(super) fn schema(&self, validator: Site<'_>, depth: usize) -> Value {
        if depth > MAX_DEPTH {
            return self.untyped(validator, &format!("it is nested more than {MAX_DEPTH} deep"));
        }
        let inner =
            |site: Option<Site>| site.map_or(json!({}), |site| self.schema(site, depth + 1));
        match validator.str("type").unwrap_or_default() {
            kind @ ("null" | "boolean" | "string") => json!({ "type": kind }),
            // The last two are retired, and the backend takes anything for them.
            "any" | "map" | "set" => json!({}),
            "number" => Shared::Float64.reference(),
            "bigint" | "commitTs" if self.direction == Direction::Sent => {
                Shared::BigInt.reference()
            }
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
        let only = |mut schema: Value, values: Value| {
            schema["enum"] = values;
            Some(schema)
        };
        if let Some(integer) = encoded("$integer").map(i64::from_le_bytes) {
            let either = json!({ "type": ["integer", "string"], "format": "int64" });
            return match self.direction {
                Direction::Sent => only(either, json!([integer, integer.to_string()])),
                Direction::Received => only(decimal_string(), json!([integer.to_string()])),
            };
        }
        let number = json!({ "type": "number" });
        match (encoded("$float").map(f64::from_le_bytes), value.as_f64()) {
            (Some(f64::INFINITY), _) => only(Scalar::NonFinite.schema(), json!(["Infinity"])),
            (Some(f64::NEG_INFINITY), _) => only(Scalar::NonFinite.schema(), json!(["-Infinity"])),
            (Some(float), _) if float.is_nan() => only(Scalar::NonFinite.schema(), json!(["NaN"])),
            (Some(float), _) => only(number, json!([float])),
            // The backend writes 3 as `3.0`, and its command line as `3`.
            (_, Some(float)) if float.fract() == 0.0 && float.abs() <= EXACT_FLOATS => {
                only(number, json!([float as i64]))
            }
            (_, Some(float)) => only(number, json!([float])),
            _ if value.is_boolean() => only(json!({ "type": "boolean" }), json!([value])),
            _ => only(json!({ "type": "string" }), json!([value.as_str()?])),
        }
    }

    fn untyped(&self, validator: Site<'_>, reason: &str) -> Value {
        self.documents.warn(validator, format!("any value is accepted here, since {reason}"));
        json!({})
    }
}

fn object(validator: Site<'_>, inner: impl Fn(Option<Site>) -> Value) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, field) in validator.map("value") {
        let schema = inner(field.get("fieldType"));
        properties.insert(name.into(), if schema == nothing() { false.into() } else { schema });
        required.extend((!field.is("optional")).then_some(name));
    }
    let mut schema = json!({ "type": "object" });
    schema["properties"] = properties.into();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema["additionalProperties"] = false.into();
    schema
}

/// One flat list of alternatives, in which the literal strings are one `enum`.
fn union(members: impl Iterator<Item = Value>) -> Value {
    let flat = members.flat_map(|mut member| match member.get_mut("anyOf").map(Value::take) {
        Some(Value::Array(inner)) => inner,
        _ => vec![member],
    });
    let (mut alternatives, mut words, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for member in flat.filter(|member| *member != nothing()) {
        match member["enum"]
            .as_array()
            .filter(|_| member["type"] == "string" && Scalar::of(&member).is_none())
        {
            Some(listed) => {
                words.extend(listed.iter().filter(|it| seen.insert(it.to_string())).cloned())
            }
            None if member == json!({}) => return member,
            None => alternatives.extend(seen.insert(member.to_string()).then_some(member)),
        }
    }
    if !words.is_empty() {
        alternatives.insert(0, json!({ "type": "string", "enum": words }));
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
