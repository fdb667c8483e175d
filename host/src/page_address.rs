//! Where people reach the approvals page, for the link that an agent passes on.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use mcpgen_config::{Config, Text};
use mcpgen_records::approvals::PageAddress;
use url::Url;

use crate::failure::Failure;

/// `listening` is the address of `/mcp`, once it is bound.
pub(crate) fn of(
    config: &Config,
    listening: Arc<OnceLock<SocketAddr>>,
) -> Result<PageAddress, Failure> {
    let fixed = match (&config.approvals.url, &config.approvals.listen, &config.http.public_url) {
        (Some(written), ..) => Some(stated(config, written)?),
        _ if !config.has_approvals_page() => None,
        (_, Some(listen), _) => own_listener(&config.text(listen)?),
        (_, _, Some(endpoint)) => beside(&config.text(endpoint)?),
        _ => return Ok(PageAddress(Arc::new(move || at(*listening.get()?)))),
    };
    Ok(PageAddress(Arc::new(move || fixed.clone())))
}

/// Every agent is told it, so it has no part that could hold a secret.
fn stated(config: &Config, written: &Text) -> Result<Url, Failure> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && *url == without_secrets(url.clone())
    };
    let expected =
        "expected a URL such as https://mcp.example.com/approvals/, with no user or query";
    let url = Url::parse(&config.text(written)?).ok().filter(is_plain);
    let mut url = url.ok_or_else(|| config.error_at(written, expected))?;
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

/// The page stands beside `/mcp`, under any prefix that a proxy adds.
fn beside(endpoint: &str) -> Option<Url> {
    let endpoint = without_secrets(Url::parse(endpoint).ok()?);
    Url::parse(endpoint.as_str().trim_end_matches('/')).ok()?.join("approvals/").ok()
}

#[cfg(feature = "http")]
fn own_listener(address: &str) -> Option<Url> {
    at(crate::http::listener::resolve(address).ok()?)
}

#[cfg(not(feature = "http"))]
fn own_listener(_: &str) -> Option<Url> {
    None
}

/// A server that listens on every interface does not know by which name it is reached.
fn at(address: SocketAddr) -> Option<Url> {
    let is_known = !address.ip().is_unspecified() && address.port() != 0;
    Url::parse(&format!("http://{address}/approvals/")).ok().filter(|_| is_known)
}

fn without_secrets(mut url: Url) -> Url {
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url
}
