//! Calls that wait for a person.
//!
//! ```text
//! pending <--> allowed <--> spent     (and back, if the call sent nothing)
//!    ^            ^
//!    '-> denied <-'
//! ```
//!
//! Once its time is up, a pending or an allowed call is expired, and a denial is final.

mod approval;
mod decisions;
mod ledger;
mod listing;
mod requests;
mod spending;
mod webhook;

pub use self::approval::{Approval, ApprovalStatus};
pub use self::decisions::{Choice, Decision, Undecided, decide};
pub(crate) use self::ledger::expire_of_work;
pub use self::ledger::{catch_up, expire, find};
pub use self::listing::{Listed, Page, Position, Search, Sight, revision};
pub(crate) use self::requests::ApprovalRequests;
pub use self::requests::PageAddress;
pub(crate) use self::spending::Allowance;
pub(crate) use self::webhook::Webhook;
