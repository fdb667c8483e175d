//! How a call fails.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

/// The result of a tool or of a call to one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call, as the model is told of it.
///
/// The message should say what happened and what to do next.
///
/// ```
/// use mcpgen_runtime::{Error, ErrorCode};
///
/// let error = Error::new(ErrorCode::NotFound, "No shelf 7; list_shelves has their numbers.");
/// assert!(!error.is_retryable());
/// ```
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Error(Box<Fields>);

#[derive(Debug, Clone, Serialize)]
struct Fields {
    code: ErrorCode,
    message: String,
    retryable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    issues: Vec<Issue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<String>,
    #[serde(skip)]
    demand: Option<Value>,
    #[serde(skip)]
    is_in_doubt: bool,
}

/// The kind of an [`Error`], for programs to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorCode {
    /// The arguments were refused, by us or by the backend.
    InvalidArguments,
    /// The tool or the thing it names does not exist.
    NotFound,
    /// This server's policy forbids the call.
    Blocked,
    /// A person must allow the call first.
    NeedsApproval,
    /// A person, or the backend, forbids the call.
    Denied,
    /// The tool has a price, and the call brought no payment that can be used.
    PaymentRequired,
    /// A credential is missing, wrong or expired.
    Unauthenticated,
    /// Too many calls were made.
    RateLimited,
    /// No answer came in time.
    Timeout,
    /// The backend cannot be reached, or is out of service.
    Unavailable,
    /// The backend failed in another way.
    BackendError,
    /// The request or the reply is over a limit of size.
    TooLarge,
    /// Another limit was reached.
    LimitReached,
    /// The tool itself is at fault.
    Internal,
}

impl ErrorCode {
    /// The code as it is written in results and logs, such as `rate_limited`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidArguments => "invalid_arguments",
            Self::NotFound => "not_found",
            Self::Blocked => "blocked",
            Self::NeedsApproval => "needs_approval",
            Self::Denied => "denied",
            Self::PaymentRequired => "payment_required",
            Self::Unauthenticated => "unauthenticated",
            Self::RateLimited => "rate_limited",
            Self::Timeout => "timeout",
            Self::Unavailable => "unavailable",
            Self::BackendError => "backend_error",
            Self::TooLarge => "too_large",
            Self::LimitReached => "limit_reached",
            Self::Internal => "internal",
        }
    }
}

impl Serialize for ErrorCode {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// One fault in a call's arguments.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Issue {
    /// Where, such as `body.labels[2]`.
    pub path: String,
    pub message: String,
}

impl Error {
    /// An error that is retryable when its code suggests so.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(Box::new(Fields {
            code,
            message: message.into(),
            retryable: matches!(
                code,
                ErrorCode::RateLimited | ErrorCode::Timeout | ErrorCode::Unavailable
            ),
            status: None,
            retry_after_ms: None,
            request_id: None,
            issues: Vec::new(),
            details: None,
            approval: None,
            demand: None,
            is_in_doubt: false,
        }))
    }

    /// A fault of the tool itself; it fits `map_err`.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorCode::Internal, cause.to_string())
    }

    pub(crate) fn panicked() -> Self {
        Self::internal("The tool crashed. The server's log has the cause; other tools still work.")
    }

    /// Refuses one argument, given by its path, such as `body.labels[2]`.
    pub fn invalid_argument(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self::from_issues(vec![Issue { path: path.into(), message: message.into() }])
    }

    pub(crate) fn from_issues(issues: Vec<Issue>) -> Self {
        let faults: Vec<_> = issues.iter().map(Issue::to_string).collect();
        let message =
            format!("Invalid arguments. {}. Correct them and call again.", faults.join("; "));
        let mut error = Self::new(ErrorCode::InvalidArguments, message);
        error.0.issues = issues;
        error
    }

    /// The same failure, under another code and in other words.
    pub(crate) fn reworded(mut self, code: ErrorCode, message: String) -> Self {
        (self.0.code, self.0.message) = (code, message);
        self
    }

    /// Adds a sentence to the message.
    pub(crate) fn with_advice(mut self, advice: &str) -> Self {
        self.0.message.extend([" ", advice]);
        self
    }

    /// Says whether the same call may succeed later.
    #[must_use]
    pub fn with_retryable(mut self, retryable: bool) -> Self {
        self.0.retryable = retryable;
        self
    }

    /// Says how long to wait before calling again.
    #[must_use]
    pub fn with_retry_after(mut self, delay: Duration) -> Self {
        self.0.retry_after_ms = Some(delay.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Adds the backend's HTTP status.
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Adds the id under which the backend logged the request.
    #[must_use]
    pub fn with_request_id(mut self, id: impl Into<String>) -> Self {
        self.0.request_id = Some(id.into());
        self
    }

    /// Adds what the backend said, or other data that helps the model react.
    #[must_use]
    pub fn with_details(mut self, details: Value) -> Self {
        self.0.details = Some(details);
        self
    }

    /// Names the approval that the call waits for.
    #[doc(hidden)]
    #[must_use]
    pub fn with_approval(mut self, id: impl Into<String>) -> Self {
        self.0.approval = Some(id.into());
        self
    }

    /// Answers a client with this object in place of our own, as a payment protocol demands.
    #[doc(hidden)]
    #[must_use]
    pub fn with_demand(mut self, demand: Value) -> Self {
        self.0.demand = Some(demand);
        self
    }

    /// Marks a write that may have been carried out, and so must not be repeated blindly.
    #[doc(hidden)]
    #[must_use]
    pub fn in_doubt(mut self) -> Self {
        (self.0.is_in_doubt, self.0.retryable) = (true, false);
        self
    }

    #[doc(hidden)]
    pub fn is_in_doubt(&self) -> bool {
        self.0.is_in_doubt
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after_ms.map(Duration::from_millis)
    }

    pub(crate) fn demand(&self) -> Option<&Value> {
        self.0.demand.as_ref()
    }

    /// The kind of failure.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// What happened and what to do next.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the same call may succeed later.
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// The backend's HTTP status, if it answered.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// What the backend said, if anything.
    pub fn details(&self) -> Option<&Value> {
        self.0.details.as_ref()
    }

    /// The text that the model reads: `{"error": {...}}`.
    pub fn to_json(&self) -> String {
        serde_json::json!({ "error": self }).to_string()
    }

    /// Rewrites every text that came from outside, to take secrets out of it.
    pub(crate) fn edit_texts(&mut self, edit: &dyn Fn(&mut String)) {
        edit(&mut self.0.message);
        self.0.request_id.iter_mut().for_each(edit);
        self.0.issues.iter_mut().for_each(|issue| edit(&mut issue.message));
        self.0.details.iter_mut().for_each(|details| edit_strings(details, edit));
    }
}

pub(crate) fn edit_strings(value: &mut Value, edit: &dyn Fn(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(fields) => {
            for (mut key, mut field) in std::mem::take(fields) {
                edit(&mut key);
                edit_strings(&mut field, edit);
                fields.insert(key, field);
            }
        }
        _ => {}
    }
}

impl fmt::Display for Issue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => f.write_str(&self.message),
            path => write!(f, "`{path}`: {}", self.message),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::internal(cause)
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::internal(cause)
    }
}

/// Why a server cannot start: a fault in its configuration or in its set of tools.
#[derive(Debug, Clone)]
pub struct SetupError(String);

impl SetupError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SetupError {}
