//! Requests to services other than the backend, such as an issuer of tokens.

use std::error::Error;
use std::time::Duration;

use reqwest::Client;
use url::{Host, Url};

const TIMEOUT: Duration = Duration::from_secs(5);

/// A client for this URL. It follows no redirect, and uses no proxy for loopback.
pub(crate) fn client(url: &Url) -> Result<Client, String> {
    // This fails only where the program has chosen a provider, which then stands.
    #[allow(deprecated, reason = "it is the provider that the runtime uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("mcpgen/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .timeout(TIMEOUT);
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(fault)
}

/// The URL, if nobody on the way could read or change what goes there.
pub(crate) fn private_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    (url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url))).then_some(url)
}

/// What went wrong and where, without the parts of a URL that may be secret.
pub(crate) fn fault(error: reqwest::Error) -> String {
    let place =
        error.url().map(|url| format!("{}{}: ", url.origin().ascii_serialization(), url.path()));
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    place.unwrap_or_default() + &causes.last().unwrap_or(&error).to_string()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
