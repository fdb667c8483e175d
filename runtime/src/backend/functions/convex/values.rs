//! Convex's values: an object whose one key starts with `$` stands for something that JSON lacks.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Map, Number, Value, json};

use crate::backend::functions::encode::Wire;
use crate::backend::functions::non_finite;

pub(in crate::backend::functions) struct Convex;

impl Wire for Convex {
    fn integer(&self, digits: &str) -> Result<Value, String> {
        let integer: i64 = (digits.parse())
            .map_err(|_| format!("expected an integer from {} to {}", i64::MIN, i64::MAX))?;
        Ok(json!({ "$integer": BASE64_STANDARD.encode(integer.to_le_bytes()) }))
    }

    fn bytes(&self, base64: String) -> Value {
        json!({ "$bytes": base64 })
    }

    fn special_float(&self, number: f64) -> Value {
        json!({ "$float": BASE64_STANDARD.encode(number.to_le_bytes()) })
    }

    /// There is no escape: such names are reserved.
    fn escape(&self, container: Value) -> Result<Value, String> {
        match container.as_object().into_iter().flat_map(Map::keys).any(|key| key.starts_with('$'))
        {
            true => Err("Convex allows no field name that starts with `$`".to_owned()),
            false => Ok(container),
        }
    }
}

/// A value in plain JSON.
pub(in crate::backend::functions) fn decode(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(decode).collect(),
        Value::Object(fields) => special(&fields).unwrap_or_else(|| {
            fields.into_iter().map(|(name, field)| (name, decode(field))).collect()
        }),
        plain => plain,
    }
}

fn special(fields: &Map<String, Value>) -> Option<Value> {
    let (name, base64) = fields.iter().next().filter(|_| fields.len() == 1)?;
    let eight_bytes = || BASE64_STANDARD.decode(base64.as_str()?).ok()?.try_into().ok();
    match name.as_str() {
        "$bytes" => Some(base64.as_str()?.into()),
        "$integer" => Some(i64::from_le_bytes(eight_bytes()?).to_string().into()),
        "$float" => {
            let number = f64::from_le_bytes(eight_bytes()?);
            Some(Number::from_f64(number).map_or_else(|| non_finite(number).into(), Value::Number))
        }
        _ => None,
    }
}
