//! Searching the tools, where their list is too long for a model.

use std::sync::{Arc, OnceLock};

use mcpgen_catalog::Subject;
use mcpgen_rules::{RUN_SCRIPT, ToolMode};
use mcpgen_schema::{Definitions, Document};
use mcpgen_search::answer::{Boilerplate, Found, Route};
use mcpgen_search::{Candidate, Index, areas};
use serde_json::{Map, json};

use super::entry::Entry;
use super::listing::Listing;
use super::view::View;
use crate::context::caller::Caller;

/// The most tools that every common client takes.
const MAX_LISTED_TOOLS: usize = 128;
/// About 50,000 tokens.
const MAX_LISTED_BYTES: usize = 200_000;
const MAX_AREAS_BYTES: usize = 900;

/// What is worked out once for a registry.
#[derive(Default)]
pub(super) struct SearchCache {
    is_too_long: OnceLock<bool>,
    index: OnceLock<(Index, Vec<Arc<Entry>>)>,
    boilerplate: OnceLock<Boilerplate>,
}

/// A registry is cloned only to be changed, so the clone starts anew.
impl Clone for SearchCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl View<'_> {
    /// The best matches among the tools that may be called.
    pub(crate) fn search(&self, query: &str, limit: usize) -> impl Iterator<Item = Found<'_>> {
        let (index, entries) = self.registry.search.index.get_or_init(|| {
            let entries: Vec<_> = self.registry.served().cloned().collect();
            let tools = entries.iter().map(|entry| (candidate(entry), enum_values(entry)));
            (Index::new(tools), entries)
        });
        let found = index.search(query, limit, &|at| self.refusal(&entries[at]).is_none());
        found.into_iter().map(|at| self.found(&entries[at]))
    }

    /// For a model that asks for a tool by name.
    pub(crate) fn select(&self, name: &str) -> Option<Found<'_>> {
        let entry = self.registry.get(name).filter(|entry| self.refusal(entry).is_none())?;
        Some(self.found(entry))
    }

    pub(crate) fn boilerplate(&self) -> &Boilerplate {
        let texts = |entry: &Arc<Entry>| {
            let input = entry.input().ok();
            let arguments = input.iter().filter_map(|it| it.root()["properties"].as_object());
            let texts = arguments.flat_map(Map::values).filter_map(|it| it["description"].as_str());
            texts.chain([entry.texts().1]).map(str::to_owned).collect()
        };
        let all = || Boilerplate::new(self.registry.served().map(texts));
        self.registry.search.boilerplate.get_or_init(all)
    }

    /// Whether the caller can run scripts over the tools.
    pub(crate) fn has_scripts(&self) -> bool {
        let is_usable = |it: &Arc<Entry>| it.kind().is_built_in() && self.refusal(it).is_none();
        self.registry.get(RUN_SCRIPT).is_some_and(is_usable)
    }

    fn found<'e>(&self, entry: &'e Entry) -> Found<'e> {
        let (preface, description) = entry.description(&self.directory.policy);
        let (input, own) = entry.offered_apart(self.caller);
        let own = own.add_to(Document::new(json!({}), Arc::default()));
        let Subject { method, path, .. } = entry.subject();
        let is_routed = !method.is_empty() && !description.is_empty() && entry.written().is_none();
        Found {
            name: &entry.name,
            title: entry.title(),
            description,
            preface,
            effect: entry.effect,
            annotations: json!(entry.hints()),
            input,
            own_arguments: own.root()["properties"].as_object().cloned().unwrap_or_default(),
            options: entry.list_options(),
            result: entry.result(),
            route: is_routed.then(|| Route { mount: entry.mount(), method, path }),
        }
    }

    /// Whether clients get `find_tools` and `call_tool` in place of the list.
    pub(super) fn is_searched(&self) -> bool {
        match self.directory.policy.rules.mode {
            ToolMode::All => false,
            ToolMode::Search => true,
            ToolMode::Auto => *self.registry.search.is_too_long.get_or_init(|| {
                let anyone = Caller::default();
                let view = View { caller: &anyone, registry: self.registry.clone(), ..*self };
                let bytes = |entry: &Arc<Entry>| {
                    serde_json::to_vec(&view.listing(entry)).map_or(0, |listed| listed.len())
                };
                view.usable().count() > MAX_LISTED_TOOLS
                    || view.usable().map(bytes).sum::<usize>() > MAX_LISTED_BYTES
            }),
        }
    }

    /// The search tools as this caller sees them: with the areas that it may use, and their hints.
    pub(super) fn search_listings(&self) -> Vec<Listing> {
        if !self.is_searched() {
            // Only `find_tools` tells a script's author the types of results.
            let find = self.directory.search_tools.first().filter(|find| {
                let is_free = self.registry.get(&find.name).is_none();
                self.has_scripts() && is_free && self.refusal(find).is_none()
            });
            return Vec::from_iter(find.map(|find| self.listing(find)));
        }
        let [find, call] = self.directory.search_tools.as_slice() else { return Vec::new() };
        let (mut find, mut call) = (self.listing(find), self.listing(call));
        let found = || self.usable().filter(|entry| !entry.kind().is_built_in());
        let areas = areas(found().map(|entry| candidate(entry)), MAX_AREAS_BYTES);
        let count = found().count();
        find.description +=
            &format!(" Run them with call_tool.\n\nThere are {count} tools. Areas: {areas}");
        call.annotations = self.hints_of_any_tool();
        vec![find, call]
    }
}

fn candidate(entry: &Entry) -> Candidate<'_> {
    let subject = entry.subject();
    let (title, description) = entry.texts();
    let (tags, method, path) = (subject.tags, subject.method, subject.path);
    Candidate { name: &entry.name, title, description, tags, method, path, effect: entry.effect }
}

fn enum_values(entry: &Entry) -> Vec<String> {
    let none = Definitions::default();
    let definitions = entry.remote().map_or(&none, |remote| &remote.definitions);
    match (entry.written().and_then(|tool| tool.input.as_ref()), entry.operation()) {
        (Some(schema), _) => definitions.enum_values(&schema.to_string()),
        (None, Some(operation)) => definitions.enum_values(operation.input.text()),
        (None, None) => Vec::new(),
    }
}
