//! Serves generated and hand-written tools over MCP.
//!
//! [`#[mcp_tool]`](mcp_tool) makes a function a tool, and a [`Server`] offers it:
//!
//! ```no_run
//! use mcpgen_runtime::{Server, mcp_tool};
//! use schemars::JsonSchema;
//! use serde::Deserialize;
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Sum {
//!     /// The numbers to add.
//!     terms: Vec<f64>,
//! }
//!
//! /// Adds numbers.
//! #[mcp_tool(read)]
//! fn add(sum: Sum) -> f64 {
//!     sum.terms.iter().sum()
//! }
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     Ok(Server::builder("maths").tool(add::tool()).build()?.serve_stdio().await?)
//! }
//! ```

// Lets the macros' absolute paths work inside this crate too.
extern crate self as mcpgen_runtime;

mod api;
mod backend;
mod call;
mod caller;
mod context;
mod deployment;
mod error;
mod exchange;
#[doc(hidden)]
mod expansion;
mod mcp;
mod model;
mod output;
mod paging;
mod poll;
mod progress;
mod rank;
mod schema;
mod secrets;
mod server;
mod shape;
mod tool;

pub use mcpgen_catalog::Effect;
pub use mcpgen_macros::{Model, mcp_tool};
pub use {schemars, serde, serde_json};

pub use crate::api::Api;
#[cfg(fuzzing)]
pub use crate::backend::check_encoding;
pub use crate::backend::{BackendOptions, Credential, OAuth};
pub use crate::call::Call;
pub use crate::caller::Caller;
pub use crate::context::Context;
pub use crate::error::{Error, ErrorCode, Result, SetupError};
pub use crate::model::{DecodeError, File, Maybe, Model};
pub use crate::output::{Content, Output};
pub use crate::server::{Listing, Server, ServerBuilder};
pub use crate::tool::Tool;

/// What mcpgen-host builds on. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use mcpgen_catalog::{Selector, Subject};

    pub use crate::backend::{crypto, suggests_secret};
    pub use crate::caller::Grant;
    pub use crate::deployment::{Agent, agent_tools, convex_tables_tool, lunora_tools};
    pub use crate::exchange::Confirmation;
    #[cfg(feature = "http")]
    pub use crate::mcp::http::{Events, Posted, Reply};
    pub use crate::mcp::relay::{quote, relay};
    pub use crate::mcp::trace::{Span, Traced};
    pub use crate::paging::Paging;
    pub use crate::server::limits::{Limits, Rate};
    pub use crate::server::mount::{Connector, Mount};
    pub use crate::server::oversight::{
        Attempt, Case, Cashier, Charge, Finished, Oversight, PAYMENT_KEY, RECEIPT_KEY,
    };
    pub use crate::server::policy::Refusal;
    pub use crate::server::rules::{Rules, ToolMode, ToolRule};
    pub use crate::server::waiting::{StatusTool, Wait};
    pub use crate::tool::{BoxFuture, Dynamic, Kind};
}

/// What the macros' expansions use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::expansion::*;
    pub use crate::model::derive as model;
}
