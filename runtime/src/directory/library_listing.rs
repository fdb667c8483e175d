//! Prompts and resources as a caller is shown them.

use std::sync::Arc;

use mcpgen_core::text::{Length, head};
use mcpgen_core::{Error, ErrorCode};
use mcpgen_schema::portable;
use serde::Serialize;
use serde_json::{Value, json};

use super::entry::{Access, Entry};
use super::nearest::nearest;
use super::view::View;
use crate::context::caller::Caller;
use crate::tool::ToolKind;

/// An error repeats this much of a name or a URI.
const MAX_QUOTED: Length = Length::Chars(300);

/// An argument of a prompt, or a variable of a template. It serializes as `prompts/list` has it.
#[derive(Serialize)]
pub(super) struct Argument {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    required: bool,
    /// Its values, if it takes one of a list.
    #[serde(skip)]
    pub choices: Vec<String>,
}

impl View<'_> {
    /// The items of `prompts/list`.
    pub(crate) fn prompts(&self) -> impl Iterator<Item = Value> {
        self.offered(ToolKind::Prompt).map(|entry| {
            let mut listed = self.heading(entry);
            listed["arguments"] = json!(arguments_of(entry, self.caller));
            listed
        })
    }

    /// The items of `resources/list` for the key `uri`, and of the templates' list for `uriTemplate`.
    pub(crate) fn resources(&self, key: &'static str) -> impl Iterator<Item = Value> {
        let listed = self.offered(ToolKind::Resource).flat_map(|entry| {
            let own = entry.item().filter(|item| item.mount.is_none()).map(|item| {
                let mut listed = self.heading(entry);
                listed[if item.uri.contains('{') { "uriTemplate" } else { "uri" }] =
                    json!(item.uri);
                listed["mimeType"] = json!(item.media_type);
                listed
            });
            own.into_iter().chain(entry.item().into_iter().flat_map(|it| it.listed.iter().cloned()))
        });
        listed.filter(move |listed| listed.get(key).is_some())
    }

    /// The values of an argument of a prompt, by its name, or of a resource, by its template.
    /// Nothing, if the caller has no such prompt or resource.
    pub(crate) fn choices(&self, kind: ToolKind, of: &str, argument: &str) -> Option<Vec<String>> {
        let entry = self.offered(kind).find(|entry| match kind {
            ToolKind::Prompt => entry.name == of,
            _ => entry.uri() == of || entry.variables_in(of).is_some(),
        })?;
        let argument = arguments_of(entry, self.caller).into_iter().find(|it| it.name == argument);
        Some(argument.map(|argument| argument.choices).unwrap_or_default())
    }

    /// Suggests only what this caller may use.
    pub(crate) fn unknown_item(&self, kind: ToolKind, name: &str) -> Error {
        let (noun, name) = (kind.noun(), head(name, MAX_QUOTED));
        let prompts = self.offered(ToolKind::Prompt).map(|entry| entry.name.as_str());
        let advice = match nearest(name, prompts.filter(|_| kind == ToolKind::Prompt)) {
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None => format!("Use one from the list of {noun}s."),
        };
        Error::new(ErrorCode::NotFound, format!("There is no {noun} `{name}`. {advice}"))
    }

    fn offered(&self, kind: ToolKind) -> impl Iterator<Item = &Arc<Entry>> {
        let entries = self.registry.library.entries();
        entries.filter(move |entry| entry.kind() == kind && self.refusal(entry).is_none())
    }

    fn heading(&self, entry: &Entry) -> Value {
        let (preface, description) = entry.description(&self.directory.policy);
        json!({"name": entry.name, "title": entry.title(), "description": preface + &description})
    }
}

pub(super) fn arguments_of(entry: &Entry, caller: &Caller) -> Vec<Argument> {
    // A person fills these in, who has no use for the server's own unless an approval is needed.
    let input = match entry.access {
        Access::NeedsApproval => entry.offered_input(caller),
        _ => entry.offered_apart(caller).0,
    };
    let schema = Value::from(portable(&input, entry.list_options()));
    let required = schema["required"].as_array();
    let argument = |(name, property): (&String, &Value)| Argument {
        name: name.clone(),
        description: property["description"].as_str().map(str::to_owned),
        required: required.is_some_and(|all| all.iter().any(|it| it == name)),
        choices: choices_in(property),
    };
    schema["properties"].as_object().into_iter().flatten().map(argument).collect()
}

fn choices_in(schema: &Value) -> Vec<String> {
    let items = |key: &str| schema[key].as_array().into_iter().flatten();
    let own = items("enum").filter_map(Value::as_str).map(str::to_owned);
    own.chain(items("anyOf").flat_map(choices_in)).collect()
}
