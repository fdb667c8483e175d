//! The `mcpgen` command and the crates that it writes, run as processes against real sockets.

mod bad_input;
mod build_script;
mod compiled;
mod docs;
mod pull;
mod serve;
mod support;
