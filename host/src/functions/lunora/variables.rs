//! The variables of `@lunora/mcp` 1.0.0-alpha.23.

use std::env;

use mcpgen_catalog::Catalog;
use url::Url;

use crate::flags::variable;
use crate::functions::is_lunora;

pub(super) const URL: &str = "LUNORA_URL";
pub(super) const ADMIN_TOKEN: &str = "LUNORA_ADMIN_TOKEN";
pub(super) const ALLOW_WRITES: &str = "LUNORA_MCP_ALLOW_WRITES";
pub(super) const ALLOW_AGENTS: &str = "LUNORA_MCP_ALLOW_AGENTS";
pub(super) const AGENTS: &str = "LUNORA_MCP_AGENTS";
pub(super) const AGENT_TIMEOUT: &str = "LUNORA_MCP_AGENT_TIMEOUT_MS";

const ALL: [&str; 6] = [URL, ADMIN_TOKEN, ALLOW_WRITES, ALLOW_AGENTS, AGENTS, AGENT_TIMEOUT];

/// The deployment that the variables of `@lunora/mcp` name.
pub struct LunoraVariables {
    /// `LUNORA_URL`.
    pub url: String,
}

impl LunoraVariables {
    /// Nothing, unless `LUNORA_URL` is set.
    pub fn read() -> Option<Self> {
        Some(Self { url: variable(URL)? })
    }

    /// The names of those that are set and that a server of this catalog reads. The admin token
    /// goes with the URL, since a shell often lacks a secret that a client has.
    pub fn in_use(catalog: &Catalog) -> Vec<&'static str> {
        let is_set = |name| variable(if name == ADMIN_TOKEN { URL } else { name }).is_some();
        ALL.into_iter().filter(|name| is_lunora(catalog) && is_set(name)).collect()
    }

    /// The credential for the admin routes, if a variable has one.
    pub fn listing_token(&self) -> Option<String> {
        variable("MCPGEN_PULL_TOKEN").or_else(|| variable(ADMIN_TOKEN))
    }

    /// A lock may serve any deployment of its app. A description that was just read names its own.
    pub(super) fn is_about(&self, catalog: &Catalog, is_locked: bool) -> bool {
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        is_locked || catalog.base_url.as_deref().is_none_or(|url| origin(url) == origin(&self.url))
    }
}

/// Names the variables that are set for a later version of `@lunora/mcp`, or are misspelt.
pub(super) fn ignored_notice() -> Option<String> {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let is_ignored = |name: &String| {
        name.starts_with("LUNORA_MCP_") && !ALL.contains(&name.as_str()) && variable(name).is_some()
    };
    let mut ignored: Vec<_> = names.filter(is_ignored).collect();
    ignored.sort();
    (!ignored.is_empty()).then(|| {
        format!(
            "ignored: {}; only the variables of @lunora/mcp 1.0.0-alpha.23 are read",
            ignored.join(", ")
        )
    })
}
