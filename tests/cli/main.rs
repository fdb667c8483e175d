//! The `mcpgen` command and the crates that it writes, run as processes against real sockets.
#![allow(clippy::unwrap_used, reason = "a test's set-up may panic")]

mod architecture;
mod bad_input;
mod bodies;
mod build_script;
mod bundle;
mod check;
mod compiled;
mod configuration;
mod credentials;
mod curation;
#[cfg(unix)]
mod deployed;
mod docs;
mod drift;
mod editions;
mod embedded;
mod encodings;
mod filters;
mod functions;
mod graphql;
mod guards;
mod help;
mod install;
mod interrupted;
mod kept;
mod likely_reads;
mod limits;
mod login;
mod mounts;
mod near_misses;
mod overlays;
#[cfg(unix)]
mod programs;
mod pull;
mod released;
mod replies;
mod repository;
mod search;
mod seeing;
mod serve;
mod stable;
mod support;
mod vendored;
mod waiting;
