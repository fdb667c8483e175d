//! A tool as clients are shown it.

use std::borrow::Cow;

use mcpgen_catalog::{Effect, Operation};
use serde::Serialize;
use serde_json::{Map, Value};

use super::entry::{Action, Entry};
use crate::schema::{Document, ListOptions, portable};

/// Some clients cut a longer description, or refuse the tool.
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_TITLE_CHARS: usize = 120;

/// A tool as clients are shown it. It serializes as an item of `tools/list`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) title: Option<String>,
    pub(crate) description: String,
    pub(crate) input_schema: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output_schema: Option<Map<String, Value>>,
    pub(crate) annotations: Hints,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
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
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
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
}

impl Entry {
    pub(crate) fn listing(&self) -> Listing {
        let (title, description, idempotent) = match &self.action {
            Action::Operation { operation, .. } => {
                (&operation.title, describe(operation), operation.idempotent)
            }
            Action::Written { tool, .. } => {
                (&tool.title, tool.description.clone(), tool.idempotent)
            }
        };
        let title = match title.as_str() {
            "" => as_words(&self.name),
            title => shorten(title, MAX_TITLE_CHARS).into_owned(),
        };
        Listing {
            name: self.name.clone(),
            description: if description.is_empty() { title.clone() } else { description },
            title: Some(title),
            input_schema: self.listed_input(),
            output_schema: self.output_shape().map(|shape| shape.schema().clone()),
            annotations: Hints {
                read_only: self.effect == Effect::Read,
                destructive: self.effect == Effect::Destructive,
                idempotent: idempotent || self.effect == Effect::Read,
            },
        }
    }

    fn listed_input(&self) -> Map<String, Value> {
        // A schema that cannot be read must not cost the whole list; calling the tool names the fault.
        let input = self.input().unwrap_or_else(|_| Document::new(true.into(), Default::default()));
        let file_paths = match &self.action {
            Action::Operation { remote, .. } => remote.backend.accepts_paths(),
            Action::Written { tool, accepts_paths, .. } => match input.root() {
                Value::Object(schema) if tool.raw_schema => return schema.clone(),
                _ => *accepts_paths,
            },
        };
        portable(&input, ListOptions { file_paths })
    }
}

/// Many clients show the model no title, so the description starts with it.
pub(super) fn describe(operation: &Operation) -> String {
    let Operation { title, description, .. } = operation;
    let mut text = if operation.deprecated { "Deprecated. " } else { "" }.to_owned();
    if title.is_empty() && description.is_empty() {
        text += &operation.binding.address();
    } else if description.starts_with(title.trim_end_matches('.')) {
        text += description;
    } else {
        text.extend([title, "\n\n", description]);
    }
    shorten(&text, MAX_DESCRIPTION_CHARS).into_owned()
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
