//! Leaving operations out of a catalog.

use std::collections::{BTreeMap, HashSet};

use crate::schema::references;
use crate::{Catalog, Operation, Schema};

impl Catalog {
    /// Keeps some operations, and of the definitions and tags only those that they reach.
    pub fn retain(&mut self, keep: impl FnMut(&Operation) -> bool) {
        let before = self.operations.len();
        self.operations.retain(keep);
        if self.operations.len() == before {
            return;
        }
        let tags: HashSet<_> = self.operations.iter().flat_map(|it| &it.tags).collect();
        self.tags.retain(|tag, _| tags.contains(tag));

        let own = self.operations.iter().flat_map(|it| it.result.iter().chain([&it.input]));
        let mut open: Vec<String> = own.flat_map(referents).collect();
        let mut reached = BTreeMap::new();
        while let Some(name) = open.pop() {
            if let Some(definition) = self.definitions.remove(&name) {
                open.extend(referents(&definition));
                reached.insert(name, definition);
            }
        }
        self.definitions = reached;
    }
}

fn referents(schema: &Schema) -> Vec<String> {
    let schema = schema.parse().unwrap_or_default();
    references(&schema).filter_map(Schema::referent).map(str::to_owned).collect()
}
