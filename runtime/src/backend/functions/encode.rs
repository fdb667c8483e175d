//! From plain JSON to a deployment's own form of values, guided by the arguments' schema.

use std::cell::Cell;
use std::ops::Add;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mcpgen_catalog::{Operation, Scalar};
use serde_json::{Map, Value};

use crate::backend::Backend;
use crate::backend::openapi::decode_base64;
use crate::schema::Document;
use crate::{Error, Result};

/// Unions within unions multiply the alternatives to weigh. Real ones stay far below this.
const MAX_STEPS: usize = 5_000_000;

/// How one protocol writes the values that JSON lacks. An `Err` says why it cannot.
pub(super) trait Wire {
    /// `digits` may start with a minus sign.
    fn integer(&self, digits: &str) -> Result<Value, String>;
    fn bytes(&self, base64: String) -> Value;
    /// Given only NaN, the infinities and negative zero.
    fn special_float(&self, number: f64) -> Value;
    /// Keeps plain data from being read as one of the above.
    fn escape(&self, container: Value) -> Result<Value, String>;
}

/// Encodes arguments that have passed validation.
pub(super) fn arguments(
    wire: &dyn Wire,
    backend: &Backend,
    operation: &Operation,
    arguments: Map<String, Value>,
) -> Result<Value> {
    let schema = operation.input.parse()?;
    value(wire, &Document::new(schema, backend.definitions.clone()), arguments.into())
}

pub(super) fn value(wire: &dyn Wire, schema: &Document, value: Value) -> Result<Value> {
    let encoder = Encoder { wire, document: schema, steps: Cell::new(0) };
    encoder.encode(schema.root(), value).map_err(|Fault { path, reason }| {
        Error::invalid_argument(path.trim_start_matches('.'), reason)
    })
}

struct Encoder<'a> {
    wire: &'a dyn Wire,
    document: &'a Document,
    steps: Cell<usize>,
}

struct Fault {
    path: String,
    reason: String,
}

/// How much an alternative must assume to take a value. The one that assumes least is meant, so
/// a string stays a string wherever it can. The fields are in the order of their weight.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    undeclared_fields: usize,
    conversions: usize,
}

impl<'a> Encoder<'a> {
    fn encode(&self, schema: &'a Value, value: Value) -> Result<Value, Fault> {
        let schema = self.resolved(schema);
        if let Some(alternatives) = schema["anyOf"].as_array() {
            let nearest = self.nearest(alternatives, &value).map(|(_, schema)| schema);
            if self.steps.get() > MAX_STEPS {
                return Err("it has too many possible readings; send less".to_owned().into());
            }
            return self.encode(nearest.unwrap_or(&Value::Null), value);
        }
        Ok(match (Scalar::of(schema), value) {
            (Some(Scalar::BigInt), Value::String(digits)) => self.wire.integer(&digits)?,
            (Some(Scalar::BigInt), Value::Number(number)) => {
                let integer = number.as_i128().ok_or("write it as a decimal string".to_owned())?;
                self.wire.integer(&integer.to_string())?
            }
            (Some(Scalar::Bytes), Value::String(text)) => {
                let bytes = decode_base64(&text).ok_or("expected base64".to_owned())?;
                self.wire.bytes(BASE64_STANDARD.encode(bytes))
            }
            (Some(Scalar::NonFinite), Value::String(word)) => {
                self.wire.special_float(word.parse().unwrap_or(f64::NAN))
            }
            (_, value) if is_negative_zero(&value) => self.wire.special_float(-0.0),
            (_, Value::Array(items)) => self.wire.escape(self.items(schema, items)?)?,
            (_, Value::Object(fields)) => self.wire.escape(self.fields(schema, fields)?)?,
            (_, plain) => plain,
        })
    }

    fn items(&self, schema: &'a Value, items: Vec<Value>) -> Result<Value, Fault> {
        let item = |(index, item)| {
            let encoded = self.encode(item_schema(schema, index), item);
            encoded.map_err(|fault| fault.within(&format!("[{index}]")))
        };
        items.into_iter().enumerate().map(item).collect()
    }

    fn fields(&self, schema: &'a Value, fields: Map<String, Value>) -> Result<Value, Fault> {
        let field = |(name, field): (String, Value)| {
            let schema = schema["properties"].get(&name).unwrap_or(&schema["additionalProperties"]);
            match self.encode(schema, field) {
                Ok(encoded) => Ok((name, encoded)),
                Err(fault) => Err(fault.within(&format!(".{name}"))),
            }
        };
        fields.into_iter().map(field).collect()
    }

    /// Of equally near alternatives, the first.
    fn nearest(&self, alternatives: &'a [Value], value: &Value) -> Option<(Distance, &'a Value)> {
        let fitting = alternatives.iter().filter_map(|one| Some((self.distance(one, value)?, one)));
        fitting.min_by_key(|(distance, _)| *distance)
    }

    /// Nothing, if the value has another shape than the schema's.
    fn distance(&self, schema: &'a Value, value: &Value) -> Option<Distance> {
        self.steps.set(self.steps.get() + 1);
        let schema = self.resolved(schema);
        if self.steps.get() > MAX_STEPS || !admits(schema, value) {
            return None;
        }
        if let Some(alternatives) = schema["anyOf"].as_array() {
            return Some(self.nearest(alternatives, value)?.0);
        }
        let mut sum = Distance::default();
        match (Scalar::of(schema), value) {
            (Some(Scalar::BigInt), Value::String(text)) if !is_decimal(text) => return None,
            (Some(_), Value::String(_) | Value::Number(_)) => sum.conversions = 1,
            (_, Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    sum = sum + self.distance(item_schema(schema, index), item)?;
                }
            }
            (_, Value::Object(fields)) => {
                for (name, field) in fields {
                    let declared = schema["properties"].get(name);
                    let declared = declared.or(schema.get("additionalProperties"));
                    let undeclared = Distance { undeclared_fields: 1, conversions: 0 };
                    sum = sum + declared.map_or(Some(undeclared), |it| self.distance(it, field))?;
                }
            }
            _ => {}
        }
        Some(sum)
    }

    fn resolved(&self, schema: &'a Value) -> &'a Value {
        schema["$ref"].as_str().and_then(|target| self.document.resolve(target)).unwrap_or(schema)
    }
}

fn item_schema(schema: &Value, index: usize) -> &Value {
    schema["prefixItems"].get(index).unwrap_or(&schema["items"])
}

/// Whether the value's outermost level fits.
fn admits(schema: &Value, value: &Value) -> bool {
    let has_type = |name: &Value| match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    };
    let is_same =
        |listed: &Value| listed == value || (value.is_f64() && listed.as_f64() == value.as_f64());
    let is_given = |name: &Value| name.as_str().is_some_and(|name| value.get(name).is_some());
    let is_of_type = match &schema["type"] {
        Value::Null => {
            *schema != false && schema["not"].as_object().is_none_or(|it| !it.is_empty())
        }
        Value::Array(names) => names.iter().any(has_type),
        name => has_type(name),
    };
    is_of_type
        && schema["enum"].as_array().is_none_or(|listed| listed.iter().any(is_same))
        && (!value.is_object() || schema["required"].as_array().into_iter().flatten().all(is_given))
}

pub(super) fn is_decimal(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_negative_zero(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number == 0.0 && number.is_sign_negative())
}

impl Add for Distance {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            undeclared_fields: self.undeclared_fields + other.undeclared_fields,
            conversions: self.conversions + other.conversions,
        }
    }
}

impl Fault {
    fn within(self, step: &str) -> Self {
        Self { path: format!("{step}{}", self.path), ..self }
    }
}

impl From<String> for Fault {
    fn from(reason: String) -> Self {
        Self { path: String::new(), reason }
    }
}
