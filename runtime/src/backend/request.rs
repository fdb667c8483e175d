//! A request as data, which can be inspected and sent more than once.

use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{COOKIE, HeaderMap, HeaderValue};
use url::{Host, Url, form_urlencoded};

/// Escapes everything that can mean something in any part of a URL.
pub(super) const COMPONENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone)]
pub(super) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

impl Request {
    pub(super) fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: None }
    }

    /// Sets a query parameter in place of any others of its name.
    pub(super) fn set_query(&mut self, name: &str, value: &str) {
        self.remove_query(|other, _| other == name);
        let [name, value] = [name, value].map(|text| utf8_percent_encode(text, COMPONENT));
        let query = match self.url.query() {
            Some(query) => format!("{query}&{name}={value}"),
            None => format!("{name}={value}"),
        };
        self.url.set_query(Some(&query));
    }

    /// Removes query parameters by name and value. The others keep their spelling, which a
    /// signature may cover.
    pub(super) fn remove_query(&mut self, unwanted: impl Fn(&str, &str) -> bool) {
        let Some(query) = self.url.query() else { return };
        let is_wanted = |pair: &&str| {
            !form_urlencoded::parse(pair.as_bytes()).any(|(name, value)| unwanted(&name, &value))
        };
        let kept = query.split('&').filter(is_wanted).collect::<Vec<_>>().join("&");
        self.url.set_query(Some(kept.as_str()).filter(|kept| !kept.is_empty()));
    }

    /// Sets a cookie in place of any other of its name, unless it would read as several.
    pub(super) fn set_cookie(&mut self, name: &str, value: &str) -> Option<()> {
        if name.contains([';', '=']) || value.contains(';') {
            return None;
        }
        let cookie = format!("{name}={value}");
        let old = self.headers.get(COOKIE).map(|old| String::from_utf8_lossy(old.as_bytes()));
        let others = old.iter().flat_map(|old| old.split("; "));
        let others = others.filter(|other| other.split('=').next() != Some(name));
        let all = others.chain([cookie.as_str()]).collect::<Vec<_>>().join("; ");
        self.headers.insert(COOKIE, sensitive(&all)?);
        Some(())
    }
}

/// A header value that is neither printed nor indexed by HTTP/2.
pub(super) fn sensitive(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// An `http` or `https` address, without user, password and fragment.
pub(super) fn web_url(text: &str, base: Option<&Url>) -> Option<Url> {
    let mut url = Url::options().base_url(base).parse(text).ok()?;
    url.set_username("").ok()?;
    url.set_password(None).ok()?;
    url.set_fragment(None);
    matches!(url.scheme(), "http" | "https").then_some(url)
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// The part of an address that is safe to show: paths and queries can hold secrets.
pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
