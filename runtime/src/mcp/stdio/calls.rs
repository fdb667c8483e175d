//! Tool calls, run without rmcp's service, whose tasks and channels would add a quarter to each.

use std::collections::HashMap;
use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use mcpgen_core::heavy;
use rmcp::model::{
    JsonRpcMessage, ProgressNotification, ProtocolVersion, RequestId, RequestMetaObject,
};
use rmcp::{Peer, RoleServer};
use tokio_util::sync::CancellationToken;

use super::Outbox;
use super::reader::ToolCall;
use crate::mcp::call::{CallMeta, answer_to, is_modern};
use crate::mcp::handler::Handler;
use crate::mcp::user::ProtocolMode;

pub(super) struct Calls {
    handler: Handler,
    outbox: Outbox,
    /// Set once rmcp has opened the session.
    pub client: OnceLock<Peer<RoleServer>>,
    running: Mutex<HashMap<RequestId, CancellationToken>>,
}

impl Calls {
    pub(super) fn new(handler: Handler, outbox: Outbox) -> Arc<Self> {
        Arc::new(Self { handler, outbox, client: OnceLock::new(), running: Mutex::default() })
    }

    /// The protocol of a call that is plainly in order. Any other call is for rmcp to judge.
    pub(super) fn protocol_of(&self, meta: &RequestMetaObject) -> Option<ProtocolMode> {
        const MODERN: ProtocolVersion = ProtocolVersion::V_2026_07_28;
        let client = self.client.get()?;
        match meta.protocol_version() {
            Some(version) => (version == MODERN && meta.missing_required_keys(&MODERN).is_empty())
                .then_some(ProtocolMode::Modern),
            None => (!is_modern(client.peer_info()?.protocol_version.as_str()))
                .then(|| ProtocolMode::Legacy(Some(client.clone()))),
        }
    }

    /// The task keeps the outbox open, so the server does not end before it has answered.
    pub(super) fn start(self: &Arc<Self>, call: ToolCall, protocol: ProtocolMode) {
        let ToolCall { id, params, meta } = call;
        let (calls, cancellation) = (self.clone(), CancellationToken::new());
        self.running().insert(id.clone(), cancellation.clone());
        let call_meta = CallMeta::new(meta, protocol, cancellation.clone());
        tokio::spawn(heavy::movable(Box::pin(async move {
            let send = |message| !cancellation.is_cancelled() && calls.outbox.send(message).is_ok();
            let notify = |report| {
                ready(send(JsonRpcMessage::notification(ProgressNotification::new(report).into())))
            };
            let outcome = calls.handler.call(params, call_meta, notify).await;
            calls.running().remove(&id);
            send(answer_to(id, outcome));
        })));
    }

    pub(super) fn cancel(&self, id: &RequestId) {
        self.running().get(id).inspect(|call| call.cancel());
    }

    fn running(&self) -> MutexGuard<'_, HashMap<RequestId, CancellationToken>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
