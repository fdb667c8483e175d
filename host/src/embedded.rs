//! A configured server inside a service of the user's own.

use std::fmt;

use axum::Router;
use mcpgen_config::Config;
use mcpgen_runtime::{Server, ServerBuilder, SetupError};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::parts::{Parts, ServerSettings};
use crate::{features, http};

/// A running server with all of `mcpgen.toml` in force, from [`Host::embed`](crate::Host::embed).
///
/// If it is dropped, the server goes on for as long as the async runtime does.
#[must_use = "nothing is served until its router is"]
pub struct Embedded {
    started: Started,
    draining: CancellationToken,
    stop: CancellationToken,
    task: JoinHandle<Result<(), Failure>>,
}

struct Started {
    server: Server,
    routers: http::Routers,
}

impl Embedded {
    pub(crate) async fn start(
        server: ServerBuilder,
        flags: ServerFlags,
        (config, mut notices): (Config, Vec<String>),
    ) -> Result<Self, Failure> {
        let (draining, stop) = (CancellationToken::new(), CancellationToken::new());
        let ((report, started), tokens) = (oneshot::channel(), (draining.clone(), stop.clone()));
        let task = tokio::spawn(async move {
            let (draining, stop) = tokens;
            features::check(&flags, &config, true)?;
            let settings = ServerSettings { flags: &flags, config: &config, loader: None };
            let parts = Parts::assemble(server, settings, None, &mut notices)?;
            parts.flush_records().await?;
            notices.iter().chain(&parts.server.notices()).for_each(|it| tracing::warn!("{it}"));
            let serving = parts.maintained_during(async {
                let additions = parts.start_listeners(&draining, http::Serving::Embedded)?;
                let routers = http::embed(&parts.server, (&flags, &config), additions, draining)?;
                // If nobody waits for it any more, nobody could ever stop it.
                if report.send(Started { server: parts.server.clone(), routers }).is_ok() {
                    stop.cancelled().await;
                }
                Ok(())
            });
            #[cfg(feature = "mounts")]
            let serving =
                parts.mounts.run(&parts.server, crate::mounts::Startup::Embedded, serving);
            serving.await.and(parts.flush_records().await)
        });
        match started.await {
            Ok(started) => Ok(Self { started, draining, stop, task }),
            Err(_) => Err(outcome(task).await.err().unwrap_or_else(|| Failure::failed("it ended"))),
        }
    }

    /// The server, for calls from the service's own code. They are under its rules too.
    pub fn server(&self) -> &Server {
        &self.started.server
    }

    /// An axum 0.8 router with `/mcp`, and with the approvals page and OAuth's metadata where the
    /// settings ask for them.
    ///
    /// Callers are those of `[auth]`. Without any, the service's own middleware must put a
    /// [`Caller`](mcpgen_runtime::Caller) in each request's extensions, unless
    /// `http.allow_anonymous` is set.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        self.started.routers.mcp.clone().with_state(())
    }

    /// `/healthz` and `/metrics`. They are apart since a service often has its own.
    pub fn monitoring_router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        self.started.routers.monitoring.clone().with_state(())
    }

    /// For axum's `with_graceful_shutdown`. After `signal` it ends the streams that clients keep
    /// open, which the shutdown would otherwise wait for.
    pub fn drain_after<F: Future>(&self, signal: F) -> impl Future<Output = ()> + use<F> {
        let draining = self.draining.clone();
        async move {
            signal.await;
            draining.cancel();
        }
    }

    /// Stops the mounts, and writes the last records and traces. Call it once serving has ended.
    pub async fn stop(self) -> Result<(), SetupError> {
        self.draining.cancel();
        self.stop.cancel();
        Ok(outcome(self.task).await?)
    }
}

async fn outcome(task: JoinHandle<Result<(), Failure>>) -> Result<(), Failure> {
    task.await.map_err(Failure::failed)?
}

impl fmt::Debug for Embedded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embedded").field("server", self.server()).finish_non_exhaustive()
    }
}
