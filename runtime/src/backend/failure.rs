//! A reply that is not a success, as an error that the model can act on.

use serde_json::{Map, Value};

use super::reply::Reply;
use crate::secrets::Secrets;
use crate::{Error, ErrorCode};

/// The most of a body that `details` holds.
pub(super) const DETAILS_BYTES: usize = 8 << 10;

/// The most of the backend's own words that the message quotes.
const QUOTE_BYTES: usize = 300;

const REQUEST_ID_HEADERS: [&str; 9] = [
    "x-request-id",
    "request-id",
    "x-github-request-id",
    "x-amzn-requestid",
    "x-amz-request-id",
    "x-ms-request-id",
    "x-correlation-id",
    "x-trace-id",
    "cf-ray",
];

/// Where backends put their own code and their explanation, most specific first.
const CODE_FIELDS: [&str; 8] = [
    "/error/code",
    "/code",
    "/error_code",
    "/errorCode",
    "/errors/0/code",
    "/error/type",
    "/__type",
    "/type",
];
const MESSAGE_FIELDS: [&str; 9] = [
    "/error/message",
    "/message",
    "/error_description",
    "/errorMessage",
    "/detail",
    "/title",
    "/errors/0/message",
    "/errors/0/detail",
    "/error",
];

/// `advice` replaces the next step that the status alone suggests.
pub(super) fn from_reply(mut reply: Reply, advice: Option<&str>, secrets: &Secrets) -> Error {
    let (code, next_step) = classify(&reply);
    let text = reply.media_type.decode(std::mem::take(&mut reply.body));
    // Secrets go before anything is cut, since half of one would no longer be recognised.
    let text = secrets.redact_text(text.trim());
    let json = serde_json::from_str::<Value>(&text).ok();
    let fields = |pointers: &'static [&str]| {
        pointers.iter().filter_map(|pointer| json.as_ref()?.pointer(pointer))
    };

    let mut message = format!("The backend answered {}", reply.status.as_u16());
    if let Some(reason) = reply.status.canonical_reason() {
        message += &format!(" {reason}");
    }
    if let Some(words) = fields(&MESSAGE_FIELDS).find_map(Value::as_str) {
        message += &format!(": {:?}", shorten(words, QUOTE_BYTES));
    }
    message += &format!(". {}", advice.unwrap_or(next_step));

    let mut details = Map::new();
    let is_code = |code: &&Value| code.is_number() || code.as_str().is_some_and(|s| s.len() < 200);
    details.extend(fields(&CODE_FIELDS).find(is_code).map(|code| ("code".into(), code.clone())));
    if !text.is_empty() {
        let whole = json.filter(|json| json.to_string().len() <= DETAILS_BYTES);
        details
            .insert("body".into(), whole.unwrap_or_else(|| shorten(&text, DETAILS_BYTES).into()));
    }

    let mut error = Error::new(code, message).with_status(reply.status.as_u16());
    if !details.is_empty() {
        error = error.with_details(details.into());
    }
    if let Some(delay) = reply.retry_after() {
        error = error.with_retry_after(delay);
    }
    match REQUEST_ID_HEADERS.iter().find_map(|name| reply.header(*name)) {
        Some(id) => error.with_request_id(shorten(&secrets.redact_text(id), QUOTE_BYTES)),
        None => error,
    }
}

pub(super) fn classify(reply: &Reply) -> (ErrorCode, &'static str) {
    const RATE_LIMITED: (ErrorCode, &str) = (ErrorCode::RateLimited, "Wait, then call again.");
    match reply.status.as_u16() {
        400 | 422 => (ErrorCode::InvalidArguments, "Correct the arguments and call again."),
        401 => (
            ErrorCode::Unauthenticated,
            "The credential is wrong or has expired; ask the user to renew it.",
        ),
        403 if reply.is_out_of_quota() || reply.retry_after().is_some() => RATE_LIMITED,
        403 => (ErrorCode::Denied, "The credential does not permit this; ask the user for access."),
        404 | 410 => (ErrorCode::NotFound, "Check the names and ids in the arguments."),
        408 | 504 => (ErrorCode::Timeout, "Try again later."),
        409 | 412 => (ErrorCode::BackendError, "Read the current state before calling again."),
        413 | 414 | 431 => (ErrorCode::TooLarge, "Send less in one call."),
        429 => RATE_LIMITED,
        502 | 503 => (ErrorCode::Unavailable, "Try again later."),
        _ => (ErrorCode::BackendError, "The same call is unlikely to succeed."),
    }
}

pub(super) fn shorten(text: &str, limit: usize) -> String {
    match (0..=limit).rfind(|&end| text.is_char_boundary(end)) {
        Some(end) if text.len() > limit => format!("{}… (cut)", &text[..end]),
        _ => text.to_owned(),
    }
}
