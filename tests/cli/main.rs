//! The `mcpgen` command and the crates that it writes, run as processes against real sockets.
#![allow(clippy::unwrap_used, reason = "a test's set-up may panic")]

mod architecture;
mod bad_input;
mod build_script;
mod check;
mod compiled;
mod curation;
mod docs;
mod drift;
mod embedded;
mod filters;
mod functions;
mod help;
mod install;
mod limits;
mod mounts;
mod overlays;
mod pull;
mod released;
mod search;
mod serve;
mod support;
mod waiting;
