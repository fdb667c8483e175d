//! The `mcpgen` command.

mod bundle;
mod compare;
mod diff;
mod drift;
mod fresh;
mod install;
mod mcp;
mod project;
mod pull;
mod source;
mod summary;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use mcpgen_codegen::internal::{Origin, Pull};
use mcpgen_config::Config;
use mcpgen_host::internal::{
    Failure, LoginCommand, RecordsCommand, ServerCommand, ServerFlags, ServerSettings, TokenArgs,
    print, run_program,
};
use mcpgen_runtime::internal::api_of;
use mcpgen_runtime::{Server, ServerBuilder};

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
        /// Write nothing, and exit with 1 if a generated file is stale, edited, missing or extra
        #[arg(long)]
        check: bool,
    },
    /// Say what changed between two locks, or between a lock and its source
    #[command(after_help = "Example:\n  mcpgen diff old.lock.json mcpgen.lock.json --breaking")]
    Diff(diff::DiffArgs),
    /// Print a description as overlays leave it, as JSON
    #[command(after_help = "Example:\n  mcpgen overlay openapi.yaml fixes.yaml > fixed.json")]
    Overlay {
        /// A description on disk
        spec: PathBuf,
        /// OpenAPI Overlay files, in the order to apply them
        #[arg(value_name = "OVERLAY", required = true)]
        overlays: Vec<PathBuf>,
    },
    #[command(flatten)]
    Server(ServerCommand),
    #[command(flatten)]
    Login(LoginCommand),
    #[command(flatten)]
    Records(RecordsCommand),
    /// Create a bearer token for callers over HTTP
    Token {
        #[command(flatten)]
        token: TokenArgs,
        /// The file to add its hash to, in place of mcpgen.toml
        #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Add this server to a client's settings
    #[command(after_help = "Example:\n  mcpgen install cursor --spec openapi.yaml --allow-writes")]
    Install(Box<install::InstallCommand>),
    /// Pack a server for Claude Desktop, or write a skill for an agent with a shell
    #[command(after_help = "Example:\n  mcpgen bundle --spec openapi.yaml --out shop.mcpb")]
    Bundle(bundle::BundleArgs),
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Example:\n  mcpgen completions zsh > ~/.zfunc/_mcpgen")]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

/// Unlike those of a generated binary, these examples name a source.
const SERVER_EXAMPLES: [(&str, &str); 7] = [
    ("serve", "--url https://api.example.com --allow-writes"),
    ("list", "--spec openapi.yaml"),
    ("call", r#"--spec openapi.yaml get_pet '{"id": 7}'"#),
    ("check", "--spec openapi.yaml --client cursor"),
    ("status", "--config gateway.toml --json"),
    ("login", "--config gateway.toml --mount tracker"),
    ("logout", "--spec openapi.yaml"),
];

#[derive(Args)]
struct ServedSource {
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    flags: ServerFlags,
}

#[derive(Args)]
#[command(
    next_help_heading = "Database (default: that of this folder's mcpgen.toml, or the user's)"
)]
struct DatabaseFlags {
    /// The settings to use in place of mcpgen.toml
    #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// sqlite://FILE or postgres://...
    #[arg(long, env = "MCPGEN_STATE", value_name = "URL", hide_env_values = true, global = true)]
    state: Option<String>,
}

fn main() -> ExitCode {
    run_program(command_line(), |command, matches| match command {
        Command::Pull(arguments) => pull::pull(&arguments),
        Command::Generate { dir, check } => pull::generate(&dir, check),
        Command::Token { token, config } => token.run(config.as_deref()),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Overlay { spec, overlays } => overlay(spec, overlays),
        Command::Install(arguments) => install::run(&arguments, matches),
        Command::Bundle(arguments) => bundle::run(&arguments),
        Command::Completions { shell } => completions(shell),
        Command::Server(command) => serve(command, &added_flags(matches)?),
        Command::Login(command) => login(&command, &added_flags(matches)?),
        Command::Records(command) => records(command, added_flags(matches)?),
    })
}

/// A generated binary has one set of flags for all its commands. Here each gets those that it needs.
fn command_line() -> clap::Command {
    Command::command().mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        if RecordsCommand::has_subcommand(&name) {
            return DatabaseFlags::augment_args(command);
        }
        let Some((_, example)) = SERVER_EXAMPLES.iter().find(|(known, _)| *known == name) else {
            return command;
        };
        // Adding the flags clears the command's description, so it is set afterwards.
        let about = match name.as_str() {
            "serve" => "Serve a description's tools over MCP, with no compile step".into(),
            "list" => "Print a description's tools".into(),
            _ => command.get_about().cloned().unwrap_or_default(),
        };
        let example = format!("Example:\n  mcpgen {name} {example}");
        ServedSource::augment_args(command).about(about).after_help(example)
    })
}

/// The flags that [`command_line`] added to the command that was given.
fn added_flags<F: FromArgMatches>(matches: &ArgMatches) -> Result<F, Failure> {
    F::from_arg_matches(matches.subcommand().map_or(matches, |(_, given)| given))
        .map_err(Failure::usage)
}

fn records(command: RecordsCommand, flags: DatabaseFlags) -> Result<(), Failure> {
    let config = match &flags.config {
        Some(path) => Config::load(path)?,
        None => Config::in_folder(Path::new(""))?,
    };
    command.run(flags.state.as_deref(), &config)
}

fn serve(
    mut command: ServerCommand,
    ServedSource { source, flags }: &ServedSource,
) -> Result<(), Failure> {
    let opened = source.open(flags.config.as_deref(), flags.base_url.as_deref())?;
    if let ServerCommand::Check(check) = &mut command {
        check.name.get_or_insert_with(|| opened.name());
    }
    let api = opened.catalog.map(|catalog| api_of(catalog, opened.is_locked));
    let server = api.into_iter().fold(Server::builder("mcpgen"), ServerBuilder::api);
    let settings = ServerSettings { flags, config: &opened.config, loader: Some(mcp::load) };
    let reread = Arc::new(source.rereader(flags.config.clone()));
    command.run(server, settings, reread, opened.notices)
}

fn login(
    command: &LoginCommand,
    ServedSource { source, flags }: &ServedSource,
) -> Result<(), Failure> {
    let (catalog, config, guess) = match command.mount() {
        Some(_) => (None, source.config(flags.config.as_deref())?.0, None),
        None => source.open_for_login(flags).map(|(it, guess)| (it.catalog, it.config, guess))?,
    };
    let api = catalog.map(|catalog| api_of(catalog, false));
    let server = api.into_iter().fold(Server::builder("mcpgen"), ServerBuilder::api);
    command.run(&server, ServerSettings { flags, config: &config, loader: Some(mcp::load) }, guess)
}

fn overlay(spec: PathBuf, overlays: Vec<PathBuf>) -> Result<(), Failure> {
    let pull = Pull { overlays, ..Pull::new(Origin::File(spec)) };
    let (description, warnings) = pull.overlaid().map_err(Failure::failed)?;
    warnings.iter().for_each(summary::warn);
    print(&format!("{description:#}"))
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command_line(), "mcpgen", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}
