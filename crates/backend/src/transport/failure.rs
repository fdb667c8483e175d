//! A reply that is not a success, as an error that the model can act on.

use mcpgen_core::error::{ErrorExt, Quote};
use mcpgen_core::json_text::without_lone_surrogates;
use mcpgen_core::{Error, ErrorCode};
use serde_json::{Map, Value};

use super::reply::HttpReply;

/// The most of the backend's own words that the message quotes, and the longest id or code.
pub(crate) const QUOTE_BYTES: usize = 300;

const LONGEST_SECRET: usize = 8 << 10;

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
pub(crate) fn from_reply(mut reply: HttpReply, advice: Option<&str>) -> Error {
    let (code, next_step) = classify(&reply);
    let text = reply.media_type.decode(std::mem::take(&mut reply.body));
    // The last word of a body that was cut off may be half of a secret, which nothing recognises.
    let is_cut_off = |c: char| reply.cut.is_some() && !c.is_whitespace() && !"\"<>,".contains(c);
    let whole_words = text.trim_end_matches(is_cut_off);
    let text = if text.len() - whole_words.len() > LONGEST_SECRET { &text } else { whole_words };
    let text = text.trim();
    let json = serde_json::from_str::<Value>(&without_lone_surrogates(text.to_owned())).ok();
    let fields = |pointers: &'static [&str]| {
        pointers.iter().filter_map(|pointer| json.as_ref()?.pointer(pointer))
    };

    let reason = reply.status.canonical_reason().map(|it| format!(" {it}")).unwrap_or_default();
    let before = format!("The backend answered {}{reason}", reply.status.as_u16());
    let words = fields(&MESSAGE_FIELDS).find_map(Value::as_str).unwrap_or_default();
    let after = format!(". {}", advice.unwrap_or(next_step));
    let mut error = Error::quoting(code, &before, Quote::set_off(words, QUOTE_BYTES), &after)
        .with_status(reply.status.as_u16());

    let is_short = |text: &str| text.len() <= QUOTE_BYTES;
    let is_code = |code: &&Value| code.is_number() || code.as_str().is_some_and(is_short);
    let mut details = Map::new();
    details.extend(fields(&CODE_FIELDS).find(is_code).map(|code| ("code".into(), code.clone())));
    if let Some(raw) = error.reply_mut() {
        raw.is_broken_json = json.is_none() && reply.media_type.is_json();
    }
    if !text.is_empty() {
        details.insert("body".into(), json.unwrap_or_else(|| text.into()));
        error = error.with_details(details.into());
    }
    if let Some(delay) = reply.retry_after() {
        error = error.with_retry_after(delay);
    }
    match REQUEST_ID_HEADERS.iter().find_map(|name| reply.header(*name).filter(|id| is_short(id))) {
        Some(id) => error.with_request_id(id),
        None => error,
    }
}

/// The error code for a status, and the next step for the caller.
pub(crate) fn classify(reply: &HttpReply) -> (ErrorCode, &'static str) {
    match reply.status.as_u16() {
        403 if reply.is_out_of_quota() || reply.retry_after().is_some() => classify_status(429),
        status => classify_status(status),
    }
}

pub(crate) fn classify_status(status: u16) -> (ErrorCode, &'static str) {
    match status {
        400 | 422 => (ErrorCode::InvalidArguments, "Correct the arguments and call again."),
        401 => (
            ErrorCode::Unauthenticated,
            "The credential is wrong or has expired; ask the user to renew it.",
        ),
        403 => (ErrorCode::Denied, "The credential does not permit this; ask the user for access."),
        404 | 410 => (ErrorCode::NotFound, "Check the names and ids in the arguments."),
        408 | 504 => (ErrorCode::Timeout, "Try again later."),
        409 | 412 => (ErrorCode::BackendError, "Read the current state before calling again."),
        413 | 414 | 431 => (ErrorCode::TooLarge, "Send less in one call."),
        429 => (ErrorCode::RateLimited, "Wait, then call again."),
        502 | 503 => (ErrorCode::Unavailable, "Try again later."),
        _ => (ErrorCode::BackendError, "The same call is unlikely to succeed."),
    }
}
