//! The routes beside `/mcp`: health, metrics, and where to get a token.

use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::ConnectInfo;
use axum::http::StatusCode;
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Map, json};

use super::gate::Gate;
use super::reply::{refuse, with_header};
use super::sites::{self, METADATA_PATH};
use super::{Health, listen};
use crate::auth::METRICS_ROLE;
use crate::failure::Failure;
use crate::telemetry::Metrics;

struct Operator {
    gate: Arc<Gate>,
    health: Option<Health>,
}

pub(super) fn routes(gate: Arc<Gate>, health: Option<Health>) -> Router {
    type State = axum::extract::State<Arc<Operator>>;
    let shared = |response| with_header(response, ACCESS_CONTROL_ALLOW_ORIGIN, "*");
    let metadata = get(async move |it: State, head: Parts| shared(it.metadata(&head)))
        .options(async move |head: Parts| shared(sites::preflight(&head.headers)));
    Router::new()
        .route("/healthz", get(async |it: State, head: Parts| it.health(&head).await))
        .route("/metrics", get(async |it: State, head: Parts| it.metrics(&head).await))
        .route(METADATA_PATH, metadata.clone())
        .route(&format!("{METADATA_PATH}/{{*resource}}"), metadata)
        .with_state(Arc::new(Operator { gate, health }))
}

/// Serves `/metrics` alone, to anyone who reaches the address, for as long as the process runs.
pub(crate) fn serve_metrics(address: &str, metrics: Arc<Metrics>) -> Result<(), Failure> {
    let router = Router::new().route("/metrics", get(async move || exposition(&metrics)));
    let (address, serving) = listen(address, router, pending())?;
    tracing::info!(url = format!("http://{address}/metrics"), "serving metrics");
    tokio::spawn(serving);
    Ok(())
}

impl Operator {
    /// Probes come by any name and without a token, so they are refused nothing but the details.
    async fn health(&self, head: &Parts) -> Response {
        let Gate { auth, server, .. } = &*self.gate;
        let mut health = Map::from_iter([("status".to_owned(), "ok".into())]);
        if self.is_local(head) || (auth.is_required() && auth.identify(head).await.is_ok()) {
            let (name, version) = server.identity();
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

    /// RFC 9728.
    fn metadata(&self, head: &Parts) -> Response {
        let Gate { auth, sites, .. } = &*self.gate;
        let Some(issuer) = auth.issuer() else { return StatusCode::NOT_FOUND.into_response() };
        let (origin, path) = sites.public(head);
        let metadata = json!({
            "resource": origin + path,
            "authorization_servers": [issuer],
            "scopes_supported": auth.scopes(),
            "bearer_methods_supported": ["header"],
        });
        Json(metadata).into_response()
    }

    /// A proxy on this machine makes every client seem local, so with one, none is.
    fn is_local(&self, head: &Parts) -> bool {
        let peer = head.extensions.get::<ConnectInfo<SocketAddr>>();
        let is_forwarded = ["forwarded", "x-forwarded-for", "x-real-ip", "via"]
            .iter()
            .any(|name| head.headers.contains_key(*name));
        peer.is_some_and(|peer| peer.ip().to_canonical().is_loopback())
            && !is_forwarded
            && !self.gate.sites.has_public_name()
            && self.gate.sites.check(head).is_ok()
    }
}

fn exposition(metrics: &Metrics) -> Response {
    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], metrics.to_string()).into_response()
}
