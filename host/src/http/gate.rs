//! The checks that a request to `/mcp` passes before the runtime sees it.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use axum::routing::any;
use mcpgen_config::Config;
use mcpgen_core::heavy::{self, SMALL_BYTES};
use mcpgen_runtime::internal::{Posted, RunningCalls, kept_credential, share_of};
use mcpgen_runtime::{Caller, Server};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::forwarded::ForwardedNames;
use super::origins::{self, AllowedOrigins, METADATA_PATH};
use super::reply::{refuse, respond, with_header};
use super::x402::X402Headers;
use super::{Metrics, bodies};
use crate::auth::{Auth, Authority, Denial};
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::kept::Kept;

pub(super) const PATH: &str = "/mcp";

/// The same limit as for a message on standard input.
pub(super) const MAX_REQUEST_BYTES: usize = 16 << 20;

pub(super) struct Gate {
    pub server: Server,
    pub origins: AllowedOrigins,
    pub auth: Auth,
    pub forwarded: ForwardedNames,
    pub max_request_bytes: usize,
    pub metrics: Option<Arc<Metrics>>,
    pub x402: Option<X402Headers>,
    pub running: RunningCalls,
    pub stopping: CancellationToken,
}

/// Marks a response that never ends by itself, with its request, which a reload checks again.
#[derive(Clone)]
pub(super) struct Subscriber(pub Parts);

impl Gate {
    pub(super) fn configured(
        server: &Server,
        (flags, config): (&ServerFlags, &Config),
        metrics: Arc<Metrics>,
        authority: Option<Arc<dyn Authority>>,
        stopping: CancellationToken,
    ) -> Result<Self, Failure> {
        let (auth, origins) = (Auth::new(config, server, authority)?, AllowedOrigins::new(config)?);
        auth.refuse_unread_callers(flags, config)?;
        Ok(Self {
            server: server.clone(),
            origins,
            auth,
            forwarded: ForwardedNames::new(config)?,
            max_request_bytes: config.http.max_request_size.map_or(MAX_REQUEST_BYTES, |it| it.0),
            metrics: Some(metrics),
            x402: config.payments.as_ref().map(|it| X402Headers { demands: it.http_402 }),
            running: Kept::of(server).value((), RunningCalls::default),
            stopping,
        })
    }

    pub(super) fn into_router<S: Clone + Send + Sync + 'static>(self: Arc<Self>) -> Router<S> {
        Router::new().route(PATH, any(async move |request: Request| self.pass(request).await))
    }

    pub(super) async fn pass(self: &Arc<Self>, request: Request) -> Response {
        let response = self.respond(request).await;
        self.metrics.iter().for_each(|metrics| metrics.responded(response.status().as_u16()));
        response
    }

    async fn respond(self: &Arc<Self>, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let origin = match self.origins.check(&head) {
            Ok(origin) => origin,
            Err(message) => return refuse(StatusCode::FORBIDDEN, message),
        };
        let response = match head.method {
            Method::OPTIONS => origins::preflight(&head.headers),
            _ => self.admit(head, body).await,
        };
        match origin {
            Some(origin) => origins::share(response, origin),
            None => response,
        }
    }

    /// Nothing is read from a caller who is not known.
    async fn admit(self: &Arc<Self>, head: Parts, body: Body) -> Response {
        let caller = self.auth.identify(&head).await;
        let caller = match caller.and_then(|caller| self.forwarded.attach(caller, &head.headers)) {
            Ok(caller) => caller,
            Err(denial) => return self.deny(&head, denial),
        };
        if head.method != Method::POST {
            let message = "This server has no sessions: POST each message.";
            return with_header(refuse(StatusCode::METHOD_NOT_ALLOWED, message), ALLOW, "POST");
        }
        let share = share_of(&self.server, &caller);
        let (body, room) = match bodies::read(body, self.max_request_bytes, share).await {
            Ok(read) => read,
            Err(refusal) => return refusal,
        };
        let response = if body.len() <= SMALL_BYTES {
            self.answer(head, body, caller.clone()).await
        } else {
            heavy::movable(Box::pin(self.clone().answer_large(head, body, caller.clone()))).await
        };
        bodies::counted(response, room, &self.server, caller)
    }

    async fn answer_large(self: Arc<Self>, head: Parts, body: Vec<u8>, caller: Caller) -> Response {
        match share_of(&self.server, &caller).turn(Instant::now() + bodies::PATIENCE).await {
            Ok(()) => self.answer(head, body, caller).await,
            Err(_) => bodies::busy(),
        }
    }

    async fn answer(&self, head: Parts, body: Vec<u8>, caller: Caller) -> Response {
        let posted = match Posted::read(&self.server, &caller, &head.headers, &body) {
            Ok(posted) => posted,
            Err(refusal) => return respond(refusal),
        };
        drop(body);
        let wanting = |tool| Some((tool, self.auth.scopes_for(&self.server, tool, &caller)?));
        let mut wanted = posted.tool().and_then(wanting);
        if let Some((_, scopes)) = &wanted
            && !self.auth.could_get(&head, &caller, scopes).await
        {
            wanted = None;
        }
        let Some((tool, scopes)) = wanted else {
            let kept = kept_credential(&caller).cloned();
            let answer = async |posted: Posted| {
                posted.answer(&self.server, caller, &self.running, &self.stopping).await
            };
            let is_subscription = posted.is_subscription();
            let mut response = match &self.x402 {
                Some(x402) => Box::pin(x402.carry(&head.headers, posted, answer)).await,
                None => respond(answer(posted).await),
            };
            if kept.is_some_and(|kept| kept.is_revoked()) {
                // Only this status makes a client start a new sign-in.
                let reason = "The backend no longer accepts your credential. Sign in again.";
                return self.deny(&head, Denial::BadToken(reason));
            }
            if is_subscription && response.body().size_hint().exact().is_none() {
                response.extensions_mut().insert(Subscriber(head));
            }
            return response;
        };
        let message = format!("`{tool}` is outside your token's scopes. Ask for: {scopes}.");
        // The pipeline refuses it too, and is what logs and journals the attempt.
        let refusal = posted.refusal(StatusCode::FORBIDDEN, message);
        posted.answer(&self.server, caller, &self.running, &self.stopping).await;
        let error = [("error", "insufficient_scope"), ("scope", &scopes)];
        self.challenge(&head, respond(refusal), &error)
    }

    pub(super) fn deny(&self, head: &Parts, denial: Denial) -> Response {
        let scope = self.auth.least_scope().map(|scope| ("scope", scope));
        let (status, message, error, detail) = match denial {
            Denial::NoToken => {
                let message = "Send a token in the header `Authorization: Bearer`.";
                (StatusCode::UNAUTHORIZED, message, None, scope)
            }
            Denial::BadToken(reason) => {
                let description = Some(("error_description", reason));
                (StatusCode::UNAUTHORIZED, reason, Some("invalid_token"), description)
            }
            Denial::Anonymous => {
                let message = "This server does not know who you are. Its operator can create a \
                               token, have the service put a `Caller` in each request, or set \
                               `http.allow_anonymous`.";
                (StatusCode::UNAUTHORIZED, message, None, None)
            }
            Denial::NoRole => {
                let message = "The token has no scope that this server knows.";
                (StatusCode::FORBIDDEN, message, Some("insufficient_scope"), scope)
            }
            Denial::BadRequest(reason) => {
                (StatusCode::BAD_REQUEST, reason, Some("invalid_request"), None)
            }
            Denial::NoKeys => {
                return unavailable("The issuer's keys cannot be fetched. Try again later.");
            }
            Denial::Unavailable(reason) => return unavailable(reason),
        };
        let parameters: Vec<_> = error.map(|it| ("error", it)).into_iter().chain(detail).collect();
        tracing::info!(status = status.as_u16(), reason = message, "request refused");
        self.challenge(head, refuse(status, message), &parameters)
    }

    fn challenge(&self, head: &Parts, response: Response, parameters: &[(&str, &str)]) -> Response {
        let mut challenge = r#"Bearer realm="mcp""#.to_owned();
        for (name, value) in parameters {
            challenge += &format!(r#", {name}="{value}""#);
        }
        if !self.auth.issuers().is_empty() {
            let (origin, path) = self.origins.public(head);
            challenge += &format!(r#", resource_metadata="{origin}{METADATA_PATH}{path}""#);
        }
        with_header(response, WWW_AUTHENTICATE, challenge)
    }
}

fn unavailable(reason: &str) -> Response {
    with_header(refuse(StatusCode::SERVICE_UNAVAILABLE, reason), RETRY_AFTER, 5)
}
