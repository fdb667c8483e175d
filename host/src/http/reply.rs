//! The runtime's replies as axum's.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{StreamExt, poll_fn};
use mcpgen_runtime::internal::Reply;

pub(super) fn respond(reply: Reply) -> Response {
    match reply {
        Reply::Accepted => StatusCode::ACCEPTED.into_response(),
        Reply::Json(status, json) => {
            let mut response = Response::new(Body::from(json));
            *response.status_mut() = status;
            with_header(response, CONTENT_TYPE, HeaderValue::from_static("application/json"))
        }
        Reply::Welcome(json) => {
            let response = respond(Reply::Json(StatusCode::OK, json));
            let Ok(session) = mcpgen_backend::random_uuid() else { return response };
            with_header(response, HeaderName::from_static("mcp-session-id"), session)
        }
        Reply::Events(mut events) => {
            let headers = [
                (CONTENT_TYPE, "text/event-stream"),
                (CACHE_CONTROL, "no-cache"),
                // nginx would hold progress back otherwise.
                (HeaderName::from_static("x-accel-buffering"), "no"),
            ];
            let events = poll_fn(move |task| events.poll_next(task)).map(Ok::<_, Infallible>);
            (headers, Body::from_stream(events)).into_response()
        }
    }
}

pub(super) fn refuse(status: StatusCode, message: impl Into<String>) -> Response {
    respond(Reply::refusal(status, message))
}

pub(crate) fn with_header(
    mut response: Response,
    name: HeaderName,
    value: impl TryInto<HeaderValue>,
) -> Response {
    if let Ok(value) = value.try_into() {
        response.headers_mut().append(name, value);
    }
    response
}
