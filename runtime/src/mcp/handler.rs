//! Answers a client's requests from a [`Server`].

use std::sync::Arc;

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ProgressToken, ServerCapabilities,
    ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use tokio::sync::watch;

use super::results::{Structure, to_result};
use crate::context::Exchange;
use crate::progress::{Progress, Report};
use crate::server::entry::Entry;
use crate::server::pipeline;
use crate::{Caller, Context, Listing, Server};

/// Some clients read only the first page, so a page is as long as their 10 MiB limit allows.
const TOOLS_PER_PAGE: usize = 1500;

/// The list is fixed while the server runs; this only bounds how long a restart goes unnoticed.
const LIST_TTL_MS: u64 = 60_000;

#[derive(Clone)]
pub(super) struct Handler {
    pub server: Server,
    pub structure: Structure,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let (name, version) = self.server.identity();
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(name, version));
        info.instructions = Some(self.server.instructions()).filter(|text| !text.is_empty());
        info
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let caller = Caller::default();
        let first = request.and_then(|request| request.cursor);
        let mut entries = (self.server.listed(&caller))
            .skip_while(|entry| first.as_ref().is_some_and(|first| entry.name != *first))
            .peekable();
        if first.is_some() && entries.peek().is_none() {
            return Err(ErrorData::invalid_params("Unknown cursor; list from the start.", None));
        }
        let page = entries.by_ref().take(TOOLS_PER_PAGE).map(Entry::listing).map(to_tool);
        let mut result = ListToolsResult::with_all_items(page.collect());
        result.next_cursor = entries.next().map(|entry| entry.name.clone());
        result.ttl_ms = Some(LIST_TTL_MS);
        result.cache_scope = Some(CacheScope::Private);
        Ok(result)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let server = &self.server;
        let mut cx = Context {
            cancellation: context.ct.clone(),
            exchange: Arc::new(Exchange { trace: trace_headers(&context), ..Exchange::default() }),
            ..server.context()
        };
        let Some(entry) = server.registry().get(&request.name) else {
            let error = server.registry().unknown(&request.name, server.policy(), &cx.caller);
            return Err(ErrorData::invalid_params(error.to_string(), None));
        };
        let arguments = request.arguments.unwrap_or_default();
        let outcome = match context.meta.get_progress_token() {
            None => pipeline::run(server, entry, arguments, &cx).await,
            Some(token) => {
                let reports;
                (cx.progress, reports) = Progress::channel();
                let call = Box::pin(pipeline::run(server, entry, arguments, &cx));
                with_progress(call, reports, &token, &context.peer).await
            }
        };
        Ok(to_result(outcome, entry.output_shape(), self.structure).into())
    }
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
    tool.title = listing.title;
    tool.output_schema = listing.output_schema.map(Arc::new);
    tool.with_annotations(
        ToolAnnotations::new()
            .read_only(hints.read_only)
            .destructive(hints.destructive)
            .idempotent(hints.idempotent),
    )
}
