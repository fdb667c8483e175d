use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Seconds;

/// `[lunora]`: what a Lunora deployment offers beside its functions' own tools.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Lunora {
    /// Whether the `lunora_*` tools are offered. They are by default where `LUNORA_URL` is set.
    pub generic_tools: Option<bool>,
    /// Whether the agents are offered.
    pub allow_agents: Option<bool>,
    /// How long an agent's tool waits for its answer.
    pub agent_timeout: Option<Seconds>,
    /// By the deployment's name for each.
    pub agents: BTreeMap<String, Agent>,
}

/// `[lunora.agents.NAME]`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// What the model is told.
    pub description: String,
    /// The tool's name, in place of `agent_NAME`.
    pub tool: Option<String>,
}
