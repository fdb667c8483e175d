use std::collections::BTreeMap;

use mcpgen_catalog::Selector;
use serde::Deserialize;

use crate::{Backend, Seconds, Text};

/// `[mounts.NAME]`: another MCP server or backend, whose tools are served as `NAME_tool`.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Mount {
    /// An MCP server to start.
    pub command: Option<Text>,
    /// The command's arguments.
    pub args: Vec<Text>,
    /// The command's variables.
    pub env: BTreeMap<String, Text>,
    /// The command's working folder.
    pub cwd: Option<Text>,
    /// An MCP server's address.
    pub url: Option<Text>,
    /// Sent with every request.
    pub headers: BTreeMap<String, Text>,
    /// A lock, or the folder that has it.
    pub lock: Option<Text>,
    /// A description: a file or a URL.
    pub spec: Option<Text>,
    /// With a GraphQL `spec`, files of operations, as under `[source]`.
    pub operations: Vec<Text>,
    /// With a GraphQL `spec`, the schemas of custom scalars, as under `[source]`.
    pub scalars: BTreeMap<String, serde_json::Value>,
    /// How it is reached over HTTP.
    pub backend: Backend,
    /// If not empty, the only tools that are served.
    pub include: Vec<Selector>,
    /// Tools that are not served.
    pub exclude: Vec<Selector>,
    /// Labels for `role:` selectors.
    pub roles: Vec<String>,
    /// Whether an MCP server's read-only hints are believed.
    pub trust_hints: bool,
    /// Whether to go straight to the `initialize` handshake.
    pub legacy: bool,
    /// Whether it starts with the server.
    pub enabled: Option<bool>,
    /// Whether it is started again when it fails.
    pub restart: Option<bool>,
    /// How long it may take to start and to list its tools.
    pub connect_timeout: Option<Seconds>,
    /// How long a call may take.
    pub timeout: Option<Seconds>,
}

/// `[import]`: other programs' settings.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Import {
    /// JSON files whose `mcpServers` become mounts.
    pub mcp_servers: Vec<Text>,
}
