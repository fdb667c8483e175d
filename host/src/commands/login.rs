//! `login` and `logout`.

use std::io::IsTerminal as _;

use clap::{Args, Subcommand};
use mcpgen_backend::BackendOptions;
use mcpgen_catalog::Catalog;
use mcpgen_runtime::ServerBuilder;
use mcpgen_runtime::internal::Settings;

use crate::failure::Failure;
use crate::login::{Found, Manner};
use crate::parts::ServerSettings;
use crate::process::block_on;
use crate::pull_credentials::Guess;
use crate::settings::backend::{self, Overrides};

/// A command about a person's login.
#[derive(Debug, Subcommand)]
pub enum LoginCommand {
    /// Log in to the backend or a mount with OAuth, in a browser
    Login {
        /// Which backend.
        #[command(flatten)]
        target: Target,
        /// Show a code to confirm in a browser on any machine
        #[arg(long)]
        device: bool,
        /// Only print the address, and open no browser
        #[arg(long)]
        no_browser: bool,
    },
    /// Delete the login, and revoke it at the provider
    Logout(Target),
}

/// Which backend a login is for.
#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct Target {
    /// This mount, in place of the server's own backend
    #[arg(long, value_name = "NAME")]
    mount: Option<String>,
}

impl LoginCommand {
    /// The mount that it is for, unless it is for the server's own backend.
    pub fn mount(&self) -> Option<&str> {
        let (Self::Login { target, .. } | Self::Logout(target)) = self;
        target.mount.as_deref()
    }

    /// Runs it for each credential that is a login. No server is built or started.
    pub fn run(
        &self,
        server: &ServerBuilder,
        settings: ServerSettings<'_>,
        guess: Option<Guess>,
    ) -> Result<(), Failure> {
        let found = self.logins(server, settings, guess)?;
        if found.is_empty() {
            let table = self.mount().map(|name| format!("mounts.{name}.")).unwrap_or_default();
            let other = match self.mount() {
                None if settings.config.has_mounts() => "; for a mount, add --mount NAME",
                None if settings.loader.is_some() => "; for an MCP server, add --kind mcp",
                _ => "",
            };
            return Err(Failure::usage(format!(
                "the settings ask for no login; put `login = true` under [{table}backend.auth] in \
                 mcpgen.toml, with the provider's `issuer` and your `client_id` if they are \
                 needed{other}"
            )));
        }
        match *self {
            Self::Login { device, no_browser, .. } => {
                let opens_browser = !no_browser && std::io::stdout().is_terminal();
                block_on(found.log_in(Manner { by_device: device, opens_browser }))
            }
            Self::Logout(_) => block_on(found.log_out()),
        }
    }

    fn logins(
        &self,
        server: &ServerBuilder,
        settings: ServerSettings<'_>,
        guess: Option<Guess>,
    ) -> Result<Found, Failure> {
        let ServerSettings { flags, config, .. } = settings;
        #[cfg(feature = "mounts")]
        if let Some(logins) = match self.mount() {
            Some(name) => Some(crate::mounts::logins_of_mount(name, config, settings.loader)?),
            None => crate::mounts::logins_of_source(server, flags, config)?.map(Found::from),
        } {
            return Ok(logins);
        }
        if self.mount().is_some() {
            return Err(Failure::usage(format!("--mount {}", crate::features::lacks("mounts"))));
        }
        let (program, none) = (Settings::of(server), Catalog::default());
        let options: BackendOptions = program.backend.clone();
        let options = backend::apply(options, &config.backend, Overrides::new(flags), config)?;
        Found::new(program.catalog()?.unwrap_or(&none), options, guess)
    }
}
