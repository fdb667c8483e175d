//! `_fields`, `_match`, `_page`, `_approval` and `_work`: arguments for this server, never sent on.

use mcpgen_core::json_text::long_numbers;
use mcpgen_core::{Error, Result};
use mcpgen_schema::Document;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::context::Arguments;
use crate::hooks::Attempt;

const MAX_FIELDS: usize = 200;
const MAX_TEXT_BYTES: usize = 200;

/// Which of them a tool offers.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct OwnOffer {
    pub fields: Offer,
    pub word: Offer,
    pub page: Offer,
    pub approval: bool,
    pub work: bool,
}

/// A listed argument costs a model's context in every tool, so more tools take one than list it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Offer {
    #[default]
    None,
    /// The note on a result tells of it, when it is needed.
    Taken,
    Listed,
}

impl Offer {
    pub(super) fn new(is_taken: bool, is_worth_listing: bool) -> Self {
        match (is_taken, is_worth_listing) {
            (false, _) => Self::None,
            (true, false) => Self::Taken,
            (true, true) => Self::Listed,
        }
    }
}

/// What one tool calls those that it offers.
pub(crate) struct OwnNames {
    offer: OwnOffer,
    pub fields: Option<String>,
    pub word: Option<String>,
    pub page: Option<String>,
    pub approval: Option<String>,
    pub work: Option<String>,
}

/// Those that shape one call's request and its result.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct OwnValues {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub word: Option<String>,
    /// The token of a next link: sealed as the caller gave it, and then opened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<Value>,
    /// Where in the result's text to go on. It comes in the same argument as the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The other paths at which this call's selection puts the tool's masked fields.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masked_paths: Vec<String>,
}

impl OwnNames {
    /// Where the backend has an argument of one of our names, it keeps it.
    pub(super) fn new(offer: OwnOffer, input: &Document) -> Self {
        let taken = &input.root()["properties"];
        let name = |offered: bool, usual: &str| {
            let mut name = offered.then(|| usual.to_owned())?;
            while taken.get(&name).is_some() {
                name.insert_str(0, "_mcpgen");
            }
            Some(name)
        };
        Self {
            offer,
            fields: name(offer.fields != Offer::None, "_fields"),
            word: name(offer.word != Offer::None, "_match"),
            page: name(offer.page != Offer::None, "_page"),
            approval: name(offer.approval, "_approval"),
            work: name(offer.work, "_work"),
        }
    }

    pub(super) fn add_to(&self, mut input: Document) -> Document {
        let listed = |name: &Option<String>, offer| name.clone().filter(|_| offer == Offer::Listed);
        if let Some(name) = &listed(&self.fields, self.offer.fields) {
            let description = "Return only these fields, as dotted paths: user.login";
            let list =
                json!({"type": "array", "items": {"type": "string"}, "description": description});
            input = input.with_argument(name, list);
        }
        for (name, description) in [
            (&listed(&self.word, self.offer.word), "Return only lines with this word."),
            (&listed(&self.page, self.offer.page), "Only as given in _mcpgen.next."),
            (&self.approval, "The approval's id, once a person allowed this call."),
            (&self.work, "The id of the work that this call is part of."),
        ] {
            let Some(name) = name else { continue };
            input =
                input.with_argument(name, json!({"type": "string", "description": description}));
        }
        input
    }

    /// Takes them out of a call's arguments.
    pub(crate) fn take(&self, attempt: &mut Attempt<'_>) -> Result<OwnValues> {
        let arguments = &mut attempt.arguments;
        let fields = take(arguments, &self.fields, "expected up to 200 dotted paths", paths)?;
        let word = take(arguments, &self.word, "expected a word of up to 200 bytes", word)?;
        let page =
            take(arguments, &self.page, "expected a text", |it| it.as_str().map(Into::into))?;
        let approval = take(arguments, &self.approval, "expected an id", short_text)?;
        let work = take(arguments, &self.work, "expected an id", short_text)?;
        attempt.approval = approval.or(attempt.approval.take());
        attempt.work = attempt.work.take().or(work);
        let fields = fields.filter(|paths| !paths.is_empty());
        Ok(OwnValues { fields, word, page, ..OwnValues::default() })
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
    let Some(given) = given else { return Ok(None) };
    read(&given).map(Some).ok_or_else(|| Error::invalid_argument(name, expected))
}

fn short_text(value: &Value) -> Option<String> {
    let text = value.as_str().filter(|_| long_numbers::digits(value).is_none())?;
    (text.len() <= MAX_TEXT_BYTES).then(|| text.trim().to_owned())
}

/// Models send a word such as `404` as a number.
fn word(value: &Value) -> Option<String> {
    let word = value.as_i64().map(|number| number.to_string()).or_else(|| short_text(value));
    word.filter(|word| !word.is_empty() && !word.contains(['\n', '\r']))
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
