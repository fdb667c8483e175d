//! `_fields`, `_approval` and `_work`: arguments for this server, which are never sent on.

use serde_json::{Value, json};

use crate::schema::Document;
use crate::tool::Arguments;
use crate::{Error, Result};

const MAX_FIELDS: usize = 200;
const MAX_TEXT_BYTES: usize = 200;

/// Which of them a tool offers.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Offer {
    pub fields: bool,
    pub approval: bool,
    pub work: bool,
}

/// What one tool calls those that it offers.
pub(super) struct OwnNames {
    pub fields: Option<String>,
    pub approval: Option<String>,
    work: Option<String>,
}

#[derive(Default)]
pub(super) struct OwnArguments {
    pub fields: Option<Vec<String>>,
    pub approval: Option<String>,
    pub work: Option<String>,
}

impl OwnNames {
    /// Where the backend has an argument of one of our names, it keeps it.
    pub(super) fn new(offer: Offer, input: &Document) -> Self {
        let is_taken = |name: &String| input.root()["properties"].get(name).is_some();
        let name = |offered: bool, usual: &str| {
            let mut names = std::iter::successors(Some(usual.to_owned()), |name| {
                Some(format!("_mcpgen{name}"))
            });
            names.find(|name| !is_taken(name)).filter(|_| offered)
        };
        Self {
            fields: name(offer.fields, "_fields"),
            approval: name(offer.approval, "_approval"),
            work: name(offer.work, "_work"),
        }
    }

    pub(super) fn add_to(&self, mut input: Document) -> Document {
        let text = |description| json!({ "type": "string", "description": description });
        if let Some(name) = &self.fields {
            let description = "Return only these fields, as dotted paths: user.login";
            let list =
                json!({"type": "array", "items": {"type": "string"}, "description": description});
            input = input.with_argument(name, list);
        }
        if let Some(name) = &self.approval {
            input = input
                .with_argument(name, text("The approval's id, once a person allowed this call."));
        }
        if let Some(name) = &self.work {
            input =
                input.with_argument(name, text("The id of the work that this call is part of."));
        }
        input
    }

    pub(super) fn take(&self, arguments: &mut Arguments) -> Result<OwnArguments> {
        Ok(OwnArguments {
            fields: take(arguments, &self.fields, "expected up to 200 dotted paths", paths)?
                .filter(|paths| !paths.is_empty()),
            approval: take(arguments, &self.approval, "expected an id", short_text)?,
            work: take(arguments, &self.work, "expected an id", short_text)?,
        })
    }
}

fn take<T>(
    arguments: &mut Arguments,
    name: &Option<String>,
    expected: &str,
    read: fn(&Value) -> Option<T>,
) -> Result<Option<T>> {
    let Some(name) = name else { return Ok(None) };
    let given = arguments.shift_remove(name).filter(|value| !value.is_null() && value != "");
    given
        .map(|value| read(&value).ok_or_else(|| Error::invalid_argument(name, expected)))
        .transpose()
}

fn short_text(value: &Value) -> Option<String> {
    Some(value.as_str().filter(|text| text.len() <= MAX_TEXT_BYTES)?.trim().to_owned())
}

/// Models also send a list as JSON text, or joined by commas.
fn paths(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Array(items) if items.len() <= MAX_FIELDS => items.iter().map(short_text).collect(),
        Value::String(text) if text.starts_with('[') => paths(&serde_json::from_str(text).ok()?),
        Value::String(text) => paths(&text.split(',').take(MAX_FIELDS + 1).collect()),
        _ => None,
    }
}
