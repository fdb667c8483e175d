//! What earlier pulls decided about the Rust of a type.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::is_default;

/// What a type's schema no longer tells, and code that was written for it relies on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    /// The parameters of each constructor that the type has had, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constructors: Vec<Vec<String>>,
    /// What a field or variant stands for, by its name, where several have wanted the same name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
    /// How often the positions of a tuple have changed their meaning.
    #[serde(skip_serializing_if = "is_default")]
    pub reorders: u8,
}
