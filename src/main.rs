//! The `mcpgen` command.

mod project;
mod pull;
mod source;
mod summary;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use mcpgen_host::internal::{
    Action, ApprovalsArgs, CallArgs, Failure, JournalArgs, ListArgs, RecordFlags, Records,
    ServerFlags, exit_code, run,
};
use mcpgen_runtime::{Api, Server};

use crate::pull::PullArgs;
use crate::source::SourceFlags;

/// Turns a backend's description into a typed Rust crate that serves it as MCP tools.
///
/// The backend's credential is read from MCPGEN_TOKEN, and for fetching the description from
/// MCPGEN_PULL_TOKEN if that is set.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Read a description, and write or update its crate
    #[command(after_help = "Example:\n  mcpgen pull --url https://api.example.com --out shop")]
    Pull(PullArgs),
    /// Rewrite a crate's generated code from its lock, offline
    #[command(after_help = "Example:\n  mcpgen generate shop")]
    Generate {
        /// The crate's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    #[command(flatten)]
    Server(ServerCommand),
    /// List, allow or deny the calls that wait for a person
    #[command(after_help = "Example:\n  mcpgen approvals allow k7m2x9qd")]
    Approvals {
        #[command(flatten)]
        approvals: ApprovalsArgs,
        #[command(flatten)]
        flags: RecordFlags,
    },
    /// Print, follow or prune the record of calls
    #[command(after_help = "Example:\n  mcpgen journal --since 2h --outcome unknown")]
    Journal {
        #[command(flatten)]
        journal: Box<JournalArgs>,
        #[command(flatten)]
        flags: RecordFlags,
    },
}

#[derive(Subcommand)]
enum ServerCommand {
    /// Serve a description's tools over MCP, with no compile step
    #[command(after_help = "Example:\n  mcpgen serve --url https://api.example.com --allow-writes")]
    Serve(Served),
    /// Print a description's tools
    #[command(after_help = "Example:\n  mcpgen list --spec openapi.yaml")]
    List {
        #[command(flatten)]
        list: ListArgs,
        #[command(flatten)]
        served: Served,
    },
    /// Call one tool and print its result
    #[command(after_help = "Example:\n  mcpgen call --spec openapi.yaml get_pet '{\"id\": 7}'")]
    Call {
        #[command(flatten)]
        call: CallArgs,
        #[command(flatten)]
        served: Served,
    },
}

#[derive(Args)]
struct Served {
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    flags: ServerFlags,
}

fn main() -> ExitCode {
    exit_code(match Command::parse() {
        Command::Pull(arguments) => pull::pull(&arguments),
        Command::Generate { dir } => pull::generate(&dir),
        Command::Approvals { approvals, flags } => flags.run(Records::Approvals(approvals)),
        Command::Journal { journal, flags } => flags.run(Records::Journal(journal)),
        Command::Server(ServerCommand::Serve(served)) => serve(Action::Serve, &served),
        Command::Server(ServerCommand::List { list, served }) => serve(Action::List(list), &served),
        Command::Server(ServerCommand::Call { call, served }) => serve(Action::Call(call), &served),
    })
}

fn serve(action: Action, Served { source, flags }: &Served) -> Result<(), Failure> {
    let opened = source.open(flags.config.as_deref())?;
    let server = Server::builder("mcpgen").api(Api::from_catalog(opened.catalog, opened.is_locked));
    run(action, server, flags, &opened.config, opened.notices)
}
