//! What a listener serves. A reload replaces it as a whole, and each request sees one version.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use axum::http::request::Parts;
use axum::response::Response;
use futures_util::StreamExt;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use mcpgen_config::Http;
use tokio::sync::watch;

use super::gate::{self, Gate, Subscriber};

pub(super) type RoutesInForce = watch::Receiver<Arc<Routes>>;

pub(crate) struct Routes {
    /// `/mcp` bypasses the router. For each request axum clones the route's service and boxes its
    /// future and body, which was measured at a tenth of the CPU of a whole call.
    mcp: Option<Arc<Gate>>,
    others: Router,
    pub(super) max_connections: usize,
    pub(super) client_timeout: Duration,
}

impl Routes {
    pub(super) fn new(mcp: Option<Arc<Gate>>, others: Router, limits: &Http) -> Arc<Self> {
        Arc::new(Self {
            mcp,
            // This builds the routes once, and not for each request.
            others: others.with_state(()),
            max_connections: limits.max_connections.map_or(10_000, usize::from),
            client_timeout: limits.client_timeout.map_or(Duration::from_secs(30), |it| it.0),
        })
    }

    pub(super) fn without_mcp(routes: Router) -> Arc<Self> {
        Self::new(None, routes, &Http::default())
    }

    pub(crate) fn requires_callers(&self) -> bool {
        self.mcp.as_ref().is_some_and(|gate| gate.auth.is_required())
    }
}

pub(super) async fn respond(
    in_force: &RoutesInForce,
    mut request: Request,
    peer: SocketAddr,
) -> Result<Response, Infallible> {
    let routes = in_force.borrow().clone();
    if let Some(gate) = routes.mcp.as_ref().filter(|_| request.uri().path() == gate::PATH) {
        let mut response = gate.pass(request).await;
        let Some(Subscriber(head)) = response.extensions_mut().remove() else {
            return Ok(response);
        };
        let refused = refused(head, in_force.clone());
        return Ok(response.map(|it| Body::from_stream(it.into_data_stream().take_until(refused))));
    }
    request.extensions_mut().insert(ConnectInfo(peer));
    Box::pin(TowerToHyperService::new(routes.others.clone()).call(request)).await
}

/// Completes once a reload brings settings that would refuse this request.
async fn refused(head: Parts, mut in_force: RoutesInForce) {
    // A reload may have come while the request was being answered.
    in_force.mark_changed();
    while in_force.changed().await.is_ok() {
        let Some(gate) = in_force.borrow_and_update().mcp.clone() else { return };
        if gate.origins.check(&head).is_err() || gate.auth.identify(&head).await.is_err() {
            return;
        }
    }
    std::future::pending().await
}
