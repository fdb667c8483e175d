//! What an address says: whether it is on this machine, whether it is private, and whether a
//! redirect may lead to it.

use std::net::Ipv4Addr;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

/// The most redirects that one request follows.
pub const MAX_REDIRECTS: usize = 10;

/// The query parameters that choose among descriptions. Any other may be a secret.
const PUBLIC_QUERY: [&str; 9] =
    ["api-version", "format", "group", "lang", "raw", "ref", "type", "v", "version"];

/// Parses an `http` or `https` address, and drops its user, password and fragment.
pub fn web_url(text: &str, base: Option<&Url>) -> Option<Url> {
    let mut url = Url::options().base_url(base).parse(text).ok()?;
    url.set_username("").ok()?;
    url.set_password(None).ok()?;
    url.set_fragment(None);
    matches!(url.scheme(), "http" | "https").then_some(url)
}

/// The login that is written in an address, decoded.
pub fn user_and_password(url: &Url) -> Option<[String; 2]> {
    let parts = [url.username(), url.password().unwrap_or_default()];
    let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    (parts != ["", ""]).then(|| parts.map(decode))
}

/// The part of an address that is safe to show: paths and queries can hold secrets.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// An address without its user and password.
pub fn without_userinfo(mut url: Url) -> Url {
    // These fail only for a URL that cannot have a user.
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// A URL as it may be shown and stored.
pub fn without_secrets(url: &Url) -> String {
    let mut shown = without_userinfo(url.clone());
    let is_public = |pair: &&str| pair.split('=').next().is_some_and(|n| PUBLIC_QUERY.contains(&n));
    let public: Vec<&str> = url.query().unwrap_or_default().split('&').filter(is_public).collect();
    shown.set_query((!public.is_empty()).then(|| public.join("&")).as_deref());
    shown.set_fragment(None);
    shown.into()
}

/// Whether a text is an address with a part that a lock or a message would leave out.
pub fn may_hold_secret(text: &str) -> bool {
    let url = Url::parse(text).ok().filter(Url::has_host);
    url.is_some_and(|url| without_secrets(&url) != url.as_str())
}

/// Whether nobody on the way to this address can read or change a request.
pub fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

/// Refuses a redirect that gives up encryption, or by which a remote server could reach services
/// that only this machine can. The error is a clause that can follow "since".
pub fn check_redirect(from: &Url, to: &Url) -> Result<(), &'static str> {
    if from.scheme() == "https" && to.scheme() == "http" {
        Err("it leaves https")
    } else if may_be_local(to) && !may_be_local(from) {
        Err("it leads from a remote backend to this machine or its link")
    } else {
        Ok(())
    }
}

/// Whether an address is certain to be this machine.
pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// Whether an address may be this machine or its link, where clouds serve their metadata.
fn may_be_local(url: &Url) -> bool {
    let is_local_v4 = |v4: Ipv4Addr| v4.is_link_local() || v4.is_unspecified();
    is_loopback(url)
        || match url.host() {
            Some(Host::Domain(name)) => {
                name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
            }
            Some(Host::Ipv4(v4)) => is_local_v4(v4),
            Some(Host::Ipv6(v6)) => {
                v6.is_unicast_link_local()
                    || v6.is_unspecified()
                    || v6.to_ipv4_mapped().is_some_and(is_local_v4)
            }
            None => false,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn only_https_and_loopback_are_private() {
        for text in ["https://a.example", "http://localhost:1", "http://[::ffff:127.0.0.1]"] {
            assert!(is_private(&url(text)), "{text}");
        }
        for text in ["http://a.example", "http://localhost.example", "ftp://localhost"] {
            assert!(!is_private(&url(text)), "{text}");
        }
    }

    #[test]
    fn a_redirect_neither_leaves_https_nor_turns_local() {
        for (from, to, is_followed) in [
            ("http://a.example", "https://b.example", true),
            ("http://localhost:1", "http://127.0.0.1:2", true),
            ("https://a.example", "http://a.example", false),
            ("http://a.example", "http://127.0.0.1", false),
            ("http://a.example", "http://app.localhost.", false),
            ("http://a.example", "http://169.254.0.1", false),
            ("http://a.example", "http://[fe80::1]", false),
            ("http://a.example", "http://[::ffff:0.0.0.0]", false),
        ] {
            assert_eq!(check_redirect(&url(from), &url(to)).is_ok(), is_followed, "{from} {to}");
        }
    }
}
