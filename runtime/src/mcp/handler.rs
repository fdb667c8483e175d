//! Answers a client's requests from a [`Server`].

use mcpgen_core::heavy;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CompleteRequestMethod,
    CompleteRequestParams, CompleteResult, ConstString, GetPromptRequestMethod,
    GetPromptRequestParams, GetPromptResponse, Implementation, ListPromptsRequestMethod,
    ListPromptsResult, ListResourceTemplatesRequestMethod, ListResourceTemplatesResult,
    ListResourcesRequestMethod, ListResourcesResult, ListToolsResult, MetaObject,
    PaginatedRequestParams, ReadResourceRequestMethod, ReadResourceRequestParams,
    ReadResourceResponse, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::call::{CallMeta, Ended, is_modern};
use super::changes::Changes;
use super::user::ProtocolMode;
use super::wire::list_of;
use crate::context::call::Target;
use crate::context::caller::Caller;
use crate::directory::library::Library;
use crate::directory::view::View;
use crate::server::Server;

/// Some clients read only the first page, so a page is as long as their 10 MiB limit allows.
const PAGE_LENGTH: usize = 1500;

/// Bounds how long a restart, or a change in a mount, goes unnoticed by a client that caches.
const LIST_TTL_MS: u64 = 60_000;

#[derive(Clone)]
pub(super) struct Handler {
    pub server: Server,
    pub caller: Caller,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let (name, version) = (self.server.name(), self.server.version());
        let tools = ServerCapabilities::builder().enable_tools();
        let mut capabilities = match self.server.directory().changes() {
            Some(_) => tools.enable_tool_list_changed().build(),
            None => tools.build(),
        };
        let library = &self.server.directory().registry().library;
        let list_changed = library.may_change.then_some(true);
        if library.has_prompts() {
            capabilities.prompts.get_or_insert_default().list_changed = list_changed;
        }
        if library.has_resources() {
            capabilities.resources.get_or_insert_default().list_changed = list_changed;
        }
        capabilities.completions = library.has_choices.then(Default::default);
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
        let skip = skipped(request)?;
        self.server.directory().await_list().await;
        let page = heavy::movable(Box::pin(self.clone().page(skip))).await;
        let (tools, has_more) =
            page.map_err(|it| ErrorData::internal_error(it.to_string(), None))?;
        let mut result = list_of(tools);
        result.next_cursor = has_more.then(|| (skip + PAGE_LENGTH).to_string());
        result.ttl_ms = Some(LIST_TTL_MS);
        result.cache_scope = Some(CacheScope::Private);
        if let ProtocolMode::Modern = protocol_of(&context) {
            self.sign(result.meta.get_or_insert_default());
        }
        Ok(result)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let protocol = protocol_of(&context);
        let call_meta = CallMeta::new(context.meta, protocol, context.ct);
        let (handler, peer) = (self.clone(), context.peer);
        heavy::movable(Box::pin(async move {
            let peer = &peer;
            let notify = |report| async move { peer.notify_progress(report).await.is_ok() };
            handler.call(request, call_meta, notify).await
        }))
        .await
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.offers::<ListPromptsRequestMethod>(Library::has_prompts)?;
        self.list("prompts", request, context, |view| Box::new(view.prompts())).await
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        self.offers::<GetPromptRequestMethod>(Library::has_prompts)?;
        let handler = self.clone();
        heavy::movable(Box::pin(async move { handler.get(request, context).await })).await
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.offers::<ListResourcesRequestMethod>(Library::has_resources)?;
        self.list("resources", request, context, |view| Box::new(view.resources("uri"))).await
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.offers::<ListResourceTemplatesRequestMethod>(Library::has_resources)?;
        self.list("resourceTemplates", request, context, |view| {
            Box::new(view.resources("uriTemplate"))
        })
        .await
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.offers::<ReadResourceRequestMethod>(Library::has_resources)?;
        let handler = self.clone();
        heavy::movable(Box::pin(async move { handler.read(request, context).await })).await
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CompleteResult, ErrorData> {
        self.offers::<CompleteRequestMethod>(|library| library.has_choices)?;
        self.completion(&request)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (Some(mut changes), client) = (Changes::of(&self.server), context.peer) else { return };
        tokio::spawn(async move {
            while let Some(changed) = changes.next().await {
                if changed.tools {
                    client.notify_tool_list_changed().await?;
                }
                if changed.library {
                    client.notify_prompt_list_changed().await?;
                    client.notify_resource_list_changed().await?;
                }
            }
            Ok::<_, rmcp::ServiceError>(())
        });
    }

    /// rmcp keeps of these what the client asks for and the capabilities announce.
    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        self.server.directory().changes()?;
        let tools = SubscriptionFilter::builder().tools_list_changed();
        Some(tools.prompts_list_changed().resources_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let Some(mut changes) = Changes::of(&self.server) else { return Ok(()) };
        loop {
            let changed = tokio::select! {
                Some(changed) = changes.next() => changed,
                () = subscription.cancelled() => return Ok(()),
            };
            // Each is refused when the client did not ask for its kind.
            if changed.tools {
                let _ = subscription.sink().notify_tool_list_changed().await;
            }
            if changed.library {
                let _ = subscription.sink().notify_prompt_list_changed().await;
                let _ = subscription.sink().notify_resource_list_changed().await;
            }
        }
    }
}

impl Handler {
    /// [`run`](Self::run), for a request that came through rmcp's service.
    pub(super) async fn run_within(
        &self,
        context: RequestContext<RoleServer>,
        target: fn(String) -> Target,
        request: CallToolRequestParams,
    ) -> Ended {
        let (protocol, peer) = (protocol_of(&context), &context.peer);
        let mut call_meta = CallMeta::new(context.meta, protocol, context.ct);
        call_meta.trace = call_meta.trace.or_else(|| context.extensions.get().cloned());
        let notify = |report| async move { peer.notify_progress(report).await.is_ok() };
        self.run(target, request, call_meta, notify).await
    }

    /// A method whose capability is not announced does not exist.
    fn offers<Method: ConstString>(&self, has: fn(&Library) -> bool) -> Result<(), ErrorData> {
        let is_offered = has(&self.server.directory().registry().library);
        is_offered.then_some(()).ok_or_else(ErrorData::method_not_found::<Method>)
    }

    /// One page of prompts, resources or templates, under `key`.
    async fn list<Page: DeserializeOwned>(
        &self,
        key: &str,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
        items: for<'a> fn(&'a View<'a>) -> Box<dyn Iterator<Item = Value> + 'a>,
    ) -> Result<Page, ErrorData> {
        let skip = skipped(request)?;
        self.server.directory().await_list().await;
        let view = self.server.directory().view(&self.caller);
        let mut items = items(&view).skip(skip);
        let mut page = json!({"ttlMs": LIST_TTL_MS, "cacheScope": CacheScope::Private});
        page[key] = items.by_ref().take(PAGE_LENGTH).collect();
        page["nextCursor"] = items.next().map(|_| (skip + PAGE_LENGTH).to_string()).into();
        if let ProtocolMode::Modern = protocol_of(&context) {
            let mut meta = MetaObject::default();
            self.sign(&mut meta);
            page["_meta"] = meta.0.into();
        }
        serde_json::from_value(page).map_err(|it| ErrorData::internal_error(it.to_string(), None))
    }

    /// One page of the list as a JSON array, and whether more follows.
    async fn page(self, skip: usize) -> mcpgen_core::Result<(String, bool)> {
        self.server.0.pipeline.turn_for_tools(&self.caller).await?;
        // Each is written and dropped in turn, since as trees they take ten times the memory.
        let mut tools = b"[".to_vec();
        let view = self.server.directory().view(&self.caller);
        let has_more = view.page(skip, PAGE_LENGTH, &mut |tool| {
            tools.extend((tools.len() > 1).then_some(b','));
            tool.write_json(&mut tools).expect("a listing has only strings as keys");
        });
        tools.push(b']');
        Ok((String::from_utf8(tools).expect("JSON is text"), has_more))
    }
}

/// How many items of a list come before the page that is asked for.
fn skipped(request: Option<PaginatedRequestParams>) -> Result<usize, ErrorData> {
    let cursor = request.and_then(|request| request.cursor);
    let skip = cursor.map_or(Ok(0), |cursor| cursor.parse::<u32>()).map(|skip| skip as usize);
    skip.map_err(|_| ErrorData::invalid_params("Unknown cursor; list from the start.", None))
}

fn protocol_of(context: &RequestContext<RoleServer>) -> ProtocolMode {
    match context.protocol_version() {
        Some(version) if is_modern(version.as_str()) => ProtocolMode::Modern,
        _ => ProtocolMode::Legacy(Some(context.peer.clone())),
    }
}
