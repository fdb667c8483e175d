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

#[cfg(feature = "http")]
mod auth;
mod commands;
#[cfg(all(feature = "http", feature = "_records"))]
mod console;
mod database;
mod description;
#[cfg(feature = "http")]
mod embedded;
mod examples;
mod failure;
mod features;
mod flags;
#[cfg(feature = "http")]
mod flights;
mod functions;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "install")]
mod install;
mod kept;
mod log;
#[cfg(feature = "login")]
mod login;
#[cfg(feature = "mounts")]
mod mounts;
#[cfg(feature = "otlp")]
mod otlp;
#[cfg(any(feature = "http", feature = "otlp", all(feature = "payments", feature = "_records")))]
mod outbound;
#[cfg(feature = "_records")]
mod page_address;
mod parts;
#[cfg(all(feature = "payments", feature = "_records"))]
mod payments;
mod process;
mod program;
mod pull_credentials;
#[cfg(feature = "http")]
mod reload;
#[cfg(feature = "scripts")]
mod scripts;
mod settings;
#[cfg(feature = "sign-in")]
mod sign_in;
mod state_folder;
mod terminal;
#[cfg(all(feature = "http", feature = "_records"))]
mod web_page;

#[cfg(feature = "http")]
pub use crate::embedded::Embedded;
#[cfg(feature = "http")]
pub use crate::http::Endpoint;
#[cfg(feature = "mounts")]
pub use crate::mounts::{MountState, MountStatus, Mounts};
pub use crate::program::Host;
#[cfg(feature = "scripts")]
pub use crate::scripts::run_script_if_asked;

/// What the `mcpgen` command shares with generated binaries. None of it is stable.
#[doc(hidden)]
pub mod internal {
    #[cfg(feature = "login")]
    pub use crate::commands::LoginCommand;
    #[cfg(feature = "http")]
    pub use crate::commands::token::TokenArgs;
    pub use crate::commands::{Client, DiffFlags, RecordsCommand, ServerCommand};
    pub use crate::description::Description;
    pub use crate::failure::Failure;
    pub use crate::flags::{FilterFlags, ServerFlags};
    pub use crate::functions::LunoraVariables;
    #[cfg(feature = "install")]
    pub use crate::install::{InstallArgs, Launch, ServerVariables, absolute, typed_flags};
    #[cfg(feature = "mounts")]
    pub use crate::mounts::list_source_tools;
    pub use crate::parts::{Reread, ServerSettings};
    pub use crate::program::run_program;
    pub use crate::pull_credentials::{Guess, PullCredentials, PullTarget};
    pub use crate::terminal::print;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/guides/tools.md")]
mod manual {}

#[cfg(all(doctest, feature = "http"))]
#[doc = include_str!("../../docs/guides/extending.md")]
mod manual_of_extending {}

#[cfg(all(doctest, feature = "mounts"))]
#[doc = include_str!("../../docs/guides/mounts.md")]
mod manual_of_mounts {}
