//! The catalog: what a backend offers, as stored in `mcpgen.lock.json`.
//!
//! Every source is lowered to a [`Catalog`], and both the generated crate and `mcpgen serve` run
//! from one. It holds facts about the backend only: no credential, timestamp or user choice.
//!
//! The file format is stable. These Rust types are shared by mcpgen's own crates and are not.

mod diff;
mod function;
mod http;
mod lock;
pub mod lunora;
mod mcp;
pub mod names;
mod operation;
mod retain;
mod rpc;
mod schema;
mod security;
mod selector;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use crate::diff::{Change, ChangeKind};
pub use crate::function::{FunctionBinding, FunctionKind, Scalar, is_deploy_key};
pub use crate::http::{Body, BodyFormat, Field, HttpBinding, Location, Parameter, Style};
pub use crate::lock::{FORMAT_VERSION, LOCK_FILE, LockError};
pub use crate::mcp::McpBinding;
pub use crate::operation::{Binding, Effect, Operation};
pub use crate::rpc::{RpcBinding, RpcParameter, Structure};
pub use crate::schema::Schema;
pub use crate::security::{KeyLocation, Requirement, SecurityScheme};
pub use crate::selector::{Selector, Subject};

/// Everything that one backend offers. `S` is another type only while a lock is being read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(deserialize = "S: Deserialize<'de>"))]
pub struct Catalog<S = Schema> {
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
    /// The names of operations that are excluded by name, by address, so that no other takes one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub excluded: BTreeMap<String, String>,
    /// The schemas that `{"$ref": "#/definitions/NAME"}` refers to. Names need no escaping.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub definitions: BTreeMap<String, S>,
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            title: String::new(),
            description: String::new(),
            base_url: None,
            security_schemes: BTreeMap::new(),
            security: None,
            tags: BTreeMap::new(),
            operations: Vec::new(),
            excluded: BTreeMap::new(),
            definitions: BTreeMap::new(),
        }
    }
}

impl<S> Catalog<S> {
    fn map_schemas(self, keep: impl Fn(S) -> Schema) -> Catalog {
        let operations = self.operations.into_iter().map(|each| each.map_schemas(&keep));
        let definitions = self.definitions.into_iter().map(|(name, schema)| (name, keep(schema)));
        Catalog {
            title: self.title,
            description: self.description,
            base_url: self.base_url,
            security_schemes: self.security_schemes,
            security: self.security,
            tags: self.tags,
            operations: operations.collect(),
            excluded: self.excluded,
            definitions: definitions.collect(),
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
