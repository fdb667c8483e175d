//! Masks, applied to what a backend said in an error.

use std::collections::BTreeSet;

use mcpgen_core::Error;
use mcpgen_core::error::ErrorExt;
use mcpgen_core::json_text::scan;
use mcpgen_core::output::{ERRORS_NOTE, OutputParts};
use mcpgen_core::secrets::Secrets;
use serde_json::Value;

use super::mention::is_complaint;
use super::{MASKED, Masker};
use crate::content;
use crate::filter::Start;

/// Looking for more values than this in every text would take too long, so the texts are withheld.
const MAX_ECHOES: usize = 256;

const WITHHELD: &str = "Withheld, since it may hold a masked field.";

/// Removes masked fields from the details, and their values from wherever the error repeats them.
/// Backends wrap their errors in all sorts of ways, so a path may start at any depth.
pub fn mask_error(error: &mut Error, masks: &[String]) {
    if masks.is_empty() {
        return;
    }
    let mut masker = Masker { removed: Some(Vec::new()), ..Masker::new(masks) };
    let is_broken_json = error.reply_mut().is_some_and(|reply| reply.is_broken_json);
    if let Some(details) = error.details_mut() {
        details.get_mut(ERRORS_NOTE).into_iter().for_each(|errors| masker.field_errors(errors));
        // The key `body` is ours, and no field of the backend's.
        let body = details.get_mut("body").map(Value::take);
        masker.value(details);
        if let (Some(mut body), Some(details)) = (body, details.as_object_mut()) {
            match body.as_str().filter(|text| content::as_json(text).is_none()) {
                Some(text) if is_broken_json || masker.may_be_in(text.as_bytes()) => {
                    body = WITHHELD.into();
                }
                _ => masker.value(&mut body),
            }
            details.insert("body".into(), body);
        }
    }
    let mut values = masker.removed_values();
    let has_too_many = values.len() > MAX_ECHOES;
    if let Some(quote) = error.reply_mut().and_then(|reply| reply.quote.as_mut()) {
        if has_too_many || values.contains(&quote.words) {
            quote.words = MASKED.to_owned();
        } else if let Some(words) = masker.string(&quote.words, 0) {
            quote.words = words;
        }
    }
    if let Some(details) = error.details_mut() {
        if has_too_many {
            *details = serde_json::json!({ "body": WITHHELD });
            return;
        }
        // It is a copy of one of the body's fields.
        if let Some(code) = details.get_mut("code").filter(|code| values.contains(&as_text(code))) {
            *code = MASKED.into();
        }
    }
    // In `{"email": ["This field is required."]}`, other fields have the same complaint.
    values.retain(|value| !is_complaint(value));
    Secrets::marked(MASKED, values.iter().map(String::as_str)).redact_error(error);
}

/// The same for the errors beside a partial result. It must come before the result is masked.
pub(super) fn mask_errors_note(output: &mut OutputParts, masks: &[String]) {
    let Some(mut errors) = output.notes.get(ERRORS_NOTE).cloned() else { return };
    let mut masker = Masker { removed: Some(Vec::new()), ..Masker::new(masks) };
    masker.json(&mut output.as_json().unwrap_or_default().to_owned(), Start::Top, 0);
    let values = masker.removed_values();
    masker.field_errors(&mut errors);
    masker.value(&mut errors);
    if values.len() > MAX_ECHOES {
        errors = serde_json::json!([{ "message": WITHHELD }]);
    } else {
        Secrets::marked(MASKED, values.iter().map(String::as_str)).redact_value(&mut errors);
    }
    output.notes[ERRORS_NOTE] = errors;
}

impl Masker<'_> {
    /// Takes the message from each error whose `path` leads to a masked field. A server that cannot
    /// serialize a value quotes it there.
    fn field_errors(&mut self, errors: &mut Value) {
        for error in errors.as_array_mut().into_iter().flatten() {
            let steps = error["path"].as_array().into_iter().flatten();
            let keys = Vec::from_iter(steps.filter_map(Value::as_str));
            let is_masked = |mask: &str| {
                let mask = mask.strip_prefix("result.").unwrap_or(mask);
                (0..keys.len()).map(|start| keys[start..].join(".")).any(|path| {
                    // A mask may also lead into the field, if that holds JSON.
                    scan::after(&path, mask).or(scan::after(mask, &path)).is_some()
                })
            };
            if self.masks.iter().any(|(_, mask)| is_masked(mask))
                && let Some(message) = error.get_mut("message")
            {
                let message = std::mem::replace(message, MASKED.into());
                self.removed.iter_mut().for_each(|removed| removed.push(message.to_string()));
            }
        }
    }

    fn removed_values(&self) -> BTreeSet<String> {
        let mut values = BTreeSet::new();
        for removed in self.removed.iter().flatten() {
            add_scalars(&removed.parse().unwrap_or_default(), &mut values);
        }
        values
    }

    fn value(&mut self, value: &mut Value) {
        let mut json = value.to_string();
        if self.json(&mut json, Start::Anywhere, 0) {
            *value = json.parse().unwrap_or_else(|_| WITHHELD.into());
        }
    }
}

fn add_scalars(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_scalars(item, found)),
        Value::Object(members) => members.values().for_each(|member| add_scalars(member, found)),
        Value::String(_) | Value::Number(_) => _ = found.insert(as_text(value)),
        Value::Bool(_) | Value::Null => {}
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}
