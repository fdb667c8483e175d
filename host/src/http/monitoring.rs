//! The routes beside `/mcp`: health and metrics.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::ConnectInfo;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::Map;

use super::gate::Gate;
use super::reply::refuse;
use super::{Beside, Health, Metrics};
use crate::auth::METRICS_ROLE;

struct Monitor {
    gate: Arc<Gate>,
    health: Option<Health>,
}

pub(super) fn routes(gate: Arc<Gate>, health: Option<Health>) -> Router {
    type State = axum::extract::State<Arc<Monitor>>;
    Router::new()
        .route("/healthz", get(async |it: State, head: Parts| it.health(&head).await))
        .route("/metrics", get(async |it: State, head: Parts| it.metrics(&head).await))
        .with_state(Arc::new(Monitor { gate, health }))
}

/// `/metrics` alone, for anyone who reaches the address.
pub(crate) fn metrics_beside(address: String, metrics: Arc<Metrics>) -> Beside {
    let routes = Router::new().route("/metrics", get(async move || exposition(&metrics)));
    Beside { name: "metrics", address, path: "/metrics", routes }
}

impl Monitor {
    /// Probes come by any name and without a token, so they are refused nothing but the details.
    async fn health(&self, head: &Parts) -> Response {
        let Gate { auth, server, .. } = &*self.gate;
        let mut health = Map::from_iter([("status".to_owned(), "ok".into())]);
        if self.is_local(head) || (auth.is_required() && auth.identify(head).await.is_ok()) {
            let (name, version) = (server.name(), server.version());
            health.extend([("name".into(), name.into()), ("version".into(), version.into())]);
            health.extend(self.health.iter().flat_map(|details| details()));
        }
        Json(health).into_response()
    }

    /// Metrics name every tool that was called, which not every caller may know of.
    async fn metrics(&self, head: &Parts) -> Response {
        let Gate { auth, metrics, .. } = &*self.gate;
        let may_see = match auth.is_required() {
            true => match auth.identify(head).await {
                Ok(caller) => caller.roles().iter().any(|role| role == METRICS_ROLE),
                Err(denial) => return self.gate.deny(head, denial),
            },
            false => self.is_local(head),
        };
        match metrics {
            Some(metrics) if may_see => exposition(metrics),
            _ => {
                let message = "Use a token with the role `metrics`, or set `metrics_listen`.";
                refuse(StatusCode::FORBIDDEN, message)
            }
        }
    }

    /// A proxy on this machine makes every client seem local, so with one, none is.
    fn is_local(&self, head: &Parts) -> bool {
        let peer = head.extensions.get::<ConnectInfo<SocketAddr>>();
        let is_forwarded = ["forwarded", "x-forwarded-for", "x-real-ip", "via"]
            .iter()
            .any(|name| head.headers.contains_key(*name));
        peer.is_some_and(|peer| peer.ip().to_canonical().is_loopback())
            && !is_forwarded
            && !self.gate.origins.has_public_name()
            && self.gate.origins.check(head).is_ok()
    }
}

fn exposition(metrics: &Metrics) -> Response {
    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], metrics.to_string()).into_response()
}
