//! Reading messages from a stream, and answering those that cannot be read.

use std::collections::VecDeque;

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ErrorCode, JsonRpcMessage,
    RequestId, RequestMetaObject,
};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::outbox::Outbox;
use crate::mcp::ids::{IdScanner, Ids};
use crate::mcp::incoming::{Asked, RawMessage, is_batch, plain_call, split_batch, without_bom};
use crate::mcp::wire::refusal;

const MAX_LINE_BYTES: usize = 16 << 20;

/// The buffer of a longer line is given back, so that one large call does not hold its memory.
const KEPT_CAPACITY: usize = 64 << 10;

pub(super) type Input = Box<dyn AsyncRead + Send + Unpin>;

#[expect(clippy::large_enum_variant, reason = "calls are the common case")]
pub(super) enum Incoming {
    Call(ToolCall),
    Cancellation(RequestId),
    Other(Box<ClientJsonRpcMessage>),
}

pub(super) struct ToolCall {
    pub id: RequestId,
    pub params: CallToolRequestParams,
    pub meta: RequestMetaObject,
}

impl From<ToolCall> for ClientJsonRpcMessage {
    fn from(ToolCall { id, params, meta }: ToolCall) -> Self {
        let mut call = CallToolRequest::new(params);
        call.extensions.insert(meta);
        Self::request(call.into(), id)
    }
}

pub(super) struct Reader {
    /// Whether the handshake settled on the version that has batches.
    pub takes_batches: bool,
    /// The messages that have been read, and not yet taken.
    pub ready: VecDeque<Incoming>,
    input: BufReader<Input>,
    /// As much of the current line as has come.
    line: Vec<u8>,
    /// Stands in for the start of a line that is over the limit.
    oversized: Option<IdScanner>,
    outbox: Outbox,
}

impl Reader {
    pub(super) fn new(input: Input, outbox: Outbox) -> Self {
        Self {
            takes_batches: false,
            ready: VecDeque::new(),
            input: BufReader::new(input),
            line: Vec::new(),
            oversized: None,
            outbox,
        }
    }

    /// All that is half done is kept in `self`, so nothing is lost if the future is dropped.
    pub(super) async fn next(&mut self) -> Option<Incoming> {
        while self.ready.is_empty() {
            self.read_line().await?;
            let mut line = std::mem::take(&mut self.line);
            for refusal in self.take_line(without_bom(&line)) {
                let _ = self.outbox.push(refusal);
            }
            line.clear();
            line.shrink_to(KEPT_CAPACITY);
            self.line = line;
        }
        self.ready.pop_front()
    }

    /// The last line needs no line break.
    async fn read_line(&mut self) -> Option<()> {
        while !self.line.ends_with(b"\n") {
            if self.line.len() > MAX_LINE_BYTES {
                self.oversized.get_or_insert_default().feed(&self.line);
                self.line.clear();
            }
            let mut piece = (&mut self.input).take(KEPT_CAPACITY as u64);
            let read = piece.read_until(b'\n', &mut self.line).await;
            let read = read.inspect_err(|cause| tracing::error!("cannot read the input: {cause}"));
            if read.ok()? == 0 {
                return (!self.line.is_empty() || self.oversized.is_some()).then_some(());
            }
        }
        Some(())
    }

    /// Queues what the line holds, and gives the answers to what cannot be read.
    fn take_line(&mut self, line: &[u8]) -> Vec<Vec<u8>> {
        if self.oversized.is_some() || line.len() > MAX_LINE_BYTES {
            let mut scanner = self.oversized.take().unwrap_or_default();
            scanner.feed(line);
            let message = format!("The message is over the limit of {} MiB.", MAX_LINE_BYTES >> 20);
            return self.refuse(scanner.finish(), ErrorData::invalid_request(message, None));
        }
        if let Some((id, mut params)) = plain_call(line) {
            let meta = params.meta.take().unwrap_or_default();
            self.ready.push_back(Incoming::Call(ToolCall { id, params, meta }));
            return Vec::new();
        }
        if !is_batch(line) {
            return self.take_message(line, RawMessage::read(line));
        }
        let messages = match split_batch(line, self.takes_batches) {
            Ok(messages) => messages,
            Err(error) => return self.refuse(Ids::of(line), error),
        };
        let take = |message| self.take_message(message, RawMessage::read_batched(message));
        let refusals = messages.into_iter().flat_map(take).collect();
        self.outbox.gather(self.ready.iter().filter_map(Incoming::request_id).collect(), refusals);
        Vec::new()
    }

    fn take_message(&mut self, bytes: &[u8], read: Result<RawMessage, ErrorData>) -> Vec<Vec<u8>> {
        let error = match read.and_then(|message| incoming(message, bytes)) {
            Ok(incoming) => {
                self.ready.extend(incoming);
                return Vec::new();
            }
            Err(error) => error,
        };
        let ids = if is_batch(bytes) { Ids::default() } else { Ids::of(bytes) };
        if ids.requests.is_empty()
            && let Ok(response @ (JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))) =
                serde_json::from_slice::<ClientJsonRpcMessage>(bytes)
        {
            self.ready.push_back(Incoming::Other(response.into()));
            return Vec::new();
        }
        self.refuse(ids, error)
    }

    fn refuse(&mut self, Ids { requests, responses }: Ids, error: ErrorData) -> Vec<Vec<u8>> {
        // Whatever waits for one of these responses gets the error in its place.
        for id in responses.iter().filter_map(|id| serde_json::from_str(id).ok()) {
            let failure = ClientJsonRpcMessage::error(error.clone(), Some(id));
            self.ready.push_back(Incoming::Other(failure.into()));
        }
        // Stray text gets no answer, which a peer that echoes its input would send back for ever.
        if requests.is_empty() && responses.is_empty() && error.code != ErrorCode::PARSE_ERROR {
            return vec![refusal(None, &error)];
        }
        requests.iter().map(|id| refusal(Some(id), &error)).collect()
    }
}

/// A notification that cannot be read gives nothing.
fn incoming(message: RawMessage<'_>, bytes: &[u8]) -> Result<Option<Incoming>, ErrorData> {
    let Some(id) = message.id.clone() else {
        let other = || serde_json::from_slice(bytes).ok().map(Incoming::Other);
        return Ok(message.cancelled().map(Incoming::Cancellation).or_else(other));
    };
    Ok(Some(match message.asked()? {
        (Asked::Call(params), meta) => Incoming::Call(ToolCall { id, params, meta }),
        (Asked::Other(request), _) => Incoming::Other(JsonRpcMessage::request(*request, id).into()),
    }))
}

impl Incoming {
    fn request_id(&self) -> Option<RequestId> {
        match self {
            Self::Call(call) => Some(call.id.clone()),
            Self::Cancellation(_) => None,
            Self::Other(message) => match &**message {
                JsonRpcMessage::Request(request) => Some(request.id.clone()),
                _ => None,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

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
            let (outbox, _) = Outbox::open(
                crate::Server::builder("test").build().unwrap(),
                Box::new(sink()),
                Default::default(),
            );
            let mut reader = Reader::new(Box::new(input), outbox);
            for expected in &sent {
                let message = match reader.next().await.unwrap() {
                    Incoming::Call(call) => call.into(),
                    Incoming::Other(message) => *message,
                    Incoming::Cancellation(_) => panic!("none was sent"),
                };
                assert_eq!(json!(message), *expected);
            }
            assert!(reader.next().await.is_none());
        }
    }

    #[tokio::test]
    async fn an_oversized_call_is_refused_by_its_id_and_the_next_is_read() {
        let call = |id: u32, length: usize| {
            let params = json!({"name": "t", "arguments": {"text": "x".repeat(length)}});
            json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
        };
        let text = format!("{}\n{}\n", call(1, MAX_LINE_BYTES + 200_000), call(2, 99_000));
        let (output, answers) = duplex(1024);
        let (outbox, _) = Outbox::open(
            crate::Server::builder("test").build().unwrap(),
            Box::new(output),
            Default::default(),
        );
        let mut reader = Reader::new(Box::new(Cursor::new(text)), outbox);

        let Some(Incoming::Call(next)) = reader.next().await else { panic!("no call") };
        assert_eq!(next.id, RequestId::Number(2));
        let refusal = BufReader::new(answers).lines().next_line().await.unwrap().unwrap();
        let refusal: Value = refusal.parse().unwrap();
        assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!(1), &json!(-32600)));
    }
}
