use std::collections::BTreeMap;

use mcpgen_catalog::Selector;
use serde::Deserialize;

use crate::Text;

/// `[source]`: where the description comes from.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    /// A deployment, or its description.
    pub url: Option<Text>,
    /// A description on disk.
    pub spec: Option<Text>,
    /// The credential for fetching it, where that is not the backend's.
    pub token: Option<Text>,
    /// Headers for fetching it, in place of the backend's.
    pub headers: BTreeMap<String, Text>,
    /// If not empty, the only operations that become tools.
    pub include: Vec<Selector>,
    /// Operations that do not become tools.
    pub exclude: Vec<Selector>,
    /// Whether references may lead to other origins.
    pub allow_remote_refs: bool,
    /// The longest tool name, for clients that add a prefix.
    pub max_name_length: Option<usize>,
}
