//! Serving over HTTP, where SIGHUP reloads the settings.
//!
//! A reload builds a whole new server, by the code that built the first, and new requests go to
//! it. The old one answers the calls that it has. What must outlast a server is [kept](crate::kept).

mod changes;
mod generation;
mod hangups;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use mcpgen_config::LogLevel;
use mcpgen_runtime::ServerBuilder;
use mcpgen_runtime::internal::Settings;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::generation::Generation;
use self::hangups::{Hangups, terminal_closed};
use crate::failure::Failure;
use crate::http::{Routes, listener};
use crate::parts::{Parts, Reread, ServerSettings};
use crate::process::signalled;
use crate::{features, log};

/// What a server is built from again.
pub(crate) struct Program {
    /// As the program made it, before any settings.
    builder: ServerBuilder,
    reread: Reread,
}

/// What the servers that follow each other share.
struct Service {
    address: SocketAddr,
    /// Cancelled when no more requests are taken.
    stopping: CancellationToken,
    /// Cancelled when the last one is answered.
    stopped: CancellationToken,
    /// For each server, the task that clears up after it.
    clearing: JoinSet<()>,
}

impl Program {
    /// Lets the server that `builder` will become be replaced.
    pub(crate) fn new(builder: &mut ServerBuilder, reread: Reread) -> Self {
        Settings::of_mut(builder).may_be_replaced = true;
        Self { builder: Settings::of(builder).copy(), reread }
    }

    /// This blocks.
    fn assemble(&self, present: &Parts) -> Result<(Parts, Vec<String>), Failure> {
        let (config, mut notices) = (self.reread)()?;
        changes::check(&present.config, &config)?;
        features::check(&present.flags, &config, true)?;
        let mut builder = Settings::of(&self.builder).copy();
        Settings::of_mut(&mut builder).may_be_replaced = true;
        let settings = ServerSettings { config: &config, ..present.settings() };
        let parts = Parts::assemble(builder, settings, Some(present), &mut notices)?;
        Ok((parts, notices))
    }
}

/// Serves until a signal says to stop and the calls in flight are answered.
pub(crate) async fn serve(address: &str, parts: Parts, program: Program) -> Result<(), Failure> {
    let (hangups, closed, signal) = (Hangups::catch(), terminal_closed(), signalled(false));
    let signal = async {
        tokio::select! {
            () = signal => {}
            () = closed => {}
        }
    };
    let (address, (stopping, stopped, clearing)) =
        (listener::resolve(address)?, Default::default());
    let mut service = Service { address, stopping, stopped, clearing };
    let outcome = service.run(parts, Arc::new(program), hangups, signal).await;
    crate::flights::finish().await;
    service.stopped.cancel();
    service.clearing.join_all().await;
    outcome
}

impl Service {
    async fn run(
        &mut self,
        parts: Parts,
        program: Arc<Program>,
        hangups: Hangups,
        signal: impl Future<Output = ()>,
    ) -> Result<(), Failure> {
        let listening = parts.listening.clone();
        let mut first = Generation::prepare(parts, None, self)?;
        let (address, socket) = listener::bind(self.address)?;
        listening.get_or_init(|| address);
        let (in_force, routes) = watch::channel(first.routes.clone());
        first.begin();
        tracing::info!(url = format!("http://{address}/mcp"), "listening");

        let stopping = self.stopping.clone();
        let stop = async {
            signal.await;
            tracing::info!("stopping once the calls in flight are answered");
            stopping.cancel();
        };
        tokio::select! {
            biased;
            Err(failure) = self.follow(first, &program, hangups, &in_force) => Err(failure),
            () = listener::serve(socket, routes, stop) => Ok(()),
        }
    }

    /// Reloads at each SIGHUP. It fails only if the first server's rules do not fit its mounts.
    async fn follow(
        &mut self,
        mut present: Generation,
        program: &Arc<Program>,
        mut hangups: Hangups,
        in_force: &watch::Sender<Arc<Routes>>,
    ) -> Result<Infallible, Failure> {
        #[cfg(feature = "mounts")]
        present.parts.mounts.settle(&present.parts.server).await?;
        let at_start = present.parts.config.written();
        loop {
            hangups.next().await;
            if self.stopping.is_cancelled() {
                continue;
            }
            while self.clearing.try_join_next().is_some() {}
            let (mut next, mut notices) = match self.successor(&present, program).await {
                Ok(prepared) => prepared,
                Err(Failure { message, .. }) => {
                    tracing::error!(cause = message, "reload failed; the old settings stay");
                    continue;
                }
            };
            in_force.send_replace(next.routes.clone());
            next.begin();
            present = next;

            let Parts { flags, config, server, .. } = &*present.parts;
            log::KNOWN.set_level(flags.log.or(config.server.log).unwrap_or(LogLevel::Info));
            notices.extend(changes::needing_restart(&at_start, flags, config));
            notices.iter().chain(&server.notices()).for_each(|it| tracing::warn!("{it}"));
            tracing::info!("settings reloaded");
        }
    }

    /// Does all that can fail. Until the last step, nothing about `present` changes.
    async fn successor(
        &mut self,
        present: &Generation,
        program: &Arc<Program>,
    ) -> Result<(Generation, Vec<String>), Failure> {
        let (program, earlier) = (program.clone(), present.parts.clone());
        let assembled = tokio::task::spawn_blocking(move || program.assemble(&earlier)).await;
        let (parts, notices) = assembled.map_err(Failure::failed)??;
        // An outage of the database that is in use must not keep a token from being revoked.
        if !present.parts.keeps_records() {
            parts.flush_records().await?;
        }
        log::KNOWN.add(&parts.server);
        let next = Generation::prepare(parts, Some(present), self)?;
        #[cfg(feature = "mounts")]
        {
            next.parts.mounts.await_new().await?;
            next.parts.mounts.take_over(&next.parts.server)?;
        }
        Ok((next, notices))
    }
}
