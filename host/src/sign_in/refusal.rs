//! Why a request is not served, in OAuth's terms. A client gets it as JSON, a person as a page.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use mcpgen_records::store::DbError;
use serde_json::json;

use crate::http::with_header;

pub(super) const NO_DATABASE: &str = "The server cannot use its database. Try again later.";

#[derive(Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
    retry_after: Option<Duration>,
}

impl Refusal {
    pub(super) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, code, message: message.into(), retry_after: None }
    }

    pub(super) fn request(message: impl Into<String>) -> Self {
        Self::new("invalid_request", message)
    }

    pub(super) fn grant(message: &str) -> Self {
        Self::new("invalid_grant", message)
    }

    pub(super) fn denied(message: impl Into<String>) -> Self {
        Self { status: StatusCode::FORBIDDEN, ..Self::new("access_denied", message) }
    }

    pub(super) fn unauthenticated(message: &str) -> Self {
        Self { status: StatusCode::UNAUTHORIZED, ..Self::new("invalid_client", message) }
    }

    pub(super) fn unavailable(message: impl Into<String>) -> Self {
        Self {
            status: StatusCode::SERVICE_UNAVAILABLE,
            retry_after: Some(Duration::from_secs(5)),
            ..Self::new("temporarily_unavailable", message)
        }
    }

    pub(super) fn too_many(what: &str, wait: Duration) -> Self {
        Self {
            status: StatusCode::TOO_MANY_REQUESTS,
            retry_after: Some(wait + Duration::from_secs(1)),
            ..Self::unavailable(format!("There were too many {what}. Try again in a minute."))
        }
    }

    /// The message in the few characters that OAuth allows.
    pub(super) fn description(&self) -> String {
        let is_allowed = |c| matches!(c, ' '..='~') && !matches!(c, '"' | '\\');
        self.message.replace(|c| !is_allowed(c), "?")
    }

    /// Gives a body this status, and logs the reason.
    pub(super) fn respond(&self, body: impl IntoResponse) -> Response {
        tracing::info!(status = self.status.as_u16(), reason = self.message, "sign-in refused");
        let response = (self.status, body).into_response();
        match self.retry_after {
            Some(wait) => with_header(response, RETRY_AFTER, wait.as_secs()),
            None => response,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = json!({"error": self.code, "error_description": self.description()});
        let response = self.respond(Json(body));
        match self.status {
            StatusCode::UNAUTHORIZED => {
                with_header(response, WWW_AUTHENTICATE, r#"Basic realm="oauth""#)
            }
            _ => response,
        }
    }
}

/// The store has logged the cause, which is not for strangers.
impl From<DbError> for Refusal {
    fn from(_: DbError) -> Self {
        Self::unavailable(NO_DATABASE)
    }
}
