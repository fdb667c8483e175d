//! Serves generated and hand-written tools over MCP.

// Lets the macros' absolute paths work inside this crate too.
extern crate self as mcpgen_runtime;

mod backend;
mod error;
mod model;
mod output;
mod progress;
mod schema;
mod secrets;

pub use mcpgen_macros::Model;
pub use {schemars, serde, serde_json};

pub use crate::backend::{BackendOptions, Credential, OAuth};
pub use crate::error::{Error, ErrorCode, Result, SetupError};
pub use crate::model::{DecodeError, File, Maybe, Model};
pub use crate::output::{Content, Output};

/// What the macros' expansions use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::model::derive as model;
}
