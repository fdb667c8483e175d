//! The runtime's replies as axum's.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::body::Frame;
use mcpgen_runtime::internal::{Events, Reply};

pub(super) fn respond(reply: Reply) -> Response {
    match reply {
        Reply::Accepted => StatusCode::ACCEPTED.into_response(),
        Reply::Json(status, json) => {
            let mut response = Response::new(Body::from(json));
            *response.status_mut() = status;
            with_header(response, CONTENT_TYPE, HeaderValue::from_static("application/json"))
        }
        Reply::Events(events) => {
            let headers = [
                (CONTENT_TYPE, "text/event-stream"),
                (CACHE_CONTROL, "no-cache"),
                // nginx would hold progress back otherwise.
                (HeaderName::from_static("x-accel-buffering"), "no"),
            ];
            (headers, Body::new(EventStream(events))).into_response()
        }
    }
}

pub(super) fn refuse(status: StatusCode, message: impl Into<String>) -> Response {
    respond(Reply::refusal(status, message))
}

pub(super) fn with_header(
    mut response: Response,
    name: HeaderName,
    value: impl TryInto<HeaderValue>,
) -> Response {
    if let Ok(value) = value.try_into() {
        response.headers_mut().append(name, value);
    }
    response
}

struct EventStream(Box<Events>);

impl HttpBody for EventStream {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_next(task).map(|event| event.map(|event| Ok(Frame::data(event.into()))))
    }
}
