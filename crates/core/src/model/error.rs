//! Why JSON did not decode.

use std::fmt;

use serde_json::Value;

/// JSON that does not fit a [`Model`](super::Model), and the place where it does not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DecodeError(Box<Mismatch>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Mismatch {
    message: String,
    /// Innermost first, as the error collects them on its way out.
    steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Step {
    Key(String),
    Index(usize),
}

impl DecodeError {
    /// An error about the value that is being decoded.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Mismatch { message: message.into(), steps: Vec::new() }))
    }

    /// Names the kind of value that was found and never the value, which may be a secret.
    pub(super) fn expected(wanted: &str, found: &Value) -> Self {
        let found = match found {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "an object",
        };
        Self::new(format!("expected {wanted}, found {found}"))
    }

    pub(super) fn at_key(mut self, key: &str) -> Self {
        self.0.steps.push(Step::Key(key.to_owned()));
        self
    }

    pub(super) fn at_index(mut self, index: usize) -> Self {
        self.0.steps.push(Step::Index(index));
        self
    }

    pub(super) fn depth(&self) -> usize {
        self.0.steps.len()
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.steps.iter().rev().enumerate() {
            match step {
                Step::Key(key) if position == 0 => write!(f, "{}", key.escape_debug())?,
                Step::Key(key) => write!(f, ".{}", key.escape_debug())?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        let separator = if self.0.steps.is_empty() { "" } else { ": " };
        write!(f, "{separator}{}", self.0.message)
    }
}

impl std::error::Error for DecodeError {}
