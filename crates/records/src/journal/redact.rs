//! What of a call may be written down.

use std::borrow::Cow;

use mcpgen_core::json_text::long_numbers;
use mcpgen_core::secrets::REDACTED;
use mcpgen_core::text::{Length, head};
use mcpgen_net::SecretFields;
use mcpgen_runtime::Context;
use mcpgen_runtime::internal::secrets_of;
use serde_json::{Map, Value};

const MAX_STRING_CHARS: usize = 4096;
const MAX_BYTES: usize = 64 << 10;
/// With a record around it, a value must stay within what JSON parsers read back.
const MAX_DEPTH: usize = 64;
/// So many hidden values are also looked for in a call's outcome, which may repeat them.
const MAX_ECHOES: usize = 64;
const MIN_ECHO_BYTES: usize = 4;

/// Hides values by their names.
#[derive(Debug, Clone)]
pub(crate) struct Redactor {
    secret_fields: SecretFields,
}

/// A value that is fit for the journal, and what it lost.
pub(crate) struct Redacted {
    pub value: Value,
    hidden: Vec<String>,
}

impl Redactor {
    pub(crate) fn new(more_names: &[String]) -> Self {
        Self { secret_fields: SecretFields::new(more_names) }
    }

    /// The value without the server's secrets or any that its names tell of, cut to size.
    pub(crate) fn redact(&self, cx: &Context, mut value: Value) -> Redacted {
        let mut hidden = Vec::new();
        self.hide(&mut value, 0, &mut hidden);
        // Before any cut, since half a secret is no longer recognised.
        secrets_of(cx).redact_value(&mut value);
        cut_strings(&mut value);
        let text = long_numbers::to_string(&value);
        if text.len() > MAX_BYTES {
            value = cut(&text, MAX_BYTES / 4).into();
        }
        Redacted { value, hidden }
    }

    /// As [`redact`](Self::redact), for a value that must otherwise stay whole.
    pub(crate) fn redact_whole(&self, cx: &Context, mut value: Value) -> Value {
        self.hide(&mut value, 0, &mut Vec::new());
        without_secrets(cx, value)
    }

    fn hide(&self, value: &mut Value, depth: usize, hidden: &mut Vec<String>) {
        match value {
            _ if depth > MAX_DEPTH => *value = "[too deep]".into(),
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.hide(item, depth + 1, hidden))
            }
            Value::Object(members) => self.hide_members(members, depth + 1, hidden),
            // Models also send an object as JSON text.
            Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
                let Ok(given) = long_numbers::parse(text) else { return };
                let mut inner = given.clone();
                self.hide(&mut inner, depth + 1, hidden);
                if inner != given {
                    *text = long_numbers::to_string(&inner);
                }
            }
            _ => {}
        }
    }

    fn hide_members(
        &self,
        members: &mut Map<String, Value>,
        depth: usize,
        hidden: &mut Vec<String>,
    ) {
        // As in a list of variables: {"name": "DB_PASSWORD", "value": "..."}.
        let label = |key| members.get(key).and_then(Value::as_str);
        let is_labelled = ["name", "key"]
            .into_iter()
            .filter_map(label)
            .any(|name| self.secret_fields.contains(name));
        for (name, value) in members {
            let is_secret = self.secret_fields.contains(name) || (is_labelled && name == "value");
            if !is_secret || value.is_boolean() || value.is_null() {
                self.hide(value, depth, hidden);
                continue;
            }
            let text = match std::mem::replace(value, REDACTED.into()) {
                long if long_numbers::digits(&long).is_some() => long_numbers::to_string(&long),
                Value::String(text) => text,
                Value::Number(number) => number.to_string(),
                _ => continue,
            };
            if text.len() >= MIN_ECHO_BYTES && hidden.len() < MAX_ECHOES {
                hidden.push(text);
            }
        }
    }
}

impl Redacted {
    /// A text about the same call, without the hidden values that it repeats.
    pub(crate) fn without_echoes(&self, text: &str) -> String {
        self.hidden.iter().fold(text.to_owned(), |text, secret| {
            let quoted = Value::from(secret.as_str()).to_string();
            text.replace(secret, REDACTED).replace(&quoted[1..quoted.len() - 1], REDACTED)
        })
    }
}

/// The value without the server's and the caller's credentials, and otherwise whole.
pub(crate) fn without_secrets(cx: &Context, mut value: Value) -> Value {
    secrets_of(cx).redact_value(&mut value);
    value
}

fn cut_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = cut(text, MAX_STRING_CHARS).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(cut_strings),
        Value::Object(members) => members.values_mut().for_each(cut_strings),
        _ => {}
    }
}

/// The start of a text, and how much is missing.
pub fn cut(text: &str, chars: usize) -> Cow<'_, str> {
    let start = head(text, Length::Chars(chars));
    match text.len() - start.len() {
        0 => text.into(),
        missing => format!("{start}… [{missing} more bytes]").into(),
    }
}
