//! What the server and the engine say to each other, one JSON value to a line.
//!
//! The server sends a [`Start`], and then a [`reply`] for each call.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::output::{OutputParts, Payload};
use mcpgen_runtime::{Content, Error};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// The calls of one script that run at once. The engine holds further ones back.
pub(super) const PARALLEL_CALLS: usize = 8;

/// How much of what a script logs comes back.
pub(super) const MAX_LOG_CHARS: usize = 4000;

#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub code: String,
    /// In bytes.
    pub memory: usize,
}

/// What the engine says. It runs a model's code, so the server trusts none of it.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Message {
    Call(Call),
    Log(String),
    Returned(Box<RawValue>),
    Threw(Thrown),
    OutOfMemory,
}

/// Calls are numbered from 0, in the order in which they are sent.
#[derive(Deserialize)]
pub(super) struct Call {
    pub tool: String,
    pub arguments: Box<RawValue>,
    pub line: Option<u32>,
}

/// What a script threw and did not catch.
#[derive(Deserialize)]
pub(super) struct Thrown {
    pub message: String,
    pub line: Option<u32>,
    /// The number of the call whose error it is.
    pub call: Option<usize>,
}

/// The line that answers a call. JSON is passed on as text, which keeps its numbers.
pub(super) fn reply(call: usize, outcome: Result<&OutputParts, &Error>) -> String {
    let output = match outcome {
        Ok(output) => output,
        Err(error) => return format!("{}\n", json!({"call": call, "error": error})),
    };
    let value = match &output.payload {
        Payload::Json(json) => json,
        Payload::Empty(_) => "null",
        Payload::Content(pieces) => &match pieces.as_slice() {
            [only] => piece(only).to_string(),
            _ => Value::from_iter(pieces.iter().map(piece)).to_string(),
        },
    };
    let notes = long_numbers::to_string(&output.notes.clone().into());
    format!("{{\"call\":{call},\"notes\":{notes},\"value\":{value}}}\n")
}

fn piece(content: &Content) -> Value {
    content.as_text().map(Value::from).unwrap_or_else(|| {
        let base64 = BASE64_STANDARD.encode(content.as_bytes());
        json!({"content_type": content.media_type(), "base64": base64})
    })
}
