//! A tool as clients are shown it.

use mcpgen_catalog::Effect;
use mcpgen_core::text::abridge;
use mcpgen_schema::{ListOptions, ListedSchema, portable};
use serde::Serialize;
use serde_json::{Map, Value};

use super::entry::{Entry, Implementation};
use super::policy::Policy;
use crate::context::caller::Caller;

/// Some clients cut a longer description, or refuse the tool.
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_TITLE_CHARS: usize = 120;

/// A tool as clients are shown it. It serializes as an item of `tools/list`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) description: String,
    input_schema: ListedSchema,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output_schema: Option<Map<String, Value>>,
    pub(crate) annotations: Hints,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Hints {
    #[serde(rename = "readOnlyHint")]
    read_only: bool,
    #[serde(rename = "destructiveHint")]
    destructive: bool,
    #[serde(rename = "idempotentHint")]
    idempotent: bool,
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
        self.input_schema.tree()
    }

    /// Appends what it serializes as, without building a tree of its schema.
    pub(crate) fn write_json(&self, json: &mut Vec<u8>) -> serde_json::Result<()> {
        fn add(json: &mut Vec<u8>, before: &str, value: &impl Serialize) -> serde_json::Result<()> {
            json.extend(before.as_bytes());
            serde_json::to_writer(json, value)
        }
        let Self { name, title, description, input_schema, output_schema, annotations } = self;
        add(json, r#"{"name":"#, name)?;
        add(json, r#","title":"#, title)?;
        add(json, r#","description":"#, description)?;
        json.extend(br#","inputSchema":"#);
        json.extend(input_schema.text().as_bytes());
        output_schema.iter().try_for_each(|schema| add(json, r#","outputSchema":"#, schema))?;
        add(json, r#","annotations":"#, annotations)?;
        json.push(b'}');
        Ok(())
    }

    pub(super) fn of(entry: &Entry, policy: &Policy, caller: &Caller) -> Self {
        let input = entry.offered_input(caller);
        let input_schema = match input.root() {
            Value::Object(schema) if entry.written().is_some_and(|tool| tool.raw_schema) => {
                schema.clone().into()
            }
            _ => portable(&input, entry.list_options()),
        };
        let (preface, description) = entry.description(policy);
        Self {
            name: entry.name.clone(),
            title: entry.title(),
            description: abridge(&(preface + &description), MAX_DESCRIPTION_CHARS).into_owned(),
            input_schema,
            output_schema: entry.output_shape().map(|shape| shape.schema().clone()),
            annotations: entry.hints(),
        }
    }
}

impl Hints {
    pub(super) fn new(effect: Effect, idempotent: bool) -> Self {
        let (read_only, destructive) = (effect == Effect::Read, effect == Effect::Destructive);
        Self { read_only, destructive, idempotent: idempotent || read_only }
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

    pub(super) fn title(&self) -> String {
        match self.texts().0 {
            "" => as_words(&self.name),
            title => abridge(title, MAX_TITLE_CHARS).into_owned(),
        }
    }

    /// What this server says of the tool, its price first, and then what the backend says.
    pub(super) fn description(&self, policy: &Policy) -> (String, String) {
        let price = self.price().and_then(|price| policy.payments.as_ref()?.describe(price).ok());
        let price = price.map_or_else(String::new, |price| price + " ");
        let (title, description) = self.texts();
        let Some(operation) = self.operation().filter(|it| it.description == description) else {
            let own = if description.is_empty() { &as_words(&self.name) } else { description };
            return (price + own, String::new());
        };
        // Many clients show the model no title, so a backend's description starts with it.
        let mut text = if operation.deprecated { "Deprecated. " } else { "" }.to_owned();
        if title.is_empty() && description.is_empty() {
            text += &operation.binding.address();
        } else if description.starts_with(title.trim_end_matches('.')) {
            text += description;
        } else {
            text.extend([title, "\n\n", description]);
        }
        (price, text)
    }

    pub(super) fn hints(&self) -> Hints {
        let idempotent = match &self.implementation {
            Implementation::Operation { operation, .. } => operation.idempotent,
            Implementation::Written { tool, .. } => tool.idempotent,
        };
        Hints::new(self.effect, idempotent)
    }

    pub(super) fn list_options(&self) -> ListOptions {
        ListOptions { file_paths: self.remote().is_some_and(|remote| remote.accepts_paths) }
    }
}

fn as_words(name: &str) -> String {
    let mut words = name.replace('_', " ").trim().to_owned();
    words.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    words
}
