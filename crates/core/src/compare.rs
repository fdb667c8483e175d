//! Compares JSON values by what they mean: `1.0` is `1`, and the order of fields does not count.

use std::cmp::Ordering;
use std::hash::{BuildHasher, RandomState};

use serde_json::{Map, Number, Value};

use crate::decimal::Decimal;

/// Equality as JSON Schema defines it.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a == b,
        _ => values(a, b).is_eq(),
    }
}

/// The positions of two equal items. Each item is read once, unless its hash is another's too.
pub fn repeated(items: &[Value]) -> Option<(usize, usize)> {
    let keys = RandomState::new();
    let mut hashes: Vec<_> = items.iter().map(|item| hash(item, &keys)).zip(0..).collect();
    hashes.sort_unstable();
    let first_pair = |alike: &[(u64, usize)]| {
        let mut pairs =
            (1..alike.len()).flat_map(|b| (0..b).map(move |a| (alike[a].1, alike[b].1)));
        pairs.find(|&(a, b)| same(&items[a], &items[b]))
    };
    hashes.chunk_by(|a, b| a.0 == b.0).filter_map(first_pair).min_by_key(|pair| pair.1)
}

/// Values that are the [same] have the same hash.
fn hash(value: &Value, keys: &RandomState) -> u64 {
    match value {
        Value::Number(number) => {
            // Adding zero turns -0.0 into 0.0.
            let float = number.as_f64().unwrap_or_default() + 0.0;
            keys.hash_one((float.to_bits(), number.as_i128().unwrap_or(float as i128)))
        }
        Value::Array(items) => {
            let empty = keys.hash_one(rank(value));
            items.iter().fold(empty, |before, item| keys.hash_one((before, hash(item, keys))))
        }
        Value::Object(fields) => {
            let each = fields.iter().map(|(name, field)| keys.hash_one((name, hash(field, keys))));
            each.fold(keys.hash_one(rank(value)), u64::wrapping_add)
        }
        _ => keys.hash_one((rank(value), value.as_bool(), value.as_str())),
    }
}

/// Orders two numbers exactly, even a 64-bit integer and a float.
pub fn numbers(a: &Number, b: &Number) -> Ordering {
    let parts = |number: &Number| {
        let float = number.as_f64().unwrap_or_default();
        (float, number.as_i128().unwrap_or(float as i128))
    };
    parts(a).partial_cmp(&parts(b)).unwrap_or(Ordering::Equal)
}

/// Divides the numbers as they are written in decimal, so that 19.99 is a multiple of 0.01.
pub fn is_multiple(number: &Number, step: &Number) -> bool {
    Decimal::of(number).is_multiple_of(&Decimal::of(step))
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
