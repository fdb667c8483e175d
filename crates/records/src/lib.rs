//! The journal, approvals and works of an mcpgen server, and the database that keeps them.
//!
//! [`attach`] hooks them into a server's pipeline. The commands and the routes through which a
//! person reads and decides are in `mcpgen-host`.

pub mod approvals;
mod attach;
mod callers;
mod decider;
mod hooks;
pub mod journal;
mod maintenance;
mod recorder;
pub mod sign_in;
pub mod store;
pub mod works;

pub use crate::attach::{Options, attach};
pub use crate::callers::Callers;
pub use crate::decider::Decider;
pub use crate::maintenance::Maintenance;
pub use crate::recorder::Recorder;
