//! The `mcpgen` command.

mod diff;
mod drop_in;
mod install;
mod mcp;
mod overlay;
mod project;
mod pull;
mod source;
mod summary;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use mcpgen_host::internal::{
    Action, ApprovalsArgs, CallArgs, CheckArgs, Failure, JournalArgs, ListArgs, RecordFlags,
    Records, ServerFlags, Setting, StatusArgs, TokenArgs, create_token, exit_code, print, run,
    with_examples,
};
use mcpgen_runtime::{Api, Server, ServerBuilder};

use crate::pull::PullArgs;
use crate::source::SourceFlags;

/// Turns a backend's description into a typed Rust crate that serves it as MCP tools.
///
/// The backend's credential is read from MCPGEN_TOKEN, and for fetching the description from
/// MCPGEN_PULL_TOKEN if that is set.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  mcpgen serve --url https://api.example.com")]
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
    /// Say what changed between two locks, or between a lock and its source
    #[command(after_help = "Example:\n  mcpgen diff old.lock.json mcpgen.lock.json --breaking")]
    Diff(diff::DiffArgs),
    /// Print a description as overlays leave it, as JSON
    #[command(after_help = "Example:\n  mcpgen overlay openapi.yaml fixes.yaml > fixed.json")]
    Overlay(overlay::OverlayArgs),
    #[command(flatten)]
    Server(ServerCommand),
    /// List, allow or deny the calls that wait for a person
    Approvals {
        #[command(flatten)]
        approvals: ApprovalsArgs,
        #[command(flatten)]
        flags: RecordFlags,
    },
    /// Print, follow or prune the record of calls
    Journal {
        #[command(flatten)]
        journal: Box<JournalArgs>,
        #[command(flatten)]
        flags: RecordFlags,
    },
    /// Create a bearer token for callers over HTTP
    Token {
        #[command(flatten)]
        token: TokenArgs,
        /// The file to add its hash to, in place of mcpgen.toml
        #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Add this server to a client's settings
    #[command(
        after_help = "Example:\n  mcpgen install cursor --spec openapi.yaml -- --allow-writes"
    )]
    Install(install::InstallArgs),
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Example:\n  mcpgen completions zsh > ~/.zfunc/_mcpgen")]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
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
    /// Say what each client would refuse or cut, and whether the backend answers
    #[command(after_help = "Example:\n  mcpgen check --spec openapi.yaml --client cursor")]
    Check {
        #[command(flatten)]
        check: CheckArgs,
        #[command(flatten)]
        served: Served,
    },
    /// Start the mounts, and say how each is doing
    #[command(after_help = "Example:\n  mcpgen status --config gateway.toml --json")]
    Status {
        #[command(flatten)]
        status: StatusArgs,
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
    let matches = with_examples(Command::command()).get_matches();
    exit_code(match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Command::Pull(arguments) => pull::pull(&arguments),
        Command::Generate { dir } => pull::generate(&dir),
        Command::Token { token, config } => create_token(&token, config.as_deref()),
        Command::Approvals { approvals, flags } => flags.run(Records::Approvals(approvals)),
        Command::Journal { journal, flags } => flags.run(Records::Journal(journal)),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Overlay(arguments) => overlay::run(arguments),
        Command::Install(arguments) => install::run(&arguments),
        Command::Completions { shell } => completions(shell),
        Command::Server(ServerCommand::Check { check, served }) => {
            serve(Action::Check(check), &served)
        }
        Command::Server(ServerCommand::Status { status, served }) => {
            serve(Action::Status(status), &served)
        }
        Command::Server(ServerCommand::Serve(served)) => serve(Action::Serve, &served),
        Command::Server(ServerCommand::List { list, served }) => serve(Action::List(list), &served),
        Command::Server(ServerCommand::Call { call, served }) => serve(Action::Call(call), &served),
    })
}

fn serve(mut action: Action, Served { source, flags }: &Served) -> Result<(), Failure> {
    let opened = source.open(flags.config.as_deref())?;
    if let Action::Check(check) = &mut action {
        check.name.get_or_insert_with(|| opened.name());
    }
    let api = opened.catalog.map(|catalog| Api::from_catalog(catalog, opened.is_locked));
    let server = api.into_iter().fold(Server::builder("mcpgen"), ServerBuilder::api);
    let setting = Setting { flags, config: &opened.config, loader: Some(mcp::load) };
    run(action, server, setting, opened.notices)
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "mcpgen", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}
