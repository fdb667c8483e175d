//! Lunora's values: an array that starts with [`TAG`] stands for something that JSON lacks.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::backend::functions::encode::{Wire, is_decimal};
use crate::backend::functions::non_finite;

pub(in crate::backend::functions) const TAG: &str = "$lunora.wire$";
const MAX_DIGITS: usize = 1024;

pub(in crate::backend::functions) struct Lunora;

impl Wire for Lunora {
    fn integer(&self, digits: &str) -> Result<Value, String> {
        if !is_decimal(digits) || digits.trim_start_matches('-').len() > MAX_DIGITS {
            return Err(format!("expected an integer of at most {MAX_DIGITS} digits"));
        }
        Ok(json!([TAG, "bigint", digits]))
    }

    /// Without the type's name it would arrive as a `Uint8Array`, which the validator refuses.
    fn bytes(&self, base64: String) -> Value {
        json!([TAG, "bytes", base64, "ArrayBuffer"])
    }

    fn special_float(&self, number: f64) -> Value {
        match number {
            f64::INFINITY => json!([TAG, "inf"]),
            f64::NEG_INFINITY => json!([TAG, "-inf"]),
            _ if number.is_nan() => json!([TAG, "nan"]),
            _ => number.into(),
        }
    }

    fn escape(&self, container: Value) -> Result<Value, String> {
        Ok(if container[0] == TAG { json!([TAG, "arr", container]) } else { container })
    }
}

/// A value in plain JSON.
pub(in crate::backend::functions) fn decode(value: Value) -> Value {
    defined(value).unwrap_or_default()
}

/// Nothing, for `undefined`.
fn defined(value: Value) -> Option<Value> {
    let mut items = match value {
        Value::Object(fields) => return Some(object(fields).into()),
        Value::Array(items) => items,
        plain => return Some(plain),
    };
    let (tag, payload) = match items.as_mut_slice() {
        [first, Value::String(tag), payload @ ..] if first == TAG => (tag.as_str(), payload),
        _ => return Some(array(items)),
    };
    Some(match (tag, payload) {
        ("undefined", _) => return None,
        ("nan", _) => non_finite(f64::NAN).into(),
        ("inf", _) => non_finite(f64::INFINITY).into(),
        ("-inf", _) => non_finite(f64::NEG_INFINITY).into(),
        ("bigint" | "bytes" | "url", [text @ Value::String(_), ..]) => text.take(),
        ("date", [milliseconds]) => decode(milliseconds.take()),
        ("set" | "arr", [Value::Array(members)]) => array(std::mem::take(members)),
        ("map", [Value::Array(entries)]) => map(std::mem::take(entries)),
        ("error", [name, message, Value::Object(properties), cause @ ..]) => {
            let mut error = Map::new();
            error.extend([("name".into(), name.take()), ("message".into(), message.take())]);
            error.append(properties);
            error.extend(cause.first_mut().map(|cause| ("cause".into(), cause.take())));
            object(error).into()
        }
        _ => array(items),
    })
}

fn array(items: Vec<Value>) -> Value {
    items.into_iter().map(decode).collect()
}

fn object(fields: Map<String, Value>) -> Map<String, Value> {
    fields.into_iter().filter_map(|(name, field)| Some((name, defined(field)?))).collect()
}

/// Pairs, since a key may be of any type. As in JavaScript, a scalar key that is repeated keeps
/// its first place and its last value.
fn map(entries: Vec<Value>) -> Value {
    let (mut pairs, mut places) = (Vec::new(), HashMap::new());
    for mut entry in entries {
        let [key, value] = [0, 1].map(|at| entry.get_mut(at).map(Value::take).unwrap_or_default());
        let is_scalar = match key[1].as_str().filter(|_| key[0] == TAG) {
            Some(tag) => matches!(tag, "bigint" | "nan" | "inf" | "-inf" | "undefined"),
            None => !key.is_array() && !key.is_object(),
        };
        let end = pairs.len();
        let place = if is_scalar { *places.entry(key.to_string()).or_insert(end) } else { end };
        let pair = array(vec![key, value]);
        match pairs.get_mut(place) {
            Some(earlier) => *earlier = pair,
            None => pairs.push(pair),
        }
    }
    pairs.into()
}
