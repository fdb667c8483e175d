//! Answers a client's requests from a [`Server`].

use std::sync::{Arc, PoisonError};

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    MetaObject, PaginatedRequestParams, ProgressNotificationParam, ProgressToken,
    ServerCapabilities, ServerConfig, SubscriptionFilter, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;

use super::results::{Structure, to_result};
use super::user::user;
use crate::exchange::Exchange;
use crate::progress::{Progress, Report};
use crate::server::delivery::Audience;
use crate::server::pipeline;
use crate::{Caller, Context, Listing, Server};

/// Some clients read only the first page, so a page is as long as their 10 MiB limit allows.
const TOOLS_PER_PAGE: usize = 1500;

/// Bounds how long a restart, or a change in a mount, goes unnoticed by a client that caches.
const LIST_TTL_MS: u64 = 60_000;

#[derive(Clone)]
pub(super) struct Handler {
    pub server: Server,
    pub caller: Caller,
    pub structure: Structure,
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
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let cursor = request.and_then(|request| request.cursor);
        let skip = (cursor.map_or(Ok(0), |cursor| cursor.parse::<u32>()))
            .map_err(|_| ErrorData::invalid_params("Unknown cursor; list from the start.", None))?;
        let (page, has_more) = self.server.page(&self.caller, skip as usize, TOOLS_PER_PAGE);
        let mut result = ListToolsResult::with_all_items(page.into_iter().map(to_tool).collect());
        result.next_cursor = has_more.then(|| (skip as usize + TOOLS_PER_PAGE).to_string());
        result.ttl_ms = Some(LIST_TTL_MS);
        result.cache_scope = Some(CacheScope::Private);
        Ok(result)
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (server, started) = (&self.server, Instant::now());
        let Some(entry) = server.tool(&request.name) else {
            let error = server.unknown(&request.name, &self.caller);
            return Err(ErrorData::invalid_params(error.to_string(), None));
        };
        let token = context.meta.get_progress_token();
        let (user, pending) =
            server.may_ask().then(|| user(&mut request, &context)).flatten().unzip();
        let trace = trace_headers(&context);
        let request_meta = std::mem::take(&mut context.meta.0.0);
        let exchange = Exchange { trace, request_meta, user, ..Exchange::default() };
        let mut cx = server.context_of(self.caller.clone(), context.ct, exchange);

        let arguments = request.arguments.unwrap_or_default();
        let reports = token.map(|token| {
            let (progress, reports) = Progress::channel();
            cx.progress = progress;
            (reports, token)
        });
        let call = Box::pin(pipeline::run(server, &entry, arguments, &cx, Audience::MODEL));
        let outcome = match reports {
            Some((reports, token)) => with_progress(call, reports, &token, &context.peer).await,
            None => call.await,
        };
        if let (Err(_), Some(question)) = (&outcome, pending.as_deref().and_then(|it| it.get())) {
            return Ok(question.clone().into());
        }
        let mut result = to_result(outcome, entry.output_shape(), self.structure);
        result.meta = Some(result_meta(&cx, started));
        Ok(result.into())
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

fn result_meta(cx: &Context, started: Instant) -> MetaObject {
    let Exchange { timing, result_meta, .. } = &*cx.exchange;
    let mut meta = std::mem::take(&mut *result_meta.lock().unwrap_or_else(PoisonError::into_inner));
    let [total, backend] =
        [started.elapsed(), timing.backend()].map(|time| time.as_micros() as f64 / 1000.0);
    let timing = json!({"total_ms": total, "backend_ms": backend, "retries": timing.retries()});
    meta.insert("mcpgen/timing".to_owned(), timing);
    MetaObject(meta)
}

/// Sends reports while the call runs, and the last one before its result.
async fn with_progress<T>(
    mut call: impl Future<Output = T> + Unpin,
    mut reports: watch::Receiver<Option<Report>>,
    token: &ProgressToken,
    peer: &Peer<RoleServer>,
) -> T {
    let (finished, has_finished) = tokio::sync::oneshot::channel();
    let run = async {
        let outcome = (&mut call).await;
        let _ = finished.send(());
        outcome
    };
    let relay = async {
        let mut has_finished = has_finished;
        loop {
            tokio::select! {
                biased;
                Ok(()) = reports.changed() => {}
                _ = &mut has_finished => break,
            }
            let Some(report) = reports.borrow_and_update().clone() else { continue };
            let mut notification = ProgressNotificationParam::new(token.clone(), report.done);
            (notification.total, notification.message) = (report.total, report.message);
            if peer.notify_progress(notification).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(run, relay).0
}

fn trace_headers(context: &RequestContext<RoleServer>) -> Vec<(&'static str, String)> {
    [("traceparent", context.meta.get_traceparent()), ("tracestate", context.meta.get_tracestate())]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?.to_owned())))
        .collect()
}

fn to_tool(listing: Listing) -> Tool {
    let hints = listing.annotations;
    let mut tool = Tool::new(listing.name, listing.description, listing.input_schema);
    tool.title = Some(listing.title);
    tool.output_schema = listing.output_schema.map(Arc::new);
    tool.with_annotations(
        ToolAnnotations::new()
            .read_only(hints.read_only)
            .destructive(hints.destructive)
            .idempotent(hints.idempotent),
    )
}
