use std::collections::BTreeMap;
use std::str::FromStr;

use mcpgen_catalog::Selector;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::Text;

/// `[source]`: where the description comes from.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    /// A deployment, or its description.
    pub url: Option<Text>,
    /// A description on disk.
    pub spec: Option<Text>,
    /// An MCP server to start.
    pub command: Option<Text>,
    /// The command's arguments.
    pub args: Vec<Text>,
    /// The command's variables.
    pub env: BTreeMap<String, Text>,
    /// The command's working folder.
    pub cwd: Option<Text>,
    /// What the source is, where detection is not enough.
    pub kind: Option<SourceKind>,
    /// The credential for fetching it, where that is not the backend's.
    pub token: Option<Text>,
    /// Headers for fetching it, in place of the backend's.
    pub headers: BTreeMap<String, Text>,
    /// If not empty, the only operations that become tools.
    pub include: Vec<Selector>,
    /// Operations that do not become tools.
    pub exclude: Vec<Selector>,
    /// OpenAPI Overlay files, which edit the description in this order.
    pub overlays: Vec<Text>,
    /// Files of GraphQL operations, each of which becomes a tool. `*` and `**` are patterns.
    pub operations: Vec<Text>,
    /// The JSON Schema of each custom GraphQL scalar that is not to take any value.
    pub scalars: BTreeMap<String, serde_json::Value>,
    /// Whether references may lead to other origins.
    pub allow_remote_refs: bool,
    /// The longest tool name, for clients that add a prefix.
    pub max_name_length: Option<usize>,
}

/// A kind of backend.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    /// Routes, described by OpenAPI or Swagger.
    OpenApi,
    /// A Lunora deployment.
    Lunora,
    /// A Convex deployment.
    Convex,
    /// A JSON-RPC server, described by OpenRPC.
    OpenRpc,
    /// A GraphQL server.
    Graphql,
    /// An MCP server.
    Mcp,
}

impl SourceKind {
    /// The word for it in flags and in the file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OpenApi => "openapi",
            Self::Lunora => "lunora",
            Self::Convex => "convex",
            Self::OpenRpc => "openrpc",
            Self::Graphql => "graphql",
            Self::Mcp => "mcp",
        }
    }
}

impl FromStr for SourceKind {
    type Err = serde::de::value::Error;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::deserialize(word.into_deserializer())
    }
}
