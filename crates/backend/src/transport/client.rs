//! Sending a request once, over a kept-alive connection where that is safe.

use std::sync::OnceLock;
use std::time::Duration;

use http::uri::InvalidUri;
use mcpgen_core::{Error, ErrorCode, Result, SetupError};
use mcpgen_net::{
    CallClient, ConnectionSettings, FRESH_FOR, Route, find_cause, is_connect_failure,
    is_handshake_failure, origin, root_cause,
};
use reqwest::header::{CONTENT_LENGTH, HeaderValue};
use reqwest::{Body, Method};
use url::Url;

use super::reply::HttpReply;
use super::request::HttpRequest;

/// It is true of one attempt, and not of a call whose earlier attempt may have arrived.
pub(crate) const NOT_SENT: &str = " Nothing was sent. Try again later, or check the base URL.";

/// How long a connection is kept for a request that may be repeated.
const IDLE_FOR: Duration = Duration::from_secs(90);

/// The HTTP clients, each built on first use: loading the system's certificates takes longer than
/// the rest of start-up.
pub(crate) struct Clients {
    settings: ConnectionSettings,
    /// By [`Route`], then by [`Pool`].
    built: [[OnceLock<Result<CallClient>>; 2]; Route::COUNT],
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
    /// The request was not sent.
    Unreachable(Error),
    /// The server says that it did not process the request.
    TurnedAway(Error),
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
        HttpRequest { method, url, mut headers, body }: HttpRequest,
        pool: Pool,
    ) -> Result<(HttpReply, Body), SendFailure> {
        let client = self.client(&url, pool).map_err(SendFailure::Permanent)?;
        let body = body.unwrap_or_default();
        // Some servers answer 411 unless the length is stated.
        if body.is_empty() && matches!(method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
        }
        match client.send(method, &url, headers, body).await {
            Ok(response) => Ok(HttpReply::begin(response, url)),
            Err(cause) => Err(SendFailure::before_reply(&*cause, &url)),
        }
    }

    pub(crate) fn check_may_send_credentials(&self, url: &Url) -> Result<()> {
        let checked = self.settings.check_may_send_credentials(url);
        checked.map_err(|message| Error::new(ErrorCode::Blocked, message))
    }

    fn client(&self, url: &Url, pool: Pool) -> Result<&CallClient> {
        let route = Route::to(url);
        let idle = if pool == Pool::Fresh { FRESH_FOR } else { IDLE_FOR };
        let build = || CallClient::new(&self.settings, route, idle).map_err(Error::internal);
        self.built[route as usize][pool as usize].get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

impl SendFailure {
    fn before_reply(cause: &(dyn std::error::Error + 'static), url: &Url) -> Self {
        let (place, root) = (origin(url), root_cause(cause));
        let unavailable = |message: String| Error::new(ErrorCode::Unavailable, message);
        if cause.is::<InvalidUri>() {
            let message = "The request's URL is too long. Shorten the arguments and call again.";
            Self::Permanent(Error::new(ErrorCode::TooLarge, message))
        } else if is_handshake_failure(cause) {
            let message = format!(
                "TLS with {place} failed: {root}. The server's configuration may need a private \
                 CA or a client certificate."
            );
            Self::Permanent(unavailable(message).with_retryable(false))
        } else if is_connect_failure(cause) {
            Self::Unreachable(unavailable(format!("Cannot connect to {place}: {root}.{NOT_SENT}")))
        } else if find_cause(cause).is_some_and(is_unprocessed) {
            let message =
                "The backend turned the request away without processing it. Try again later.";
            Self::TurnedAway(unavailable(message.into()))
        } else {
            Self::broken(cause, url)
        }
    }

    /// Once a reply has begun the request was processed, whatever the server says afterwards.
    pub(crate) fn broken(cause: &(dyn std::error::Error + 'static), url: &Url) -> Self {
        let message = format!("The reply from {} broke off: {}.", origin(url), root_cause(cause));
        Self::Broken(Error::new(ErrorCode::Unavailable, message))
    }

    pub(crate) fn into_error(self) -> Error {
        let (Self::Permanent(error)
        | Self::Unreachable(error)
        | Self::TurnedAway(error)
        | Self::Broken(error)) = self;
        error
    }
}

/// HTTP/2's two ways to promise that a request was not processed (RFC 9113, section 8.7).
///
/// `h2` fails a request with the server's GOAWAY only if its stream is past the last one that the
/// frame names. An earlier stream that breaks gets an I/O error.
fn is_unprocessed(error: &h2::Error) -> bool {
    let is_refused = error.reason() == Some(h2::Reason::REFUSED_STREAM);
    error.is_remote() && (error.is_go_away() || is_refused)
}
