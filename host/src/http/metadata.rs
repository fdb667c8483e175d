//! Where a client learns how to get a token (RFC 9728).

use std::sync::Arc;

use axum::http::header::ACCESS_CONTROL_ALLOW_ORIGIN;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use super::gate::Gate;
use super::origins::{self, METADATA_PATH};
use super::reply::with_header;

/// None, for a server without an issuer.
pub(super) fn routes(gate: Arc<Gate>) -> Router {
    if gate.auth.issuers().is_empty() {
        return Router::new();
    }
    let shared = |response| with_header(response, ACCESS_CONTROL_ALLOW_ORIGIN, "*");
    let route = get(async move |head: Parts| shared(metadata(&gate, &head)))
        .options(async move |head: Parts| shared(origins::preflight(&head.headers)));
    Router::new()
        .route(METADATA_PATH, route.clone())
        .route(&format!("{METADATA_PATH}/{{*resource}}"), route)
}

fn metadata(Gate { auth, origins, .. }: &Gate, head: &Parts) -> Response {
    let (origin, path) = origins.public(head);
    let metadata = json!({
        "resource": origin + path,
        "authorization_servers": auth.issuers(),
        "scopes_supported": auth.scopes(),
        "bearer_methods_supported": ["header"],
    });
    Json(metadata).into_response()
}
