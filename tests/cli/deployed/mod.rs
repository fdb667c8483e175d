//! `mcpgen serve --http` as an operator deploys it: with callers, a state database and prices.
//!
//! These tests know the process only from outside, by what the pages under `docs/` promise.

mod approvals;
mod approvers;
mod aws;
mod cookies;
mod csrf;
mod decisions;
mod entries;
mod exchange;
mod forwarded;
mod http;
mod isolation;
mod journal;
mod log;
mod messages;
mod numbers;
mod oauth;
mod payments;
mod reload;
mod scripts;
mod sign_in;
mod supplied;
mod support;
mod tokens;
mod traces;
mod works;

pub(crate) use self::support::{Caller, Server};
