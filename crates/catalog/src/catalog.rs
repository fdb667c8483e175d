//! The catalog itself.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{Edition, Kept, Operation, Requirement, Schema, SecurityScheme, is_default};

/// Everything that one backend offers. `S` is another type only while a lock is being read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(bound(deserialize = "S: Deserialize<'de>"))]
pub struct Catalog<S = Schema> {
    /// The rules that shaped its types. A later pull keeps them, unless it is told to upgrade.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edition: Edition,
    /// The backend's name for itself.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// The backend's introduction, as Markdown.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Where calls go. Absent when the description names no absolute address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// The ways to present a credential, by the backend's name for each.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub security_schemes: BTreeMap<String, SecurityScheme>,
    /// The alternatives for operations that state none of their own. Absent means unstated, and
    /// empty means that no credential is wanted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub security: Option<Vec<Requirement>>,
    /// Descriptions of the tags that operations carry.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    /// Sorted by name, so that the lock diffs cleanly.
    pub operations: Vec<Operation<S>>,
    /// For each operation that the user excluded by name, its address and that name. Otherwise a
    /// later pull could give the name to another operation, and exclude the wrong one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub excluded: BTreeMap<String, String>,
    /// What earlier pulls decided about the Rust of a type, by its path, such as `types::Pet`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rust: BTreeMap<String, Kept>,
    /// The schemas that `{"$ref": "#/definitions/NAME"}` refers to. Names need no escaping.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub definitions: BTreeMap<String, S>,
    /// The types of a GraphQL schema that a selection can reach, which [`Catalog::graphql_type`]
    /// reads. They are not JSON Schemas, but are kept as text in the same way.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub graphql: BTreeMap<String, S>,
}

impl<S> Catalog<S> {
    pub(crate) fn map_schemas(self, keep: impl Fn(S) -> Schema) -> Catalog {
        let operations = self.operations.into_iter().map(|each| each.map_schemas(&keep));
        let named = |all: BTreeMap<String, S>| all.into_iter().map(|(name, it)| (name, keep(it)));
        Catalog {
            edition: self.edition,
            title: self.title,
            description: self.description,
            base_url: self.base_url,
            security_schemes: self.security_schemes,
            security: self.security,
            tags: self.tags,
            operations: operations.collect(),
            excluded: self.excluded,
            rust: self.rust,
            definitions: named(self.definitions).collect(),
            graphql: named(self.graphql).collect(),
        }
    }
}

impl Catalog {
    /// Keeps some operations, and of the definitions, types and tags only those that they reach.
    pub fn retain(&mut self, keep: impl FnMut(&Operation) -> bool) {
        let before = self.operations.len();
        self.operations.retain(keep);
        if self.operations.len() == before {
            return;
        }
        let tags: HashSet<_> = self.operations.iter().flat_map(|it| &it.tags).collect();
        self.tags.retain(|tag, _| tags.contains(tag));

        let referents = |it: &Schema| Schema::referents(&it.parse().unwrap_or_default(), |_| true);
        let own = self.operations.iter().flat_map(Operation::schemas);
        let mut open: Vec<String> = own.flat_map(referents).collect();
        let mut reached = BTreeMap::new();
        while let Some(name) = open.pop() {
            if let Some(definition) = self.definitions.remove(&name) {
                open.extend(referents(&definition));
                reached.insert(name, definition);
            }
        }
        self.definitions = reached;
        self.retain_graphql_types();
    }
}
