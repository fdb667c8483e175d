//! Calls that wait for a person.
//!
//! ```text
//! pending --> allowed --> spent
//!    |           '------> expired
//!    '------> denied, expired
//! ```

mod ledger;
mod requests;
mod webhook;

pub use self::ledger::{
    Approval, ApprovalStatus, Decision, Undecided, decide, expire, find, pending, pending_ids,
};
pub(crate) use self::ledger::{expire_of_work, lapsed};
pub(crate) use self::requests::{ApprovalRequests, spend};
pub(crate) use self::webhook::Webhook;
