//! The JSON API that the page and chat bots share.

mod approvals;
mod changes;
mod journal;

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use mcpgen_core::json_text::long_numbers;
use mcpgen_records::store::{Db, DbError};
use serde_json::{Value, json};

use super::Console;
use super::access::{Approver, Barred, Forbidden};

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
        .route("/approvals/api/sign-out", post(sign_out))
        .with_state(console)
}

async fn guard(State(console): Shared, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    match console.access.identify(&head).await {
        Ok(approver) => {
            head.extensions.insert(approver);
            next.run(Request::from_parts(head, body)).await
        }
        Err(why) => console.bar(why),
    }
}

/// It needs no role, so that somebody who has none can sign in as someone else.
async fn sign_out(State(console): Shared, head: Parts) -> Response {
    match console.access.sign_out(&head).await {
        Ok(()) => Json(json!({})).into_response(),
        Err(why) => console.bar(why),
    }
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
    /// A refusal that also says which ways in there are.
    fn bar(&self, why: Barred) -> Response {
        let body = |message: &str| {
            Json(json!({"error": {"message": message}, "ways": self.access.ways()}))
        };
        match why {
            Barred::Unknown(why) => {
                let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
                (StatusCode::UNAUTHORIZED, challenge, body(why)).into_response()
            }
            Barred::Forbidden(why) => (StatusCode::FORBIDDEN, body(&why)).into_response(),
            Barred::Unavailable(why) => {
                (StatusCode::SERVICE_UNAVAILABLE, body(why)).into_response()
            }
        }
    }

    /// Runs a job that is given this server's name.
    async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Db<'_>, &str) -> Result<T, DbError> + Send + 'static,
    ) -> Result<T, DbError> {
        let server = self.name.clone();
        self.store.read(move |db| job(db, &server)).await
    }
}

/// An empty parameter counts as none, as a form sends it.
fn given(parameter: Option<String>) -> Option<String> {
    parameter.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

struct ApiError(StatusCode, String);

fn bad_request(message: impl Into<String>) -> ApiError {
    ApiError(StatusCode::BAD_REQUEST, message.into())
}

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
