//! Running a command with the mounts started, and leaving none of them behind.

use std::sync::{Arc, OnceLock};

use mcpgen_config::Config;
use mcpgen_runtime::internal::{Directory, Settings};
use mcpgen_runtime::{Server, ServerBuilder, SetupError};

use super::link::Link;
use super::served::Host;
use super::{MountState, Mounts, Shared, settings, source, status, succession};
use crate::description::Loader;
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::kept::Kept;
use crate::process::signalled;

type Outcome = Result<(), Failure>;

/// When a command begins, relative to the start of the mounts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Startup {
    /// At once, and it watches for signals itself.
    Service,
    /// At once.
    Concurrent,
    /// Once every mount has started or failed. An MCP server that is the backend is not started.
    MountsFirst,
    /// Once every mount, and an MCP server that is the backend, has started or failed.
    AllFirst,
    /// The same, inside a service whose signals are not ours to catch.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP is embedded"))]
    Embedded,
}

/// Checks the configuration. Nothing is started yet.
pub(crate) fn attach(
    mut server: ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
    loader: Option<Loader>,
    kept: &Kept,
) -> Result<(ServerBuilder, Mounts), Failure> {
    let written = Settings::of(&server).may_be_replaced.then(|| config.written());
    let link = |mount| match &written {
        Some(written) => succession::link(mount, config, written, kept),
        None => Link::new(mount),
    };
    let links: Vec<_> = settings::all(config, loader)?.into_iter().map(link).collect();
    Settings::of_mut(&mut server).has_mounts = !links.is_empty();
    Settings::of_mut(&mut server).has_mcp_mounts =
        links.iter().any(|it| it.settings.passes_library());
    let own = source::own_backend(&server, flags, config)?.map(link);
    if let Some(own) = &own {
        server = server.custom_backend(own.backend()).backend(|options| own.settings.hide(options));
    }
    let mounts = Mounts(Arc::new(Shared { links, own, reviewed: OnceLock::new() }));
    Ok((server.state(mounts.clone()), mounts))
}

impl Mounts {
    /// Runs a command with the mounts started, and stops them afterwards. Rules that turn out not
    /// to fit the mounts' tools end it.
    pub(crate) async fn run(
        &self,
        server: &Server,
        startup: Startup,
        command: impl Future<Output = Outcome>,
    ) -> Outcome {
        // A child has a process group of its own, so the terminal's Ctrl-C does not reach it.
        let catches_signals = !matches!(startup, Startup::Service | Startup::Embedded)
            && self.every_link().next().is_some();
        let interruption = catches_signals.then(|| signalled(true));
        self.start(server, startup)?;

        let command = async {
            if let Startup::Service | Startup::Concurrent = startup {
                return tokio::select! {
                    biased;
                    Err(failure) = self.settle(server) => Err(failure),
                    outcome = command => outcome,
                };
            }
            self.settle(server).await?;
            for link in self.0.own.iter().filter(|_| startup != Startup::MountsFirst) {
                link.settled().await;
            }
            command.await
        };
        let outcome = tokio::select! {
            outcome = command => outcome,
            Some(()) = async { interruption?.await; Some(()) } => Err(Failure::failed("interrupted")),
        };
        self.stop().await;
        outcome
    }

    /// Starts those that no other server is running. Even after a failure, [`Self::stop`] is due.
    pub(crate) fn start(&self, server: &Server, startup: Startup) -> Outcome {
        let mut new = Vec::new();
        for link in self.every_link() {
            let mut served = link.served();
            served.users += 1;
            if served.host.is_none() {
                served.host = Some(Host { server: server.clone(), mounts: self.clone() });
                new.push(link);
            }
        }
        let is_own = |link| self.0.own.as_ref().is_some_and(|own| Arc::ptr_eq(own, link));
        for link in new.iter().filter(|link| !is_own(link)) {
            // This checks its options, and makes its secrets known before it can print them.
            let name = &link.settings.name;
            (link.withdraw())
                .map_err(|cause| Failure::usage(format!("the mount `{name}`: {cause}")))?;
        }
        let wanted = new.iter().filter(|link| !is_own(link) || startup != Startup::MountsFirst);
        wanted.filter(|it| it.settings.table.enabled != Some(false)).for_each(|it| it.start());
        Ok(())
    }

    /// Stops those that no other server has, and completes when their processes are gone.
    pub(crate) async fn stop(&self) {
        let is_last_user = |link: &&Arc<Link>| {
            let mut served = link.served();
            served.users -= 1;
            served.users == 0
        };
        let unused = self.every_link().filter(is_last_user);
        let stopping: Vec<_> = unused.map(|link| (link, link.stop())).collect();
        for (link, stopped) in stopping {
            stopped.await;
            // The server holds the link too, so neither would ever be freed.
            link.served().host = None;
        }
    }

    /// Gives the member that `/healthz` adds, each time that it is asked.
    #[cfg(feature = "http")]
    pub(crate) fn health(&self) -> impl Fn() -> Option<(String, serde_json::Value)> + use<> {
        let mounts = self.clone();
        // Callers see this too, and a cause may quote a server's own output.
        let status = |link: &Arc<Link>| super::MountStatus { error: None, ..link.status() };
        move || {
            let all: Vec<_> = mounts.every_link().map(status).collect();
            (!all.is_empty()).then(|| ("mounts".to_owned(), serde_json::json!(all)))
        }
    }

    /// The command `status`.
    pub(crate) fn print_status(&self, json: bool) -> Outcome {
        let all: Vec<_> = self.every_link().map(|link| link.status()).collect();
        status::print(&all, json)?;
        let is_fine = |state| matches!(state, MountState::Ready | MountState::Stopped);
        all.iter().all(|it| is_fine(it.state)).then_some(()).ok_or_else(Failure::reported)
    }

    /// Waits until every mount has started or failed, and then checks the rules against the tools.
    pub(crate) async fn settle(&self, server: &Server) -> Outcome {
        for link in &self.0.links {
            link.settled().await;
        }
        self.first_review(server)
    }

    pub(super) fn first_review(&self, server: &Server) -> Outcome {
        if self.0.links.is_empty() {
            return Ok(());
        }
        self.check_rules(server)?;
        self.0.reviewed.get_or_init(|| ());
        Directory::of(server).mounts_settled();
        Directory::of(server).idle_rules().iter().for_each(|notice| tracing::warn!("{notice}"));
        Ok(())
    }

    /// Checks the rules against tools that came later.
    pub(super) fn review(&self, server: &Server) -> Result<(), SetupError> {
        self.0.reviewed.get().map_or(Ok(()), |()| self.check_rules(server))
    }

    fn check_rules(&self, server: &Server) -> Result<(), SetupError> {
        match self.0.links.iter().all(|link| link.watch().borrow().has_tools) {
            true => Directory::of(server).check_rules(),
            false => Directory::of(server).check_present_rules(),
        }
    }

    pub(super) fn every_link(&self) -> impl Iterator<Item = &Arc<Link>> {
        self.0.own.iter().chain(&self.0.links)
    }
}
