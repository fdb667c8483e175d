//! One conversation with an MCP server, in either mode of the protocol.
//!
//! The legacy mode starts with `initialize`. The modern one, from MCP 2026-07-28 on, has no sessions.

use std::collections::HashMap;
use std::future::pending;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcpgen_net::{FRESH_FOR, Route};
use mcpgen_runtime::Context;
use reqwest::StatusCode;
use reqwest::redirect::Policy;
use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ProgressNotificationParam, ProgressToken,
    ProtocolVersion, ServerPeerInfo, SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::common::client_side_sse::FixedInterval;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio::runtime::Handle;
use tokio::sync::{Notify, RwLock};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::authorized_client::AuthorizedClient;
use super::child::{Child, LAST_OUTPUT_TIME};
use super::errors;
use super::flood::{Limited, OwnThread};
use super::upstream::{Transport, Upstream, Web};
use super::web_client::WebClient;

/// How long we try to tell a server that its session is over.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// The server's own limits decide how many calls run at once.
const MAX_CONCURRENT_REQUESTS: usize = 1024;

const MAX_REDIRECTS: usize = 3;

/// What has been opened so far. It outlives the futures that use it, so that it is closed with
/// care even when they are dropped.
#[derive(Default)]
pub(super) struct Connection {
    child: Option<Child>,
    service: Option<Service>,
    /// Runs the service, and reads the child's streams.
    thread: Option<OwnThread>,
    /// Whether the handshake failed in a way that that of the other mode may not.
    pub has_wrong_mode: bool,
}

/// An open connection, on which requests can be made.
#[derive(Clone)]
pub(super) struct Session {
    pub peer: Peer<RoleClient>,
    pub info: Arc<ServerPeerInfo>,
    pub events: Arc<Events>,
}

#[derive(Default)]
pub(super) struct Events {
    /// Notified when the list may have changed, or the server may be gone.
    pub relist: Notify,
    pub lost: CancellationToken,
    /// The calls in flight, which are told of their progress.
    calls: Mutex<HashMap<ProgressToken, Context>>,
    /// Shared by each call from before it is sent until it is in `calls`.
    pub sending: RwLock<()>,
}

struct EventHandler(Arc<Events>);

type Service = RunningService<RoleClient, EventHandler>;

impl Connection {
    /// Asks in the modern way first, unless the server is known to be a legacy one.
    pub(super) async fn open(
        &mut self,
        mount: &str,
        upstream: &Upstream,
        is_legacy: bool,
    ) -> Result<Session, String> {
        let lifecycle = match is_legacy {
            true => ClientLifecycleMode::Initialize,
            false => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::LATEST],
                legacy_version: None,
            },
        };
        let events = Arc::<Events>::default();
        let handler = EventHandler(events.clone());
        let thread = OwnThread::start().map_err(|cause| format!("it gets no thread: {cause}"))?;
        let runtime = &self.thread.insert(thread).runtime;
        let greeted = match &upstream.transport {
            Transport::Web(web) => {
                let home = Handle::current();
                let transport = within(runtime, || http(web, home))?;
                greet(runtime, handler, transport, lifecycle).await
            }
            Transport::Program(program) => {
                let (child, output, input) = within(runtime, || Child::spawn(mount, program))?;
                let (child, transport) =
                    (self.child.insert(child), AsyncRwTransport::new(output, input));
                self.has_wrong_mode = true;
                tokio::select! {
                    greeted = greet(runtime, handler, transport, lifecycle) => greeted,
                    how = child.ended() => return Err(how),
                }
            }
        };
        let service = match greeted {
            Ok(service) => self.service.insert(service),
            Err(cause) => {
                self.has_wrong_mode = errors::may_be_wrong_mode(&cause);
                return Err(self.explain(errors::of_handshake(&cause)).await);
            }
        };
        self.has_wrong_mode = false;
        let info = service.peer_info().ok_or("it did not introduce itself")?;
        Ok(Session { peer: service.peer().clone(), info, events })
    }

    /// Completes when the server is gone, and says why.
    pub(super) async fn lost(&mut self, session: &Session) -> String {
        let ended = async {
            match &mut self.child {
                Some(child) => child.ended().await,
                None => pending().await,
            }
        };
        tokio::select! {
            how = ended => return how,
            () = session.closed() => {}
        }
        self.explain("it closed the connection".into()).await
    }

    /// How the process ended says more than a broken pipe does.
    pub(super) async fn explain(&mut self, symptom: String) -> String {
        match &mut self.child {
            Some(child) => timeout(3 * LAST_OUTPUT_TIME, child.ended()).await.unwrap_or(symptom),
            None => symptom,
        }
    }

    pub(super) async fn close(self) {
        let since = Instant::now();
        if let Some(mut service) = self.service {
            service.service().0.lost.cancel();
            let _ = service.close_with_timeout(CLOSE_TIMEOUT).await;
        }
        if let Some(child) = self.child {
            child.stop(since).await;
        }
    }
}

impl Session {
    /// In the modern mode a change of the list is told only to those who subscribe.
    pub(super) async fn subscribe(&self) -> std::convert::Infallible {
        let has = &self.info.capabilities;
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = has.tools.as_ref().and_then(|it| it.list_changed);
        filter.prompts_list_changed = has.prompts.as_ref().and_then(|it| it.list_changed);
        filter.resources_list_changed = has.resources.as_ref().and_then(|it| it.list_changed);
        let tells =
            [filter.tools_list_changed, filter.prompts_list_changed, filter.resources_list_changed];
        while tells.contains(&Some(true)) && !self.info.protocol_version.has_initialize() {
            let mut pause = Duration::from_secs(30);
            if let Ok(mut subscription) = self.peer.listen(filter.clone()).await {
                // The list may have changed while nobody listened.
                self.events.relist.notify_one();
                while let Ok(Some(_)) = subscription.next().await {
                    self.events.relist.notify_one();
                }
                pause = Duration::from_secs(1);
            }
            self.events.relist.notify_one();
            sleep(pause).await;
        }
        pending().await
    }

    /// Completes when a server hangs up without ending. It polls, since rmcp tells only the owner
    /// of the service.
    async fn closed(&self) {
        while !self.peer.is_transport_closed() {
            sleep(Duration::from_secs(1)).await;
        }
    }
}

impl Events {
    pub(super) fn calls(&self) -> MutexGuard<'_, HashMap<ProgressToken, Context>> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientHandler for EventHandler {
    fn get_info(&self) -> ClientConfig {
        let identity = Implementation::new("mcpgen", env!("CARGO_PKG_VERSION"));
        let mut info = ClientConfig::new(ClientCapabilities::default(), identity);
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let call = || self.0.calls().get(&report.progress_token).cloned();
        if call().is_none() {
            // rmcp tells a call its token only once it is sent, and a report can be quicker.
            drop(self.0.sending.write().await);
        }
        let Some(cx) = call() else { return };
        match report.message {
            Some(words) => cx.progress_message(report.progress, report.total, words),
            None => cx.progress(report.progress, report.total),
        }
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.relist.notify_one();
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.relist.notify_one();
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.relist.notify_one();
    }
}

/// The tasks that `open` starts, and the streams that it opens, belong to `runtime`.
fn within<T>(runtime: &Handle, open: impl FnOnce() -> T) -> T {
    let _entered = runtime.enter();
    open()
}

/// Starts the service on `runtime`. Dropping this before it is done closes the transport.
async fn greet(
    runtime: &Handle,
    handler: EventHandler,
    transport: impl rmcp::transport::Transport<RoleClient> + 'static,
    lifecycle: ClientLifecycleMode,
) -> Result<Service, ClientInitializeError> {
    let mut task = JoinSet::new();
    task.spawn_on(
        serve_client_with_lifecycle(handler, Limited::new(transport), lifecycle),
        runtime,
    );
    task.join_next().await.and_then(Result::ok).unwrap_or(Err(ClientInitializeError::Cancelled))
}

fn http(
    web: &Web,
    home: Handle,
) -> Result<StreamableHttpClientTransport<AuthorizedClient>, String> {
    // Only a redirect that keeps the body, and keeps the credentials at their origin.
    let origin = web.url.origin();
    let redirects = Policy::custom(move |hop| {
        let keeps_body =
            matches!(hop.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let is_safe = keeps_body && hop.url().origin() == origin;
        if is_safe && hop.previous().len() <= MAX_REDIRECTS { hop.follow() } else { hop.stop() }
    });
    if web.has_credentials {
        web.connection.check_may_send_credentials(&web.url)?;
    }
    let client = web.connection.client(Route::to(&web.url), |builder| {
        builder.redirect(redirects).pool_idle_timeout(FRESH_FOR)
    })?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(web.url.as_str())
        .custom_headers(web.headers.clone())
        .max_concurrent_requests(MAX_CONCURRENT_REQUESTS);
    // A broken stream is resumed briefly, so that a call to a dead server fails at once.
    let mut resumption = FixedInterval::default();
    (resumption.max_times, resumption.duration) = (Some(2), Duration::from_millis(200));
    config.retry_config = Arc::new(resumption);
    let (client, access) = (WebClient::new(client, web.max_reply_bytes), web.access.clone());
    Ok(StreamableHttpClientTransport::with_client(
        AuthorizedClient { client, access, home },
        config,
    ))
}
