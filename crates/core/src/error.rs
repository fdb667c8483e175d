//! How a call fails.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::Extension;
use crate::text::{Length, cut};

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
#[derive(Debug, Clone, Serialize, thiserror::Error)]
#[serde(transparent)]
#[error("{}", .0.message)]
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
    #[serde(skip_serializing_if = "Option::is_none")]
    approval_url: Option<String>,
    #[serde(skip)]
    extension: Extension,
    #[serde(skip)]
    is_in_doubt: bool,
    #[serde(skip)]
    is_unsent: bool,
    #[serde(skip)]
    reply: Option<RawReply>,
}

/// The most that each member of `details` holds of a backend's reply.
const DETAILS_BYTES: usize = 8 << 10;

/// What a backend said, whole. It stays out of the message until masks and redaction have seen it,
/// since they would not recognise what a cut has left of a value.
#[derive(Debug, Clone, Default)]
pub struct RawReply {
    /// Its own words on the failure.
    pub quote: Option<Quote>,
    /// Whether it was labelled as JSON and is none, so that `details.body` holds it as text.
    pub is_broken_json: bool,
    /// What the message says after the quote.
    rest: String,
}

/// A backend's words, and how a message shows them.
#[derive(Debug, Clone)]
pub struct Quote {
    /// Whole, and not escaped.
    pub words: String,
    max_bytes: usize,
    is_set_off: bool,
}

impl Quote {
    /// Words that are shown as they are.
    pub fn plain(words: &str, max_bytes: usize) -> Option<Self> {
        let words = words.trim().to_owned();
        (!words.is_empty()).then_some(Self { words, max_bytes, is_set_off: false })
    }

    /// Words that are shown after a colon and in quotation marks.
    pub fn set_off(words: &str, max_bytes: usize) -> Option<Self> {
        Self::plain(words, max_bytes).map(|quote| Self { is_set_off: true, ..quote })
    }
}

/// The kind of an [`Error`], for programs to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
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
    /// The tool has a question for the user, which is not answered or cannot be asked.
    NeedsAnswer,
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
            Self::NeedsAnswer => "needs_answer",
        }
    }
}

/// One fault in a call's arguments.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Issue {
    /// Where, such as `body.labels[2]`.
    pub path: String,
    /// What is wrong there.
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
            approval_url: None,
            extension: Extension::default(),
            is_in_doubt: false,
            is_unsent: false,
            reply: None,
        }))
    }

    /// A fault of the tool itself; it fits `map_err`.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorCode::Internal, cause.to_string())
    }

    /// Refuses one argument, given by its path, such as `body.labels[2]`.
    pub fn invalid_argument(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self::from_issues(vec![Issue { path: path.into(), message: message.into() }])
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

    /// Marks a write that may have been carried out, and so must not be repeated blindly.
    #[must_use]
    pub fn in_doubt(mut self) -> Self {
        (self.0.is_in_doubt, self.0.retryable) = (true, false);
        self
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

    /// Whether it is a write that [may have been carried out](Self::in_doubt).
    pub fn is_in_doubt(&self) -> bool {
        self.0.is_in_doubt
    }

    /// How long to wait before calling again, if that is known.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after_ms.map(Duration::from_millis)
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
}

/// What our own crates do with an [`Error`], and users cannot.
pub trait ErrorExt {
    /// Refuses arguments for these reasons.
    fn from_issues(issues: Vec<Issue>) -> Self;
    /// The same failure, under another code and in other words.
    fn reworded(self, code: ErrorCode, message: String) -> Self;
    /// Adds a sentence to the message.
    fn with_advice(self, advice: &str) -> Self;
    /// Names the approval that the call waits for, and where a person can decide on it.
    fn with_approval(self, id: String, url: Option<String>) -> Self;
    /// The id of that approval.
    fn approval(&self) -> Option<&str>;
    /// The link to it.
    fn approval_url(&self) -> Option<&str>;
    /// The id under which the backend logged the request.
    fn request_id(&self) -> Option<&str>;
    /// Vouches that no request of the call can have reached its backend.
    fn unsent(self) -> Self;
    /// Whether it is [`unsent`](Self::unsent). The mark goes, since it says nothing of a call that
    /// passes the error on.
    fn take_unsent(&mut self) -> bool;
    /// Adds what only one protocol knows.
    fn with_extension(self, extension: Extension) -> Self;
    /// What was added by [`with_extension`](Self::with_extension).
    fn extension(&self) -> &Extension;
    /// An error made from a backend's reply, whose `details` may be of any size. Its message has the
    /// quote between `before` and `after` once the reply is [admitted](Self::admit_reply).
    fn quoting(code: ErrorCode, before: &str, quote: Option<Quote>, after: &str) -> Self;
    /// The reply that it was made from, until that is admitted.
    fn reply_mut(&mut self) -> Option<&mut RawReply>;
    /// Every text but those in `details`.
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String>;
    /// The details, to be changed.
    fn details_mut(&mut self) -> Option<&mut Value>;
    /// Puts the quote into the message, and cuts it and the details to size.
    fn admit_reply(&mut self);
}

impl ErrorExt for Error {
    fn from_issues(issues: Vec<Issue>) -> Self {
        let faults: Vec<_> = issues.iter().map(Issue::to_string).collect();
        let faults = faults.join("; ");
        let stop = if faults.ends_with('?') { "" } else { "." };
        let message = format!("Invalid arguments. {faults}{stop} Correct them and call again.");
        let mut error = Self::new(ErrorCode::InvalidArguments, message);
        error.0.issues = issues;
        error
    }

    fn reworded(mut self, code: ErrorCode, message: String) -> Self {
        (self.0.code, self.0.message) = (code, message);
        self.0.reply.iter_mut().for_each(|reply| reply.quote = None);
        self
    }

    fn with_advice(mut self, advice: &str) -> Self {
        self.0.message.extend([" ", advice]);
        self.0.reply.iter_mut().for_each(|reply| reply.rest.extend([" ", advice]));
        self
    }

    fn with_approval(mut self, id: String, url: Option<String>) -> Self {
        (self.0.approval, self.0.approval_url) = (Some(id), url);
        self
    }

    fn approval(&self) -> Option<&str> {
        self.0.approval.as_deref()
    }

    fn approval_url(&self) -> Option<&str> {
        self.0.approval_url.as_deref()
    }

    fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }

    fn unsent(mut self) -> Self {
        self.0.is_unsent = true;
        self
    }

    fn take_unsent(&mut self) -> bool {
        std::mem::take(&mut self.0.is_unsent)
    }

    fn with_extension(mut self, extension: Extension) -> Self {
        self.0.extension = extension;
        self
    }

    fn extension(&self) -> &Extension {
        &self.0.extension
    }

    fn quoting(code: ErrorCode, before: &str, quote: Option<Quote>, after: &str) -> Self {
        let mut error = Self::new(code, [before, after].concat());
        error.0.reply = Some(RawReply { quote, is_broken_json: false, rest: after.to_owned() });
        error
    }

    fn reply_mut(&mut self) -> Option<&mut RawReply> {
        self.0.reply.as_mut()
    }

    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let Fields { message, request_id, issues, reply, .. } = &mut *self.0;
        let quoted = reply.iter_mut().flat_map(|RawReply { quote, rest, .. }| {
            quote.iter_mut().map(|quote| &mut quote.words).chain([rest])
        });
        let issues = issues.iter_mut().flat_map(|issue| [&mut issue.path, &mut issue.message]);
        [message].into_iter().chain(request_id).chain(issues).chain(quoted)
    }

    fn details_mut(&mut self) -> Option<&mut Value> {
        self.0.details.as_mut()
    }

    fn admit_reply(&mut self) {
        let Some(RawReply { quote, rest, .. }) = self.0.reply.take() else { return };
        let shorten = |text: &str, bytes| cut(text, Length::Bytes(bytes), "… (cut)").into_owned();
        if let Some(Quote { words, max_bytes, is_set_off }) = quote {
            let words = shorten(&words, max_bytes);
            let words = if is_set_off { format!(": {words:?}") } else { words };
            let at = self.0.message.strip_suffix(&rest).unwrap_or(&self.0.message).len();
            self.0.message.insert_str(at, &words);
        }
        let members = self.0.details.iter_mut().filter_map(Value::as_object_mut);
        for member in members.flat_map(|members| members.values_mut()) {
            let text = member.as_str().map_or_else(|| member.to_string(), str::to_owned);
            if text.len() > DETAILS_BYTES {
                *member = shorten(&text, DETAILS_BYTES).into();
            }
        }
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
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(String);

impl SetupError {
    /// The message should name the cause and the next step.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}
