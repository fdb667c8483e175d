//! The cookies of one caller. `cookie_store` reads them, and says where each may go.

use std::cmp::Reverse;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cookie_store::Cookie;
use mcpgen_net::is_secret_cookie;
use percent_encoding::percent_decode_str;
use url::Url;

/// With its attributes. Browsers take 4 KiB of name and value.
pub(super) const MAX_COOKIE_BYTES: usize = 5 << 10;
const MAX_COOKIES: usize = 64;
/// Few servers read a longer `Cookie` header.
const MAX_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Jar {
    contents: Mutex<Contents>,
    /// Held while a CSRF token is fetched. Two fetches could begin two sessions, and leave the
    /// cookie of one with the token of the other.
    pub fetching: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Contents {
    /// The one that was set longest ago comes first.
    cookies: Vec<Kept>,
    /// A CSRF token that is in no cookie.
    token: Option<String>,
}

struct Kept {
    cookie: Cookie<'static>,
    bytes: usize,
    is_secret: bool,
}

pub(crate) struct SentCookie {
    pub name: String,
    pub value: String,
    pub is_secret: bool,
}

impl Jar {
    /// Obeys one `Set-Cookie`, and gives the secrets in it.
    pub(crate) fn keep(&self, line: &[u8], from: &Url) -> Vec<String> {
        let text = str::from_utf8(line).ok().filter(|text| text.len() <= MAX_COOKIE_BYTES);
        let Some(cookie) = text.and_then(|text| Cookie::parse(text, from).ok()) else {
            tracing::warn!("a cookie is not kept: it is malformed, too long, or for another host");
            return Vec::new();
        };
        let is_http_only = cookie.http_only().unwrap_or(false);
        let is_secret = is_secret_cookie(cookie.name(), &decoded(cookie.value()), is_http_only);
        // Its path may come from the address, and not from the line.
        let bytes = line.len().max(cookie.name().len() + cookie.value().len() + cookie.path.len());
        let new = Kept { cookie: cookie.into_owned(), bytes, is_secret };
        let secrets = new.secrets().collect();

        let cookies = &mut self.contents().cookies;
        cookies.retain(|old| !old.cookie.is_expired() && !old.is_replaced_by(&new));
        cookies.extend(Some(new).filter(|new| !new.cookie.is_expired()));
        while cookies.len() > MAX_COOKIES
            || cookies.iter().map(|kept| kept.bytes).sum::<usize>() > MAX_BYTES
        {
            // A session is worth more than a preference.
            let oldest = cookies.iter().position(|kept| !kept.is_secret).unwrap_or(0);
            cookies.remove(oldest);
            tracing::warn!("a caller's cookie jar is full, so an old cookie is dropped");
        }
        secrets
    }

    /// Of two with one name, only that with the longer path is sent. Backends disagree about which
    /// of two they read.
    pub(crate) fn cookies_for(&self, url: &Url) -> Vec<SentCookie> {
        let contents = self.contents();
        let mut matching: Vec<_> =
            contents.live().filter(|kept| kept.cookie.matches(url)).rev().collect();
        matching.sort_by_key(|kept| Reverse(kept.cookie.path.len()));
        let mut sent: Vec<SentCookie> = Vec::new();
        for Kept { cookie, is_secret, .. } in matching {
            if sent.iter().all(|other| other.name != cookie.name()) {
                let (name, value) = (cookie.name().into(), cookie.value().into());
                sent.push(SentCookie { name, value, is_secret: *is_secret });
            }
        }
        sent
    }

    /// A cookie as a page's script reads it. The page may lie on another path than the request.
    pub(super) fn read(&self, name: &str, url: &Url) -> Option<String> {
        let contents = self.contents();
        let named = (contents.live().map(|kept| &kept.cookie))
            .filter(|cookie| cookie.name() == name && cookie.domain.matches(url));
        let nearest = named.max_by_key(|cookie| (cookie.matches(url), cookie.path.len()))?;
        Some(decoded(nearest.value())).filter(|value| !value.is_empty())
    }

    pub(super) fn token(&self) -> Option<String> {
        self.contents().token.clone()
    }

    pub(super) fn set_token(&self, token: String) {
        self.contents().token = Some(token);
    }

    pub(super) fn secrets(&self) -> Vec<String> {
        let contents = self.contents();
        contents.live().flat_map(Kept::secrets).chain(contents.token.clone()).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        let contents = self.contents();
        contents.token.is_none() && contents.live().next().is_none()
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Contents {
    fn live(&self) -> impl DoubleEndedIterator<Item = &Kept> {
        self.cookies.iter().filter(|kept| !kept.cookie.is_expired())
    }
}

impl Kept {
    fn is_replaced_by(&self, new: &Self) -> bool {
        let (old, new) = (&self.cookie, &new.cookie);
        old.name() == new.name()
            && *old.path == *new.path
            && old.domain.as_cow() == new.domain.as_cow()
    }

    /// The value as it travels, and as the backend's code sees it.
    fn secrets(&self) -> impl Iterator<Item = String> {
        let value = Some(self.cookie.value()).filter(|_| self.is_secret);
        value.into_iter().flat_map(|value| [value.to_owned(), decoded(value)])
    }
}

fn decoded(value: &str) -> String {
    percent_decode_str(value.trim_matches('"')).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(jar: &Jar, url: &str) -> String {
        let cookies = jar.cookies_for(&url.parse().unwrap());
        Vec::from_iter(cookies.iter().map(|it| format!("{}={}", it.name, it.value))).join(" ")
    }

    fn jar(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Jar {
        let (jar, from) = (Jar::default(), "https://api.shop.test/v1/login".parse().unwrap());
        lines.into_iter().for_each(|line| drop(jar.keep(line.as_ref().as_bytes(), &from)));
        jar
    }

    #[test]
    fn a_cookie_goes_only_where_its_domain_path_and_flags_allow() {
        let jar = jar([
            "wide=1; Domain=shop.test; Path=/",
            "near=2",
            "safe=3; Secure; Path=/",
            "foreign=4; Domain=other.test; Path=/",
            "wide=5; Path=/v1/orders",
            "no equals sign",
        ]);
        assert_eq!(sent(&jar, "https://api.shop.test/v1/me"), "near=2 safe=3 wide=1");
        assert_eq!(sent(&jar, "https://api.shop.test/v1/orders/7"), "wide=5 near=2 safe=3");
        assert_eq!(sent(&jar, "http://api.shop.test/v10"), "wide=1");
        assert_eq!(sent(&jar, "https://files.shop.test/v1/me"), "wide=1");
        assert_eq!(sent(&jar, "https://other.test/"), "");
    }

    #[test]
    fn a_cookie_is_replaced_and_deleted() {
        let past = "c=; Expires=Thu, 01 Jan 1970 00:00:00 GMT";
        let jar = jar(["a=1", "b=1", "c=1", "a=2; Path=/v1", "b=x; Max-Age=0", past]);
        assert_eq!(sent(&jar, "https://api.shop.test/v1/me"), "a=2");
    }

    #[test]
    fn a_full_jar_drops_old_preferences_and_keeps_the_session() {
        let session = ["sid=a1b2c3d4e5".to_owned()];
        for (size, kept) in [(1, MAX_COOKIES), (4000, 5), (MAX_COOKIE_BYTES, 1)] {
            let others = (0..200).map(|n| format!("p{n}={}", "x".repeat(size)));
            let jar = jar(session.clone().into_iter().chain(others));
            let sent = sent(&jar, "https://api.shop.test/v1/me");
            assert_eq!(sent.split(' ').count(), kept);
            assert!(sent.ends_with(&session[0]) && sent.contains("p199=") == (kept > 1));
        }
    }

    #[test]
    fn no_line_breaks_the_jar() {
        let pieces = ["a", "=", ";", " ", "\"", "%", "é", "Max-Age=", "-", "99999999999999999999"];
        let more = ["Expires=", "Fri, 31 Dec 9999 23:59:59 GMT", "Domain=", ".", "Path=", "/"];
        let (pieces, mut random) = ([&pieces[..], &more].concat(), fastrand::Rng::with_seed(7));
        let mut line = || String::from_iter((0..8).map(|_| *random.choice(&pieces).unwrap()));
        let jar = jar((0..3000).map(|_| format!("a{}", line())));
        let sent = sent(&jar, "https://api.shop.test/v1/me");
        assert!(!sent.is_empty() && !sent.contains(';'), "{sent}");
    }
}
