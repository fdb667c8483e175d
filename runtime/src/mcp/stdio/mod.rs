//! MCP over standard input and output.

mod reader;

use std::collections::HashSet;
use std::io;
use std::pin::Pin;
use std::task::{self, Poll};

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::reader::Reader;
use super::handler::Handler;
use super::wire::encode;
use crate::tool::BoxFuture;
use crate::{Caller, Server};

impl Server {
    /// Serves one client over standard input and output, until the input ends and the calls in
    /// flight are answered.
    pub async fn serve_stdio(&self) -> io::Result<()> {
        self.serve_stdio_until(std::future::pending()).await
    }

    /// As [`serve_stdio`](Self::serve_stdio), but also stops reading when `stop` completes.
    pub async fn serve_stdio_until(&self, stop: impl Future<Output = ()>) -> io::Result<()> {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        self.serve_streams(input, output, stop).await
    }

    /// As [`serve_stdio_until`](Self::serve_stdio_until), over any pair of byte streams.
    pub async fn serve_streams(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Unpin,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let (outbox, lines) = mpsc::unbounded_channel();
        let stopped = CancellationToken::new();
        let transport = Lines {
            reader: Reader::new(Box::new(input), Outbox(outbox.clone())),
            outbox: Outbox(outbox),
            stopped: stopped.clone(),
            unanswered: HashSet::new(),
        };
        let serve = serve(self.clone(), transport);
        let write = async {
            let written = write_lines(lines, output).await;
            stopped.cancel();
            written
        };
        let watch = async {
            stop.await;
            stopped.cancel();
            std::future::pending().await
        };
        tokio::select! {
            (served, written) = async { tokio::join!(serve, write) } => served.and(written),
            never = watch => never,
        }
    }
}

/// Boxed, so that rmcp's service is compiled once and not in every crate that serves.
fn serve(server: Server, transport: Lines) -> BoxFuture<'static, io::Result<()>> {
    Box::pin(async {
        let handler = Handler { server: server, caller: Caller::default() };
        match handler.serve(transport).await {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => Err(io::Error::other(
                "the client's first message was neither `initialize` nor a request with `_meta`",
            )),
            Err(cause) => Err(io::Error::other(cause)),
        }
    })
}

async fn write_lines(
    mut lines: mpsc::UnboundedReceiver<Vec<u8>>,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    let written = async {
        while let Some(line) = lines.recv().await {
            output.write_all(&line).await?;
            if lines.is_empty() {
                output.flush().await?;
            }
        }
        Ok::<_, io::Error>(())
    };
    match written.await {
        // The client has gone, which is how many of them say goodbye.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// A transport of our own, to splice results and to drain calls.
struct Lines {
    reader: Reader,
    outbox: Outbox,
    stopped: CancellationToken,
    /// rmcp waits only five seconds for these once the input ends, so the end is held back.
    unanswered: HashSet<RequestId>,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            self.unanswered.remove(id);
        }
        std::future::ready(line(message).and_then(|line| self.outbox.push(line)))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let read = self.stopped.run_until_cancelled(self.reader.next());
        let Some(message) = read.await.flatten() else {
            self.stopped.cancel();
            if !self.unanswered.is_empty() {
                // rmcp asks again after each message that it sends.
                std::future::pending::<()>().await;
            }
            return None;
        };
        match &message {
            JsonRpcMessage::Request(request) => {
                if let ClientRequest::CallToolRequest(_) = request.request {
                    self.unanswered.insert(request.id.clone());
                }
            }
            JsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancelled) =
                    &notification.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered.remove(id);
                }
            }
            _ => {}
        }
        Some(message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn line(message: ServerJsonRpcMessage) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    encode(&mut line, message)?;
    line.push(b'\n');
    Ok(line)
}

/// Queues whole lines, so that rmcp's own error replies never land inside one of ours.
struct Outbox(mpsc::UnboundedSender<Vec<u8>>);

impl Outbox {
    fn push(&self, line: Vec<u8>) -> io::Result<()> {
        self.0.send(line).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl AsyncWrite for Outbox {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut task::Context<'_>,
        lines: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(self.push(lines.to_vec()).map(|()| lines.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
