//! What a POST is answered with.

use std::task::{Context, Poll};
use std::time::Duration;

use http::StatusCode;
use rmcp::ErrorData;
use rmcp::model::{ErrorCode, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use tokio::sync::mpsc;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_util::sync::DropGuard;

use crate::mcp::wire::encode;

/// Proxies close a stream that is silent for a minute or less.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// What a POST is answered with.
#[derive(Debug)]
pub enum Reply {
    /// 202, without a body.
    Accepted,
    /// One JSON-RPC message, or the array that answers a batch.
    Json(StatusCode, Vec<u8>),
    /// 200, with the answer to `initialize`. It takes a random `Mcp-Session-Id`, by which
    /// [`RunningCalls`](super::RunningCalls) tells clients apart.
    Welcome(Vec<u8>),
    /// 200, with notifications and then the result as `text/event-stream`.
    Events(Box<Events>),
}

/// A stream of server-sent events. Dropping it cancels the request.
#[derive(Debug)]
pub struct Events {
    first: Option<ServerJsonRpcMessage>,
    rest: mpsc::Receiver<ServerJsonRpcMessage>,
    is_answered: bool,
    keep_alive: Interval,
    _wanted: DropGuard,
}

impl Reply {
    /// A JSON-RPC error for a request that was not read.
    pub fn refusal(status: StatusCode, message: impl Into<String>) -> Self {
        Self::error(status, None, ErrorData::invalid_request(message.into(), None))
    }

    pub(super) fn error(status: StatusCode, id: Option<RequestId>, error: ErrorData) -> Self {
        Self::json(status, JsonRpcMessage::error(error, id))
    }

    pub(super) fn json(status: StatusCode, message: ServerJsonRpcMessage) -> Self {
        let mut body = Vec::new();
        match encode(&mut body, message) {
            Ok(()) => Self::Json(status, body),
            Err(_) => Self::Json(StatusCode::INTERNAL_SERVER_ERROR, Vec::new()),
        }
    }

    /// A stream is opened only if something comes before the answer.
    pub(super) async fn of_messages(
        id: RequestId,
        mut rest: mpsc::Receiver<ServerJsonRpcMessage>,
        wanted: DropGuard,
        has_handshake: bool,
    ) -> Self {
        let Some(first) = rest.recv().await else { return super::unanswered(id) };
        if is_answer(&first) {
            // To a legacy client, 404 means that its session has ended.
            let is_missing = !has_handshake && is_unknown_method(&first);
            return Self::json(
                if is_missing { StatusCode::NOT_FOUND } else { StatusCode::OK },
                first,
            );
        }
        let mut keep_alive = interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
        keep_alive.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let events =
            Events { first: Some(first), rest, is_answered: false, keep_alive, _wanted: wanted };
        Self::Events(Box::new(events))
    }
}

impl Events {
    /// The bytes of the next event.
    pub fn poll_next(&mut self, task: &mut Context<'_>) -> Poll<Option<Vec<u8>>> {
        if self.is_answered {
            return Poll::Ready(None);
        }
        let first = self.first.take().map(|first| Poll::Ready(Some(first)));
        let Poll::Ready(message) = first.unwrap_or_else(|| self.rest.poll_recv(task)) else {
            return self.keep_alive.poll_tick(task).map(|_| Some(b":\n\n".to_vec()));
        };
        Poll::Ready(message.and_then(|message| {
            self.is_answered = is_answer(&message);
            let mut event = b"data: ".to_vec();
            encode(&mut event, message).ok()?;
            event.extend(b"\n\n");
            Some(event)
        }))
    }
}

fn is_answer(message: &ServerJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
}

fn is_unknown_method(answer: &ServerJsonRpcMessage) -> bool {
    matches!(answer, JsonRpcMessage::Error(it) if it.error.code == ErrorCode::METHOD_NOT_FOUND)
}
