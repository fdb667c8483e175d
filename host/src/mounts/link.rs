//! Keeps one mount running and its tools served.

use std::future::pending;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mcpgen_catalog::{Binding, Catalog, Subject};
use mcpgen_config::decode_text;
use mcpgen_runtime::internal::{Connector, Mount};
use mcpgen_runtime::{Server, SetupError};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::call::Line;
use super::connection::{Connection, Session};
use super::endpoint::{Endpoint, Place};
use super::plan::{Plan, Tools};
use super::{MountState, MountStatus, Mounts, tools};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A server that was up for this long starts again from the first pause.
const STEADY: Duration = Duration::from_secs(10);

/// Nothing else tells that an idle server behind a URL is gone.
const PROBE_EVERY: Duration = Duration::from_secs(30);

/// Between two lists, however often the server says that it changed.
const LIST_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Link {
    pub plan: Plan,
    state: watch::Sender<State>,
    task: Mutex<Option<(CancellationToken, JoinHandle<()>)>>,
}

#[derive(Clone)]
pub(super) struct State {
    pub phase: MountState,
    /// Present while calls can be sent.
    pub session: Option<Session>,
    /// How many are served, once they are known.
    pub tools: Option<usize>,
    pub next_attempt: Option<Instant>,
    server: (Option<String>, Option<String>),
    protocol: Option<String>,
    restarts: u32,
    error: Option<String>,
}

/// One run of a link, from its start until it is stopped or gives up.
struct Run<'a> {
    link: &'a Link,
    mounts: &'a Mounts,
    server: &'a Server,
    stop: &'a CancellationToken,
    /// What was last served, before the operator's filters.
    catalog: Option<Catalog>,
}

impl Link {
    pub(super) fn new(plan: Plan) -> Arc<Self> {
        let state = State {
            phase: MountState::Stopped,
            session: None,
            tools: if let Tools::Own(count) = plan.tools { Some(count) } else { None },
            next_attempt: None,
            server: (None, None),
            protocol: None,
            restarts: 0,
            error: None,
        };
        Arc::new(Self { plan, state: watch::Sender::new(state), task: Mutex::default() })
    }

    /// Does nothing to a link that is running.
    pub(super) fn start(self: &Arc<Self>, mounts: &Mounts) {
        let mut task = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        let is_idle = matches!(self.state.borrow().phase, MountState::Stopped | MountState::Failed);
        let (true, Ok(server)) = (is_idle, mounts.server().cloned()) else { return };
        self.state.send_modify(|state| state.phase = MountState::Starting);
        let (link, mounts, stop) = (self.clone(), mounts.clone(), CancellationToken::new());
        let (stopper, earlier) = (stop.clone(), task.take());
        let running = tokio::spawn(async move {
            // Its last process may still be ending.
            if let Some((_, earlier)) = earlier {
                let _ = earlier.await;
            }
            let (server, stop) = (&server, &stop);
            Run { link: &link, mounts: &mounts, server, stop, catalog: None }.keep_up().await;
        });
        *task = Some((stopper, running));
    }

    /// Begins to stop at once, and completes when no process is left.
    pub(super) fn stop(&self) -> impl Future<Output = ()> + use<> {
        let task = self.task.lock().unwrap_or_else(PoisonError::into_inner).take();
        task.iter().for_each(|(stop, _)| stop.cancel());
        self.state.send_modify(|state| {
            (state.phase, state.session) = (MountState::Stopped, None);
            (state.next_attempt, state.error) = (None, None);
        });
        async {
            if let Some((_, running)) = task {
                let _ = running.await;
            }
        }
    }

    /// Completes once its first attempt has succeeded or failed.
    pub(super) async fn settled(&self) {
        let _ = self.watch().wait_for(|state| state.phase != MountState::Starting).await;
    }

    /// Serves none of its tools. Its secrets stay hidden.
    pub(super) fn withdraw(&self, server: &Server) -> Result<(), SetupError> {
        self.state.send_modify(|state| state.tools = None);
        server.mount(self.mount(Catalog::default())).map(drop)
    }

    pub(super) fn watch(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    pub(super) fn connector(&self) -> Arc<dyn Connector> {
        Arc::new(Line { mount: self.plan.name.clone(), state: self.watch() })
    }

    pub(super) fn status(&self) -> MountStatus {
        let State { phase, tools, server, protocol, restarts, error, .. } =
            self.state.borrow().clone();
        MountStatus {
            name: self.plan.name.clone(),
            state: phase,
            server: server.0,
            version: server.1,
            protocol,
            tools: tools.unwrap_or_default(),
            roles: self.plan.roles.clone(),
            restarts,
            error,
        }
    }

    fn mount(&self, catalog: Catalog) -> Mount {
        let Plan { name, backend, roles, timeout, endpoint, .. } = &self.plan;
        Mount {
            name: name.clone(),
            catalog,
            backend: backend.clone(),
            connector: endpoint.as_ref().map(|_| self.connector()),
            roles: roles.clone(),
            timeout: *timeout,
        }
    }
}

impl Run<'_> {
    async fn keep_up(mut self) {
        let (plan, stop) = (&self.link.plan, self.stop);
        let (mut pause, mut is_legacy, mut has_asked_twice) = (FIRST_PAUSE, plan.is_legacy, false);
        loop {
            let (mut connection, began) = (Connection::default(), Instant::now());
            let attempt = stop.run_until_cancelled(self.attempt(&mut connection, is_legacy)).await;
            let Some(Err(cause)) = attempt else { return connection.close().await };

            // Some old servers end, or fall silent, when they are asked in the modern way.
            let tries_other_era = connection.has_wrong_era && !plan.is_legacy;
            is_legacy ^= tries_other_era;
            let is_late = began.elapsed() >= plan.connect_timeout;
            if tries_other_era && !is_late && !std::mem::replace(&mut has_asked_twice, true) {
                connection.close().await;
                continue;
            }
            if self.link.state.borrow().phase == MountState::Ready && began.elapsed() >= STEADY {
                pause = FIRST_PAUSE;
            }
            self.fail(&cause, pause);
            let ((), waited) = tokio::join!(connection.close(), async {
                plan.restarts && stop.run_until_cancelled(sleep(pause)).await.is_some()
            });
            if !waited {
                return;
            }
            pause = LONGEST_PAUSE.min(2 * pause);
            self.update(|state| state.restarts += 1);
        }
    }

    /// Serves the mount until something goes wrong, and says what.
    async fn attempt(
        &mut self,
        connection: &mut Connection,
        is_legacy: bool,
    ) -> Result<(), String> {
        let plan = &self.link.plan;
        let deadline = Instant::now() + plan.connect_timeout;
        let ready = timeout_at(deadline, self.get_ready(connection, is_legacy)).await;
        let session = ready.map_err(|_| self.too_slow())??;
        self.announce(session.as_ref());
        let Some((session, endpoint)) = session.as_ref().zip(plan.endpoint.as_ref()) else {
            return pending().await;
        };
        let symptom = tokio::select! {
            cause = connection.lost(session) => return Err(cause),
            symptom = self.follow(session, endpoint) => symptom,
            never = session.subscribe() => match never {},
        };
        Err(connection.explain(symptom).await)
    }

    async fn get_ready(
        &mut self,
        connection: &mut Connection,
        is_legacy: bool,
    ) -> Result<Option<Session>, String> {
        let plan = &self.link.plan;
        match &plan.tools {
            Tools::Listed | Tools::Own(_) => {}
            Tools::Unusable(cause) => return Err(cause.clone()),
            Tools::Lock(path) => self.serve(read_lock(path, plan.endpoint.is_some())?)?,
            Tools::Description(description, load) => {
                let (description, load) = (description.clone(), *load);
                let loaded = tokio::task::spawn_blocking(move || load(&description)).await;
                let (catalog, warnings) = loaded.map_err(|cause| cause.to_string())??;
                if warnings > 0 {
                    let advice = "its description has flaws; `mcpgen pull --verbose` lists them";
                    tracing::warn!(mount = plan.name, warnings, "{advice}");
                }
                self.serve(catalog)?;
            }
        }
        let Some(endpoint) = &plan.endpoint else { return Ok(None) };
        let session = connection.open(&plan.name, endpoint, is_legacy).await?;
        match tools::list(&session, self.server).await {
            Ok(listing) => self.serve_listed(&listing).map(|()| Some(session)),
            Err(symptom) => Err(connection.explain(symptom).await),
        }
    }

    /// Lists the tools again whenever there is cause to, until that fails.
    async fn follow(&mut self, session: &Session, endpoint: &Endpoint) -> String {
        let plan = &self.link.plan;
        let is_remote = matches!(endpoint.place, Place::Web(_));
        loop {
            tokio::select! {
                () = session.events.doubt.notified() => {}
                () = sleep(PROBE_EVERY), if is_remote => {}
            }
            let listed = timeout(plan.connect_timeout, tools::list(session, self.server)).await;
            match listed.map(|listing| listing.map(|listing| self.serve_listed(&listing))) {
                Ok(Ok(Ok(()))) => {}
                Ok(Ok(Err(cause))) => return cause,
                Ok(Err(cause)) if session.peer.is_transport_closed() => return cause,
                Ok(Err(cause)) if is_remote && session.events.calls().is_empty() => return cause,
                // It is there, and ending it would cost the calls that keep it busy.
                _ => {
                    tracing::warn!(mount = plan.name, "its list cannot be read; the last one stays")
                }
            }
            sleep(LIST_PAUSE).await;
        }
    }

    fn serve_listed(&mut self, listing: &serde_json::Value) -> Result<(), String> {
        let plan = &self.link.plan;
        if !matches!(plan.tools, Tools::Listed) {
            return Ok(());
        }
        let previous = self.catalog.as_ref();
        let mut catalog = tools::catalog(&plan.name, listing, previous);
        if !plan.trusts_hints {
            catalog.operations.iter_mut().for_each(tools::distrust);
        }
        self.serve(catalog)
    }

    fn serve(&mut self, catalog: Catalog) -> Result<(), String> {
        let (link, mount) = (self.link, self.link.plan.name.as_str());
        if self.catalog.as_ref() == Some(&catalog) || self.stop.is_cancelled() {
            return Ok(());
        }
        let mut served = catalog.clone();
        let Plan { include, exclude, .. } = &link.plan;
        for by in include.iter().chain(exclude) {
            if !served.operations.iter().any(|operation| by.matches(&operation.into())) {
                tracing::warn!(mount, "`{by}` matches none of its tools");
            }
        }
        served.operations.retain(|operation| Subject::from(operation).passes(include, exclude));
        let count = served.operations.len();
        self.update(|state| state.tools = Some(count));
        let mounted = self.server.mount(link.mount(served));
        let reviewed =
            mounted.and_then(|notices| self.mounts.review(self.server).map(|()| notices));
        let notices = reviewed.map_err(|cause| {
            self.catalog = None;
            link.withdraw(self.server).err().unwrap_or(cause).to_string()
        })?;
        if link.plan.endpoint.is_none() {
            notices.iter().for_each(|notice| tracing::warn!(mount, "{notice}"));
        }
        self.catalog = Some(catalog);
        Ok(())
    }

    fn announce(&self, session: Option<&Session>) {
        let identity = session.and_then(|session| session.info.server_info.as_ref());
        let title = self.catalog.as_ref().map(|it| it.title.clone()).filter(|it| !it.is_empty());
        self.update(|state| {
            (state.phase, state.session) = (MountState::Ready, session.cloned());
            (state.next_attempt, state.error) = (None, None);
            state.server = match identity {
                Some(identity) => (Some(identity.name.clone()), Some(identity.version.clone())),
                None => (title, None),
            };
            state.protocol = session.map(|session| session.info.protocol_version.to_string());
        });
        let MountStatus { name, tools, .. } = self.link.status();
        tracing::info!(mount = name, tools, "ready");
    }

    fn fail(&self, cause: &str, pause: Duration) {
        let (plan, cause) = (&self.link.plan, self.server.redact(cause));
        let phase = if plan.restarts { MountState::Restarting } else { MountState::Failed };
        tracing::warn!(mount = plan.name, state = phase.as_str(), "{cause}");
        self.update(|state| {
            (state.phase, state.session) = (phase, None);
            state.next_attempt = plan.restarts.then(|| Instant::now() + pause);
            state.error = Some(cause.into_owned());
        });
    }

    fn too_slow(&self) -> String {
        let time = humantime::format_duration(self.link.plan.connect_timeout);
        format!("it was not ready within {time}; if it is just slow, raise `connect_timeout`")
    }

    /// A run that was stopped has no say any more.
    fn update(&self, change: impl FnOnce(&mut State)) {
        if !self.stop.is_cancelled() {
            self.link.state.send_modify(change);
        }
    }
}

fn read_lock(path: &Path, has_endpoint: bool) -> Result<Catalog, String> {
    let refuse = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
    let bytes = std::fs::read(path).map_err(|cause| refuse(&cause))?;
    let catalog = Catalog::from_lock(&decode_text(bytes)).map_err(|cause| refuse(&cause))?;
    match catalog.operations.first().map(|first| matches!(first.binding, Binding::Mcp(_))) {
        Some(true) if !has_endpoint => {
            Err(refuse(&"this is an MCP server's lock; give its `command` or `url` too"))
        }
        Some(false) if has_endpoint => {
            Err(refuse(&"this is no MCP server's lock; the API's address is `backend.base_url`"))
        }
        _ => Ok(catalog),
    }
}
