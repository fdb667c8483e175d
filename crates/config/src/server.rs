use std::str::FromStr;

use mcpgen_catalog::Selector;
use mcpgen_rules::ToolMode;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::Text;

/// `[policy]`: what callers may do.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Whether tools that write are offered.
    pub allow_writes: Option<bool>,
    /// Whether POSTs that seem only to read, such as searches, count as reads.
    pub allow_likely_reads: Option<bool>,
    /// Tools that nobody may call.
    pub deny: Vec<Selector>,
    /// Tools whose calls a person must allow.
    pub approve: Vec<Selector>,
    /// Exceptions to `approve`.
    pub allow: Vec<Selector>,
}

/// `[server]`: how tools are offered.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// Whether tools are listed or searched.
    pub tools: Option<ToolMode>,
    /// Tools that are listed beside the search tools.
    pub keep_listed: Vec<Selector>,
    /// The size of a result past which it is cut.
    pub max_result_chars: Option<usize>,
    /// Encrypts people's credentials and the ids of long operations; replicas must share it.
    pub secret_key: Option<Text>,
    /// Earlier secret keys, which still open what they encrypted.
    pub old_secret_keys: Vec<Text>,
    /// What the model is told about the server.
    pub instructions: Option<Text>,
    /// Whether operations list an `outputSchema`.
    pub output_schemas: Option<bool>,
    /// The least important events that are logged.
    pub log: Option<LogLevel>,
}

/// The least important events that are logged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LogLevel {
    /// None.
    Off,
    /// Faults of the server.
    Error,
    /// What the operator should mend.
    Warn,
    /// Every call.
    Info,
    /// Everything.
    Debug,
}

impl FromStr for LogLevel {
    type Err = serde::de::value::Error;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::deserialize(word.into_deserializer())
    }
}
