//! The JSON API that the page and chat bots share.

mod approvals;
mod journal;

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use mcpgen_core::json_text::long_numbers;
use mcpgen_records::store::{Db, DbError, ids};
use serde_json::{Value, json};

use super::Console;
use super::access::{Approver, Forbidden};
use crate::auth::bearer_token;
use crate::web_page::is_from_other_site;

const MAX_BODY_BYTES: usize = 64 << 10;

type Shared = State<Arc<Console>>;
type ApiResult = Result<Shown, ApiError>;

/// JSON that may hold a call's arguments, and so long numbers.
struct Shown(Value);

impl IntoResponse for Shown {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], long_numbers::to_string(&self.0))
            .into_response()
    }
}

pub(super) fn routes(console: Console) -> Router {
    let console = Arc::new(console);
    Router::new()
        .route("/approvals/api/me", get(me))
        .merge(approvals::routes())
        .merge(journal::routes())
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .route_layer(from_fn_with_state(console.clone(), guard))
        .with_state(console)
}

/// The token travels in a header and never in a cookie, so no other site can make a browser send
/// it, and neither can a name that was rebound to this address.
async fn guard(State(console): Shared, mut request: Request, next: Next) -> Response {
    let headers = request.headers();
    if is_from_other_site(headers) {
        return ApiError(StatusCode::FORBIDDEN, "Other sites may not use this API.".into())
            .into_response();
    }
    // Hashes are compared, so that the time taken says nothing of the token.
    if !bearer_token(headers).is_ok_and(|token| ids::hash(&[token]) == console.token_hash) {
        let message = "Send the token of [approvals] as `Authorization: Bearer`.";
        let refusal = ApiError(StatusCode::UNAUTHORIZED, message.into());
        return ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    }
    request.extensions_mut().insert(Approver::with_shared_token());
    next.run(request).await
}

async fn me(State(console): Shared, Extension(approver): Extension<Approver>) -> Shown {
    Shown(json!({
        "server": console.name,
        "name": approver.name(),
        "verified": approver.is_verified(),
        "needs_name": approver.name().is_none(),
        "may_decide": !approver.decides().is_empty(),
        "may_read_journal": !approver.reads().is_empty(),
    }))
}

impl Console {
    /// Runs a job that is given this server's name.
    async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Db<'_>, &str) -> Result<T, DbError> + Send + 'static,
    ) -> Result<T, DbError> {
        let server = self.name.clone();
        self.store.read(move |db| job(db, &server)).await
    }
}

struct ApiError(StatusCode, String);

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": {"message": self.1}}))).into_response()
    }
}

impl From<DbError> for ApiError {
    fn from(error: DbError) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, format!("The server {error}."))
    }
}

impl From<Forbidden> for ApiError {
    fn from(Forbidden(why): Forbidden) -> Self {
        Self(StatusCode::FORBIDDEN, why)
    }
}

impl From<JsonRejection> for ApiError {
    fn from(rejection: JsonRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}
