//! MCP over standard input and output.

mod calls;
mod outbox;
mod reader;

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use self::calls::Calls;
use self::outbox::{Outbox, Output};
use self::reader::{Incoming, Input, Reader};
use super::handler::Handler;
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
        let (outbox, writing) = Outbox::open(output, stopped.clone());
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
    /// The calls that rmcp runs. It waits only five seconds for them once the input ends, so the
    /// end is held back.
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
        std::future::ready(self.outbox.send(message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(message) =
            self.stopped.run_until_cancelled(self.reader.next()).await.flatten()
        {
            if let Some(message) = self.route(message) {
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

impl Lines {
    /// Gives the message back if it is for rmcp.
    fn route(&mut self, incoming: Incoming) -> Option<ClientJsonRpcMessage> {
        match incoming {
            Incoming::Call(call) => {
                let Some(era) = self.calls.era(&call.meta) else {
                    self.unanswered.insert(call.id.clone());
                    return Some(call.into());
                };
                self.calls.start(call, era);
                None
            }
            Incoming::Other(message) => {
                if let JsonRpcMessage::Notification(sent) = &*message
                    && let ClientNotification::CancelledNotification(cancelled) = &sent.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.calls.cancel(id);
                    self.unanswered.remove(id);
                }
                Some(*message)
            }
        }
    }
}
