//! The token by which a backend tells its own pages from forged requests.

use mcpgen_core::SetupError;
use mcpgen_core::json_text::{compact, scan};
use mcpgen_net::{header_name, origin, web_url};
use reqwest::Method;
use reqwest::header::{ACCEPT, HeaderName, HeaderValue, REFERER};
use url::Url;

use super::jar::{Jar, MAX_COOKIE_BYTES};
use crate::options::CsrfOptions;
use crate::transport::{HttpReply, HttpRequest};

/// What SAP's services are sent in the token's header to ask for one, and answer if it is wrong.
const FETCH: &str = "Fetch";
const REQUIRED: &str = "Required";

pub(crate) struct Csrf {
    pub header: HeaderName,
    source: Source,
    /// Where a token is fetched.
    url: Option<Url>,
}

enum Source {
    Cookie(String),
    Field(String),
    /// The header of a reply that has the name of the request's.
    Header,
}

impl Csrf {
    pub(super) fn new(options: &CsrfOptions, base_url: Option<&Url>) -> Result<Self, SetupError> {
        let refuse = |reason: &str| SetupError::new(format!("`csrf` {reason}"));
        let source = match (options.cookie.clone(), options.field.clone(), &options.path) {
            (Some(_), Some(_), _) => return Err(refuse("takes only one of `cookie` and `field`")),
            (Some(cookie), None, _) => Source::Cookie(cookie),
            (None, _, None) => return Err(refuse("needs a `cookie`, or a `path` to fetch")),
            (None, Some(field), _) => Source::Field(field),
            (None, None, _) => Source::Header,
        };
        let url = options.path.as_ref().zip(base_url).map(|(path, base)| {
            address(path, base).ok_or_else(|| {
                refuse("has a `path` that is not on the backend's host; write one such as /csrf")
            })
        });
        let header = header_name(&options.header).map_err(SetupError::new)?;
        Ok(Self { header, source, url: url.transpose()? })
    }

    /// The token for a request to this address, if there is one yet.
    pub(crate) fn token(&self, jar: &Jar, url: &Url) -> Option<String> {
        match &self.source {
            Source::Cookie(name) => jar.read(name, url),
            _ => jar.token().filter(|_| self.is_home(url)),
        }
    }

    /// Fails if a header cannot hold the token.
    pub(super) fn put(&self, token: &str, request: &mut HttpRequest) -> Option<()> {
        let mut value = HeaderValue::from_str(token).ok()?;
        value.set_sensitive(true);
        request.headers.insert(&self.header, value);
        // Over HTTPS, Django also wants to see that the request comes from a page of its own.
        let page = HeaderValue::try_from(origin(&request.url) + "/").ok()?;
        request.headers.entry(REFERER).or_insert(page);
        Some(())
    }

    /// The request that fetches a token for a request to this address.
    pub(crate) fn fetch(&self, url: &Url) -> Option<HttpRequest> {
        let address = self.url.clone().filter(|_| self.is_home(url))?;
        let mut request = HttpRequest::new(Method::GET, address);
        let accept = match self.source {
            Source::Field(_) => "application/json, */*;q=0.5",
            Source::Cookie(_) | Source::Header => "*/*",
        };
        request.headers.insert(ACCEPT, HeaderValue::from_static(accept));
        if let Source::Header = self.source {
            request.headers.insert(&self.header, HeaderValue::from_static(FETCH));
        }
        Some(request)
    }

    /// Any reply may bring a new token, also one that is a failure.
    pub(super) fn in_headers(&self, reply: &HttpReply) -> Option<String> {
        let (Source::Header, true) = (&self.source, self.is_home(&reply.url)) else { return None };
        let token = reply.headers.get(&self.header)?.to_str().ok()?;
        let is_word = [FETCH, REQUIRED].iter().any(|word| word.eq_ignore_ascii_case(token));
        (!is_word && is_usable(token)).then(|| token.to_owned())
    }

    /// The token in the reply to a [`fetch`](Self::fetch).
    pub(crate) fn in_body(&self, reply: HttpReply) -> Option<String> {
        let (Source::Field(field), true) = (&self.source, self.is_home(&reply.url)) else {
            return None;
        };
        let json = compact(reply.media_type.decode(reply.body)).ok()?;
        let token: String = serde_json::from_str(scan::find(&json, field)?).ok()?;
        is_usable(&token).then_some(token)
    }

    /// Where a fetch should have brought the token, for a message.
    pub(crate) fn place(&self) -> String {
        match &self.source {
            Source::Cookie(name) => format!("cookie `{name}`"),
            Source::Field(field) => format!("field `{field}`"),
            Source::Header => format!("header `{}`", self.header),
        }
    }

    fn is_home(&self, url: &Url) -> bool {
        self.url.as_ref().is_some_and(|home| home.origin() == url.origin())
    }
}

fn is_usable(token: &str) -> bool {
    (1..=MAX_COOKIE_BYTES).contains(&token.len()) && HeaderValue::from_str(token).is_ok()
}

/// A path follows the base URL's, as an operation's does, and keeps its query.
fn address(path: &str, base: &Url) -> Option<Url> {
    if let Some(whole) = web_url(path, None).filter(|_| path.contains("://")) {
        return (whole.origin() == base.origin()).then_some(whole);
    }
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let mut url = base.clone();
    url.set_path(&[base.path().trim_end_matches('/'), path.trim_start_matches('/')].join("/"));
    let queries = [base.query().unwrap_or_default(), query];
    let query = Vec::from_iter(queries.into_iter().filter(|it| !it.is_empty())).join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    Some(url)
}
