//! The flags that every command with a server takes.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use mcpgen_catalog::Selector;
use mcpgen_config::{Config, ConfigError, LogLevel, Source, ToolMode, parse_duration};

/// Each flag beats its variable, which beats `mcpgen.toml`.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Server", about = None, long_about = None)]
pub struct ServerFlags {
    /// The settings to use in place of mcpgen.toml
    #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,

    /// Send calls here, whatever servers the description names
    #[arg(
        long,
        env = "MCPGEN_BASE_URL",
        value_name = "URL",
        hide_env_values = true,
        global = true
    )]
    pub base_url: Option<String>,

    /// Offer the tools that write; a server is read-only without this
    #[arg(
        long,
        env = "MCPGEN_ALLOW_WRITES",
        value_name = "BOOL",
        value_parser = parse_switch,
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "true",
        global = true
    )]
    pub allow_writes: Option<bool>,

    /// Count as reads the POSTs that seem only to read, such as searches
    #[arg(
        long,
        env = "MCPGEN_ALLOW_LIKELY_READS",
        value_name = "BOOL",
        value_parser = parse_switch,
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "true",
        global = true
    )]
    pub allow_likely_reads: Option<bool>,

    /// Offer run_script, with which a model runs JavaScript over the tools
    #[arg(
        long,
        env = "MCPGEN_SCRIPTS",
        value_name = "BOOL",
        value_parser = parse_switch,
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "true",
        global = true
    )]
    pub scripts: Option<bool>,

    /// How tools are offered: auto, all or search
    #[arg(long, env = "MCPGEN_TOOLS", value_name = "MODE", global = true)]
    pub tools: Option<ToolMode>,

    /// How long a call may take in all [default: 30s]
    #[arg(long, env = "MCPGEN_TIMEOUT", value_name = "DURATION", value_parser = parse_duration, global = true)]
    pub timeout: Option<Duration>,

    /// The database for approvals, the journal and works: sqlite://FILE or postgres://...
    #[arg(long, env = "MCPGEN_STATE", value_name = "URL", hide_env_values = true, global = true)]
    pub state: Option<String>,

    /// Serve Streamable HTTP at /mcp on this address or port, in place of standard input
    #[arg(long, env = "MCPGEN_HTTP", value_name = "ADDR", global = true)]
    pub http: Option<String>,

    /// Let other machines call over HTTP without a token
    #[arg(
        long,
        env = "MCPGEN_ALLOW_ANONYMOUS",
        value_name = "BOOL",
        value_parser = parse_switch,
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "true",
        global = true
    )]
    pub allow_anonymous: Option<bool>,

    /// What to log on standard error: off, error, warn, info or debug
    #[arg(long, env = "MCPGEN_LOG", value_name = "LEVEL", global = true)]
    pub log: Option<LogLevel>,

    /// Which operations become tools.
    #[command(flatten)]
    pub filter: FilterFlags,
}

/// Which operations become tools.
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub struct FilterFlags {
    /// Only these operations: a name such as 'repo_*', or tag:, path:, method: or effect:
    #[arg(
        long,
        env = "MCPGEN_INCLUDE",
        value_name = "SELECTOR",
        value_delimiter = ',',
        global = true
    )]
    pub include: Vec<Selector>,

    /// Not these operations
    #[arg(
        long,
        env = "MCPGEN_EXCLUDE",
        value_name = "SELECTOR",
        value_delimiter = ',',
        global = true
    )]
    pub exclude: Vec<Selector>,
}

impl ServerFlags {
    #[cfg(feature = "http")]
    pub(crate) fn allows_anonymous(&self, config: &Config) -> bool {
        self.allow_anonymous.or(config.http.allow_anonymous).unwrap_or_default()
    }

    pub(crate) fn has_scripts(&self, config: &Config) -> bool {
        self.scripts.or(config.scripts.enabled).unwrap_or_default()
    }

    /// Where MCP is served, unless that is on standard input. An empty flag turns the file's off.
    pub(crate) fn http_address(&self, config: &Config) -> Result<Option<String>, ConfigError> {
        let address = match &self.http {
            Some(address) => Some(address.clone()),
            None => config.optional(&config.http.listen)?,
        };
        Ok(address.filter(|address| !address.is_empty()))
    }
}

impl FilterFlags {
    /// What to include and to exclude. A flag adds to the file's exclusions, and never lifts one.
    pub fn selectors(&self, source: &Source) -> (Vec<Selector>, Vec<Selector>) {
        let include = if self.include.is_empty() { &source.include } else { &self.include };
        (include.clone(), [source.exclude.as_slice(), &self.exclude].concat())
    }
}

pub(crate) fn parse_switch(word: &str) -> Result<bool, &'static str> {
    match word.trim().to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" | "" => Ok(false),
        _ => Err("expected true or false"),
    }
}

/// Clients pass on a variable that is not set as an empty one.
pub(crate) fn variable(name: &str) -> Option<String> {
    Some(mcpgen_config::environment_variable(name)?.trim().to_owned())
        .filter(|value| !value.is_empty())
}
