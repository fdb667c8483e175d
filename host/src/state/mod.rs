//! The database behind approvals, the journal, works and payments.
//!
//! Their logic is written once, as SQL that SQLite and PostgreSQL both speak. In either database
//! one transaction writes at a time, across all processes, so that a job may read, decide and
//! write with no locking of its own.

#[cfg(feature = "payments")]
mod claims;
mod db;
pub(crate) mod ids;
mod location;
#[cfg(feature = "postgres")]
mod postgres;
mod schema;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;
mod time;
mod verdict;

use mcpgen_config::Config;

pub(crate) use self::db::{Db, Fault};
pub(crate) use self::location::Location;
pub(crate) use self::store::Store;
pub(crate) use self::time::Time;
pub(crate) use self::verdict::Stop;
use crate::failure::Failure;

/// The store of one process, which exists only once some part has asked for it.
pub(crate) struct State<'a> {
    flag: Option<&'a str>,
    config: &'a Config,
    store: Option<Store>,
    is_in_use: bool,
}

impl<'a> State<'a> {
    /// `flag` is the value of `--state`.
    pub(crate) fn new(flag: Option<&'a str>, config: &'a Config) -> Self {
        Self { flag: flag.filter(|url| !url.is_empty()), config, store: None, is_in_use: false }
    }

    /// Whether the operator named a database.
    pub(crate) fn is_named(&self) -> bool {
        self.flag.is_some() || self.config.state.url.is_some()
    }

    /// The store, which connects on first use.
    pub(crate) fn store(&mut self) -> Result<Store, Failure> {
        let store = match self.store.take() {
            Some(store) => store,
            None => Store::new(Location::find(self.flag, self.config)?)?,
        };
        Ok(self.store.insert(store).clone())
    }

    /// Shows that the database can be used, if any part needs it.
    pub(crate) async fn check(&mut self) -> Result<(), Failure> {
        self.is_in_use = true;
        match &self.store {
            Some(store) => Ok(store.write(|_| Ok(())).await?),
            None => Ok(()),
        }
    }

    /// Waits for the records that nobody else waits for. The store logs any fault.
    pub(crate) async fn close(mut self) {
        if self.is_in_use {
            let _ = self.check().await;
        }
    }
}
