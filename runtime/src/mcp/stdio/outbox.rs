//! Writing messages to a stream.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mcpgen_core::capacity::Room;
use rmcp::model::{JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::batches::Batches;
use crate::context::caller::Caller;
use crate::mcp::wire::encode;
use crate::server::{Server, share_of};

pub(super) type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Queues whole lines, so that no message lands inside another.
#[derive(Clone)]
pub(super) struct Outbox {
    lines: mpsc::UnboundedSender<(Vec<u8>, Room)>,
    /// Unread lines count against this server's memory for this caller.
    owner: Arc<(Server, Caller)>,
    batches: Arc<Mutex<Batches>>,
}

impl Outbox {
    /// The task ends when every clone is dropped. It cancels `ended` once it can write no more.
    pub(super) fn open(
        server: Server,
        output: Output,
        ended: CancellationToken,
    ) -> (Self, JoinHandle<io::Result<()>>) {
        let (sender, mut lines) = mpsc::unbounded_channel();
        let writing = tokio::spawn(async move {
            let written = write(&mut lines, output).await;
            ended.cancel();
            // Calls in flight still run to their end, so that their outcomes are recorded.
            while lines.recv().await.is_some() {}
            match written {
                // The client has gone, which is how many of them say goodbye.
                Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                written => written,
            }
        });
        (
            Self {
                lines: sender,
                owner: Arc::new((server, Caller::default())),
                batches: Arc::default(),
            },
            writing,
        )
    }

    pub(super) fn send(&self, message: ServerJsonRpcMessage) -> io::Result<()> {
        let (mut line, id) = (Vec::new(), answered(&message).cloned());
        encode(&mut line, message)?;
        let Some(id) = id else { return self.push(line) };
        self.batches().settle(&id, Some(line)).map_or(Ok(()), |line| self.push(line))
    }

    /// Holds back the answers to these requests, and sends them as one array with the `refusals`.
    pub(super) fn gather(&self, requests: Vec<RequestId>, refusals: Vec<Vec<u8>>) {
        let _ = self.batches().open(requests, refusals).map(|line| self.push(line));
    }

    /// Lets a batch go without the answer to a request that was cancelled.
    pub(super) fn give_up(&self, id: &RequestId) {
        let _ = self.batches().settle(id, None).map(|line| self.push(line));
    }

    /// Sends a message that is already encoded.
    pub(super) fn push(&self, mut line: Vec<u8>) -> io::Result<()> {
        line.push(b'\n');
        let room = Room::for_result(share_of(&self.owner.0, &self.owner.1), line.len());
        self.lines.send((line, room)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn batches(&self) -> MutexGuard<'_, Batches> {
        self.batches.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The request that a message answers.
pub(super) fn answered(message: &ServerJsonRpcMessage) -> Option<&RequestId> {
    match message {
        JsonRpcMessage::Response(response) => Some(&response.id),
        JsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    }
}

async fn write(
    lines: &mut mpsc::UnboundedReceiver<(Vec<u8>, Room)>,
    mut output: Output,
) -> io::Result<()> {
    while let Some((line, _room)) = lines.recv().await {
        output.write_all(&line).await?;
        output.flush().await?;
    }
    Ok(())
}
