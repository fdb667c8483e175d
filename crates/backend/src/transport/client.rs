//! Sending a request once, over a kept-alive connection where that is safe.

use std::error::Error as _;
use std::sync::OnceLock;

use mcpgen_core::{Error, ErrorCode, Result, SetupError};
use mcpgen_net::{ConnectionSettings, FRESH_FOR, Route, is_handshake_failure, origin, root_cause};
use reqwest::header::{CONTENT_LENGTH, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, Response};
use url::Url;

use super::request::HttpRequest;

/// It is true of one attempt, and not of a call whose earlier attempt may have arrived.
pub(crate) const NOT_SENT: &str = " Nothing was sent. Try again later, or check the base URL.";

/// The HTTP clients, each built on first use: loading the system's certificates takes longer than
/// the rest of start-up.
pub(crate) struct Clients {
    settings: ConnectionSettings,
    /// By [`Route`], then by [`Pool`].
    built: [[OnceLock<Result<Client>>; 2]; Route::COUNT],
}

/// Which kept-alive connections a request may take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pool {
    Any,
    /// Only those that were idle for less than [`FRESH_FOR`].
    Fresh,
}

/// Why no complete reply came.
pub(crate) enum SendFailure {
    /// The request was not sent, and sending it again would change nothing.
    Permanent(Error),
    /// The request was not sent, or the server says that it did not process it.
    Unreachable(Error),
    /// The request may have arrived.
    Broken(Error),
}

impl Clients {
    pub(crate) fn new(settings: ConnectionSettings) -> Result<Self, SetupError> {
        settings.check_certificates().map_err(SetupError::new)?;
        Ok(Self { settings, built: Default::default() })
    }

    /// Sends a request once, and waits for the head of the reply.
    pub(crate) async fn send(
        &self,
        request: HttpRequest,
        pool: Pool,
    ) -> Result<Response, SendFailure> {
        let client = self.client(&request.url, pool).map_err(SendFailure::Permanent)?;
        let mut outgoing = reqwest::Request::new(request.method, request.url);
        *outgoing.headers_mut() = request.headers;
        let expects_body = matches!(*outgoing.method(), Method::POST | Method::PUT | Method::PATCH);
        match request.body.filter(|body| !body.is_empty()) {
            Some(body) => *outgoing.body_mut() = Some(body.into()),
            // Some servers answer 411 unless the length is stated.
            None if expects_body => {
                outgoing.headers_mut().insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
            }
            None => {}
        }
        client.execute(outgoing).await.map_err(|cause| SendFailure::before_reply(&cause))
    }

    pub(crate) fn check_may_send_credentials(&self, url: &Url) -> Result<()> {
        let checked = self.settings.check_may_send_credentials(url);
        checked.map_err(|message| Error::new(ErrorCode::Blocked, message))
    }

    fn client(&self, url: &Url, pool: Pool) -> Result<&Client> {
        let route = Route::to(url);
        let adjust = |builder: ClientBuilder| match pool {
            Pool::Any => builder,
            Pool::Fresh => builder.pool_idle_timeout(FRESH_FOR),
        };
        let build = || self.settings.client(route, adjust).map_err(Error::internal);
        self.built[route as usize][pool as usize].get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

impl SendFailure {
    /// Once a reply has begun the request was processed, whatever the server says afterwards.
    fn before_reply(cause: &reqwest::Error) -> Self {
        if !is_unprocessed(cause) {
            return Self::new(cause);
        }
        let message = "The backend turned the request away without processing it. Try again later.";
        Self::Unreachable(Error::new(ErrorCode::Unavailable, message))
    }

    pub(crate) fn new(cause: &reqwest::Error) -> Self {
        let place = cause.url().map_or_else(|| "the backend".to_owned(), origin);
        let root = root_cause(cause);
        let unavailable = |message: String| Error::new(ErrorCode::Unavailable, message);
        if cause.is_builder() {
            let message = "The request's URL is too long. Shorten the arguments and call again.";
            Self::Permanent(Error::new(ErrorCode::TooLarge, message))
        } else if is_handshake_failure(cause) {
            let message = format!(
                "TLS with {place} failed: {root}. The server's configuration may need a private \
                 CA or a client certificate."
            );
            Self::Permanent(unavailable(message).with_retryable(false))
        } else if cause.is_connect() {
            Self::Unreachable(unavailable(format!("Cannot connect to {place}: {root}.{NOT_SENT}")))
        } else {
            Self::Broken(unavailable(format!("The reply from {place} broke off: {root}.")))
        }
    }

    pub(crate) fn into_error(self) -> Error {
        let (Self::Permanent(error) | Self::Unreachable(error) | Self::Broken(error)) = self;
        error
    }
}

/// HTTP/2's two ways to promise that a request was not processed (RFC 9113, section 8.7).
///
/// `h2` fails a request with the server's GOAWAY only if its stream is past the last one that the
/// frame names. An earlier stream that breaks gets an I/O error.
fn is_unprocessed(cause: &reqwest::Error) -> bool {
    let mut causes = std::iter::successors(cause.source(), |&cause| cause.source());
    causes.find_map(|cause| cause.downcast_ref::<h2::Error>()).is_some_and(|error| {
        let is_refused = error.reason() == Some(h2::Reason::REFUSED_STREAM);
        error.is_remote() && (error.is_go_away() || is_refused)
    })
}
