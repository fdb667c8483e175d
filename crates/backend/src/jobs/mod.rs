//! Operations that go on after their reply: reading their status, and sealing the way back to one.

mod seal;

use mcpgen_core::Output;
use mcpgen_core::json_text::scan;
use serde_json::Value;

pub use self::seal::{KeySource, Seal, fingerprint};
use crate::transport::reply::ReplyHead;

const ACCEPTED: u16 = 202;

/// What backends call a job that has not ended, without spaces, dashes and underscores.
const RUNNING: &[&str] = &[
    "accepted",
    "creating",
    "inprogress",
    "notstarted",
    "pending",
    "processing",
    "provisioning",
    "queued",
    "running",
    "scheduled",
    "started",
    "submitted",
    "waiting",
];

/// The state that a status reply names, at `path` or else under a usual name, and whether the job
/// still runs. `done` lists the final states, where the usual words would be misread.
pub fn read_state(report: &Output, path: Option<&str>, done: &[String]) -> (String, bool) {
    let state = match path {
        Some(path) => field(report, path),
        None => field(report, "status").or_else(|| field(report, "state")),
    };
    let state = state.unwrap_or_default();
    let is_running = if done.is_empty() {
        let word = state.to_lowercase().replace([' ', '-', '_'], "");
        is_accepted(report) || RUNNING.contains(&word.as_str())
    } else {
        !done.iter().any(|done| done.eq_ignore_ascii_case(&state))
    };
    (state, is_running)
}

/// Whether the backend answered 202.
pub fn is_accepted(reply: &Output) -> bool {
    ReplyHead::of(reply).is_some_and(|head| head.status == ACCEPTED)
}

/// A short scalar at a dotted path, as text.
pub fn field(reply: &Output, path: &str) -> Option<String> {
    let json = scan::find(reply.as_json()?, path).filter(|json| json.len() <= 2048)?;
    match json.parse().ok()? {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(json.to_owned()),
        _ => None,
    }
}
