//! Where a client learns our endpoints, and what they take (RFC 8414).

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use serde_json::{Value, json};

use super::Shared;
use super::clients::{AUTHENTICATION_METHODS, GRANT_TYPES};

/// The issuer's path follows it. Without one it is what a proxy leaves of `ISSUER/.well-known/...`.
pub(super) const PATH: &str = "/.well-known/oauth-authorization-server";

pub(super) async fn serve(State(sign_in): Shared, uri: Uri) -> Result<Json<Value>, StatusCode> {
    let settings = &sign_in.settings;
    let issuer = uri.path().strip_prefix(PATH).unwrap_or_default();
    if !issuer.is_empty() && issuer != settings.prefix() {
        return Err(StatusCode::NOT_FOUND);
    }
    // Refresh tokens are always issued, but some clients use them only if they could ask for them.
    let scopes = sign_in.roles.advertised.iter().map(String::as_str).chain(["offline_access"]);
    Ok(Json(json!({
        "issuer": settings.issuer,
        "authorization_endpoint": settings.endpoint("authorize").as_str(),
        "token_endpoint": settings.endpoint("token").as_str(),
        "registration_endpoint": settings.endpoint("register").as_str(),
        "revocation_endpoint": settings.endpoint("revoke").as_str(),
        "scopes_supported": scopes.collect::<Value>(),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTHENTICATION_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTHENTICATION_METHODS,
        "client_id_metadata_document_supported": true,
        "authorization_response_iss_parameter_supported": true,
    })))
}
