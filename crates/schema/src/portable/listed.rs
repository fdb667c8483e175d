//! A finished schema.

use std::sync::OnceLock;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

/// A schema as it is listed. A list needs only its text, so the tree is built when it is asked for.
#[derive(Debug, Clone)]
pub struct ListedSchema {
    text: String,
    tree: OnceLock<Map<String, Value>>,
}

impl ListedSchema {
    pub(super) fn of(object: &impl Serialize) -> Self {
        // Most schemas fit, and growing a buffer costs as much as filling it.
        let mut json = Vec::with_capacity(1024);
        serde_json::to_writer(&mut json, object).expect("a schema has only strings as keys");
        Self { text: String::from_utf8(json).expect("JSON is text"), tree: OnceLock::new() }
    }

    /// As compact JSON.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// As a JSON object.
    pub fn tree(&self) -> &Map<String, Value> {
        self.tree.get_or_init(|| serde_json::from_str(&self.text).unwrap_or_default())
    }
}

impl From<Map<String, Value>> for ListedSchema {
    fn from(tree: Map<String, Value>) -> Self {
        Self { text: Self::of(&tree).text, tree: tree.into() }
    }
}

impl From<ListedSchema> for Value {
    fn from(schema: ListedSchema) -> Self {
        schema.tree().clone().into()
    }
}

impl PartialEq for ListedSchema {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text || self.tree() == other.tree()
    }
}

impl Serialize for ListedSchema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.tree().serialize(serializer)
    }
}
