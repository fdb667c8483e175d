//! Serves generated and hand-written tools over MCP.

mod error;
mod output;
mod progress;

pub use crate::error::{Error, ErrorCode, Result, SetupError};
pub use crate::output::{Content, Output};
