//! The database behind approvals, the journal, works and payments.
//!
//! Their logic is written once, as SQL that SQLite and PostgreSQL both speak. In either database
//! one transaction writes at a time, across all processes, so that a job may read, decide and
//! write with no locking of its own.

mod claims;
mod db;
pub mod ids;
mod location;
#[cfg(feature = "postgres")]
mod postgres;
mod queue;
mod refusal;
mod schema;
#[cfg(feature = "sqlite")]
mod sqlite;
mod time;

pub use self::db::{Db, DbError};
pub use self::location::Location;
pub use self::queue::Store;
pub use self::refusal::{JobError, separate_refusal};
pub use self::time::Time;
