//! Requests to services other than the backend, such as an issuer of tokens.

use std::error::Error;
use std::time::Duration;

use reqwest::Client;
use url::{Host, Url};

const TIMEOUT: Duration = Duration::from_secs(5);

/// A client for this URL. It follows no redirect, and uses no proxy for loopback.
pub(crate) fn client(url: &Url) -> Result<Client, String> {
    // This fails only where the program has chosen a provider, which then stands.
    let _ = mcpgen_runtime::internal::crypto().install_default();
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

/// A reply's JSON, whatever its status.
#[cfg(any(feature = "http", feature = "payments"))]
pub(crate) async fn json(mut response: reqwest::Response) -> Result<serde_json::Value, String> {
    const MAX_BYTES: usize = 1 << 20;
    let (mut body, place) = (Vec::new(), place(response.url()));
    while let Some(chunk) = response.chunk().await.map_err(fault)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            return Err(format!("{place} answers with more than {} MiB", MAX_BYTES >> 20));
        }
    }
    serde_json::from_str(&mcpgen_config::decode_text(body))
        .map_err(|cause| format!("{place} answers {} and not JSON: {cause}", response.status()))
}

/// The URL, if nobody on the way could read or change what goes there.
#[cfg(any(feature = "http", feature = "otlp", feature = "payments"))]
pub(crate) fn private_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    (url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url))).then_some(url)
}

/// What went wrong and where, without the parts of a URL that may be secret.
pub(crate) fn fault(error: reqwest::Error) -> String {
    let place = error.url().map(|url| place(url) + ": ");
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    place.unwrap_or_default() + &causes.last().unwrap_or(&error).to_string()
}

fn place(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
