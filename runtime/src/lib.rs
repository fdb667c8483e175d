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
//!
//! # Features
//!
//! - `backend` (default): calls the operations of an [`Api`] over HTTP.
//! - `search` (default): `find_tools` and `call_tool`, in place of a list that is too long.
//!
//! Without them a server of hand-written tools compiles no HTTP client and no TLS.

// Lets the macros' absolute paths work inside this crate too.
extern crate self as mcpgen_runtime;

mod backend;
mod context;
mod directory;
mod hooks;
mod mcp;
mod pipeline;
#[cfg(feature = "backend")]
mod poll;
mod server;
mod tool;

#[cfg(feature = "backend")]
#[doc(inline)]
pub use mcpgen_backend::{BackendOptions, Credential, OAuth};
#[doc(inline)]
pub use mcpgen_catalog::Effect;
#[doc(inline)]
pub use mcpgen_core::model::IntoField;
#[doc(inline)]
pub use mcpgen_core::{
    Content, DecodeError, Error, ErrorCode, File, Maybe, Model, Output, Result, SetupError,
};
pub use mcpgen_macros::{Model, include_lock, mcp_prompt, mcp_resource, mcp_tool};
pub use {schemars, serde, serde_json};

pub use crate::backend::api::Api;
pub use crate::backend::double::TestDouble;
pub use crate::backend::{Backend, BackendCall};
pub use crate::context::Context;
pub use crate::context::ask::AskError;
pub use crate::context::call::Call;
pub use crate::context::caller::Caller;
pub use crate::context::pages::Paged;
pub use crate::context::reply::Reply;
pub use crate::directory::listing::Listing;
pub use crate::hooks::FinishedCall;
pub use crate::server::Server;
pub use crate::server::builder::ServerBuilder;
pub use crate::tool::library::{Prompt, PromptMessage, Resource};
pub use crate::tool::{Tool, ToolBuilder};

/// What mcpgen-host and mcpgen-records build on. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use mcpgen_schema::size_in_codex;

    pub use crate::backend::api::api_of;
    pub use crate::context::caller::{
        Grant, kept_credential, require_own_credential, with_forwarded, with_kept_credential,
    };
    pub use crate::context::forwarded::{ForwardedHeader, owner_of};
    pub use crate::context::request::{ClientRequest, Confirmation};
    pub use crate::context::{
        BoxFuture, deadline_of, enclosing_work, secrets_of, trace_headers_of,
    };
    pub use crate::directory::Directory;
    pub use crate::directory::policy::Refusal;
    pub use crate::hooks::{
        Attempt, CallHooks, CallRecord, Charge, Demand, PaymentProvider, Purpose,
    };
    #[cfg(feature = "http")]
    pub use crate::mcp::http::{Events, Posted, Reply, RunningCalls};
    #[cfg(feature = "backend")]
    pub use crate::poll::{Polled, poll};
    #[cfg(feature = "backend")]
    pub use crate::server::hosting::{
        LiveOperation, Mount, MountedLibrary, dry_run, own_http_backend,
    };
    #[cfg(feature = "backend")]
    pub use crate::server::identity::{IdentityCheck, uses_operators_means};
    #[cfg(feature = "backend")]
    pub use crate::server::script_calls::ScriptCalls;
    pub use crate::server::settings::Settings;
    pub use crate::server::share_of;
    pub use crate::server::succession::{has_calls, is_same, secrets_of_server, take_over};
    pub use crate::tool::ToolKind;
    pub use crate::tool::library::output_of_messages;
    pub use crate::tool::uri_template::mounted_uri_prefix;
}

/// What the macros' expansions use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use mcpgen_core::model::derive as model;

    pub use crate::tool::expansion::*;
    pub use crate::tool::library_expansion::*;
    pub use crate::tool::locked::LockedSchema;
}
