use std::str::FromStr;

use mcpgen_catalog::Selector;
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
    /// Tools that nobody may call.
    #[cfg_attr(test, schemars(with = "Vec<crate::schema::Selector>"))]
    pub deny: Vec<Selector>,
    /// Tools whose calls a person must allow.
    #[cfg_attr(test, schemars(with = "Vec<crate::schema::Selector>"))]
    pub approve: Vec<Selector>,
    /// Exceptions to `approve`.
    #[cfg_attr(test, schemars(with = "Vec<crate::schema::Selector>"))]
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
    #[cfg_attr(test, schemars(with = "Vec<crate::schema::Selector>"))]
    pub keep_listed: Vec<Selector>,
    /// The size of a result past which it is cut.
    pub max_result_chars: Option<usize>,
    /// Seals the ids of long operations; replicas must share it.
    pub secret_key: Option<Text>,
    /// What the model is told about the server.
    pub instructions: Option<Text>,
    /// Whether operations list an `outputSchema`.
    pub output_schemas: Option<bool>,
    /// The least important events that are logged.
    pub log: Option<LogLevel>,
}

/// Whether tools are listed or searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ToolMode {
    /// As the size of the list suggests.
    Auto,
    /// Every tool is listed.
    All,
    /// Only `find_tools` and `call_tool` are.
    Search,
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

/// Flags take the same words as the file.
pub(crate) fn from_word<'a, T: Deserialize<'a>>(
    word: &'a str,
) -> Result<T, serde::de::value::Error> {
    T::deserialize(word.into_deserializer())
}

impl FromStr for ToolMode {
    type Err = serde::de::value::Error;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        from_word(word)
    }
}

impl FromStr for LogLevel {
    type Err = serde::de::value::Error;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        from_word(word)
    }
}
