//! The HTTP client of a mount.
//!
//! rmcp's own client turns messages into bytes and back with no way in between, where long numbers
//! must be written out and lone surrogates replaced. So calls and lists are posted here, and all
//! else is left to it.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::{StreamExt, TryStreamExt};
use mcpgen_core::json_text::{long_numbers, replace_lone_surrogates, without_lone_surrogates};
use mcpgen_core::text::{Length, head};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Client, Response};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse as Events;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, HttpStatusError, InsufficientScopeError, StreamableHttpClient,
    StreamableHttpError, StreamableHttpPostResponse as Posted,
    StreamableHttpResponseLimits as Limits,
};
use sse_stream::SseStream;

pub(super) type Failure = StreamableHttpError<reqwest::Error>;
pub(super) type Headers = HashMap<HeaderName, HeaderValue>;

/// The most that an error quotes of a reply that is no message.
const MAX_QUOTE: Length = Length::Bytes(64 << 10);

/// It keeps to its own limits, and not to those in the transport's settings.
#[derive(Clone)]
pub(super) struct WebClient {
    client: Client,
    limits: Limits,
}

impl WebClient {
    pub(super) fn new(client: Client, max_reply_bytes: Option<usize>) -> Self {
        let mut limits = Limits::default();
        if let Some(bytes) = max_reply_bytes {
            (limits.max_json_response_size, limits.max_sse_event_size) = (bytes, bytes);
        }
        Self { client, limits }
    }

    /// Fails as rmcp's client does, since its transport and our messages go by those failures.
    async fn read(&self, response: Response, has_session: bool) -> Result<Posted, Failure> {
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (status, session) = (response.status(), header("mcp-session-id"));
        let media_type = header(CONTENT_TYPE.as_str()).unwrap_or_default().to_ascii_lowercase();
        let by_status = || HttpStatusError::new(status.as_u16(), None).into();
        match (status.as_u16(), header(WWW_AUTHENTICATE.as_str())) {
            (202 | 204, _) => return Ok(Posted::Accepted),
            (200..300, _) if media_type.starts_with("text/event-stream") => {
                return Ok(Posted::Sse(events(response, self.limits.max_sse_event_size), session));
            }
            (401, Some(it)) => return Err(Failure::AuthRequired(AuthRequiredError::new(it))),
            (403, Some(it)) => {
                return Err(Failure::InsufficientScope(InsufficientScopeError::new(it, None)));
            }
            (404, _) if has_session => return Err(Failure::SessionExpired),
            (401 | 403 | 429, _) => return Err(by_status()),
            (500.., _) if !media_type.starts_with("application/json") => return Err(by_status()),
            _ => {}
        }
        let mut body = body(response, self.limits.max_json_response_size).await?;
        replace_lone_surrogates(&mut body);
        let words = match serde_json::from_slice::<ServerJsonRpcMessage>(&body) {
            Ok(message) if status.is_success() || matches!(message, JsonRpcMessage::Error(_)) => {
                return Ok(Posted::Json(message, session));
            }
            Err(cause) if status.is_success() => format!("its answer cannot be read: {cause}"),
            _ if status.is_server_error() => return Err(by_status()),
            _ => format!("HTTP {status}: {}", head(&String::from_utf8_lossy(&body), MAX_QUOTE)),
        };
        Err(Failure::UnexpectedServerResponse(words.into()))
    }

    pub(super) async fn post(
        &self,
        uri: Arc<str>,
        message: &ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Failure> {
        let Self { client, limits } = self;
        if !is_call_or_list(message) {
            let message = message.clone();
            let posted = client
                .post_message_with_response_limits(uri, message, session, token, headers, *limits);
            return Ok(match posted.await? {
                Posted::Sse(events, session) => Posted::Sse(readable(events), session),
                posted => posted,
            });
        }
        let mut request = (client.post(&*uri))
            .header(ACCEPT, "text/event-stream, application/json")
            .header(CONTENT_TYPE, "application/json")
            .headers(headers.into_iter().map(unmark_header).collect::<HeaderMap>())
            .body(text_of(message)?);
        if let Some(session) = &session {
            request = request.header("mcp-session-id", &**session);
        }
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        self.read(request.send().await?, session.is_some()).await
    }

    pub(super) async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, Failure> {
        let (client, limit) = (&self.client, self.limits.max_sse_event_size);
        let events = client
            .get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, limit);
        events.await.map(readable)
    }

    pub(super) async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        self.client.delete_session(uri, session, token, headers).await
    }
}

/// The body that a message is posted as.
pub(super) fn text_of(message: &ClientJsonRpcMessage) -> serde_json::Result<String> {
    let text = serde_json::to_string(message)?;
    Ok(if is_call_or_list(message) { long_numbers::unmark(text) } else { text })
}

fn is_call_or_list(message: &ClientJsonRpcMessage) -> bool {
    let JsonRpcMessage::Request(sent) = message else { return false };
    matches!(sent.request, ClientRequest::CallToolRequest(_) | ClientRequest::ListToolsRequest(_))
}

/// rmcp repeats some arguments in headers, and takes a long number for a text that needs base64.
fn unmark_header((name, value): (HeaderName, HeaderValue)) -> (HeaderName, HeaderValue) {
    let digits = || {
        let encoded = value.to_str().ok()?.strip_prefix("=?base64?")?.strip_suffix("?=")?;
        let text = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        long_numbers::digits(&text.into())?.parse().ok()
    };
    (name, digits().unwrap_or(value))
}

async fn body(mut response: Response, max_size: usize) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > max_size {
            return Err(Failure::ResponseBodyTooLarge { max_size });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The stream fails once more than `limit` bytes have come since its last event.
fn events(response: Response, limit: usize) -> Events {
    let pending = Arc::new(AtomicUsize::new(0));
    let counted = pending.clone();
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|cause| io::Error::other(cause.without_url()))?;
        if counted.fetch_add(chunk.len(), Relaxed) + chunk.len() > limit {
            return Err(io::Error::other(format!("an event is over the limit of {limit} bytes")));
        }
        Ok(chunk)
    });
    readable(
        SseStream::from_bytes_stream(chunks).inspect(move |_| pending.store(0, Relaxed)).boxed(),
    )
}

fn readable(events: Events) -> Events {
    let events = events.map_ok(|mut event| {
        event.data = event.data.map(without_lone_surrogates);
        event
    });
    events.boxed()
}
