//! The `main` of a generated binary.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use mcpgen_config::{CONFIG_FILE, Config, ConfigError, decode_text};
use mcpgen_runtime::ServerBuilder;

use crate::commands::{self, Action, Records, Setting};
use crate::examples::with_examples;
use crate::failure::{Failure, exit_code};
use crate::flags::ServerFlags;

/// Runs a server as a program, with the commands `serve` (the default), `list`, `call`,
/// `check`, `status`, `diff`, `token`, `approvals` and `journal`.
#[derive(Debug)]
#[must_use]
pub struct Host {
    server: ServerBuilder,
    built_in: Option<BuiltIn>,
}

/// The crate's `mcpgen.toml`, as it was when the binary was built.
struct BuiltIn {
    bytes: &'static [u8],
    folder: PathBuf,
}

/// An MCP server. The backend's credential is read from MCPGEN_TOKEN.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: ServerFlags,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Server(Action),
    #[command(flatten)]
    Records(Records),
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
        let (name, version) = self.server.identity();
        let command = Arguments::command().name(name.to_owned()).version(version.to_owned());
        let mut command = with_examples(command);
        let arguments = Arguments::from_arg_matches(&command.get_matches_mut())
            .unwrap_or_else(|error| error.format(&mut command).exit());
        exit_code(self.start(arguments))
    }

    fn start(self, Arguments { command, flags }: Arguments) -> Result<(), Failure> {
        let load = || match &flags.config {
            Some(path) => Ok((Config::load(path)?, Vec::new())),
            None => own_config(self.built_in),
        };
        match command.unwrap_or(Command::Server(Action::Serve)) {
            Command::Server(action) => {
                let (config, notices) = load()?;
                let setting = Setting { flags: &flags, config: &config, loader: None };
                commands::run(action, self.server, setting, notices)
            }
            Command::Diff(arguments) => commands::diff::run(&arguments, &self.server, &load()?.0),
            Command::Records(records) => records.run(flags.state.as_deref(), &load()?.0),
            #[cfg(feature = "http")]
            Command::Token(token) => commands::token::create_token(&token, flags.config.as_deref()),
        }
    }
}

/// A file that merely lies in the working folder is never read: clients start servers inside
/// whatever project is open, and its file could send our credential elsewhere or run a command.
fn own_config(built_in: Option<BuiltIn>) -> Result<(Config, Vec<String>), ConfigError> {
    let mut unread = vec![PathBuf::from(CONFIG_FILE)];
    let Some(BuiltIn { bytes, folder }) = built_in else {
        return Ok((Config::default(), not_read(&unread, None)));
    };
    let path = folder.join(CONFIG_FILE);
    let mut places = [std::env::current_dir(), std::env::current_exe()].into_iter().flatten();
    if places.any(|place| place.starts_with(&folder)) && path.exists() {
        let notices = not_read(&unread, std::fs::read(&path).ok().as_deref());
        return Ok((Config::load(&path)?, notices));
    }
    let config = Config::parse(decode_text(bytes.to_vec()), &path)?;
    unread.push(path);
    Ok((config, not_read(&unread, Some(bytes))))
}

fn not_read(paths: &[PathBuf], in_use: Option<&[u8]>) -> Vec<String> {
    let differs = |path: &&PathBuf| {
        path.is_file() && std::fs::read(path).is_ok_and(|bytes| Some(bytes.as_slice()) != in_use)
    };
    let notice = |path: &Path| {
        format!("{} is not read by this binary; to use it, pass it with --config", path.display())
    };
    paths.iter().filter(differs).map(|path| notice(path)).collect()
}

impl std::fmt::Debug for BuiltIn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BuiltIn").field("folder", &self.folder).finish_non_exhaustive()
    }
}
