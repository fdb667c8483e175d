//! Streamable HTTP.
//!
//! A request to `/mcp` passes, in order: the Host and Origin checks, authentication, the size
//! limit, the check of scopes, and the runtime.
//!
//! Other parts of the host build on this in two ways. [`Additions`] puts their routes on the MCP
//! listener, and [`listen`] gives them a listener of their own, beside a stdio server for one.

mod connection;
mod endpoint;
mod gate;
mod listener;
mod operator;
mod reply;
mod sites;
mod x402;

use std::sync::Arc;

use axum::Router;
use mcpgen_config::Config;
use mcpgen_runtime::Server;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

pub use self::endpoint::Endpoint;
use self::gate::Gate;
use self::listener::{Limits, Listener};
pub(crate) use self::listener::{listen, resolve};
pub(crate) use self::operator::serve_metrics;
use self::sites::Sites;
use self::x402::X402;
use crate::auth::Auth;
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::mounts::Mounts;
use crate::telemetry::Metrics;

/// What other parts of the host add to the MCP listener. Over stdio none of it is used.
pub(crate) struct Additions {
    /// Served beside `/mcp`, with the listener's timeouts but with none of its checks: they see to
    /// authentication, Host and Origin themselves.
    pub routes: Router,
    /// More keys for `/healthz`, shown only on this machine and to authenticated callers.
    health: Option<Health>,
    metrics: Arc<Metrics>,
}

pub(crate) type Health = Box<dyn Fn() -> Map<String, Value> + Send + Sync>;

impl Additions {
    pub(crate) fn new(mounts: &Mounts, metrics: Arc<Metrics>) -> Self {
        Self { routes: Router::new(), health: mounts.health(), metrics }
    }
}

/// Serves until `stop` completes and the calls in flight are answered.
pub(crate) async fn serve(
    address: &str,
    server: &Server,
    (flags, config): (&ServerFlags, &Config),
    Additions { routes, health, metrics }: Additions,
    stop: impl Future<Output = ()>,
) -> Result<(), Failure> {
    let address = resolve(address)?;
    let (auth, sites) = (Auth::new(config, server)?, Sites::new(config)?);
    let is_shared = !address.ip().to_canonical().is_loopback() || sites.has_public_name();
    if is_shared && !auth.is_required() {
        if flags.allow_anonymous.or(config.http.allow_anonymous) != Some(true) {
            return Err(Failure::usage(
                "other machines could reach this server, and it has no authentication; \
                 create a token with the `token` command, set [auth.oauth], \
                 or pass --allow-anonymous",
            ));
        }
        tracing::warn!(
            "there is no authentication: whoever reaches this server can call its tools"
        );
    }

    let stopping = CancellationToken::new();
    let mut gate = Gate::new(server.clone(), sites, auth, stopping.clone());
    gate.max_request_bytes = config.http.max_request_size.map_or(gate.max_request_bytes, |it| it.0);
    gate.metrics = Some(metrics);
    gate.x402 = config.payments.as_ref().map(|payments| X402 { demands: payments.http_402 });
    let gate = Arc::new(gate);
    let router = operator::routes(gate.clone(), health).merge(routes);

    let listener = Listener::bind(address, Limits::new(&config.http))?;
    tracing::info!(url = format!("http://{}/mcp", listener.address), "listening");
    let stop = async {
        stop.await;
        tracing::info!("stopping once the calls in flight are answered");
        stopping.cancel();
    };
    listener.serve(Some(gate), router, stop).await;
    Ok(())
}
