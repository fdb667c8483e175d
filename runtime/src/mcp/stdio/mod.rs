//! MCP over standard input and output.

mod batches;
mod calls;
mod outbox;
mod reader;

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use rmcp::model::{
    CancelledNotification, CancelledNotificationParam, ClientJsonRpcMessage, ClientRequest,
    JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use self::calls::Calls;
use self::outbox::{Outbox, Output, answered};
use self::reader::{Incoming, Input, Reader};
use super::handler::Handler;
use super::incoming::VERSION_WITH_BATCHES;
use crate::context::BoxFuture;
use crate::context::caller::Caller;
use crate::server::Server;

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
        output: impl AsyncWrite + Send + Unpin + 'static,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let stopped = CancellationToken::new();
        let _on_drop = stopped.clone().drop_guard();
        let mut serving = serve(self.clone(), Box::new(input), Box::new(output), stopped.clone());
        tokio::select! {
            served = &mut serving => return served,
            () = stop => stopped.cancel(),
        }
        serving.await
    }
}

/// Boxed, so that rmcp's service is compiled once and not in every crate that serves.
fn serve(
    server: Server,
    input: Input,
    output: Output,
    stopped: CancellationToken,
) -> BoxFuture<'static, io::Result<()>> {
    Box::pin(async {
        let handler = Handler { server, caller: Caller::default() };
        let (outbox, writing) = Outbox::open(handler.server.clone(), output, stopped.clone());
        let transport = Lines {
            reader: Reader::new(input, outbox.clone()),
            calls: Calls::new(handler.clone(), outbox.clone()),
            outbox,
            stopped,
            unanswered: HashSet::new(),
        };
        let served = run_service(handler, transport).await;
        served.and(writing.await?)
    })
}

async fn run_service(handler: Handler, transport: Lines) -> io::Result<()> {
    let calls = transport.calls.clone();
    match handler.serve(transport).await {
        Ok(service) => {
            calls.client.get_or_init(|| service.peer().clone());
            Ok(service.waiting().await.map(drop)?)
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(ServerInitializeError::ExpectedInitializeRequest(_)) => Err(io::Error::other(
            "the client's first message was neither `initialize` nor a request with `_meta`",
        )),
        Err(cause) => Err(io::Error::other(cause)),
    }
}

/// What rmcp's service sees of the streams.
struct Lines {
    reader: Reader,
    calls: Arc<Calls>,
    outbox: Outbox,
    stopped: CancellationToken,
    /// The requests that rmcp runs. It waits only five seconds for them once the input ends, so the
    /// end is held back.
    unanswered: HashSet<RequestId>,
}

impl Lines {
    /// What has been read is served even after the stop, since a batch waits for all its parts.
    async fn next(&mut self) -> Option<Incoming> {
        match self.reader.ready.pop_front() {
            None => self.stopped.run_until_cancelled(self.reader.next()).await?,
            ready => ready,
        }
    }

    /// Gives the message back, if it is for rmcp.
    fn accept(&mut self, incoming: Incoming) -> Option<ClientJsonRpcMessage> {
        let message = match incoming {
            Incoming::Call(call) => match self.calls.protocol_of(&call.meta) {
                Some(protocol) => {
                    self.calls.start(call, protocol);
                    return None;
                }
                None => call.into(),
            },
            Incoming::Cancellation(id) => {
                self.calls.cancel(&id);
                self.unanswered.remove(&id);
                self.outbox.give_up(&id);
                let params = CancelledNotificationParam::new(Some(id), None);
                JsonRpcMessage::notification(CancelledNotification::new(params).into())
            }
            Incoming::Other(message) => *message,
        };
        if let JsonRpcMessage::Request(sent) = &message {
            // rmcp would answer only one of the two.
            if self.unanswered.contains(&sent.id) {
                let error = ErrorData::invalid_request("A running request has this id.", None);
                let _ = self.outbox.send(JsonRpcMessage::error(error, Some(sent.id.clone())));
                return None;
            }
            // A subscription never ends by itself.
            if !matches!(sent.request, ClientRequest::SubscriptionsListenRequest(_)) {
                self.unanswered.insert(sent.id.clone());
            }
        }
        Some(message)
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let Some(id) = answered(&message) {
            self.unanswered.remove(id);
        }
        if let JsonRpcMessage::Response(response) = &message
            && let ServerResult::InitializeResult(welcome) = &response.result
        {
            self.reader.takes_batches = welcome.protocol_version == VERSION_WITH_BATCHES;
        }
        std::future::ready(self.outbox.send(message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(incoming) = self.next().await {
            if let Some(message) = self.accept(incoming) {
                return Some(message);
            }
        }
        self.stopped.cancel();
        if !self.unanswered.is_empty() {
            // rmcp asks again after each message that it sends.
            std::future::pending::<()>().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
