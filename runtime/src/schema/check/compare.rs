//! Compares JSON values by what they mean: `1.0` is `1`, and the order of fields is nothing.

use std::cmp::Ordering;

use serde_json::{Map, Number, Value};

pub(super) fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a == b,
        _ => values(a, b).is_eq(),
    }
}

/// The positions of two equal items.
pub(super) fn repeated(items: &[Value]) -> Option<(usize, usize)> {
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by(|&a, &b| values(&items[a], &items[b]));
    order.windows(2).map(|pair| (pair[0], pair[1])).find(|&(a, b)| same(&items[a], &items[b]))
}

/// Exact, also between a 64-bit integer and a float.
pub(super) fn numbers(a: &Number, b: &Number) -> Ordering {
    let parts = |number: &Number| {
        let float = number.as_f64().unwrap_or_default();
        (float, number.as_i128().unwrap_or(float as i128))
    };
    parts(a).partial_cmp(&parts(b)).unwrap_or(Ordering::Equal)
}

/// Divides the numbers as they are written in decimal, so that 19.99 is a multiple of 0.01.
pub(super) fn is_multiple(number: &Number, step: &Number) -> bool {
    let (Some((digits, exponent)), Some((step, step_exponent))) = (decimal(number), decimal(step))
    else {
        return true;
    };
    if digits == 0 || step == 0 {
        return true;
    }
    // Neither has a trailing zero, so a number with finer digits than the step is no multiple.
    exponent >= step_exponent
        && (step_exponent..exponent).fold(digits % step, |rest, _| rest * 10 % step) == 0
}

/// The magnitude as digits and a power of ten.
fn decimal(number: &Number) -> Option<(u128, i32)> {
    let text = match number.as_i128() {
        Some(integer) => format!("{:e}", integer.abs()),
        None => format!("{:e}", number.as_f64()?.abs()),
    };
    let (mantissa, exponent) = text.split_once('e')?;
    let digits = mantissa.replace('.', "");
    Some((digits.parse().ok()?, exponent.parse::<i32>().ok()? + 1 - digits.len() as i32))
}

fn values(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Number(a), Value::Number(b)) => numbers(a, b),
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Array(a), Value::Array(b)) => a
            .len()
            .cmp(&b.len())
            .then_with(|| first_difference(a.iter().zip(b).map(|(a, b)| values(a, b)))),
        (Value::Object(a), Value::Object(b)) => a.len().cmp(&b.len()).then_with(|| {
            let pairs = sorted(a).into_iter().zip(sorted(b));
            first_difference(pairs.map(|(a, b)| a.0.cmp(b.0).then_with(|| values(a.1, b.1))))
        }),
        _ => rank(a).cmp(&rank(b)),
    }
}

fn first_difference(mut orderings: impl Iterator<Item = Ordering>) -> Ordering {
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

fn sorted(fields: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_unstable_by_key(|(name, _)| *name);
    fields
}

fn rank(value: &Value) -> u8 {
    match value {
        Value::Null => 0,
        Value::Bool(_) => 1,
        Value::Number(_) => 2,
        Value::String(_) => 3,
        Value::Array(_) => 4,
        Value::Object(_) => 5,
    }
}
