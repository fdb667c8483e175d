//! `approvals`, `journal` and `people`, which need the database and no server.

#[cfg(feature = "_records")]
mod approvals;
mod arguments;
#[cfg(feature = "_records")]
mod journal;
#[cfg(feature = "sign-in")]
mod people;

use clap::Subcommand;
use mcpgen_config::Config;

use self::arguments::{ApprovalsArgs, JournalArgs};
use crate::database::Database;
use crate::failure::Failure;
use crate::features;

/// A command on a server's records.
#[derive(Debug, Subcommand)]
pub enum RecordsCommand {
    /// List, allow or deny the calls that wait for a person
    Approvals(ApprovalsArgs),
    /// Print, follow or prune the record of calls
    Journal(Box<JournalArgs>),
    /// List or revoke the people who have signed in
    #[cfg(feature = "sign-in")]
    People(people::PeopleArgs),
}

impl RecordsCommand {
    /// Runs the command. `state` is the value of `--state`.
    pub fn run(self, state: Option<&str>, config: &Config) -> Result<(), Failure> {
        let database = Database::new(state, config);
        // Without a database feature, this refuses every URL.
        features::check_database(database)?;
        #[cfg(feature = "_records")]
        crate::process::block_on(async {
            match self {
                Self::Approvals(arguments) => approvals::run(&database.open()?, arguments).await,
                Self::Journal(arguments) => journal::run(&database.open()?, *arguments).await,
                #[cfg(feature = "sign-in")]
                Self::People(arguments) => people::run(&database.open()?, arguments, config).await,
            }
        })?;
        Ok(())
    }
}
