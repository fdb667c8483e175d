//! The addresses to which a browser may be sent with a code.

use mcpgen_config::{Config, ConfigError, Text};
use url::Url;

const MAX_BYTES: usize = 1024;

/// Schemes that a browser or the system acts on itself, and that so are no application's own.
const BUILT_IN_SCHEMES: &str = "about blob content data file filesystem ftp intent jar javascript \
    livescript mailto mhtml res resource search search-ms shell smb sms tel vbscript view-source \
    ws wss";
const BUILT_IN_SCHEME_STARTS: [&str; 6] =
    ["chrome", "googlechrome", "microsoft-edge", "moz-", "ms-", "x-safari-"];

/// The error completes "A redirect address ...".
pub(super) fn parse(text: &str) -> Result<Url, &'static str> {
    if text.len() > MAX_BYTES || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("must have at most 1024 characters of ASCII, and no space");
    }
    let url = Url::parse(text).map_err(|_| "must be a whole URL")?;
    let scheme = url.scheme();
    if url.fragment().is_some() || mcpgen_net::user_and_password(&url).is_some() {
        Err("must have no user and no fragment")
    } else if (scheme == "http" && !is_loopback(&url))
        || BUILT_IN_SCHEMES.split(' ').any(|it| it == scheme)
        || BUILT_IN_SCHEME_STARTS.iter().any(|start| scheme.starts_with(start))
    {
        Err("must be https, http on this machine, or in an application's own scheme")
    } else {
        Ok(url)
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.scheme() == "http" && mcpgen_net::is_private(url)
}

/// Whether `asked` is the address that a client registered. On loopback the port is left out,
/// since a program takes whichever is free.
pub(super) fn matches(registered: &str, asked: &str) -> bool {
    let on_loopback = |text| parse(text).ok().filter(is_loopback).map(comparable);
    registered == asked || on_loopback(asked).is_some_and(|it| Some(it) == on_loopback(registered))
}

fn comparable(mut url: Url) -> String {
    if is_loopback(&url) {
        let _ = url.set_port(None);
    }
    url.into()
}

/// The operator's list, if there is one.
pub(super) struct AllowedRedirects(Option<Vec<String>>);

impl AllowedRedirects {
    pub(super) fn new(written: Option<&[Text]>, config: &Config) -> Result<Self, ConfigError> {
        if written.is_some_and(<[_]>::is_empty) {
            return Err(config.error(
                "`allowed_redirects` is empty, so no client could sign in; list some, or remove it",
            ));
        }
        let read = |text| {
            let fault = |fault| config.error_at(text, format!("a redirect address {fault}"));
            let pattern = comparable(parse(&config.text(text)?).map_err(fault)?);
            match pattern.strip_suffix("/*").unwrap_or(&pattern) {
                fixed if fixed.contains('*') || fixed.ends_with(":/") => {
                    Err(fault("may have a * only at the end of its path, after a slash"))
                }
                _ => Ok(pattern),
            }
        };
        written.map(|all| all.iter().map(read).collect()).transpose().map(Self)
    }

    pub(super) fn allows(&self, url: &Url) -> bool {
        self.0.is_none() || self.lists(url)
    }

    pub(super) fn lists(&self, url: &Url) -> bool {
        let url = comparable(url.clone());
        self.0.iter().flatten().any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => url.starts_with(start),
            None => *pattern == url,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_is_https_loopback_or_an_applications_own() {
        let good = "https://a.example/cb?x=1 http://localhost:1/cb http://[::1]/cb \
                    cursor://anysphere.cursor-mcp/oauth/callback com.example.app:/done";
        good.split(' ').for_each(|text| assert!(parse(text).is_ok(), "{text}"));
        let bad = "http://a.example/cb http://localhost.a.example/ JavaScript:alert(1) \
                   java\tscript:alert(1) data:text/html,x file:///tmp/x blob:https://a.example/1 \
                   ms-word:x /cb https://a.example/#x https://a.example@b.example/ https://ä.example/";
        bad.split(' ').for_each(|text| assert!(parse(text).is_err(), "{text}"));
    }

    #[test]
    fn only_the_port_on_loopback_may_differ() {
        for (registered, asked, expected) in [
            ("http://127.0.0.1/cb", "http://127.0.0.1:4711/cb", true),
            ("http://localhost:1/cb", "http://localhost:2/cb", true),
            ("http://127.0.0.1/cb", "http://localhost/cb", false),
            ("http://127.0.0.1/cb", "http://127.0.0.1:4711/cb/more", false),
            ("http://127.0.0.1/cb", "http://127.0.0.1:4711/cb?x", false),
            ("http://127.0.0.1/cb", "http://127.0.0.1:1@a.example/cb", false),
            ("https://a.example/cb", "https://a.example:8443/cb", false),
            ("https://a.example/cb", "https://a.example/cb/", false),
        ] {
            assert_eq!(matches(registered, asked), expected, "{registered} {asked}");
        }
    }
}
