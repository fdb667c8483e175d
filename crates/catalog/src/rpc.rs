use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::is_default;

/// How arguments become a JSON-RPC 2.0 request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RpcBinding {
    /// As sent, such as `eth_getBalance`.
    pub method: String,
    /// Replaces the catalog's base URL for this operation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// The forms of `params` that the server takes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub structure: Structure,
    /// Every argument, in the order of their positions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<RpcParameter>,
    /// Whether it is sent without an id, and gets no answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub notification: bool,
}

impl RpcBinding {
    /// Whether it differs from an earlier one only by parameters added at the end.
    pub(crate) fn extends(&self, earlier: &Self) -> bool {
        self.parameters.starts_with(&earlier.parameters)
            && Self { parameters: earlier.parameters.clone(), ..self.clone() } == *earlier
    }
}

/// The forms of a request's `params`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Structure {
    /// An object or an array.
    #[default]
    Either,
    /// An object.
    ByName,
    /// An array.
    ByPosition,
}

/// One argument of a method.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RpcParameter {
    /// The name on the wire.
    pub name: String,
    /// The argument's name, where it differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argument: Option<String>,
    /// What is sent in its position when it is left out and a later one is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// Whether null may hold its position, where there is no default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nullable: bool,
}

impl RpcParameter {
    /// The name of the tool argument that holds the value.
    pub fn argument(&self) -> &str {
        self.argument.as_deref().unwrap_or(&self.name)
    }
}
