//! The commands that need a server.

use std::io::IsTerminal;

use clap::Subcommand;
use mcpgen_config::LogLevel;
use mcpgen_core::capacity::cores;
use mcpgen_runtime::internal::Directory;
use mcpgen_runtime::{Caller, ServerBuilder};
use tokio_util::sync::CancellationToken;

use super::call::{self, CallArgs};
use super::check::{self, CheckArgs};
use super::list::{self, ListArgs};
use crate::failure::Failure;
#[cfg(feature = "mounts")]
use crate::mounts::Startup;
use crate::parts::{Parts, Reread, ServerSettings};
use crate::process::{block_on_threads, signalled};
#[cfg(feature = "http")]
use crate::reload;
use crate::{features, log};

/// A command that needs a server.
#[derive(Debug, Subcommand)]
pub enum ServerCommand {
    /// Serve the tools over MCP (the default)
    Serve,
    /// Print the tools, or the arguments of one
    List(ListArgs),
    /// Call one tool and print its result
    Call(CallArgs),
    /// Say what each client would refuse or cut, and whether the backend answers
    Check(CheckArgs),
    /// Start the mounts, and say how each is doing
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl ServerCommand {
    /// Configures and builds the server, and runs the command. `notices` are logged as warnings.
    #[cfg_attr(not(feature = "http"), expect(unused, reason = "only HTTP reloads"))]
    pub fn run(
        self,
        mut server: ServerBuilder,
        settings: ServerSettings<'_>,
        reread: Reread,
        mut notices: Vec<String>,
    ) -> Result<(), Failure> {
        let ServerSettings { flags, config, .. } = settings;
        let is_serving = matches!(self, Self::Serve);
        let address = if is_serving { flags.http_address(config)? } else { None };
        let threads = match address.is_some() {
            true => config.http.threads.map_or_else(cores, |threads| threads.get().into()),
            false => 1,
        };
        block_on_threads(threads, async {
            features::check(flags, config, is_serving)?;
            let probes =
                if let Self::Check(_) = self { check::probes(&server) } else { Vec::new() };
            #[cfg(feature = "http")]
            let over_http = address.map(|it| (it, reload::Program::new(&mut server, reread)));
            let parts = Parts::assemble(server, settings, None, &mut notices)?;

            // A database that cannot be used stops the start, unless the command calls no tool.
            let is_dry_run = matches!(&self, Self::Call(call) if call.dry_run);
            let calls_tools = !is_dry_run && !matches!(self, Self::List(_) | Self::Status { .. });
            if calls_tools {
                parts.flush_records().await?;
            }

            let usual_level = if is_serving { LogLevel::Info } else { LogLevel::Warn };
            log::start(
                flags.log.or(config.server.log).unwrap_or(usual_level),
                &parts.server,
                is_serving,
            );
            for notice in notices.iter().chain(&parts.server.notices()) {
                tracing::warn!("{notice}");
            }

            if is_serving
                && let Some(note) =
                    Directory::of(&parts.server).view(&Caller::default()).search_note()
            {
                tracing::info!("{note} --tools all lists them.");
            }
            #[cfg(feature = "http")]
            if let Some((address, program)) = over_http {
                return reload::serve(&address, parts, program).await;
            }
            let command = self.execute(&parts, &probes);
            if is_dry_run {
                // Starting a mount would send something, and so might the approvals' webhook.
                return command.await;
            }
            #[cfg(feature = "mounts")]
            let command = parts.mounts.run(&parts.server, self.startup(), command);
            let outcome = command.await;

            #[cfg(feature = "_records")]
            if let (Self::Call(_), Some(maintenance)) = (&self, &parts.maintenance) {
                maintenance.notify(&parts.server).await;
            }
            if calls_tools {
                // Some records are written with nobody waiting for them. The store logs any error.
                let _ = parts.flush_records().await;
            }
            outcome
        })
    }

    async fn execute(&self, parts: &Parts, probes: &[check::Probe]) -> Result<(), Failure> {
        let (server, settings) = (&parts.server, parts.settings());
        match self {
            Self::Serve => parts.maintained_during(serve_stdio(parts)).await,
            Self::List(arguments) => list::run(server, arguments),
            Self::Call(arguments) => call::run(server, arguments).await,
            Self::Check(arguments) => check::run(server, arguments, settings.config, probes).await,
            #[cfg(feature = "mounts")]
            Self::Status { json } => parts.mounts.print_status(*json),
            #[cfg(not(feature = "mounts"))]
            Self::Status { .. } => {
                Err(Failure::usage(format!("`status` {}", features::lacks("mounts"))))
            }
        }
    }

    #[cfg(feature = "mounts")]
    fn startup(&self) -> Startup {
        match self {
            Self::Serve => Startup::Service,
            Self::Call(_) => Startup::Concurrent,
            Self::List(_) => Startup::MountsFirst,
            Self::Check(_) | Self::Status { .. } => Startup::AllFirst,
        }
    }
}

async fn serve_stdio(parts: &Parts) -> Result<(), Failure> {
    let (server, signal, stopping) = (&parts.server, signalled(true), CancellationToken::new());
    let stop = async {
        signal.await;
        stopping.cancel();
    };
    #[cfg(feature = "http")]
    parts.start_listeners(&stopping, crate::http::Serving::Stdio)?;
    if std::io::stdin().is_terminal() {
        tracing::info!(
            "waiting for an MCP client on standard input; `list` and `call` are for people"
        );
    }
    server.serve_stdio_until(stop).await.map_err(Failure::failed)
}
