//! Building a client: its certificates, its proxy and its limits.

use std::sync::Arc;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier as SystemTrust;
use url::Url;

use crate::address::{is_loopback, is_private, origin};
use crate::failure::root_cause;
use crate::trust::OwnTrust;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const PRODUCT: &str = concat!("mcpgen/", env!("CARGO_PKG_VERSION"));

/// Servers close idle connections after two seconds or more. A request that crosses such a close
/// cannot tell whether it arrived, so one that must not be repeated needs a client that keeps idle
/// connections for no longer than this.
pub const FRESH_FOR: Duration = Duration::from_secs(1);

/// How connections to a server are secured. It is not `Debug`, since it holds a private key.
#[derive(Clone, Default)]
pub struct ConnectionSettings {
    /// Certificates to trust besides the system's: an authority's, or a server's own.
    pub ca_pems: Vec<Vec<u8>>,
    /// A client certificate, with its chain and private key.
    pub identity_pem: Option<Vec<u8>>,
    /// Whether credentials may travel unencrypted beyond this machine.
    pub allow_plain_http: bool,
}

/// The kinds of address that each need a client of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// Needs no certificates, which take longer to load than the rest of start-up.
    PlainLoopback,
    /// Needs certificates, and takes no proxy.
    SecureLoopback,
    /// Takes the proxy that the environment names.
    Remote,
}

impl Route {
    /// The length of an array that has a client for each route.
    pub const COUNT: usize = 3;

    /// The route to an address.
    pub fn to(url: &Url) -> Self {
        match (is_loopback(url), url.scheme()) {
            (true, "http") => Self::PlainLoopback,
            (true, _) => Self::SecureLoopback,
            (false, _) => Self::Remote,
        }
    }
}

impl ConnectionSettings {
    /// Checks that the certificates can be read, without the cost of building a client.
    pub fn check_certificates(&self) -> Result<(), String> {
        self.authorities().and(self.identity()).map(drop)
    }

    /// Refuses an address on the way to which others could read a credential.
    pub fn check_may_send_credentials(&self, url: &Url) -> Result<(), String> {
        if self.allow_plain_http || is_private(url) {
            return Ok(());
        }
        Err(format!(
            "Credentials are not sent to {}, since plain HTTP does not protect them. \
             Use https, or set `allow_plain_http` in the server's configuration.",
            origin(url)
        ))
    }

    /// A client for the addresses of one route. It follows no redirect, unless `adjust` says so.
    pub fn client(
        &self,
        route: Route,
        adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> Result<Client, String> {
        build(adjust(builder(route, self.tls(route)?)))
    }

    /// As [`client`](Self::client), for use outside an async runtime.
    #[cfg(feature = "blocking")]
    pub fn blocking_client(&self, route: Route) -> Result<reqwest::blocking::Client, String> {
        let builder = reqwest::blocking::ClientBuilder::from(builder(route, self.tls(route)?));
        builder.build().map_err(setup_failure)
    }

    pub(crate) fn tls(&self, route: Route) -> Result<ClientConfig, String> {
        // This fails only where the program has chosen a provider, which then stands.
        let _ = crypto_provider().install_default();
        let provider =
            CryptoProvider::get_default().cloned().unwrap_or_else(|| crypto_provider().into());
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(setup_failure)?;
        if route == Route::PlainLoopback {
            return Ok(builder
                .with_root_certificates(RootCertStore::empty())
                .with_no_client_auth());
        }
        let system = SystemTrust::new(provider.clone())
            .map(|it| Arc::new(it) as Arc<dyn ServerCertVerifier>);
        let trusted = self.authorities()?;
        let verifier = if trusted.is_empty() {
            system.map_err(setup_failure)?
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trusted.iter().cloned());
            let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider);
            let verifier = verifier.build().map_err(setup_failure)?;
            // A container may have no certificates of its own.
            Arc::new(OwnTrust { verifier, trusted, verifies_name: true, otherwise: system.ok() })
        };
        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        let mut config = match self.identity()? {
            Some((chain, key)) => {
                builder.with_client_auth_cert(chain, key).map_err(setup_failure)?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(config)
    }

    fn authorities(&self) -> Result<Certificates, String> {
        let each: Option<Vec<_>> = self.ca_pems.iter().map(|pem| certificates(pem)).collect();
        let why = "the CA file holds no certificate; it must be PEM, with BEGIN CERTIFICATE";
        Ok(each.ok_or(why)?.concat())
    }

    fn identity(&self) -> Result<Option<(Certificates, PrivateKeyDer<'static>)>, String> {
        let Some(pem) = &self.identity_pem else { return Ok(None) };
        let why = "the client certificate must be PEM that holds a certificate and its unencrypted \
                   private key";
        let key = PrivateKeyDer::from_pem_slice(without_bom(pem)).ok();
        Ok(Some(certificates(pem).zip(key).ok_or(why)?))
    }
}

pub(crate) fn builder(route: Route, tls: ClientConfig) -> ClientBuilder {
    let builder = Client::builder()
        .user_agent(PRODUCT)
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_nodelay(true)
        .tls_backend_preconfigured(tls);
    // A proxy has a loopback of its own, and would see what was meant to stay here.
    if route == Route::Remote { builder } else { builder.no_proxy() }
}

pub(crate) fn build(builder: ClientBuilder) -> Result<Client, String> {
    builder.build().map_err(setup_failure)
}

type Certificates = Vec<CertificateDer<'static>>;

/// At least one.
fn certificates(pem: &[u8]) -> Option<Certificates> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(without_bom(pem)).collect();
    found.ok().filter(|found| !found.is_empty())
}

/// The provider that builds with a C compiler alone, which matters since every user builds it.
#[allow(deprecated, reason = "it lacks post-quantum key exchange; a program may install another")]
pub fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn setup_failure(error: impl std::error::Error + 'static) -> String {
    let cause = root_cause(&error);
    format!("TLS cannot be set up: {cause}; check the system's and the configured certificates")
}

/// Editors on Windows start a file with a byte order mark, which hides the first PEM block.
fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}
