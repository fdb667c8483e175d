//! Masks, applied to what a backend said in an error.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{mask, plain};
use crate::Error;
use crate::output::Payload;

/// A shorter value would also match parts of other words.
const MIN_QUOTED_BYTES: usize = 6;

/// A value is recognised by this much of its start, since a message quotes only the start.
const RECOGNISED_CHARACTERS: usize = 40;

/// Removes masked fields from the backend's body, and their values from where they are quoted.
pub(crate) fn mask_error(error: &mut Error, masks: &[String]) {
    let Some(mut details) = error.details().filter(|_| !masks.is_empty()).cloned() else { return };
    let pointer = if details.get("body").is_some() { "/body" } else { "" };
    let Some(body) = details.pointer_mut(pointer) else { return };
    let before = strings(body);
    *body = masked(body, masks);
    let removed = &before - &strings(body);
    *error = error.clone().with_details(details);
    for value in removed.iter().filter(|value| value.len() >= MIN_QUOTED_BYTES) {
        let in_quotes = format!("{value:?}");
        error.edit_texts(&|text| {
            withhold(text, value);
            withhold(text, &in_quotes[1..in_quotes.len() - 1]);
        });
    }
}

fn masked(body: &Value, masks: &[String]) -> Value {
    // A body that was too long to keep whole is text, in which members cannot be told apart.
    if let Value::String(text) = body {
        let is_in_text = |mask: &String| {
            text.contains(&format!("\"{}\"", plain(mask).rsplit('.').next().unwrap_or_default()))
        };
        let withheld = masks.iter().any(is_in_text);
        return if withheld {
            "Withheld, since it holds a masked field.".into()
        } else {
            body.clone()
        };
    }
    let masked = mask(Payload::Json(body.to_string()).into(), masks);
    masked.as_json().and_then(|json| json.parse().ok()).unwrap_or_default()
}

/// The strings among the values, at any depth.
fn strings(value: &Value) -> BTreeSet<String> {
    match value {
        Value::String(text) => [text.clone()].into(),
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => BTreeSet::new(),
    }
}

fn withhold(text: &mut String, value: &str) {
    *text = text.replace(value, "[masked]");
    let start: String = value.chars().take(RECOGNISED_CHARACTERS).collect();
    if let Some(at) = text.find(&start) {
        let shared = text[at..].chars().zip(value.chars()).take_while(|(a, b)| a == b);
        let end = at + shared.map(|(character, _)| character.len_utf8()).sum::<usize>();
        text.replace_range(at..end, "[masked]");
    }
}
