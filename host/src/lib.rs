//! The command line of an mcpgen server: flags, `mcpgen.toml`, logging and transports.
//!
//! ```no_run
//! use std::process::ExitCode;
//!
//! use mcpgen_host::Host;
//! use mcpgen_runtime::{Server, mcp_tool};
//!
//! /// Says whether the server is up.
//! #[mcp_tool(read)]
//! fn ping() -> &'static str {
//!     "pong"
//! }
//!
//! fn main() -> ExitCode {
//!     Host::new(Server::builder("health").tool(ping::tool())).run()
//! }
//! ```

mod approvals;
#[cfg(feature = "http")]
mod auth;
mod commands;
#[cfg_attr(not(feature = "http"), path = "console/absent.rs")]
mod console;
mod deployment;
mod examples;
mod failure;
mod flags;
#[cfg_attr(not(feature = "http"), path = "http/absent.rs")]
mod http;
mod journal;
mod log;
#[cfg_attr(not(feature = "mounts"), path = "mounts/absent.rs")]
mod mounts;
mod outbound;
mod oversight;
#[cfg_attr(not(feature = "payments"), path = "payments/absent.rs")]
mod payments;
mod program;
mod settings;
mod signals;
mod state;
mod state_folder;
mod telemetry;
mod terminal;
mod works;

#[cfg(feature = "http")]
pub use crate::http::Endpoint;
#[cfg(feature = "mounts")]
pub use crate::mounts::{MountState, MountStatus, Mounts};
pub use crate::program::Host;

/// What the `mcpgen` command shares with generated binaries. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::approvals::command::ApprovalsArgs;
    #[cfg(feature = "http")]
    pub use crate::commands::token::{TokenArgs, create_token};
    pub use crate::commands::{
        Action, CallArgs, CheckArgs, Client, DiffFlags, ListArgs, RecordFlags, Records, Setting,
        StatusArgs, run,
    };
    pub use crate::deployment::LunoraVariables;
    pub use crate::examples::with_examples;
    pub use crate::failure::{Failure, exit_code};
    pub use crate::flags::{FilterFlags, ServerFlags};
    pub use crate::journal::command::JournalArgs;
    pub use crate::mounts::{Description, Loader, list_source_tools};
    pub use crate::terminal::{print, printable};
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/tools.md")]
mod manual {}

#[cfg(all(doctest, feature = "mounts"))]
#[doc = include_str!("../../docs/mounts.md")]
mod manual_of_mounts {}
