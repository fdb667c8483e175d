//! One server of those that follow each other, from its preparation until its last call has ended.

use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::Router;
use mcpgen_runtime::internal::{has_calls, take_over};
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Service;
use crate::failure::Failure;
use crate::http::{self, BesideListener, Routes, Serving, Work};
use crate::log;
use crate::parts::Parts;

/// Calls are not told to say when they end, since that would cost each of them something.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Dropping it retires the server, whether or not that was ever in force.
pub(super) struct Generation {
    pub parts: Arc<Parts>,
    pub routes: Arc<Routes>,
    listeners: Vec<Arc<BesideListener>>,
    /// For each of the listeners.
    their_routes: Vec<Router>,
    once_in_force: Option<Work>,
    retired: CancellationToken,
    _guards: [DropGuard; 2],
}

impl Generation {
    /// Opens what the server needs and starts its mounts. No request reaches it yet.
    pub(super) fn prepare(
        parts: Parts,
        present: Option<&Self>,
        service: &mut Service,
    ) -> Result<Self, Failure> {
        let (parts, retired) = (Arc::new(parts), CancellationToken::new());
        let (send_routes, routes) = oneshot::channel();
        let guard = retired.clone().drop_guard();
        #[cfg(feature = "mounts")]
        let started = parts.mounts.start(&parts.server, crate::mounts::Startup::Service);
        let clear_up = clear_up(parts.clone(), routes, retired.clone(), service.stopped.clone());
        service.clearing.spawn(clear_up);
        #[cfg(feature = "mounts")]
        started?;

        // A long poll is answered when its server retires, so the next one meets the new token.
        let end_of_polls = service.stopping.child_token();
        let _guards = [guard, end_of_polls.clone().drop_guard()];
        let mut additions = parts.start_listeners(&end_of_polls, Serving::OwnListener)?;
        let (beside, once_in_force) =
            (std::mem::take(&mut additions.beside), additions.once_in_force.take());
        let Parts { server, flags, config, .. } = &*parts;
        let stopping = service.stopping.clone();
        let routes = http::routes(service.address, server, (flags, config), additions, stopping)?;
        let had_callers = present.is_some_and(|present| present.routes.requires_callers());
        if had_callers && !routes.requires_callers() && !flags.allows_anonymous(config) {
            return Err(Failure::usage(
                "the new settings have no authentication, so anyone could call; \
                 keep a token, or set `allow_anonymous = true` in [http]",
            ));
        }
        let open = present.map_or(&[][..], |present| &present.listeners);
        let listeners = beside.iter().map(|it| it.listener(open)).collect::<Result<_, _>>()?;
        let their_routes = beside.into_iter().map(|it| it.routes).collect();
        let _ = send_routes.send(Arc::downgrade(&routes));
        Ok(Self { parts, routes, listeners, their_routes, once_in_force, retired, _guards })
    }

    /// Comes right after its routes are put in force.
    pub(super) fn begin(&mut self) {
        for (listener, routes) in self.listeners.iter().zip(&self.their_routes) {
            listener.serve(routes.clone());
        }
        take_over(&self.parts.server);
        self.parts.maintain_until(&self.retired);
        if let Some(work) = self.once_in_force.take() {
            work();
        }
    }
}

async fn clear_up(
    parts: Arc<Parts>,
    routes: oneshot::Receiver<Weak<Routes>>,
    retired: CancellationToken,
    stopped: CancellationToken,
) {
    let last_call = async {
        retired.cancelled().await;
        // A request holds the routes until it has become a call.
        let routes = routes.await.unwrap_or_default();
        while routes.strong_count() > 0 || has_calls(&parts.server) {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    };
    parts.traced_during(stopped.run_until_cancelled(last_call)).await;
    #[cfg(feature = "mounts")]
    parts.mounts.stop().await;
    // Some records are written with nobody waiting for them. The store logs any error.
    let _ = parts.flush_records().await;
    log::KNOWN.remove(&parts.server);
}
