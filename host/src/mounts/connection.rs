//! One conversation with an MCP server, in either era of the protocol.

use std::collections::HashMap;
use std::future::pending;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcpgen_runtime::Context;
use reqwest::StatusCode;
use reqwest::redirect::Policy;
use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ProgressNotificationParam, ProgressToken,
    ProtocolVersion, ServerPeerInfo, SubscriptionFilter,
};
use rmcp::service::{
    ClientLifecycleMode, NotificationContext, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::FixedInterval;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::child::{Child, LAST_WORDS};
use super::endpoint::{Endpoint, Place, Web};
use super::fault;

/// For a server to be told that its session is over.
const FAREWELL: Duration = Duration::from_secs(1);

/// The server's own limits decide how many calls run at once.
const MAX_CONCURRENT_REQUESTS: usize = 1024;

const MAX_REDIRECTS: usize = 3;

/// What has been opened so far. It outlives the futures that use it, so that it is closed with
/// care even when they are dropped.
#[derive(Default)]
pub(super) struct Connection {
    child: Option<Child>,
    service: Option<RunningService<RoleClient, Listener>>,
    /// Whether the handshake failed in a way that the other era's may not.
    pub has_wrong_era: bool,
}

/// The means to make requests.
#[derive(Clone)]
pub(super) struct Session {
    pub peer: Peer<RoleClient>,
    pub info: Arc<ServerPeerInfo>,
    pub events: Arc<Events>,
}

#[derive(Default)]
pub(super) struct Events {
    /// Notified when the list may have changed, or the server may be gone.
    pub doubt: Notify,
    pub lost: CancellationToken,
    /// The calls in flight, which are told of their progress.
    calls: Mutex<HashMap<ProgressToken, Context>>,
}

struct Listener(Arc<Events>);

impl Connection {
    /// Asks in the modern way first, unless the server is known to be of the legacy era.
    pub(super) async fn open(
        &mut self,
        mount: &str,
        endpoint: &Endpoint,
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
        let listener = Listener(events.clone());
        let greeted = match &endpoint.place {
            Place::Web(web) => serve_client_with_lifecycle(listener, http(web)?, lifecycle).await,
            Place::Program(program) => {
                let (child, output, input) = Child::spawn(mount, program)?;
                let child = self.child.insert(child);
                self.has_wrong_era = true;
                tokio::select! {
                    greeted = serve_client_with_lifecycle(listener, (output, input), lifecycle) => greeted,
                    how = child.ended() => return Err(how),
                }
            }
        };
        let service = match greeted {
            Ok(service) => self.service.insert(service),
            Err(cause) => {
                self.has_wrong_era = fault::may_be_era(&cause);
                return Err(self.explain(fault::of_handshake(&cause)).await);
            }
        };
        self.has_wrong_era = false;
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
            Some(child) => timeout(3 * LAST_WORDS, child.ended()).await.unwrap_or(symptom),
            None => symptom,
        }
    }

    pub(super) async fn close(self) {
        let since = Instant::now();
        if let Some(mut service) = self.service {
            service.service().0.lost.cancel();
            let _ = service.close_with_timeout(FAREWELL).await;
        }
        if let Some(child) = self.child {
            child.stop(since).await;
        }
    }
}

impl Session {
    /// In the modern era a change of the list is told only to those who subscribe.
    pub(super) async fn subscribe(&self) -> std::convert::Infallible {
        let tools = self.info.capabilities.tools.as_ref();
        let tells = tools.is_some_and(|tools| tools.list_changed == Some(true));
        while tells && !self.info.protocol_version.has_initialize() {
            let filter = SubscriptionFilter::builder().tools_list_changed().build();
            let mut pause = Duration::from_secs(30);
            if let Ok(mut subscription) = self.peer.listen(filter).await {
                // The list may have changed while nobody listened.
                self.events.doubt.notify_one();
                while let Ok(Some(_)) = subscription.next().await {
                    self.events.doubt.notify_one();
                }
                pause = Duration::from_secs(1);
            }
            self.events.doubt.notify_one();
            sleep(pause).await;
        }
        pending().await
    }

    /// For a server that hangs up and lives on. rmcp tells only the service's owner of that.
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

impl ClientHandler for Listener {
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
        let Some(cx) = self.0.calls().get(&report.progress_token).cloned() else { return };
        match report.message {
            Some(words) => {
                let words = mcpgen_runtime::internal::quote(&words, &cx);
                cx.progress_message(report.progress, report.total, words);
            }
            None => cx.progress(report.progress, report.total),
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.doubt.notify_one();
    }
}

fn http(web: &Web) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    // Only a redirect that keeps the body, and keeps the credentials at their origin.
    let origin = web.url.origin();
    let redirects = Policy::custom(move |hop| {
        let keeps_body =
            matches!(hop.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let is_safe = keeps_body && hop.url().origin() == origin;
        if is_safe && hop.previous().len() <= MAX_REDIRECTS { hop.follow() } else { hop.stop() }
    });
    let client = web.tls.http_client(&web.url, web.has_credentials, redirects);
    let mut config = StreamableHttpClientTransportConfig::with_uri(web.url.as_str())
        .custom_headers(web.headers.clone())
        .max_concurrent_requests(MAX_CONCURRENT_REQUESTS);
    if let Some(bytes) = web.max_reply_bytes {
        config = config.max_json_response_size(bytes).max_sse_event_size(bytes);
    }
    // A broken stream is resumed briefly, so that a call to a dead server fails at once.
    let mut resumption = FixedInterval::default();
    (resumption.max_times, resumption.duration) = (Some(2), Duration::from_millis(200));
    config.retry_config = Arc::new(resumption);
    Ok(StreamableHttpClientTransport::with_client(client.map_err(|it| it.to_string())?, config))
}
