//! What a program can do with its server.

mod call;
mod check;
pub(crate) mod diff;
mod list;
mod records;
mod serve;
#[cfg(feature = "http")]
pub(crate) mod token;

use clap::{Args, Subcommand};
use mcpgen_config::{Config, LogLevel};
use mcpgen_runtime::ServerBuilder;

pub use self::call::CallArgs;
pub use self::check::{CheckArgs, Client};
pub use self::diff::DiffFlags;
pub use self::list::ListArgs;
pub use self::records::{RecordFlags, Records};
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::mounts::Loader;
use crate::state::State;
use crate::telemetry::Telemetry;
use crate::{deployment, log, mounts, oversight, payments, settings};

/// A command that needs a server.
#[derive(Debug, Subcommand)]
pub enum Action {
    /// Serve the tools over MCP (the default)
    Serve,
    /// Print the tools
    List(ListArgs),
    /// Call one tool and print its result
    Call(CallArgs),
    /// Say what each client would refuse or cut, and whether the backend answers
    Check(CheckArgs),
    /// Start the mounts, and say how each is doing
    Status(StatusArgs),
}

/// The arguments of `status`.
#[derive(Debug, Args)]
pub struct StatusArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What a server is configured from.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The flags and their variables.
    pub flags: &'a ServerFlags,
    /// `mcpgen.toml`.
    pub config: &'a Config,
    /// Reads the descriptions that are mounted, in a program that can.
    pub loader: Option<Loader>,
}

/// Configures and builds the server, and runs one command. `notices` are logged as warnings.
pub fn run(
    action: Action,
    server: ServerBuilder,
    setting: Setting<'_>,
    notices: Vec<String>,
) -> Result<(), Failure> {
    block_on(start(action, server, setting, notices))
}

fn block_on(command: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    // One thread halves the CPU that a call costs, and plain functions run on a pool beside it.
    let runtime = (tokio::runtime::Builder::new_current_thread().enable_all().build())
        .map_err(|cause| Failure::failed(format!("cannot start the async runtime: {cause}")))?;
    let outcome = runtime.block_on(command);
    // A blocked read of standard input, or a plain function that overran, must not delay the exit.
    runtime.shutdown_background();
    outcome
}

async fn start(
    action: Action,
    server: ServerBuilder,
    Setting { flags, config, loader }: Setting<'_>,
    mut notices: Vec<String>,
) -> Result<(), Failure> {
    let probes =
        if matches!(action, Action::Check(_)) { check::probes(&server) } else { Vec::new() };
    let server = settings::apply(server, flags, config)?;
    let server = deployment::apply(server, flags, config, &mut notices)?;
    let mut state = State::new(flags.state.as_deref(), config);
    let (server, upkeep) = oversight::set_up(server, &mut state, config)?;
    let server = payments::set_up(server, &mut state, config)?;
    let (server, mounts) = mounts::prepare(server, flags, config, loader)?;
    let (server, telemetry) = Telemetry::attach(server, config)?;
    let server = server.build()?;
    if !matches!(action, Action::List(_) | Action::Status(_)) {
        state.check().await?;
    }

    let usual_level = if matches!(action, Action::Serve) { LogLevel::Info } else { LogLevel::Warn };
    log::start(flags.log.or(config.server.log).unwrap_or(usual_level), &server);
    for notice in notices.iter().chain(&server.notices()) {
        tracing::warn!("{notice}");
    }

    let outcome = match action {
        Action::Serve => {
            let parts = serve::Parts { telemetry, upkeep, mounts: &mounts };
            mounts.beside(&server, serve::run(&server, flags, config, parts)).await
        }
        Action::List(arguments) => {
            mounts.for_list(&server, || list::run(&server, &arguments)).await
        }
        Action::Call(arguments) => {
            let outcome = mounts.for_call(&server, call::run(&server, &arguments)).await;
            if let Some(upkeep) = upkeep {
                upkeep.notify(&server).await;
            }
            outcome
        }
        Action::Check(arguments) => {
            mounts.for_check(&server, check::run(&server, &arguments, config, &probes)).await
        }
        Action::Status(StatusArgs { json }) => mounts.print_status(&server, json).await,
    };
    state.close().await;
    outcome
}
