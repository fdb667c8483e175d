//! The Model Context Protocol. Nothing outside this folder names rmcp's types.

mod call;
mod changes;
mod handler;
#[cfg(feature = "http")]
pub(crate) mod http;
mod ids;
mod incoming;
mod library;
mod results;
#[cfg(feature = "backend")]
mod rounds;
mod stdio;
mod user;
mod wire;
