//! Running a command with the mounts started, and leaving none of them behind.

use std::sync::{Arc, OnceLock};

use mcpgen_config::Config;
use mcpgen_runtime::{Server, ServerBuilder, SetupError};

use super::link::Link;
use super::{Loader, MountState, Mounts, Shared, plan, source, status};
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::signals::interrupted;

type Outcome = Result<(), Failure>;

/// Checks the configuration. Nothing is started yet.
pub(crate) fn prepare(
    mut server: ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
    loader: Option<Loader>,
) -> Result<(ServerBuilder, Mounts), Failure> {
    let links: Vec<_> = plan::all(config, loader)?.into_iter().map(Link::new).collect();
    server.rules_mut().has_mounts = !links.is_empty();
    let own = source::own_backend(&server, flags, config)?.map(Link::new);
    if let Some(own) = &own {
        server = server.connector(own.connector()).backend(|options| own.plan.hide(options));
    }
    let (server_slot, reviewed) = (OnceLock::new(), OnceLock::new());
    let mounts = Mounts(Arc::new(Shared { links, own, server: server_slot, reviewed }));
    Ok((server.state(mounts.clone()), mounts))
}

impl Mounts {
    /// Does the work while the mounts start and run. Rules that turn out to be wrong end it.
    pub(crate) async fn beside(
        &self,
        server: &Server,
        work: impl Future<Output = Outcome>,
    ) -> Outcome {
        let work = async {
            tokio::select! {
                biased;
                Err(failure) = self.settle(server) => Err(failure),
                outcome = work => outcome,
            }
        };
        self.run(server, self.every_link(), work).await
    }

    /// As [`beside`](Self::beside), for work that does not watch for signals itself.
    pub(crate) async fn for_call(
        &self,
        server: &Server,
        work: impl Future<Output = Outcome>,
    ) -> Outcome {
        self.beside(server, self.unless_interrupted(work)).await
    }

    /// Does the work once every mount has started or failed.
    pub(crate) async fn for_list(
        &self,
        server: &Server,
        work: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let work = async { self.settle(server).await.and_then(|()| work()) };
        self.run(server, self.0.links.iter(), self.unless_interrupted(work)).await
    }

    /// The same, and once an MCP server that is the backend has started too.
    pub(crate) async fn for_check(
        &self,
        server: &Server,
        work: impl Future<Output = Outcome>,
    ) -> Outcome {
        let work = async {
            self.settle(server).await?;
            if let Some(own) = &self.0.own {
                own.settled().await;
            }
            work.await
        };
        self.run(server, self.every_link(), self.unless_interrupted(work)).await
    }

    /// What `/healthz` adds.
    #[cfg(feature = "http")]
    pub(crate) fn health(&self) -> Option<crate::http::Health> {
        let links: Vec<_> = self.every_link().cloned().collect();
        // Callers see this too, and a cause may quote a server's own output.
        let status = |link: &Arc<Link>| super::MountStatus { error: None, ..link.status() };
        (!links.is_empty()).then(|| -> crate::http::Health {
            Box::new(move || {
                let all = serde_json::json!(Vec::from_iter(links.iter().map(status)));
                [("mounts".to_owned(), all)].into_iter().collect()
            })
        })
    }

    /// The command `status`.
    pub(crate) async fn print_status(&self, server: &Server, json: bool) -> Outcome {
        let work = async {
            let all: Vec<_> = self.every_link().map(|link| link.status()).collect();
            status::print(&all, json)?;
            let is_fine = |state| matches!(state, MountState::Ready | MountState::Stopped);
            all.iter().all(|it| is_fine(it.state)).then_some(()).ok_or_else(Failure::reported)
        };
        self.for_check(server, work).await
    }

    async fn run(
        &self,
        server: &Server,
        wanted: impl Iterator<Item = &Arc<Link>>,
        work: impl Future<Output = Outcome>,
    ) -> Outcome {
        self.0.server.get_or_init(|| server.clone());
        for link in &self.0.links {
            // This checks its options, and makes its secrets known before it can print them.
            let name = &link.plan.name;
            (link.withdraw(server))
                .map_err(|cause| Failure::usage(format!("the mount `{name}`: {cause}")))?;
        }
        wanted.filter(|link| link.plan.is_enabled).for_each(|link| link.start(self));
        let outcome = work.await;
        let stopping: Vec<_> = self.every_link().map(|link| link.stop()).collect();
        for stopped in stopping {
            stopped.await;
        }
        outcome
    }

    /// Waits until every mount has started or failed, and then checks the rules against the tools.
    async fn settle(&self, server: &Server) -> Outcome {
        if self.0.links.is_empty() {
            return Ok(());
        }
        for link in &self.0.links {
            link.settled().await;
        }
        self.check_rules(server)?;
        self.0.reviewed.get_or_init(|| ());
        server.mounts_settled();
        server.idle_selectors().iter().for_each(|notice| tracing::warn!("{notice}"));
        Ok(())
    }

    /// Checks the rules against tools that came later.
    pub(super) fn review(&self, server: &Server) -> Result<(), SetupError> {
        self.0.reviewed.get().map_or(Ok(()), |()| self.check_rules(server))
    }

    fn check_rules(&self, server: &Server) -> Result<(), SetupError> {
        match self.0.links.iter().all(|link| link.watch().borrow().tools.is_some()) {
            true => server.check_arguments(),
            false => server.check_present_arguments(),
        }
    }

    /// A child has a process group of its own, so the terminal's Ctrl-C does not reach it.
    fn unless_interrupted(
        &self,
        work: impl Future<Output = Outcome>,
    ) -> impl Future<Output = Outcome> {
        let interruption = self.every_link().next().map(|_| interrupted());
        async {
            let Some(interruption) = interruption else { return work.await };
            tokio::select! {
                outcome = work => outcome,
                () = interruption => Err(Failure::failed("interrupted")),
            }
        }
    }

    fn every_link(&self) -> impl Iterator<Item = &Arc<Link>> {
        self.0.own.iter().chain(&self.0.links)
    }
}
