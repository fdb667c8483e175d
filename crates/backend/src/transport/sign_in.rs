//! Many backends, and the proxies before them, answer a missing credential with their sign-in page.

use mcpgen_core::{Error, ErrorCode};
use mcpgen_net::origin;
use reqwest::header::ACCEPT;
use url::Url;

use super::{HttpReply, HttpRequest};

/// Steps of a path and labels of a host, without punctuation or an extension.
const WORDS: [&str; 10] = [
    "authorize",
    "idp",
    "login",
    "logon",
    "openidconnect",
    "saml",
    "saml2",
    "signin",
    "sso",
    "wplogin",
];

/// A form stands well within this much of its page.
const SEARCHED_BYTES: usize = 256 << 10;

/// Whether the request asks for JSON, and would not take a web page.
pub(crate) fn expects_json(request: &HttpRequest) -> bool {
    let accept = request.headers.get(ACCEPT).and_then(|accept| accept.to_str().ok());
    accept.is_some_and(|accept| accept.contains("json") && !accept.contains("html"))
}

/// Whether a redirect leads to a place for signing in, from one that is not.
pub(crate) fn leads_to_sign_in(from: &Url, target: &str) -> bool {
    from.join(target).is_ok_and(|to| words(&to).any(|word| !words(from).any(|it| it == word)))
}

/// Whether a reply is a web page, and one that asks for a password unless it `is_suspected`.
pub(crate) fn is_page(reply: &HttpReply, is_suspected: bool) -> bool {
    let asks_for_password = || {
        let start = &reply.body[..reply.body.len().min(SEARCHED_BYTES)];
        let html = String::from_utf8_lossy(start).to_lowercase().replace(['"', '\''], "");
        html.contains("type=password")
    };
    matches!(&*reply.media_type.essence, "text/html" | "application/xhtml+xml")
        && (is_suspected || asks_for_password())
}

pub(crate) fn error(page: &Url, advice: Option<String>) -> Error {
    let advice = advice
        .unwrap_or("The credential is wrong or has expired; ask the user to renew it.".into());
    let message = format!("The backend redirected to a sign-in page at {}. {advice}", origin(page));
    Error::new(ErrorCode::Unauthenticated, message)
}

fn words(url: &Url) -> impl Iterator<Item = String> {
    let labels = url.host_str().unwrap_or_default().split('.');
    let steps = url.path().split('/').chain(url.fragment().unwrap_or_default().split('/'));
    let steps = steps.filter_map(|step| step.split(['.', ';', '?']).next());
    let words = labels.chain(steps).map(|word| word.to_lowercase().replace(['-', '_'], ""));
    words.filter(|word| WORDS.contains(&word.as_str()))
}
