//! A tool as clients are shown it.

use std::borrow::Cow;

use mcpgen_catalog::Effect;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Server;
use super::entry::{Action, Entry};
use crate::schema::{ListOptions, portable};

/// Some clients cut a longer description, or refuse the tool.
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_UNABRIDGED_CHARS: usize = 8192;
const MAX_TITLE_CHARS: usize = 120;

/// A tool as clients are shown it. It serializes as an item of `tools/list`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) description: String,
    pub(crate) input_schema: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output_schema: Option<Map<String, Value>>,
    pub(crate) annotations: Hints,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub(crate) struct Hints {
    #[serde(rename = "readOnlyHint")]
    pub read_only: bool,
    #[serde(rename = "destructiveHint")]
    pub destructive: bool,
    #[serde(rename = "idempotentHint")]
    pub idempotent: bool,
}

impl Listing {
    /// The name that clients call it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A short name for people.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// What the model is told about it.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// What it does to data.
    pub fn effect(&self) -> Effect {
        match self.annotations {
            Hints { read_only: true, .. } => Effect::Read,
            Hints { destructive: true, .. } => Effect::Destructive,
            Hints { .. } => Effect::Write,
        }
    }

    /// The JSON Schema of its arguments, as listed.
    pub fn input_schema(&self) -> &Map<String, Value> {
        &self.input_schema
    }

    pub(super) fn set_effect(&mut self, effect: Effect) {
        let (read_only, destructive) = (effect == Effect::Read, effect == Effect::Destructive);
        self.annotations = Hints { read_only, destructive, idempotent: read_only };
    }
}

impl Server {
    pub(crate) fn listing(&self, entry: &Entry) -> Listing {
        let input = entry.offered_input();
        let file_paths = entry.remote().is_some_and(|remote| remote.backend.accepts_paths());
        let input_schema = match input.root() {
            Value::Object(schema) if entry.written().is_some_and(|tool| tool.raw_schema) => {
                schema.clone()
            }
            _ => portable(&input, ListOptions { file_paths }),
        };
        self.describe(entry, input_schema, MAX_DESCRIPTION_CHARS)
    }

    /// For a model that asked for this tool by name.
    pub(super) fn unabridged_listing(&self, entry: &Entry) -> Listing {
        match entry.offered_input().standalone() {
            Value::Object(schema) => self.describe(entry, schema, MAX_UNABRIDGED_CHARS),
            _ => self.listing(entry),
        }
    }

    fn describe(
        &self,
        entry: &Entry,
        input_schema: Map<String, Value>,
        max_chars: usize,
    ) -> Listing {
        let cashier = self.0.curation.cashier.as_ref();
        let price = entry.price().and_then(|price| cashier?.describe(price).ok());
        let description = price.map_or_else(String::new, |price| price + " ") + &description(entry);
        let idempotent = match &entry.action {
            Action::Operation { operation, .. } => operation.idempotent,
            Action::Written { tool, .. } => tool.idempotent,
        };
        let mut listing = Listing {
            name: entry.name.clone(),
            title: match entry.texts().0 {
                "" => as_words(&entry.name),
                title => shorten(title, MAX_TITLE_CHARS).into_owned(),
            },
            description: shorten(&description, max_chars).into_owned(),
            input_schema,
            output_schema: entry.output_shape().map(|shape| shape.schema().clone()),
            annotations: Hints::default(),
        };
        listing.set_effect(entry.effect);
        listing.annotations.idempotent |= idempotent;
        listing
    }
}

impl Entry {
    /// The title and the description. What a replacement does not say, its operation does.
    pub(super) fn texts(&self) -> (&str, &str) {
        let own = self.written().map_or(("", ""), |tool| (&tool.title, &tool.description));
        let inherited = self.operation().map_or(("", ""), |it| (&it.title, &it.description));
        let title = if own.0.is_empty() { inherited.0 } else { own.0 };
        let description = if own.1.is_empty() { inherited.1 } else { own.1 };
        (title, self.rule().description.as_deref().unwrap_or(description))
    }
}

/// Many clients show the model no title, so a backend's description starts with it.
fn description(entry: &Entry) -> String {
    let (title, description) = entry.texts();
    let Some(operation) = entry.operation().filter(|it| it.description == description) else {
        return if description.is_empty() { as_words(&entry.name) } else { description.to_owned() };
    };
    let mut text = if operation.deprecated { "Deprecated. " } else { "" }.to_owned();
    if title.is_empty() && description.is_empty() {
        text += &operation.binding.address();
    } else if description.starts_with(title.trim_end_matches('.')) {
        text += description;
    } else {
        text.extend([title, "\n\n", description]);
    }
    text
}

fn as_words(name: &str) -> String {
    let mut words = name.replace('_', " ").trim().to_owned();
    words.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    words
}

/// At most `max_chars` of the text, cut between words where it has any.
pub(super) fn shorten(text: &str, max_chars: usize) -> Cow<'_, str> {
    let text = text.trim();
    if text.len() <= max_chars {
        return text.into();
    }
    let mut ends = text.char_indices().map(|(at, _)| at).skip(max_chars - 1);
    let (Some(end), Some(_)) = (ends.next(), ends.next()) else { return text.into() };
    let word_end = text[..end].rfind(char::is_whitespace).filter(|&at| at > end / 2);
    format!("{}…", text[..word_end.unwrap_or(end)].trim_end()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_counts_characters_and_keeps_words_whole() {
        assert_eq!(shorten("ééééé", 5), "ééééé");
        assert_eq!(shorten("éééééé", 5), "éééé…");
        assert_eq!(shorten("one two three four", 16), "one two three…");
    }
}
