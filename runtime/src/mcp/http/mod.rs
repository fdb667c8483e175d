//! Streamable HTTP without sessions: one POST in, one reply out. The host owns the sockets.
//!
//! rmcp's own HTTP service would round the numbers in `structuredContent`, and starts a whole
//! service for each request. So a tool call goes straight to the handler, and only the other
//! methods pass through rmcp.

mod headers;
mod reply;
mod request;

use reqwest::StatusCode;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientJsonRpcMessage, ClientRequest, Implementation,
    InitializeRequestParams, JsonRpcMessage, ProgressNotification, RequestId, ServerNotification,
};
use rmcp::service::serve_directly_with_ct;
use rmcp::transport::OneshotTransport;
use rmcp::{ErrorData, RoleServer};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use self::reply::{Events, Reply};
pub use self::request::Posted;
use self::request::{Asked, Request};
use super::call::{Circumstances, answer_to, is_modern};
use super::handler::Handler;
use super::user::Era;
use crate::tool::BoxFuture;
use crate::{Caller, Server};

impl Server {
    /// Answers a POST. Dropping the future, or the reply's events, cancels what was asked.
    /// Subscriptions, which never end by themselves, end when `stopping` is cancelled.
    #[doc(hidden)]
    pub fn answer<'a>(
        &self,
        posted: Posted,
        caller: Caller,
        stopping: &'a CancellationToken,
    ) -> BoxFuture<'a, Reply> {
        // Boxed, so that rmcp's service is not compiled again in the caller's crate.
        Box::pin(answer(Handler { server: self.clone(), caller }, posted, stopping))
    }
}

async fn answer(handler: Handler, Posted(request): Posted, stopping: &CancellationToken) -> Reply {
    let Some(request) = request else { return Reply::Accepted };
    let Request { id, version, meta, trace, accepts_events, asked } = request;
    let has_handshake = !is_modern(version.as_str());
    match asked {
        Asked::Call(params) => {
            let circumstances = Circumstances {
                progress_token: meta.get_progress_token().filter(|_| accepts_events),
                meta,
                era: if has_handshake { Era::Legacy(None) } else { Era::Modern },
                trace,
                cancellation: CancellationToken::new(),
            };
            call(handler, id, params, circumstances).await
        }
        Asked::Other(request) => {
            let cancellation = match *request {
                ClientRequest::SubscriptionsListenRequest(_) => stopping.child_token(),
                _ => CancellationToken::new(),
            };
            let message = ClientJsonRpcMessage::request(*request, id.clone());
            let (transport, messages) = OneshotTransport::<RoleServer>::new(message);
            let client = InitializeRequestParams::new(
                ClientCapabilities::default(),
                Implementation::default(),
            );
            let client = Some(client.with_protocol_version(version));
            let service = serve_directly_with_ct(handler, transport, client, cancellation.clone());
            tokio::spawn(service.waiting());
            Reply::of_messages(id, messages, cancellation.drop_guard(), has_handshake).await
        }
    }
}

/// The call is a task of its own, so that it records its outcome even if the client has gone.
async fn call(
    handler: Handler,
    id: RequestId,
    params: CallToolRequestParams,
    circumstances: Circumstances,
) -> Reply {
    let wanted = circumstances.cancellation.clone().drop_guard();
    let (sender, messages) =
        circumstances.progress_token.as_ref().map(|_| mpsc::channel(1)).unzip();
    let request = id.clone();
    let running = tokio::spawn(async move {
        let client = sender.as_ref();
        let notify = |report| async move {
            let report = ServerNotification::from(ProgressNotification::new(report));
            let Some(client) = client else { return false };
            client.send(JsonRpcMessage::notification(report)).await.is_ok()
        };
        let answer = answer_to(request, handler.call(params, circumstances, notify).await);
        match client {
            Some(client) => client.send(answer).await.ok().and(None),
            None => Some(Reply::json(StatusCode::OK, answer)),
        }
    });
    match messages {
        Some(messages) => Reply::of_messages(id, messages, wanted, false).await,
        None => running.await.ok().flatten().unwrap_or_else(|| unanswered(id)),
    }
}

fn unanswered(id: RequestId) -> Reply {
    let error = ErrorData::internal_error("The request ended without an answer.", None);
    Reply::error(StatusCode::INTERNAL_SERVER_ERROR, Some(id), error)
}
