//! Streamable HTTP without sessions: one POST in, one reply out. The host owns the sockets.
//!
//! rmcp's own HTTP service would round the numbers in `structuredContent`, and starts a whole
//! service for each request. So a tool call goes straight to the handler, and only the other
//! methods pass through rmcp.

mod headers;
mod reply;
mod request;
mod running;

use http::{HeaderValue, StatusCode};
use mcpgen_core::heavy;
use rmcp::model::{
    CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, GetExtensions, GetMeta,
    InitializeRequestParams, JsonRpcMessage, ProgressNotification, RequestId, ServerNotification,
};
use rmcp::service::serve_directly_with_ct;
use rmcp::transport::OneshotTransport;
use rmcp::{ErrorData, RoleServer};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use self::reply::{Events, Reply};
pub use self::request::Posted;
use self::request::{Body, Message, Request};
pub use self::running::RunningCalls;
use self::running::{Key, Listed};
use super::call::{CallMeta, answer_to, is_modern};
use super::handler::Handler;
use super::incoming::Asked;
use super::user::ProtocolMode;
use super::wire::array_of;
use crate::context::BoxFuture;
use crate::context::caller::Caller;
use crate::server::Server;

impl Posted {
    /// Answers it. Dropping the future, or the reply's events, cancels what was asked.
    /// Subscriptions, which never end by themselves, end when `stopping` is cancelled.
    pub fn answer(
        self,
        server: &Server,
        caller: Caller,
        running: &RunningCalls,
        stopping: &CancellationToken,
    ) -> BoxFuture<'static, Reply> {
        let handler = Handler { server: server.clone(), caller };
        let (running, stopping) = (running.clone(), stopping.clone());
        let exchange = Exchange { handler, session: self.session, running, stopping };
        // Boxed, so that rmcp's service is not compiled again in the caller's crate.
        match self.body {
            Body::One(message) => Box::pin(answer(exchange, message)),
            Body::Batch(messages) => Box::pin(answer_batch(exchange, messages)),
        }
    }
}

/// What the messages of one POST share.
#[derive(Clone)]
struct Exchange {
    handler: Handler,
    session: Option<HeaderValue>,
    running: RunningCalls,
    stopping: CancellationToken,
}

/// The messages run at the same time, without progress reports.
async fn answer_batch(exchange: Exchange, messages: Vec<Result<Message, Vec<u8>>>) -> Reply {
    let (mut answers, mut tasks) = (Vec::new(), JoinSet::new());
    for mut message in messages {
        if let Ok(Message::Request(request)) = &mut message {
            request.accepts_events = false;
        }
        match message {
            Ok(message) => drop(tasks.spawn(answer(exchange.clone(), message))),
            Err(refusal) => answers.push(refusal),
        }
    }
    while let Some(reply) = tasks.join_next().await {
        if let Ok(Reply::Json(_, answer)) = reply {
            answers.push(answer);
        }
    }
    if answers.is_empty() {
        Reply::Accepted
    } else {
        Reply::Json(StatusCode::OK, array_of(&answers))
    }
}

async fn answer(exchange: Exchange, message: Message) -> Reply {
    let Exchange { handler, session, running, stopping } = exchange;
    let request = match message {
        Message::Request(request) => request,
        Message::Cancellation(id) => {
            running.cancel(Key::new(&handler.caller, session.as_ref(), &id));
            return Reply::Accepted;
        }
        Message::Notification => return Reply::Accepted,
    };
    let Request { id, version, meta, trace, accepts_events, asked } = request;
    let has_handshake = !is_modern(version.as_str());
    match asked {
        Asked::Call(params) => {
            let call_meta = CallMeta {
                progress_token: meta.get_progress_token().filter(|_| accepts_events),
                meta,
                protocol: if has_handshake {
                    ProtocolMode::Legacy(None)
                } else {
                    ProtocolMode::Modern
                },
                trace,
                cancellation: CancellationToken::new(),
            };
            // A modern client cancels by closing the connection, and has no session id.
            let key = has_handshake.then(|| Key::new(&handler.caller, session.as_ref(), &id));
            let listed = key.map(|key| running.add(key, call_meta.cancellation.clone()));
            call(handler, id, params, call_meta, listed).await
        }
        Asked::Other(mut request) => {
            if let Some(trace) = trace {
                request.extensions_mut().insert(trace);
            }
            if !accepts_events {
                request.get_meta_mut().shift_remove("progressToken");
            }
            let is_handshake = matches!(*request, ClientRequest::InitializeRequest(_));
            let cancellation = match *request {
                ClientRequest::SubscriptionsListenRequest(_) => stopping.child_token(),
                _ => CancellationToken::new(),
            };
            let message = ClientJsonRpcMessage::request(*request, id.clone());
            let (transport, messages) = OneshotTransport::<RoleServer>::new(message);
            let client = InitializeRequestParams::new(Default::default(), Default::default());
            let client = Some(client.with_protocol_version(version));
            let service = serve_directly_with_ct(handler, transport, client, cancellation.clone());
            tokio::spawn(service.waiting());
            match Reply::of_messages(id, messages, cancellation.drop_guard(), has_handshake).await {
                Reply::Json(StatusCode::OK, answer) if is_handshake => Reply::Welcome(answer),
                reply => reply,
            }
        }
    }
}

/// The call is a task of its own, so that it records its outcome even if the client has gone.
async fn call(
    handler: Handler,
    id: RequestId,
    params: CallToolRequestParams,
    call_meta: CallMeta,
    listed: Option<Listed>,
) -> Reply {
    let wanted = call_meta.cancellation.clone().drop_guard();
    let (sender, messages) = call_meta.progress_token.as_ref().map(|_| mpsc::channel(1)).unzip();
    let request = id.clone();
    let running = tokio::spawn(heavy::movable(Box::pin(async move {
        let client = sender.as_ref();
        let notify = |report| async move {
            let report = ServerNotification::from(ProgressNotification::new(report));
            let Some(client) = client else { return false };
            client.send(JsonRpcMessage::notification(report)).await.is_ok()
        };
        let answer = answer_to(request, handler.call(params, call_meta, notify).await);
        drop(listed);
        match client {
            Some(client) => client.send(answer).await.ok().and(None),
            None => Some(Reply::json(StatusCode::OK, answer)),
        }
    })));
    match messages {
        Some(messages) => Reply::of_messages(id, messages, wanted, false).await,
        None => running.await.ok().flatten().unwrap_or_else(|| unanswered(id)),
    }
}

fn unanswered(id: RequestId) -> Reply {
    let error = ErrorData::internal_error("The request ended without an answer.", None);
    Reply::error(StatusCode::INTERNAL_SERVER_ERROR, Some(id), error)
}
