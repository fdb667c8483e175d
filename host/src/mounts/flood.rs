//! What keeps a server that never stops talking from taking our time and our memory.
//!
//! Each connection is read on a thread of its own, so that no message, however costly, holds up
//! anyone else. What a server sends unasked is read at a limited pace, and the server waits.

use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::runtime::{Builder, Handle};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

const UNASKED_MESSAGES_A_SECOND: u32 = 5_000;

/// Of our answers to a server's own requests, so much may wait for it to read them.
const MAX_UNREAD_ANSWER_BYTES: usize = 1 << 20;

/// What an answer that waits takes beyond its text.
const BYTES_OF_A_TASK: usize = 1 << 10;

/// A thread with an async runtime. Dropping this ends it, with all its tasks.
pub(super) struct OwnThread {
    pub runtime: Handle,
    _stop: DropGuard,
}

impl OwnThread {
    pub(super) fn start() -> std::io::Result<Self> {
        let (stop, (started, handle)) = (CancellationToken::new(), std::sync::mpsc::channel());
        let stopped = stop.clone().cancelled_owned();
        std::thread::Builder::new().name("mount".into()).spawn(move || {
            match Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    let _ = started.send(Ok(runtime.handle().clone()));
                    runtime.block_on(stopped);
                }
                Err(cause) => drop(started.send(Err(cause))),
            }
        })?;
        Ok(Self {
            runtime: handle.recv().map_err(std::io::Error::other)??,
            _stop: stop.drop_guard(),
        })
    }
}

/// A rate, of which some seconds' worth may come at once.
pub(super) struct Pace {
    per_second: u32,
    /// When what has come so far would have ended had it come evenly.
    paced_until: Instant,
}

impl Pace {
    const BURST: Duration = Duration::from_secs(10);

    pub(super) fn new(per_second: u32) -> Self {
        Self { per_second, paced_until: Instant::now() }
    }

    pub(super) fn count(&mut self, amount: usize) {
        let time = Duration::from_secs_f64(amount as f64 / f64::from(self.per_second));
        self.paced_until = self.paced_until.max(Instant::now()) + time;
    }

    pub(super) fn is_exceeded(&self) -> bool {
        self.paced_until > Instant::now() + Self::BURST
    }

    /// Completes once the rate is kept again.
    pub(super) async fn wait(&self) {
        if self.is_exceeded() {
            sleep_until(self.paced_until - Self::BURST).await;
        }
    }
}

/// A transport that limits what the server sends unasked, and what it leaves unread.
pub(super) struct Limited<T> {
    inner: T,
    pace: Pace,
    /// How many of our requests have had no answer. An answer is never held back.
    unanswered: usize,
    room_for_answers: Arc<Semaphore>,
}

impl<T> Limited<T> {
    pub(super) fn new(inner: T) -> Self {
        let room_for_answers = Arc::new(Semaphore::new(MAX_UNREAD_ANSWER_BYTES));
        Self { inner, pace: Pace::new(UNASKED_MESSAGES_A_SECOND), unanswered: 0, room_for_answers }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Limited<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.unanswered += usize::from(matches!(message, JsonRpcMessage::Request(_)));
        let bytes = match is_answer(&message) {
            true => serde_json::to_vec(&message).map_or(0, |text| text.len()) + BYTES_OF_A_TASK,
            false => 0,
        };
        let bytes = bytes.try_into().unwrap_or(u32::MAX);
        let room = self.room_for_answers.clone().try_acquire_many_owned(bytes);
        let sending = room.map(|room| (room, self.inner.send(message)));
        async move {
            // A server that asks and does not read goes without its answer.
            let Ok((_room, sent)) = sending else { return Ok(()) };
            sent.await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        // rmcp may drop this future at any wait, so there is none after the message is taken.
        self.pace.wait().await;
        let message = self.inner.receive().await?;
        match self.unanswered.checked_sub(1).filter(|_| is_answer(&message)) {
            Some(fewer) => self.unanswered = fewer,
            None => self.pace.count(1),
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}

fn is_answer<A, B, C>(message: &JsonRpcMessage<A, B, C>) -> bool {
    matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
}

#[cfg(test)]
mod tests {
    use rmcp::transport::async_rw::AsyncRwTransport;
    use serde_json::{Value, json};
    use tokio::io::{AsyncWriteExt, duplex, sink};

    use super::*;

    fn message(mut members: Value) -> ClientJsonRpcMessage {
        members["jsonrpc"] = "2.0".into();
        serde_json::from_value(members).unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn answers_that_are_not_read_stop_piling_up() {
        let (ours, _theirs) = duplex(1);
        let (read, write) = tokio::io::split(ours);
        let mut transport = Limited::new(AsyncRwTransport::new(read, write));
        let answer = |id| tokio::spawn(transport.send(message(json!({"id": id, "result": {}}))));
        let answers: Vec<_> = (0..5_000).map(answer).collect();
        let request = tokio::spawn(transport.send(message(json!({"id": 1, "method": "ping"}))));
        tokio::time::sleep(Duration::from_secs(1)).await;
        let waiting = answers.iter().filter(|answer| !answer.is_finished()).count();
        assert!((900..1024).contains(&waiting), "{waiting}");
        assert!(!request.is_finished(), "a request of ours is never dropped");
    }

    #[tokio::test(start_paused = true)]
    async fn only_what_was_not_asked_for_is_held_back() {
        let (mut theirs, ours) = duplex(1 << 20);
        let mut transport = Limited::new(AsyncRwTransport::new(ours, sink()));
        transport.pace = Pace::new(1);
        for (requests, seconds) in [(30, 0), (0, 19)] {
            let began = Instant::now();
            for _ in 0..requests {
                transport.send(message(json!({"id": 1, "method": "ping"}))).await.unwrap();
            }
            for _ in 0..30 {
                theirs.write_all(b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n").await.unwrap();
                transport.receive().await.unwrap();
            }
            assert_eq!(began.elapsed().as_secs(), seconds);
        }
    }
}
