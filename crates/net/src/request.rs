//! Editing the headers and the query of a request.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{COOKIE, HeaderMap, HeaderName, HeaderValue};
use url::{Url, form_urlencoded};

/// Escapes everything that can mean something in any part of a URL.
pub const COMPONENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Parses the name of a header that the user has configured.
pub fn header_name(name: &str) -> Result<HeaderName, String> {
    name.parse().map_err(|_| {
        // A whole `Name: value` line is a likely mistake, and the value may be a secret.
        let name = name.split(':').next().unwrap_or_default();
        format!(
            "the header name that starts with {name:?} is not valid; use letters, digits and `-`"
        )
    })
}

/// Parses a header that the user has configured, and marks its value as sensitive.
pub fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let name = header_name(name)?;
    let value = sensitive_value(value.trim())
        .ok_or_else(|| format!("the header {name} holds a control character; remove it"))?;
    Ok((name, value))
}

/// The names and values in a `Cookie` header.
pub fn cookies(header: &str) -> impl Iterator<Item = (&str, &str)> {
    header.split(';').filter_map(|cookie| cookie.trim().split_once('='))
}

/// Sets a cookie in place of any other of its name. Fails if it would read as several cookies.
pub fn set_cookie(headers: &mut HeaderMap, name: &str, value: &str) -> Option<()> {
    if name.contains([';', '=']) || value.contains(';') {
        return None;
    }
    let cookie = format!("{name}={value}");
    let old = headers.get(COOKIE).map(|old| String::from_utf8_lossy(old.as_bytes()));
    let others = old.iter().flat_map(|old| old.split(';')).map(str::trim_start);
    let others = others.filter(|other| other.split('=').next() != Some(name));
    let all = others.chain([cookie.as_str()]).collect::<Vec<_>>().join("; ");
    headers.insert(COOKIE, sensitive_value(&all)?);
    Some(())
}

/// A header value that is neither printed nor indexed by HTTP/2.
pub(crate) fn sensitive_value(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(text.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Sets a query parameter in place of any others of its name.
pub(crate) fn set_query(url: &mut Url, name: &str, value: &str) {
    remove_query(url, |other, _| other == name);
    let [name, value] = [name, value].map(|text| utf8_percent_encode(text, COMPONENT));
    let query = match url.query() {
        Some(query) => format!("{query}&{name}={value}"),
        None => format!("{name}={value}"),
    };
    url.set_query(Some(&query));
}

/// Removes query parameters by name and value. The others keep their spelling, which a signature
/// may cover.
pub fn remove_query(url: &mut Url, is_unwanted: impl Fn(&str, &str) -> bool) {
    let Some(query) = url.query() else { return };
    let is_wanted = |pair: &&str| {
        !form_urlencoded::parse(pair.as_bytes()).any(|(name, value)| is_unwanted(&name, &value))
    };
    let kept = query.split('&').filter(is_wanted).collect::<Vec<_>>().join("&");
    url.set_query(Some(kept.as_str()).filter(|kept| !kept.is_empty()));
}
