//! Calls that wait for a person.
//!
//! ```text
//! pending --> allowed --> spent
//!    |           '------> expired
//!    '------> denied, expired
//! ```

pub(crate) mod command;
mod desk;
mod ledger;
mod webhook;

pub(crate) use self::desk::{Desk, spend};
#[cfg(feature = "http")]
pub(crate) use self::ledger::pending_ids;
pub(crate) use self::ledger::{
    Approval, Decision, Undecided, decide, expire, expire_of_work, find, has_lapsed, pending,
};
pub(crate) use self::webhook::Webhook;
