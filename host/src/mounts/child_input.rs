//! A child's standard input, on which long numbers are numbers again.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use mcpgen_core::json_text::long_numbers;
use tokio::io::AsyncWrite;
use tokio::process::ChildStdin;

/// rmcp flushes after each message, so one is whole by then.
pub(super) struct ChildInput {
    pipe: ChildStdin,
    /// What has been written since the last flush.
    marked: Vec<u8>,
    /// What is on its way into the pipe, and how much of it has gone.
    unmarked: (Vec<u8>, usize),
}

impl ChildInput {
    pub(super) fn new(pipe: ChildStdin) -> Self {
        Self { pipe, marked: Vec::new(), unmarked: Default::default() }
    }
}

impl AsyncWrite for ChildInput {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.marked.extend_from_slice(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { pipe, marked, unmarked: (bytes, sent) } = self.get_mut();
        loop {
            while *sent < bytes.len() {
                match ready!(Pin::new(&mut *pipe).poll_write(task, &bytes[*sent..]))? {
                    0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                    written => *sent += written,
                }
            }
            let text = String::from_utf8(std::mem::take(marked)).map_err(io::Error::other)?;
            (*bytes, *sent) = (long_numbers::unmark(text).into_bytes(), 0);
            if bytes.is_empty() {
                return Pin::new(pipe).poll_flush(task);
            }
        }
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(task))?;
        Pin::new(&mut self.pipe).poll_shutdown(task)
    }
}
