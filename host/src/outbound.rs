//! Requests to services other than the backend, such as an issuer of tokens.

use std::time::Duration;

use mcpgen_net::{ConnectionSettings, Route};
use reqwest::Client;
use url::Url;

pub(crate) const TIMEOUT: Duration = Duration::from_secs(5);

/// A client for this URL. It follows no redirect, and uses no proxy for loopback.
pub(crate) fn client(url: &Url) -> Result<Client, String> {
    ConnectionSettings::default().client(Route::to(url), |builder| builder.timeout(TIMEOUT))
}

/// A reply's JSON, whatever its status.
#[cfg(any(feature = "http", all(feature = "payments", feature = "_records")))]
pub(crate) async fn json(mut response: reqwest::Response) -> Result<serde_json::Value, String> {
    let (body, place) = (body(&mut response, 1 << 20).await?, place(response.url()));
    let text = mcpgen_config::decode_text(&body, None)
        .map_err(|_| format!("{place} answers {} and not UTF-8", response.status()))?;
    serde_json::from_str(&text)
        .map_err(|cause| format!("{place} answers {} and not JSON: {cause}", response.status()))
}

/// A reply's body, of which no more than the limit is read.
#[cfg(any(feature = "http", all(feature = "payments", feature = "_records")))]
pub(crate) async fn body(
    response: &mut reqwest::Response,
    max_bytes: usize,
) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        body.extend_from_slice(&chunk);
        if body.len() > max_bytes {
            let place = place(response.url());
            return Err(format!("{place} answers with more than {} KiB", max_bytes >> 10));
        }
    }
    Ok(body)
}

/// The URL, if nobody on the way could read or change what goes there.
#[cfg(any(feature = "http", all(feature = "payments", feature = "_records")))]
pub(crate) fn private_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(mcpgen_net::is_private)
}

/// What went wrong and where, without the parts of a URL that may be secret.
pub(crate) fn explain(error: reqwest::Error) -> String {
    let place = error.url().map(|url| place(url) + ": ");
    place.unwrap_or_default() + &mcpgen_net::root_cause(&error.without_url())
}

fn place(url: &Url) -> String {
    mcpgen_net::origin(url) + url.path()
}
