//! What of a call may be written down.

use std::borrow::Cow;

use mcpgen_runtime::Context;
use serde_json::{Map, Value};

const HIDDEN: &str = "[redacted]";

/// A name tells of a secret when it ends in one of these, whatever its case and punctuation.
const TELLING: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "passcode",
    "pwd",
    "secret",
    "secrets",
    "token",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
    "signingkey",
    "encryptionkey",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "encryptedvalue",
    "secretvalue",
    "secretstring",
    "cardnumber",
    "cvc",
    "cvv",
    "ssn",
    "otp",
];
/// Cursors, which are not secrets.
const HARMLESS: &[&str] = &["pagetoken", "nexttoken", "continuationtoken", "synctoken"];

const MAX_STRING_CHARS: usize = 4096;
const MAX_BYTES: usize = 64 << 10;
/// With a record around it, a value must stay within what JSON parsers read back.
const MAX_DEPTH: usize = 64;
/// Of values that are also looked for in a call's outcome.
const MAX_ECHOES: usize = 64;
const MIN_ECHO_BYTES: usize = 4;

/// Hides values by their names.
#[derive(Debug, Clone)]
pub(crate) struct Redactor {
    more_names: Vec<String>,
}

/// A value that is fit for the journal, and what it lost.
pub(crate) struct Redacted {
    pub value: Value,
    hidden: Vec<String>,
}

impl Redactor {
    pub(crate) fn new(more_names: &[String]) -> Self {
        let names = more_names.iter().map(|name| squeezed(name));
        Self { more_names: names.filter(|name| !name.is_empty()).collect() }
    }

    /// The value without the server's secrets or any that its names tell of, cut to size.
    pub(crate) fn redact(&self, cx: &Context, mut value: Value) -> Redacted {
        let mut hidden = Vec::new();
        self.hide(&mut value, 0, &mut hidden);
        // Before any cut, since half a secret is no longer recognised.
        edit_strings(&mut value, &|text| cut(&cx.redact(text), MAX_STRING_CHARS).into_owned());
        let text = value.to_string();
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
                let Ok(given) = serde_json::from_str::<Value>(text) else { return };
                let mut inner = given.clone();
                self.hide(&mut inner, depth + 1, hidden);
                if inner != given {
                    *text = inner.to_string();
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
        let is_labelled =
            ["name", "key"].into_iter().filter_map(label).any(|name| self.tells(name));
        for (name, value) in members {
            let is_secret = self.tells(name) || (is_labelled && name == "value");
            if !is_secret || value.is_boolean() || value.is_null() {
                self.hide(value, depth, hidden);
                continue;
            }
            let text = match std::mem::replace(value, HIDDEN.into()) {
                Value::String(text) => text,
                Value::Number(number) => number.to_string(),
                _ => continue,
            };
            if text.len() >= MIN_ECHO_BYTES && hidden.len() < MAX_ECHOES {
                hidden.push(text);
            }
        }
    }

    fn tells(&self, name: &str) -> bool {
        let name = squeezed(name);
        // As in `password2` and `password_confirmation`.
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let stem = stem.trim_end_matches("confirmation").trim_end_matches("confirm");
        let ends_in = |ends: &[&str]| ends.iter().any(|end| stem.ends_with(end));
        (ends_in(TELLING) && !ends_in(HARMLESS))
            || self.more_names.iter().any(|end| name.ends_with(end))
    }
}

impl Redacted {
    /// A text about the same call, without the hidden values that it repeats.
    pub(crate) fn without_echoes(&self, text: &str) -> String {
        self.hidden.iter().fold(text.to_owned(), |text, secret| {
            let quoted = Value::from(secret.as_str()).to_string();
            text.replace(secret, HIDDEN).replace(&quoted[1..quoted.len() - 1], HIDDEN)
        })
    }
}

/// The value without the server's and the caller's credentials, and otherwise whole.
pub(crate) fn without_secrets(cx: &Context, mut value: Value) -> Value {
    edit_strings(&mut value, &|text| cx.redact(text));
    value
}

/// The start of a text, and how much is missing.
pub(crate) fn cut(text: &str, chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}… [{} more bytes]", &text[..end], text.len() - end).into(),
        None => text.into(),
    }
}

fn edit_strings(value: &mut Value, edit: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| edit_strings(member, edit));
            *members = std::mem::take(members)
                .into_iter()
                .map(|(key, member)| (edit(&key), member))
                .collect();
        }
        _ => {}
    }
}

fn squeezed(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
