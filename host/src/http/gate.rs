//! The way of a request to `/mcp`.

use std::error::Error as _;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use axum::routing::any;
use mcpgen_runtime::internal::{Posted, Reply};
use mcpgen_runtime::{Caller, Server};
use tokio_util::sync::CancellationToken;

use super::reply::{refuse, respond, with_header};
use super::sites::{self, METADATA_PATH, Sites};
use super::x402::X402;
use crate::auth::{Auth, Denial};
use crate::telemetry::Metrics;

pub(super) const PATH: &str = "/mcp";

/// The same as for a line on standard input.
const MAX_REQUEST_BYTES: usize = 16 << 20;

pub(super) struct Gate {
    pub server: Server,
    pub sites: Sites,
    pub auth: Auth,
    pub max_request_bytes: usize,
    pub metrics: Option<Arc<Metrics>>,
    pub x402: Option<X402>,
    stopping: CancellationToken,
}

impl Gate {
    pub(super) fn new(
        server: Server,
        sites: Sites,
        auth: Auth,
        stopping: CancellationToken,
    ) -> Self {
        Self {
            server,
            sites,
            auth,
            max_request_bytes: MAX_REQUEST_BYTES,
            metrics: None,
            x402: None,
            stopping,
        }
    }

    pub(super) fn into_router(self: Arc<Self>) -> Router {
        Router::new().route(PATH, any(async move |request: Request| self.pass(request).await))
    }

    pub(super) async fn pass(&self, request: Request) -> Response {
        let response = self.respond(request).await;
        self.metrics.iter().for_each(|metrics| metrics.responded(response.status().as_u16()));
        response
    }

    async fn respond(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let origin = match self.sites.check(&head) {
            Ok(origin) => origin,
            Err(message) => return refuse(StatusCode::FORBIDDEN, message),
        };
        let response = match head.method {
            Method::OPTIONS => sites::preflight(&head.headers),
            _ => self.admit(head, body).await,
        };
        match origin {
            Some(origin) => sites::share(response, origin),
            None => response,
        }
    }

    /// Nothing is read from a caller who is not known.
    async fn admit(&self, head: Parts, body: Body) -> Response {
        let caller = match self.auth.identify(&head).await {
            Ok(caller) => caller,
            Err(denial) => return self.deny(&head, denial),
        };
        if head.method != Method::POST {
            let message = "This server has no sessions: POST each message.";
            return with_header(refuse(StatusCode::METHOD_NOT_ALLOWED, message), ALLOW, "POST");
        }
        let body = match read(body, self.max_request_bytes).await {
            Ok(body) => body,
            Err(refusal) => return respond(refusal),
        };
        self.answer(head, body, caller).await
    }

    async fn answer(&self, head: Parts, body: Vec<u8>, caller: Caller) -> Response {
        let posted = match Posted::read(&self.server, &caller, &head.headers, &body) {
            Ok(posted) => posted,
            Err(refusal) => return respond(refusal),
        };
        drop(body);
        let wanting = |tool| Some((tool, self.auth.scopes_for(&self.server, tool, &caller)?));
        let Some((tool, scopes)) = posted.tool().and_then(wanting) else {
            let answer = async |posted| self.server.answer(posted, caller, &self.stopping).await;
            return match &self.x402 {
                Some(x402) => Box::pin(x402.carry(&head.headers, posted, answer)).await,
                None => respond(answer(posted).await),
            };
        };
        let message = format!("`{tool}` is outside your token's scopes. Ask for: {scopes}.");
        // The pipeline refuses it too, and is what logs and journals the attempt.
        let refusal = posted.refusal(StatusCode::FORBIDDEN, message);
        self.server.answer(posted, caller, &self.stopping).await;
        let error = [("error", "insufficient_scope"), ("scope", &scopes)];
        self.challenge(&head, respond(refusal), &error)
    }

    pub(super) fn deny(&self, head: &Parts, denial: Denial) -> Response {
        let least_scope = self.auth.least_scope();
        let (status, message, parameters) = match denial {
            Denial::NoToken => (
                StatusCode::UNAUTHORIZED,
                "Send a token in the header `Authorization: Bearer`.",
                least_scope.map(|scope| ("scope", scope)).into_iter().collect(),
            ),
            Denial::BadToken(fault) => {
                let parameters = vec![("error", "invalid_token"), ("error_description", fault)];
                (StatusCode::UNAUTHORIZED, fault, parameters)
            }
            Denial::NoRole => {
                let mut parameters = vec![("error", "insufficient_scope")];
                parameters.extend(least_scope.map(|scope| ("scope", scope)));
                (
                    StatusCode::FORBIDDEN,
                    "The token has no scope that this server knows.",
                    parameters,
                )
            }
            Denial::BadRequest(fault) => {
                (StatusCode::BAD_REQUEST, fault, vec![("error", "invalid_request")])
            }
            Denial::NoKeys => {
                let message = "The issuer's keys cannot be fetched. Try again later.";
                return with_header(
                    refuse(StatusCode::SERVICE_UNAVAILABLE, message),
                    RETRY_AFTER,
                    5,
                );
            }
        };
        tracing::info!(status = status.as_u16(), reason = message, "request refused");
        self.challenge(head, refuse(status, message), &parameters)
    }

    fn challenge(&self, head: &Parts, response: Response, parameters: &[(&str, &str)]) -> Response {
        let mut challenge = r#"Bearer realm="mcp""#.to_owned();
        for (name, value) in parameters {
            challenge += &format!(r#", {name}="{value}""#);
        }
        if self.auth.issuer().is_some() {
            let (origin, path) = self.sites.public(head);
            challenge += &format!(r#", resource_metadata="{origin}{METADATA_PATH}{path}""#);
        }
        with_header(response, WWW_AUTHENTICATE, challenge)
    }
}

async fn read(mut body: Body, limit: usize) -> Result<Vec<u8>, Reply> {
    let too_large = || {
        let message = format!("The request is over this server's limit of {limit} bytes.");
        Reply::refusal(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    while let Some(frame) = poll_fn(|task| Pin::new(&mut body).poll_frame(task)).await {
        let Ok(data) = frame.map_err(unfinished)?.into_data() else { continue };
        if data.len() > limit - bytes.len() {
            return Err(too_large());
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes)
}

fn unfinished(cause: axum::Error) -> Reply {
    match cause.source().and_then(|source| source.downcast_ref()).map(io::Error::kind) {
        Some(io::ErrorKind::TimedOut) => {
            Reply::refusal(StatusCode::REQUEST_TIMEOUT, "The request's body came too slowly.")
        }
        _ => Reply::refusal(StatusCode::BAD_REQUEST, "The request's body broke off."),
    }
}
