//! Answers a client's requests from a [`Server`].

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::call::{Circumstances, is_modern};
use super::trace::Trace;
use super::user::Era;
use super::wire::list_of;
use crate::{Caller, Server};

/// Some clients read only the first page, so a page is as long as their 10 MiB limit allows.
const TOOLS_PER_PAGE: usize = 1500;

/// Bounds how long a restart, or a change in a mount, goes unnoticed by a client that caches.
const LIST_TTL_MS: u64 = 60_000;

#[derive(Clone)]
pub(super) struct Handler {
    pub server: Server,
    pub caller: Caller,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let (name, version) = self.server.identity();
        let capabilities = match self.server.changes() {
            Some(_) => {
                ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build()
            }
            None => ServerCapabilities::builder().enable_tools().build(),
        };
        let mut info =
            ServerConfig::new(capabilities).with_server_info(Implementation::new(name, version));
        let instructions = self.server.instructions_for(&self.caller);
        info.instructions = Some(instructions).filter(|text| !text.is_empty());
        info
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let cursor = request.and_then(|request| request.cursor);
        let skip = (cursor.map_or(Ok(0), |cursor| cursor.parse::<u32>()))
            .map_err(|_| ErrorData::invalid_params("Unknown cursor; list from the start.", None))?;
        self.server.await_list().await;
        // Each is written and dropped in turn, since as trees they take ten times the memory.
        let mut tools = "[".to_owned();
        let has_more = self.server.page(&self.caller, skip as usize, TOOLS_PER_PAGE, &mut |tool| {
            tools += if tools.len() > 1 { "," } else { "" };
            tools += &serde_json::to_string(&tool).expect("a listing has only strings as keys");
        });
        let mut result = list_of(tools + "]");
        result.next_cursor = has_more.then(|| (skip as usize + TOOLS_PER_PAGE).to_string());
        result.ttl_ms = Some(LIST_TTL_MS);
        result.cache_scope = Some(CacheScope::Private);
        if let Era::Modern = era(&context) {
            self.sign(result.meta.get_or_insert_default());
        }
        Ok(result)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let circumstances = Circumstances {
            era: era(&context),
            progress_token: context.meta.get_progress_token(),
            trace: Trace::in_meta(&context.meta),
            meta: context.meta,
            cancellation: context.ct,
        };
        let peer = &context.peer;
        let notify = |report| async move { peer.notify_progress(report).await.is_ok() };
        self.call(request, circumstances, notify).await
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let Some(mut changes) = self.server.changes() else { return };
        tokio::spawn(async move {
            while changes.changed().await.is_ok()
                && context.peer.notify_tool_list_changed().await.is_ok()
            {}
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        self.server.changes().map(|_| SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let Some(mut changes) = self.server.changes() else { return Ok(()) };
        loop {
            tokio::select! {
                // Refused when the client did not ask for this kind.
                Ok(()) = changes.changed() => drop(subscription.sink().notify_tool_list_changed().await),
                () = subscription.cancelled() => return Ok(()),
            }
        }
    }
}

fn era(context: &RequestContext<RoleServer>) -> Era {
    match context.protocol_version() {
        Some(version) if is_modern(version.as_str()) => Era::Modern,
        _ => Era::Legacy(Some(context.peer.clone())),
    }
}
