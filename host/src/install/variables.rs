//! What a server reads from its environment. Only the names are ever written.

use std::collections::BTreeSet;
use std::env;

use clap::{Args, Command};
use mcpgen_catalog::Catalog;
use mcpgen_config::Config;

use crate::commands::Client;
use crate::flags::{ServerFlags, variable};
use crate::functions::LunoraVariables;
use crate::settings::aws_variables;

pub(super) const CERTIFICATES: &str = "SSL_CERT_FILE";

/// How a server reaches the network and its state. Proxies may also be named in lower case.
const MACHINE: [&str; 10] = [
    "ALL_PROXY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "MCPGEN_OLD_SECRET_KEYS",
    "MCPGEN_SECRET_KEY",
    "MCPGEN_STATE",
    "NO_PROXY",
    "SSL_CERT_DIR",
    CERTIFICATES,
    "XDG_STATE_HOME",
];

/// The names of the variables that a server reads.
#[derive(Debug)]
pub struct ServerVariables {
    /// `MCPGEN_TOKEN`, and each one that the settings name.
    pub credentials: BTreeSet<String>,
    /// Those that the settings only imply, and for which no command that prints a token can stand in.
    pub settings: Vec<&'static str>,
    /// Those about this machine that are set now.
    machine: Vec<String>,
    /// Those that stand for flags and are set now.
    flags: Vec<String>,
}

impl ServerVariables {
    /// For a server with these settings and this backend.
    pub fn of(config: &Config, catalog: Option<&Catalog>) -> Self {
        let mut credentials = config.variables();
        credentials.insert("MCPGEN_TOKEN".to_owned());
        let mut settings = catalog.map(LunoraVariables::in_use).unwrap_or_default();
        settings.extend(implied_variables(config));

        let set = || {
            let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            names.filter(|name| variable(name).is_some())
        };
        let has_database = config.state.url.is_some() || variable("MCPGEN_STATE").is_some();
        let machine = set().filter(|name| {
            MACHINE.contains(&name.to_uppercase().as_str())
                || has_database && name.starts_with("PG")
        });
        // The entry itself says which settings are read, and that the server is on standard input.
        let serve = ServerFlags::augment_args(Command::new("serve"));
        let passed =
            serve.get_arguments().filter(|it| !["config", "http"].contains(&it.get_id().as_str()));
        let passed = Vec::from_iter(passed.filter_map(|flag| flag.get_env()?.to_str()));
        let flags = set().filter(|name| passed.contains(&name.as_str())).collect();
        Self { credentials, settings, machine: machine.collect(), flags }
    }

    /// Those that a client's entry names. Codex gives a server hardly any other, and Gemini CLI
    /// withholds whatever looks like a key, a certificate or an address with a password.
    pub(super) fn named_for(&self, client: Client) -> BTreeSet<&str> {
        let withheld = match client {
            Client::Codex => [&self.machine[..], &self.flags],
            Client::Gemini => [&self.machine[..], &[]],
            _ => [&[][..], &[]],
        };
        let names = self.credentials.iter().chain(withheld.into_iter().flatten());
        names.map(String::as_str).chain(self.settings.iter().copied()).collect()
    }
}

/// The variables that a server with these settings needs, though the settings do not name them.
fn implied_variables(config: &Config) -> BTreeSet<&'static str> {
    let backends = || config.mounts.values().map(|it| &it.backend).chain([&config.backend]);
    let aws = backends().flat_map(|it| &it.aws).flat_map(aws_variables);
    let mut tables = backends().flat_map(|it| it.auth.iter().chain(it.schemes.values()));
    let saves_tokens = tables.any(|it| it.login || it.refresh_token.is_some())
        || config.mounts.values().any(|it| it.url.is_some());
    // A server that looks in another folder than `login` did finds nobody logged in.
    let folder = Some("XDG_STATE_HOME").filter(|name| saves_tokens && variable(name).is_some());
    aws.chain(folder).collect()
}
