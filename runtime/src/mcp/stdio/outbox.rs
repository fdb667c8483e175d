//! Writing messages to a stream.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use rmcp::model::ServerJsonRpcMessage;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::mcp::wire::encode;

pub(super) type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Queues whole lines, so that no message lands inside another.
#[derive(Clone)]
pub(super) struct Outbox(mpsc::UnboundedSender<Vec<u8>>);

impl Outbox {
    /// The task ends when every clone is dropped. It cancels `ended` once it can write no more.
    pub(super) fn open(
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
        (Self(sender), writing)
    }

    pub(super) fn send(&self, message: ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = Vec::new();
        encode(&mut line, message)?;
        line.push(b'\n');
        self.push(line)
    }

    fn push(&self, line: Vec<u8>) -> io::Result<()> {
        self.0.send(line).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

async fn write(lines: &mut mpsc::UnboundedReceiver<Vec<u8>>, mut output: Output) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        output.write_all(&line).await?;
        output.flush().await?;
    }
    Ok(())
}

/// For rmcp's answers to lines that are no messages.
impl AsyncWrite for Outbox {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        lines: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(self.push(lines.to_vec()).map(|()| lines.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
