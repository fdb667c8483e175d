//! From plain JSON to a deployment's own form of values, guided by the arguments' schema.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mcpgen_catalog::Scalar;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::{Error, Result};
use mcpgen_schema::{Document, Scalars, Validator};
use serde_json::{Map, Value};

use crate::files::decode_base64;
use crate::protocol::RequestInput;

/// How one protocol writes the values that JSON lacks. An `Err` says why it cannot.
pub(crate) trait Wire {
    /// `digits` may start with a minus sign.
    fn integer(&self, digits: &str) -> Result<Value, String>;
    fn bytes(&self, base64: String) -> Value;
    /// Given only NaN, the infinities and negative zero.
    fn special_float(&self, number: f64) -> Value;
    /// Keeps plain data from being read as one of the above.
    fn escape(&self, container: Value) -> Result<Value, String>;
}

/// Encodes arguments that have passed validation.
pub(crate) fn arguments(
    wire: &dyn Wire,
    input: &RequestInput<'_>,
    arguments: Map<String, Value>,
) -> Result<Value> {
    let schema = input.operation.input.parse()?;
    value(wire, &Document::new(schema, input.definitions.clone()), arguments.into())
}

pub(crate) fn value(wire: &dyn Wire, schema: &Document, value: Value) -> Result<Value> {
    let scalars = Validator::new(schema)?.scalars(&value)?;
    Encoder { wire, scalars }.encode(&value, format_args!(""))
}

struct Encoder<'a> {
    wire: &'a dyn Wire,
    scalars: Scalars,
}

impl Encoder<'_> {
    /// `path` leads from the arguments to `value`. It is written out only for an error.
    fn encode(&self, value: &Value, path: fmt::Arguments<'_>) -> Result<Value> {
        let encoded = match (self.scalars.get(value), value) {
            (Some(Scalar::BigInt), Value::String(digits)) => {
                self.wire.integer(long_numbers::digits(value).unwrap_or(digits))
            }
            _ if long_numbers::digits(value).is_some() => Ok(value.clone()),
            (Some(Scalar::BigInt), Value::Number(number)) => match number.as_i128() {
                Some(integer) => self.wire.integer(&integer.to_string()),
                None => Err("write it as a decimal string".to_owned()),
            },
            (Some(Scalar::Bytes), Value::String(text)) => match decode_base64(text) {
                Some(bytes) => Ok(self.wire.bytes(BASE64_STANDARD.encode(bytes))),
                None => Err("expected base64".to_owned()),
            },
            (Some(Scalar::NonFinite), Value::String(word)) => {
                Ok(self.wire.special_float(word.parse().unwrap_or(f64::NAN)))
            }
            _ if is_negative_zero(value) => Ok(self.wire.special_float(-0.0)),
            (_, Value::Array(items)) => {
                let item = |(index, item)| self.encode(item, format_args!("{path}[{index}]"));
                self.wire.escape(items.iter().enumerate().map(item).collect::<Result<_>>()?)
            }
            (_, Value::Object(fields)) => {
                let field =
                    |(name, field)| Ok((name, self.encode(field, format_args!("{path}.{name}"))?));
                self.wire.escape(fields.iter().map(field).collect::<Result<_>>()?)
            }
            (_, plain) => Ok(plain.clone()),
        };
        encoded
            .map_err(|why| Error::invalid_argument(path.to_string().trim_start_matches('.'), why))
    }
}

fn is_negative_zero(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number == 0.0 && number.is_sign_negative())
}
