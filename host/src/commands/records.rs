//! `approvals` and `journal`, which need the database and no server.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use mcpgen_config::Config;

use crate::approvals::command::{self as approvals, ApprovalsArgs};
use crate::failure::Failure;
use crate::journal::command::{self as journal, JournalArgs};
use crate::state::State;

/// A command on a server's records.
#[derive(Debug, Subcommand)]
pub enum Records {
    /// List, allow or deny the calls that wait for a person
    Approvals(ApprovalsArgs),
    /// Print, follow or prune the record of calls
    Journal(Box<JournalArgs>),
}

/// Which database, for a program that has no other server flags.
#[derive(Debug, Args)]
#[command(next_help_heading = "Database (default: that of this folder's mcpgen.toml, or the user's)", about = None, long_about = None)]
pub struct RecordFlags {
    /// The settings to use in place of mcpgen.toml
    #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// sqlite://FILE or postgres://...
    #[arg(long, env = "MCPGEN_STATE", value_name = "URL", hide_env_values = true, global = true)]
    state: Option<String>,
}

impl RecordFlags {
    /// Runs a command with the settings that these flags name, or with the working folder's.
    pub fn run(&self, records: Records) -> Result<(), Failure> {
        let config = match &self.config {
            Some(path) => Config::load(path)?,
            None => Config::in_folder(Path::new(""))?.unwrap_or_default(),
        };
        records.run(self.state.as_deref(), &config)
    }
}

impl Records {
    /// `state` is the value of `--state`.
    pub(crate) fn run(self, state: Option<&str>, config: &Config) -> Result<(), Failure> {
        let store = State::new(state, config).store()?;
        super::block_on(async {
            match self {
                Self::Approvals(arguments) => approvals::run(&store, arguments).await,
                Self::Journal(arguments) => journal::run(&store, *arguments).await,
            }
        })
    }
}
