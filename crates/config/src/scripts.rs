use std::num::NonZero;

use mcpgen_rules::{Seconds, Size};
use serde::Deserialize;

/// `[scripts]`: the tool `run_script`, and what one script may use.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Scripts {
    /// Whether `run_script` is offered.
    pub enabled: Option<bool>,
    /// How long a script may run.
    pub timeout: Option<Seconds>,
    /// The memory for a script's values.
    pub memory: Option<Size>,
    /// The most calls that a script may make.
    pub max_calls: Option<NonZero<usize>>,
    /// Scripts that run at once. One caller may run half of them.
    pub concurrency: Option<NonZero<usize>>,
}
