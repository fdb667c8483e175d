//! The Model Context Protocol. Nothing outside this folder names rmcp's types.

mod call;
mod handler;
#[cfg(feature = "http")]
pub(crate) mod http;
pub(crate) mod relay;
mod results;
mod stdio;
pub(crate) mod trace;
mod user;
mod wire;
