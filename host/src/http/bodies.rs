//! Reading a request's body and sending a response's, within the server's memory for bodies.

use std::io;
use std::time::Duration;

use axum::BoxError;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, RETRY_AFTER};
use axum::response::Response;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use mcpgen_core::capacity::{self, Room, Share};
use mcpgen_core::heavy::SMALL_BYTES;
use mcpgen_runtime::internal::share_of;
use mcpgen_runtime::{Caller, Server};
use tokio::time::timeout;

use super::reply::{refuse, with_header};

/// How long a large request waits for memory, and then for its turn to be parsed.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

/// About what an item or a field takes once it is parsed.
const BYTES_OF_A_VALUE: usize = 128;

/// Copies each piece as it comes. `axum::body::to_bytes` would keep them all apart until the end,
/// which for a body sent a byte at a time takes over 30 times the limit.
pub(super) async fn read(
    body: Body,
    limit: usize,
    share: Share<'_>,
) -> Result<(Vec<u8>, Room), Response> {
    let too_large = || {
        let message = format!("The request is over this server's limit of {limit} bytes.");
        refuse(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    let length = usize::try_from(body.size_hint().lower()).ok().filter(|&length| length <= limit);
    let refusal = |cause: BoxError| {
        let source = cause.source().and_then(|it| it.downcast_ref::<io::Error>());
        if cause.is::<LengthLimitError>() {
            too_large()
        } else if source.is_some_and(|it| it.kind() == io::ErrorKind::TimedOut) {
            refuse(StatusCode::REQUEST_TIMEOUT, "The request's body came too slowly.")
        } else {
            refuse(StatusCode::BAD_REQUEST, "The request's body broke off.")
        }
    };
    let (mut body, mut bytes) = (Limited::new(body, limit), Vec::new());
    let mut room = Room::new(capacity::Body::Request);
    reserve(&mut room, share, &mut bytes, length.ok_or_else(too_large)?).await?;
    let mut values = 0;
    while let Some(frame) = body.frame().await {
        let piece = frame.map_err(refusal)?.into_data().unwrap_or_default();
        let total = bytes.len() + piece.len();
        reserve(&mut room, share, &mut bytes, total).await?;
        bytes.extend_from_slice(&piece);
        if total > SMALL_BYTES {
            values += piece.iter().filter(|byte| matches!(byte, b',' | b'{' | b'[')).count();
        }
    }
    if values > 0 {
        let parsed = bytes.len().saturating_add(values.saturating_mul(BYTES_OF_A_VALUE));
        timeout(PATIENCE, room.grow(share, parsed)).await.map_err(|_| busy())?;
    }
    Ok((bytes, room))
}

async fn reserve(
    room: &mut Room,
    share: Share<'_>,
    bytes: &mut Vec<u8>,
    total: usize,
) -> Result<(), Response> {
    if total <= SMALL_BYTES {
        return Ok(());
    }
    let reserved = timeout(PATIENCE, room.reserve(share, bytes, total)).await;
    reserved.ok().and_then(Result::ok).ok_or_else(busy)
}

pub(super) fn busy() -> Response {
    let message = "The server is busy with other large requests, and did nothing with this one. \
                   Try again later. The operator can raise `body_memory`.";
    with_header(refuse(StatusCode::SERVICE_UNAVAILABLE, message), RETRY_AFTER, 5)
}

/// Counts a large response until it is written. A stream keeps its `request` counted too, since
/// the call is still running.
pub(super) fn counted(
    mut response: Response,
    request: Room,
    server: &Server,
    caller: Caller,
) -> Response {
    let length = response.body().size_hint().exact();
    match length {
        Some(length) if length <= SMALL_BYTES as u64 => return response,
        Some(length) => response = with_header(response, CONTENT_LENGTH, length),
        None => {}
    }
    let (server, request) = (server.clone(), length.is_none().then_some(request));
    let count = move |bytes: Bytes| {
        let _kept_with_the_stream = &request;
        let room = Room::for_result(share_of(&server, &caller), bytes.len());
        // hyper drops a body once it has the last piece, long before that is written.
        Bytes::from_owner(Unwritten { bytes, _room: room })
    };
    response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&count))))
}

struct Unwritten {
    bytes: Bytes,
    _room: Room,
}

impl AsRef<[u8]> for Unwritten {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
