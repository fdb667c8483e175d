//! What a model would have seen under `_mcpgen` had it made a script's calls itself, and must not miss.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};

use mcpgen_core::output::{ERRORS_NOTE, WITHHELD};
use serde_json::{Map, Value, json};

/// The notes which say that a reply is not whole, or that a call may not have done what was meant.
const WARNINGS: [&str; 9] =
    ["cut", ERRORS_NOTE, "failed", "more", "redirected", "stream", "undeclared", "wait", WITHHELD];

const MAX_WARNINGS: usize = 10;

#[derive(Default)]
pub(super) struct ReplyNotes {
    /// The first of each kind for each tool.
    warnings: BTreeMap<(String, &'static str), Value>,
    hasher: RandomState,
    made_calls: HashSet<u64>,
    /// The calls for further pages that replies offered, each with its tool.
    next_calls: Vec<(u64, String)>,
}

impl ReplyNotes {
    pub(super) fn add_call(&mut self, tool: &str, arguments: &Value) {
        self.made_calls.insert(self.hasher.hash_one((tool, arguments)));
    }

    pub(super) fn add_reply(&mut self, tool: &str, notes: &Map<String, Value>) {
        if let Some(next) = notes.get("next") {
            let tool = next["tool"].as_str().unwrap_or(tool);
            self.next_calls.push((self.hasher.hash_one((tool, &next["arguments"])), tool.into()));
        }
        for (kind, note) in WARNINGS.into_iter().filter_map(|it| Some((it, notes.get(it)?))) {
            self.warnings.entry((tool.to_owned(), kind)).or_insert_with(|| note.clone());
        }
    }

    /// The notes of the script's own answer.
    pub(super) fn for_answer(self) -> Map<String, Value> {
        let mut notes = Map::new();
        let unread = self.next_calls.iter().filter(|(call, _)| !self.made_calls.contains(call));
        let tools = Vec::from_iter(BTreeSet::from_iter(unread.map(|(_, tool)| tool.as_str())));
        if !tools.is_empty() {
            let tools = tools.join(", ");
            let note =
                format!("The script did not read the further pages of {tools}; pages() does.");
            notes.insert("more".into(), note.into());
        }
        if !self.warnings.is_empty() {
            let warnings = self.warnings.into_iter().take(MAX_WARNINGS);
            let warnings = warnings.map(|((tool, kind), note)| json!({"tool": tool, kind: note}));
            notes.insert("warnings".into(), warnings.collect());
        }
        notes
    }
}
