//! Streamable HTTP.
//!
//! A request to `/mcp` passes, in order: the Host and Origin checks, authentication, the size
//! limit, the check of scopes, and the runtime.
//!
//! Other parts of the host build on this in two ways. [`Additions`] puts their routes on the MCP
//! listener, and [`Beside`] gives them a listener of their own, beside a stdio server for one.

mod beside;
mod bodies;
mod connection;
mod endpoint;
mod forwarded;
mod gate;
pub(crate) mod listener;
mod metadata;
mod metrics;
mod monitoring;
mod origins;
mod reply;
mod routes;
mod x402;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use mcpgen_config::Config;
use mcpgen_runtime::Server;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub(crate) use self::beside::{Beside, BesideListener};
pub use self::endpoint::Endpoint;
use self::gate::Gate;
pub(crate) use self::metrics::Metrics;
pub(crate) use self::monitoring::metrics_beside;
pub(crate) use self::routes::Routes;
#[cfg(feature = "sign-in")]
pub(crate) use self::{
    origins::{preflight, public_url},
    reply::with_header,
};
use crate::auth::Authority;
use crate::failure::Failure;
use crate::flags::ServerFlags;

/// What other parts of the host add to the MCP listener. Over stdio none of it is used.
#[derive(Default)]
pub(crate) struct Additions {
    /// Served beside `/mcp`, with the listener's timeouts but with none of its checks: they see to
    /// authentication, Host and Origin themselves.
    pub routes: Router,
    /// One more member of `/healthz`, shown only on this machine and to authenticated callers.
    pub health: Option<Health>,
    pub metrics: Arc<Metrics>,
    /// With [`Serving::OwnListener`], what is still to be given its listener.
    pub beside: Vec<Beside>,
    /// With [`Serving::OwnListener`], work that must wait until no reload can fail any more.
    pub once_in_force: Option<Work>,
    /// Present if the server issues tokens itself.
    pub authority: Option<Arc<dyn Authority>>,
}

/// Where MCP is served.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Serving {
    Stdio,
    OwnListener,
    /// In a user's service, whose other routes are its own.
    Embedded,
}

pub(crate) type Work = Box<dyn FnOnce() + Send + Sync>;

pub(crate) type Health = Box<dyn Fn() -> Option<(String, Value)> + Send + Sync>;

/// The routes for a listener that is not ours.
pub(crate) struct Routers {
    pub mcp: Router,
    pub monitoring: Router,
}

pub(crate) fn embed(
    server: &Server,
    (flags, config): (&ServerFlags, &Config),
    Additions { routes, health, metrics, authority, .. }: Additions,
    stopping: CancellationToken,
) -> Result<Routers, Failure> {
    let mut gate = Gate::configured(server, (flags, config), metrics, authority, stopping)?;
    // We cannot tell who reaches that listener.
    gate.auth.refuses_anonymous = !flags.allows_anonymous(config);
    let gate = Arc::new(gate);
    let mcp = gate.clone().into_router().merge(metadata::routes(gate.clone())).merge(routes);
    Ok(Routers { mcp, monitoring: monitoring::routes(gate, health) })
}

/// The routes for our own listener at `address`.
pub(crate) fn routes(
    address: SocketAddr,
    server: &Server,
    (flags, config): (&ServerFlags, &Config),
    Additions { routes, health, metrics, authority, .. }: Additions,
    stopping: CancellationToken,
) -> Result<Arc<Routes>, Failure> {
    let gate = Gate::configured(server, (flags, config), metrics, authority, stopping)?;
    let is_shared = !address.ip().to_canonical().is_loopback() || gate.origins.has_public_name();
    if is_shared && !gate.auth.is_required() {
        if !flags.allows_anonymous(config) {
            return Err(Failure::usage(
                "other machines could reach this server, and it has no authentication; \
                 create a token with the `token` command, set [auth.sign_in] or [auth.oauth], \
                 or pass --allow-anonymous",
            ));
        }
        tracing::warn!(
            "there is no authentication: whoever reaches this server can call its tools"
        );
    }
    let gate = Arc::new(gate);
    let router = monitoring::routes(gate.clone(), health).merge(metadata::routes(gate.clone()));
    Ok(Routes::new(Some(gate), router.merge(routes), &config.http))
}
