//! Connections: TLS, proxies and pools.

use std::error::Error as StdError;
use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Identity, Method, Response};
use rustls::AlertDescription as Alert;
use url::Url;

use super::request::{is_loopback, origin};
use super::{BackendOptions, Request};
use crate::{Error, ErrorCode, Result, SetupError};

const CONNECT_TIME: Duration = Duration::from_secs(10);

/// Servers close idle connections after two seconds or more. A request that crosses such a close
/// cannot tell whether it arrived, so one that must not be repeated takes only a fresher one.
const FRESH_FOR: Duration = Duration::from_secs(1);

const CERTIFICATE_ALERTS: [Alert; 8] = [
    Alert::BadCertificate,
    Alert::CertificateExpired,
    Alert::CertificateRequired,
    Alert::CertificateRevoked,
    Alert::CertificateUnknown,
    Alert::DecryptError,
    Alert::UnknownCA,
    Alert::UnsupportedCertificate,
];

/// The HTTP clients, each built on first use: loading the system's certificates takes longer than
/// the rest of start-up.
pub(super) struct Clients {
    authorities: Vec<Certificate>,
    identity: Option<Identity>,
    allow_plain_http: bool,
    /// By [`Route`], then by [`Pool`].
    built: [[OnceLock<Result<Client>>; 2]; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    PlainLoopback,
    SecureLoopback,
    Remote,
}

/// Which kept-alive connections a request may take.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pool {
    Any,
    Fresh,
}

/// Why no complete reply came.
pub(super) enum Fault {
    /// The request was not sent, and sending it again would change nothing.
    Refused(Error),
    /// The request was not sent.
    Unreachable(Error),
    /// The request may have arrived.
    Broken(Error),
}

impl Clients {
    pub(super) fn new(options: &BackendOptions) -> Result<Self, SetupError> {
        let mut authorities = Vec::new();
        for pem in &options.ca_pems {
            let found = Certificate::from_pem_bundle(without_mark(pem)).unwrap_or_default();
            if found.is_empty() {
                return Err(SetupError::new(
                    "the CA file holds no certificate; it must be PEM, with BEGIN CERTIFICATE",
                ));
            }
            authorities.extend(found);
        }
        let identity = options.identity_pem.as_deref().map(without_mark).map(Identity::from_pem);
        let identity = identity.transpose().map_err(|_| {
            SetupError::new(
                "the client certificate must be PEM that holds a certificate and its \
                 unencrypted private key",
            )
        })?;
        let allow_plain_http = options.allow_plain_http;
        Ok(Self { authorities, identity, allow_plain_http, built: Default::default() })
    }

    /// Sends a request once, and waits for the head of the reply.
    pub(super) async fn send(&self, request: Request, pool: Pool) -> Result<Response, Fault> {
        let client = self.client(&request.url, pool).map_err(Fault::Refused)?;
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
        client.execute(outgoing).await.map_err(|cause| Fault::new(&cause))
    }

    /// Refuses an address on the way to which others could read a credential.
    pub(super) fn check_private(&self, url: &Url) -> Result<()> {
        if url.scheme() == "https" || is_loopback(url) || self.allow_plain_http {
            return Ok(());
        }
        let message = format!(
            "Credentials are not sent to {}, since plain HTTP does not protect them. \
             Use https, or set `allow_plain_http` in the server's configuration.",
            origin(url)
        );
        Err(Error::new(ErrorCode::Blocked, message))
    }

    fn client(&self, url: &Url, pool: Pool) -> Result<&Client> {
        let route = Route::to(url);
        let slot = &self.built[route as usize][pool as usize];
        slot.get_or_init(|| self.build(route, pool, Policy::none())).as_ref().map_err(Clone::clone)
    }

    fn build(&self, route: Route, pool: Pool, redirects: Policy) -> Result<Client> {
        // This fails only where the program has chosen a provider, which then stands.
        let _ = crypto().install_default();
        let mut builder = Client::builder()
            .user_agent(concat!("mcpgen/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects)
            .connect_timeout(CONNECT_TIME)
            .tcp_nodelay(true);
        if pool == Pool::Fresh {
            builder = builder.pool_idle_timeout(FRESH_FOR);
        }
        if route != Route::Remote {
            // A proxy has a loopback of its own, and would see what was meant to stay here.
            builder = builder.no_proxy();
        }
        builder = match route {
            Route::PlainLoopback => builder.tls_certs_only([]),
            _ => builder.tls_certs_merge(self.authorities.iter().cloned()),
        };
        if let Some(identity) = &self.identity {
            builder = builder.identity(identity.clone());
        }
        builder.build().map_err(|cause| {
            Error::internal(format!(
                "TLS cannot be set up: {}. Check the system's and the configured certificates.",
                root_cause(&cause)
            ))
        })
    }
}

impl BackendOptions {
    /// A client with these TLS settings, for a connector that writes its own requests.
    #[doc(hidden)]
    pub fn http_client(
        &self,
        url: &Url,
        has_credentials: bool,
        redirects: Policy,
    ) -> Result<Client> {
        let clients = Clients::new(self).map_err(Error::internal)?;
        if has_credentials {
            clients.check_private(url)?;
        }
        clients.build(Route::to(url), Pool::Fresh, redirects)
    }
}

impl Route {
    fn to(url: &Url) -> Self {
        match (is_loopback(url), url.scheme()) {
            (true, "http") => Self::PlainLoopback,
            (true, _) => Self::SecureLoopback,
            (false, _) => Self::Remote,
        }
    }
}

impl Fault {
    pub(super) fn new(cause: &reqwest::Error) -> Self {
        let place = cause.url().map_or_else(|| "the backend".to_owned(), origin);
        let root = root_cause(cause);
        let unavailable = |message: String| Error::new(ErrorCode::Unavailable, message);
        let is_handshake = match root.downcast_ref::<rustls::Error>() {
            // In TLS 1.3 the refusal of our certificate comes after the connection seems open.
            Some(rustls::Error::AlertReceived(alert)) if CERTIFICATE_ALERTS.contains(alert) => true,
            other => other.is_some() && cause.is_connect(),
        };
        if cause.is_builder() {
            let message = "The request's URL is too long. Shorten the arguments and call again.";
            Self::Refused(Error::new(ErrorCode::TooLarge, message))
        } else if is_handshake {
            let message = format!(
                "TLS with {place} failed: {root}. The server's configuration may need a private \
                 CA or a client certificate."
            );
            Self::Refused(unavailable(message).with_retryable(false))
        } else if cause.is_connect() {
            Self::Unreachable(unavailable(format!(
                "Cannot connect to {place}: {root}. Nothing was sent. Try again later, or check \
                 the base URL."
            )))
        } else {
            Self::Broken(unavailable(format!("The reply from {place} broke off: {root}.")))
        }
    }

    pub(super) fn into_error(self) -> Error {
        let (Self::Refused(error) | Self::Unreachable(error) | Self::Broken(error)) = self;
        error
    }
}

/// The provider that builds with a C compiler alone, which matters since every user builds it.
#[allow(deprecated, reason = "it lacks post-quantum key exchange; a program may install another")]
pub fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The innermost cause says the most, and unlike reqwest's own text it holds no URL.
fn root_cause<'a>(error: &'a (dyn StdError + 'static)) -> &'a (dyn StdError + 'static) {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => root_cause(wrapped),
        None => error.source().map_or(error, root_cause),
    }
}

fn without_mark(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}
