//! Keeps one mount running and its tools served.

use std::future::pending;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mcpgen_catalog::{Binding, Catalog, Subject};
use mcpgen_config::decode_text;
use mcpgen_runtime::SetupError;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::call::McpBackend;
use super::connection::{Connection, Session};
use super::library::Library;
use super::served::{Host, Served};
use super::settings::{MountSettings, ToolSource};
use super::upstream::{Transport, Upstream};
use super::{MountState, MountStatus, tools};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A server that was up for this long starts again from the first pause.
const STEADY_UPTIME: Duration = Duration::from_secs(10);

/// Nothing else tells that an idle server behind a URL is gone.
const PROBE_EVERY: Duration = Duration::from_secs(30);

/// The least time between two lists, however often the server says that its tools changed.
const LIST_PAUSE: Duration = Duration::from_millis(200);

/// How long a server's tools wait, at its start, for the lists of its prompts and resources.
const LIBRARY_GRACE: Duration = Duration::from_secs(2);

pub(super) struct Link {
    pub settings: MountSettings,
    pub state: watch::Sender<LinkState>,
    pub served: Mutex<Served>,
    task: Mutex<Option<(CancellationToken, JoinHandle<()>)>>,
}

#[derive(Clone)]
pub(super) struct LinkState {
    pub status: MountStatus,
    /// Present while calls can be sent.
    pub session: Option<Session>,
    /// Whether `status.tools` is known.
    pub has_tools: bool,
    pub next_attempt: Option<Instant>,
}

/// One run of a link, from its start until it is stopped or gives up.
struct LinkTask<'a> {
    link: &'a Link,
    stop: &'a CancellationToken,
    /// What was last served, before the operator's filters.
    catalog: Option<Catalog>,
    library: Library,
}

impl Link {
    pub(super) fn new(settings: MountSettings) -> Arc<Self> {
        let tools = if let ToolSource::Own(count) = settings.tools { Some(count) } else { None };
        let status = MountStatus {
            name: settings.name.clone(),
            state: MountState::Stopped,
            server: None,
            version: None,
            protocol: None,
            tools: tools.unwrap_or_default(),
            roles: settings.table.roles.clone(),
            restarts: 0,
            error: None,
        };
        let state =
            LinkState { status, session: None, has_tools: tools.is_some(), next_attempt: None };
        let (served, task) = Default::default();
        Arc::new(Self { settings, state: watch::Sender::new(state), served, task })
    }

    /// Does nothing to a link that is running.
    pub(super) fn start(self: &Arc<Self>) {
        let mut task = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        let is_idle =
            matches!(self.state.borrow().status.state, MountState::Stopped | MountState::Failed);
        if !is_idle || self.host().is_err() {
            return;
        }
        self.state.send_modify(|state| state.status.state = MountState::Starting);
        let (link, stop) = (self.clone(), CancellationToken::new());
        let (stopper, earlier) = (stop.clone(), task.take());
        let running = tokio::spawn(async move {
            // Its last process may still be ending.
            if let Some((_, earlier)) = earlier {
                let _ = earlier.await;
            }
            let (stop, library) = (&stop, Library::default());
            LinkTask { link: &link, stop, catalog: None, library }.keep_up().await;
        });
        *task = Some((stopper, running));
    }

    /// Begins to stop at once, and completes when no process is left.
    pub(super) fn stop(&self) -> impl Future<Output = ()> + use<> {
        let task = self.task.lock().unwrap_or_else(PoisonError::into_inner).take();
        task.iter().for_each(|(stop, _)| stop.cancel());
        self.state.send_modify(|state| {
            (state.status.state, state.session) = (MountState::Stopped, None);
            (state.next_attempt, state.status.error) = (None, None);
        });
        async {
            if let Some((_, running)) = task {
                let _ = running.await;
            }
        }
    }

    /// Completes once its first attempt has succeeded or failed.
    pub(super) async fn settled(&self) {
        let _ = self.watch().wait_for(|state| state.status.state != MountState::Starting).await;
    }

    pub(super) fn watch(&self) -> watch::Receiver<LinkState> {
        self.state.subscribe()
    }

    pub(super) fn backend(&self) -> McpBackend {
        let (mount, passes_library) = (self.settings.name.clone(), self.settings.passes_library());
        let access = self.settings.upstream.as_ref().and_then(Upstream::access).cloned();
        McpBackend { mount, passes_library, state: self.watch(), access }
    }

    pub(super) fn status(&self) -> MountStatus {
        self.state.borrow().status.clone()
    }
}

impl LinkTask<'_> {
    async fn keep_up(mut self) {
        let (settings, stop) = (&self.link.settings, self.stop);
        let (mut pause, mut is_legacy, mut has_asked_twice) =
            (FIRST_PAUSE, settings.table.legacy, false);
        loop {
            let (mut connection, began) = (Connection::default(), Instant::now());
            let attempt = stop.run_until_cancelled(self.attempt(&mut connection, is_legacy)).await;
            let Some(Err(cause)) = attempt else { return connection.close().await };

            // Some old servers end, or fall silent, when they are asked in the modern way.
            let tries_other_mode = connection.has_wrong_mode && !settings.table.legacy;
            is_legacy ^= tries_other_mode;
            let is_late = began.elapsed() >= settings.connect_timeout;
            if tries_other_mode && !is_late && !std::mem::replace(&mut has_asked_twice, true) {
                connection.close().await;
                continue;
            }
            if self.link.state.borrow().status.state == MountState::Ready
                && began.elapsed() >= STEADY_UPTIME
            {
                pause = FIRST_PAUSE;
            }
            self.fail(&cause, pause);
            let ((), waited) = tokio::join!(connection.close(), async {
                settings.restarts && stop.run_until_cancelled(self.rest(pause)).await.is_some()
            });
            if !waited {
                return;
            }
            pause = LONGEST_PAUSE.min(2 * pause);
            self.update(|state| state.status.restarts += 1);
        }
    }

    /// The pause between two attempts, which a login cuts short.
    async fn rest(&self, pause: Duration) {
        match self.link.settings.upstream.as_ref().and_then(Upstream::access) {
            Some(access) => drop(timeout(pause, access.regained()).await),
            None => sleep(pause).await,
        }
    }

    /// Serves the mount until something goes wrong, and says what.
    async fn attempt(
        &mut self,
        connection: &mut Connection,
        is_legacy: bool,
    ) -> Result<(), String> {
        let settings = &self.link.settings;
        let deadline = Instant::now() + settings.connect_timeout;
        let ready = timeout_at(deadline, self.get_ready(connection, is_legacy)).await;
        let session = ready.map_err(|_| {
            let time = humantime::format_duration(settings.connect_timeout);
            format!("it was not ready within {time}; if it is just slow, raise `connect_timeout`")
        })??;
        self.announce(session.as_ref());
        let Some((session, upstream)) = session.as_ref().zip(settings.upstream.as_ref()) else {
            return pending().await;
        };
        let symptom = tokio::select! {
            cause = connection.lost(session) => return Err(cause),
            symptom = self.follow(session, upstream) => symptom,
            never = session.subscribe() => match never {},
        };
        Err(connection.explain(symptom).await)
    }

    async fn get_ready(
        &mut self,
        connection: &mut Connection,
        is_legacy: bool,
    ) -> Result<Option<Session>, String> {
        let settings = &self.link.settings;
        match &settings.tools {
            ToolSource::Listed | ToolSource::Own(_) => {}
            ToolSource::Unusable(cause) => return Err(cause.clone()),
            ToolSource::Lock(path) => self.serve(read_lock(path, settings.upstream.is_some())?)?,
            ToolSource::Description(description, load) => {
                let (description, load) = (description.clone(), *load);
                let loaded = tokio::task::spawn_blocking(move || load(&description)).await;
                let (catalog, warnings) = loaded.map_err(|cause| cause.to_string())??;
                if warnings > 0 {
                    let advice = "its description has flaws; `mcpgen pull --verbose` lists them";
                    tracing::warn!(mount = settings.name, warnings, "{advice}");
                }
                self.serve(catalog)?;
            }
        }
        let Some(upstream) = &settings.upstream else { return Ok(None) };
        let session = connection.open(&settings.name, upstream, is_legacy).await?;
        let grace = LIBRARY_GRACE.min(settings.connect_timeout / 4);
        let (tools, library) =
            tokio::join!(self.list_tools(&session), self.list_library(&session, grace));
        // These come first, since the rules are checked against all of a mount when its tools come.
        match library {
            Some(library) => drop(self.serve_library(library)),
            None => session.events.relist.notify_one(),
        }
        match tools {
            Ok(listing) => self.serve_listed(&listing).map(|()| Some(session)),
            Err(symptom) => Err(connection.explain(symptom).await),
        }
    }

    /// Lists the tools again whenever there is cause to, until that fails.
    async fn follow(&mut self, session: &Session, upstream: &Upstream) -> String {
        let settings = &self.link.settings;
        let is_remote = matches!(upstream.transport, Transport::Web(_));
        loop {
            tokio::select! {
                () = session.events.relist.notified() => {}
                () = sleep(PROBE_EVERY), if is_remote => {}
            }
            let began = Instant::now();
            let listed = timeout(settings.connect_timeout, self.list_tools(session)).await;
            match listed.map(|listing| listing.map(|listing| self.serve_listed(&listing))) {
                Ok(Ok(Ok(()))) => {}
                Ok(Ok(Err(cause))) => return cause,
                Ok(Err(cause)) if session.peer.is_transport_closed() => return cause,
                Ok(Err(cause)) if is_remote && session.events.calls().is_empty() => return cause,
                // It is there, and ending it would cost the calls that keep it busy.
                _ => {
                    tracing::warn!(
                        mount = settings.name,
                        "its list cannot be read; the last one stays"
                    )
                }
            }
            match self.list_library(session, settings.connect_timeout).await {
                Some(library) => {
                    if self.serve_library(library)
                        && let Err(cause) = self.review()
                    {
                        return self.withdraw(cause);
                    }
                }
                None => tracing::warn!(
                    mount = settings.name,
                    "it does not list its prompts and resources in time"
                ),
            }
            // A long list is costly, so most of the time stays free however often it changes.
            sleep((4 * began.elapsed()).clamp(LIST_PAUSE, LONGEST_PAUSE)).await;
        }
    }

    async fn list_tools(&self, session: &Session) -> Result<serde_json::Value, String> {
        tools::list(session, &self.link.host().map_err(|cause| cause.to_string())?.server).await
    }

    fn review(&self) -> Result<(), SetupError> {
        self.link.host().and_then(|Host { mounts, server }| mounts.review(&server))
    }

    /// Nothing, if that takes longer than `time`.
    async fn list_library(&self, session: &Session, time: Duration) -> Option<Library> {
        let settings = &self.link.settings;
        if !settings.passes_library() {
            return Some(Library::default());
        }
        let server = self.link.host().ok()?.server;
        timeout(time, self.library.relisted(&settings.name, session, &server)).await.ok()
    }

    /// Says whether anything changed. A fault in these does not cost the mount its tools.
    fn serve_library(&mut self, library: Library) -> bool {
        if library == self.library || self.stop.is_cancelled() {
            return false;
        }
        if let Err(cause) = self.link.serve_library(library.clone()) {
            tracing::warn!(
                mount = self.link.settings.name,
                "its prompts and resources are not passed on: {cause}"
            );
        }
        self.library = library;
        true
    }

    /// Serves nothing more, since the rules do not fit it, and says why.
    fn withdraw(&mut self, cause: SetupError) -> String {
        (self.catalog, self.library) = Default::default();
        self.link.withdraw().err().unwrap_or(cause).to_string()
    }

    fn serve_listed(&mut self, listing: &serde_json::Value) -> Result<(), String> {
        let settings = &self.link.settings;
        if !matches!(settings.tools, ToolSource::Listed) {
            return Ok(());
        }
        let previous = self.catalog.as_ref();
        let mut catalog = tools::catalog(&settings.name, listing, previous);
        if !settings.table.trust_hints {
            catalog.operations.iter_mut().for_each(tools::distrust);
        }
        self.serve(catalog)
    }

    fn serve(&mut self, catalog: Catalog) -> Result<(), String> {
        let (link, mount) = (self.link, self.link.settings.name.as_str());
        if self.catalog.as_ref() == Some(&catalog) || self.stop.is_cancelled() {
            return Ok(());
        }
        let mut served = catalog.clone();
        let mcpgen_config::Mount { include, exclude, .. } = &link.settings.table;
        for by in include.iter().chain(exclude) {
            let tools = served.operations.iter().map(Subject::from);
            if !tools.chain(self.library.subjects()).any(|subject| by.matches(&subject)) {
                tracing::warn!(mount, "`{by}` matches none of its tools");
            }
        }
        served.operations.retain(|operation| Subject::from(operation).passes(include, exclude));
        let count = served.operations.len();
        self.update(|state| (state.has_tools, state.status.tools) = (true, count));
        let reviewed = link.serve(served).and_then(|notices| self.review().map(|()| notices));
        let notices = reviewed.map_err(|cause| self.withdraw(cause))?;
        notices.iter().for_each(|notice| tracing::warn!(mount, "{notice}"));
        self.catalog = Some(catalog);
        Ok(())
    }

    fn announce(&self, session: Option<&Session>) {
        let identity = session.and_then(|session| session.info.server_info.as_ref());
        let title = self.catalog.as_ref().map(|it| it.title.clone()).filter(|it| !it.is_empty());
        self.update(|state| {
            (state.status.state, state.session) = (MountState::Ready, session.cloned());
            (state.next_attempt, state.status.error) = (None, None);
            state.status.server = identity.map(|it| it.name.clone()).or(title);
            state.status.version = identity.map(|it| it.version.clone());
            state.status.protocol =
                session.map(|session| session.info.protocol_version.to_string());
        });
        let MountStatus { name, tools, .. } = self.link.status();
        tracing::info!(mount = name, tools, "ready");
    }

    fn fail(&self, cause: &str, pause: Duration) {
        let Ok(Host { server, .. }) = self.link.host() else { return };
        let (settings, cause) = (&self.link.settings, server.redact(cause));
        let phase = if settings.restarts { MountState::Restarting } else { MountState::Failed };
        tracing::warn!(mount = settings.name, state = phase.as_str(), "{cause}");
        self.update(|state| {
            (state.status.state, state.session) = (phase, None);
            state.next_attempt = settings.restarts.then(|| Instant::now() + pause);
            state.status.error = Some(cause.into_owned());
        });
    }

    /// Once this task is stopped, the state belongs to whoever stopped it.
    fn update(&self, change: impl FnOnce(&mut LinkState)) {
        if !self.stop.is_cancelled() {
            self.link.state.send_modify(change);
        }
    }
}

pub(super) fn read_lock(path: &Path, has_upstream: bool) -> Result<Catalog, String> {
    let refuse = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
    let bytes = std::fs::read(path).map_err(|cause| refuse(&cause))?;
    let text = decode_text(&bytes, None).map_err(|cause| refuse(&cause))?;
    let catalog = Catalog::from_lock(&text).map_err(|cause| refuse(&cause))?;
    match catalog.operations.first().map(|first| matches!(first.binding, Binding::Mcp(_))) {
        Some(true) if !has_upstream => {
            Err(refuse(&"this is an MCP server's lock; give its `command` or `url` too"))
        }
        Some(false) if has_upstream => {
            Err(refuse(&"this is no MCP server's lock; the API's address is `backend.base_url`"))
        }
        _ => Ok(catalog),
    }
}
