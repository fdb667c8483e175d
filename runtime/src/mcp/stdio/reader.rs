//! Reading messages from a stream.
//!
//! rmcp tries a line as one kind of message after another, which costs a fifth of a whole call. So
//! a tool call is read here, and rmcp gets every other line, malformed and oversized ones included.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, JsonRpcMessage,
    JsonRpcRequest, RequestId, RequestMetaObject,
};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufRead, AsyncRead, BufReader, ReadBuf};

use super::Outbox;
use crate::mcp::wire::{Envelope, call_of};

pub(super) type Input = Box<dyn AsyncRead + Send + Unpin>;
type Slot = Arc<Mutex<Option<ToolCall>>>;

#[expect(clippy::large_enum_variant, reason = "calls are the common case")]
pub(super) enum Incoming {
    Call(ToolCall),
    Other(Box<ClientJsonRpcMessage>),
}

pub(super) struct ToolCall {
    pub id: RequestId,
    pub params: CallToolRequestParams,
    pub meta: RequestMetaObject,
}

impl From<ClientJsonRpcMessage> for Incoming {
    fn from(message: ClientJsonRpcMessage) -> Self {
        match message {
            JsonRpcMessage::Request(JsonRpcRequest {
                id,
                request: ClientRequest::CallToolRequest(mut call),
                ..
            }) => {
                let meta = call.extensions.remove().unwrap_or_default();
                Self::Call(ToolCall { id, params: call.params, meta })
            }
            other => Self::Other(other.into()),
        }
    }
}

impl From<ToolCall> for ClientJsonRpcMessage {
    fn from(ToolCall { id, params, meta }: ToolCall) -> Self {
        let mut call = CallToolRequest::new(params);
        call.extensions.insert(meta);
        Self::request(call.into(), id)
    }
}

pub(super) struct Reader {
    others: AsyncRwTransport<RoleServer, Sieve, Outbox>,
    call: Slot,
}

impl Reader {
    /// `outbox` takes the answers to lines that are no messages.
    pub(super) fn new(input: Input, outbox: Outbox) -> Self {
        let call = Slot::default();
        let sieve =
            Sieve { input: BufReader::new(input), is_within_line: false, call: call.clone() };
        Self { others: AsyncRwTransport::new(sieve, outbox), call }
    }

    /// Nothing is lost if the future is dropped.
    pub(super) async fn next(&mut self) -> Option<Incoming> {
        let mut other = pin!(self.others.receive());
        poll_fn(|task| match other.as_mut().poll(task) {
            Poll::Pending => {
                let call = self.call.lock().unwrap_or_else(PoisonError::into_inner).take();
                call.map_or(Poll::Pending, |call| Poll::Ready(Some(Incoming::Call(call))))
            }
            Poll::Ready(message) => Poll::Ready(message.map(Incoming::from)),
        })
        .await
    }
}

/// Gives rmcp one line at a time, so that it never holds a message that a call would overtake.
struct Sieve {
    input: BufReader<Input>,
    is_within_line: bool,
    call: Slot,
}

impl AsyncRead for Sieve {
    fn poll_read(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { input, is_within_line, call } = self.get_mut();
        let bytes = ready!(Pin::new(&mut *input).poll_fill_buf(task))?;
        let line = memchr::memchr(b'\n', bytes).map(|end| &bytes[..=end]);
        if let Some(line) = line.filter(|_| !*is_within_line)
            && let Some(message) = as_call(line)
        {
            *call.lock().unwrap_or_else(PoisonError::into_inner) = Some(message);
            let length = line.len();
            Pin::new(input).consume(length);
            // No waking is owed: `Reader::next` is polling us, and finds the call at once.
            return Poll::Pending;
        }
        let length = line.unwrap_or(bytes).len().min(buffer.remaining());
        buffer.put_slice(&bytes[..length]);
        *is_within_line = bytes[..length].last() != Some(&b'\n');
        Pin::new(input).consume(length);
        Poll::Ready(Ok(()))
    }
}

fn as_call(line: &[u8]) -> Option<ToolCall> {
    let Envelope { jsonrpc, id, method, params } = serde_json::from_slice(line).ok()?;
    let id = id.filter(|_| jsonrpc == "2.0" && method == "tools/call")?;
    let (params, meta) = call_of(params).ok()?;
    Some(ToolCall { id, params, meta })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tokio::io::{AsyncWriteExt, duplex, sink};

    use super::*;

    #[tokio::test]
    async fn messages_come_whole_and_in_order_however_the_stream_is_cut() {
        let mut rng = fastrand::Rng::with_seed(9);
        let message = |id: u32| {
            let arguments = json!({"text": "\n".repeat(rng.usize(..3) * rng.usize(..4000))});
            let params =
                json!({"name": "t", "arguments": arguments, "_meta": {"progressToken": id}});
            match rng.bool() {
                true => {
                    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
                }
                false => json!({"jsonrpc": "2.0", "id": id, "method": "ping"}),
            }
        };
        let sent: Vec<Value> = (0..60).map(message).collect();
        let text: String = sent.iter().map(|it| format!("{it}\r\nnot JSON {it}\n")).collect();

        for capacity in [9, 100, 8192, 1 << 20] {
            let ((mut writer, input), text) = (duplex(capacity), text.clone());
            tokio::spawn(async move { writer.write_all(text.as_bytes()).await });
            let (outbox, _) = Outbox::open(Box::new(sink()), Default::default());
            let mut reader = Reader::new(Box::new(input), outbox);
            for expected in &sent {
                let message = match reader.next().await.unwrap() {
                    Incoming::Call(call) => call.into(),
                    Incoming::Other(message) => *message,
                };
                assert_eq!(json!(message), *expected);
            }
            assert!(reader.next().await.is_none());
        }
    }
}
