//! The `main` of a generated binary.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use mcpgen_core::text::printable;
use mcpgen_runtime::ServerBuilder;
use mcpgen_runtime::internal::Settings;

use crate::commands::{self, RecordsCommand, ServerCommand};
use crate::examples::with_examples;
use crate::failure::Failure;
use crate::flags::ServerFlags;
#[cfg(feature = "install")]
use crate::install::{InstallArgs, Launch, typed_flags};
use crate::log;
use crate::parts::ServerSettings;
use crate::settings::file::{BuiltIn, SettingsFiles};

/// Runs a server as a program, with the commands `serve` (the default), `list`, `call`,
/// `check`, `install`, `status`, `diff`, `token`, `login`, `logout`, `approvals` and `journal`.
#[derive(Debug)]
#[must_use]
pub struct Host {
    server: ServerBuilder,
    built_in: Option<BuiltIn>,
}

/// An MCP server. The backend's credential is read from MCPGEN_TOKEN.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: ServerFlags,
    /// Settings to add to the built-in ones
    #[arg(long, env = "MCPGEN_ADD_CONFIG", value_name = "FILE", global = true)]
    add_config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Server(ServerCommand),
    #[command(flatten)]
    Records(RecordsCommand),
    #[cfg(feature = "login")]
    #[command(flatten)]
    Login(commands::LoginCommand),
    /// Add this server to a client's settings
    #[cfg(feature = "install")]
    Install(InstallArgs),
    /// Say how the live backend differs from what is built in; needs mcpgen on the PATH
    Diff(commands::diff::DiffArgs),
    /// Create a bearer token for callers over HTTP
    #[cfg(feature = "http")]
    Token(commands::token::TokenArgs),
}

impl Host {
    /// Flags, variables and `mcpgen.toml` override what is set on `server`.
    pub fn new(server: ServerBuilder) -> Self {
        Self { server, built_in: None }
    }

    /// Builds in the `mcpgen.toml` of the crate in `folder`, so that its rules hold wherever the
    /// binary is copied. Run from inside that folder, the binary reads the file itself.
    pub fn config(mut self, bytes: &'static [u8], folder: impl Into<PathBuf>) -> Self {
        self.built_in = Some(BuiltIn { bytes, folder: folder.into() });
        self
    }

    /// Runs the command that the process was given. It starts its own async runtime.
    pub fn run(self) -> ExitCode {
        let Settings { name, version, .. } = Settings::of(&self.server);
        let command = Arguments::command().name(name.to_owned()).version(version.to_owned());
        run_program(command, |arguments, matches| self.start(arguments, matches))
    }

    /// Starts the server inside your own service, on its async runtime, with the settings that
    /// [`run`](Self::run) would use. The process's arguments, its signals and its log stay yours;
    /// `MCPGEN_*` variables are read.
    #[cfg(feature = "http")]
    pub async fn embed(self) -> Result<crate::Embedded, mcpgen_runtime::SetupError> {
        let only_variables = Arguments::try_parse_from([""]).map_err(|cause| {
            let cause = cause.render().to_string();
            let cause = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Failure::usage(format!("an MCPGEN_* variable is wrong: {cause}"))
        });
        let Arguments { flags, add_config, .. } = only_variables?;
        let files = SettingsFiles::new(self.built_in.as_ref(), &flags, add_config.as_deref());
        let settings = files.load().map_err(Failure::from)?;
        Ok(crate::Embedded::start(self.server, flags, settings).await?)
    }

    #[cfg_attr(not(feature = "install"), expect(unused, reason = "only `install` repeats flags"))]
    fn start(self, arguments: Arguments, matches: &ArgMatches) -> Result<(), Failure> {
        let Arguments { command, flags, add_config } = arguments;
        let files = SettingsFiles::new(self.built_in.as_ref(), &flags, add_config.as_deref());
        let load = || files.load();
        match command.unwrap_or(Command::Server(ServerCommand::Serve)) {
            Command::Server(command) => {
                let (config, notices) = load()?;
                let settings = ServerSettings { flags: &flags, config: &config, loader: None };
                command.run(self.server, settings, files.rereader(), notices)
            }
            #[cfg(feature = "login")]
            Command::Login(command) => {
                let config = &load()?.0;
                let settings = ServerSettings { flags: &flags, config, loader: None };
                command.run(&self.server, settings, None)
            }
            #[cfg(feature = "install")]
            Command::Install(install) => {
                let typed = typed_flags(&Arguments::command(), matches);
                install.run(Some(&Settings::of(&self.server).name), &typed, || {
                    Launch::of_this_program(&self.server, &files, &flags, typed.clone())
                })
            }
            Command::Diff(arguments) => commands::diff::run(&arguments, &self.server, &load()?.0),
            Command::Records(records) => records.run(flags.state.as_deref(), &load()?.0),
            #[cfg(feature = "http")]
            Command::Token(token) => token.run_in_binary(&files),
        }
    }
}

/// Parses the process's arguments, runs what they ask for, and reports a failure.
pub fn run_program<A: FromArgMatches>(
    command: clap::Command,
    run: impl FnOnce(A, &ArgMatches) -> Result<(), Failure>,
) -> ExitCode {
    #[cfg(feature = "scripts")]
    crate::scripts::run_script_if_asked();
    let mut command = with_examples(command);
    let matches = command.get_matches_mut();
    let arguments =
        A::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit());
    let _on_any_end = FlushLog;
    let Err(Failure { status, message }) = run(arguments, &matches) else {
        return ExitCode::SUCCESS;
    };
    if !message.is_empty() {
        log::write(&format!("error: {}\n", printable(&message)));
    }
    status.into()
}

struct FlushLog;

impl Drop for FlushLog {
    fn drop(&mut self) {
        log::flush();
    }
}
