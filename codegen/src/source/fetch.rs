//! HTTP for descriptions. Redirects are followed here, so that credentials stay on their origin.

use std::cell::{Cell, OnceCell};
use std::error::Error;
use std::io::Read;
use std::net::IpAddr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpgen_config::decode_text;
use percent_encoding::percent_decode_str;
use reqwest::blocking::{Client, Response};
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION,
};
use reqwest::{Certificate, Identity, StatusCode, redirect};
use serde_json::Value;
use url::Url;

use super::error::{Problem, PullError};
use super::limits::Limit;
use super::{Origin, Pull};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For a whole reply. Frameworks build their description on the first request, in seconds.
pub(super) const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
/// The query parameters that choose among descriptions. Any other may be a secret.
const PUBLIC_QUERY: [&str; 9] =
    ["api-version", "format", "group", "lang", "raw", "ref", "type", "v", "version"];

pub(super) struct Page {
    /// After redirects.
    pub(super) url: Url,
    pub(super) text: String,
}

/// How a page is asked for.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    /// Makes it a POST.
    pub(super) body: Option<&'a Value>,
    /// The word that goes before the token.
    pub(super) scheme: &'static str,
}

impl Question<'_> {
    pub(super) const GET: Self = Self { body: None, scheme: "Bearer" };
}

pub(super) struct Fetcher<'a> {
    pull: &'a Pull,
    /// For other machines and for this one. Built on first use: a local description needs none.
    clients: [OnceCell<Client>; 2],
    /// The URL that the user gave, whose origin alone is sent credentials.
    home: Option<Url>,
    used_basic: Cell<bool>,
}

impl<'a> Fetcher<'a> {
    pub(super) fn new(pull: &'a Pull) -> Result<Self, PullError> {
        let home = match &pull.origin {
            Origin::Url(url) => Some(parse_url(url)?),
            Origin::File(_) | Origin::Command(_) => None,
        };
        Ok(Self { pull, clients: Default::default(), home, used_basic: Cell::new(false) })
    }

    pub(super) fn used_basic(&self) -> bool {
        self.used_basic.get()
    }

    pub(super) fn get(&self, url: &Url, limit: usize) -> Result<Page, PullError> {
        let page =
            self.follow(url.clone(), Question::GET).and_then(|response| match response.status() {
                status if status.is_success() => read(response, limit),
                status => Err(Problem::Status(status)),
            });
        page.map_err(|problem| problem.at(without_secrets(url)))
    }

    /// Reads the reply whatever its status, since a backend is also known by how it refuses.
    pub(super) fn ask(
        &self,
        url: &Url,
        question: Question,
        limit: usize,
    ) -> Result<(StatusCode, Page), PullError> {
        let response = self.follow(url.clone(), question);
        let answer = response.and_then(|response| Ok((response.status(), read(response, limit)?)));
        answer.map_err(|problem| problem.at(without_secrets(url)))
    }

    fn follow(&self, mut url: Url, question: Question) -> Result<Response, Problem> {
        for _ in 0..=MAX_REDIRECTS {
            url = without_userinfo(url);
            let response = self.send_with_credentials(&url, question)?;
            let status = response.status();
            let location = response.headers().get(LOCATION).filter(|_| status.is_redirection());
            url = match location {
                Some(location) => redirected(&url, location)?,
                None => return Ok(response),
            };
        }
        Err(Problem::Redirect("it redirects more than 10 times"))
    }

    fn send_with_credentials(&self, url: &Url, question: Question) -> Result<Response, Problem> {
        let Some(home) = self.home.as_ref().filter(|home| is_same_site(home, url)) else {
            return self.send(url, question, HeaderMap::new());
        };
        let token = self.pull.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        let first = userinfo(home)
            .map(|pair| basic(&pair))
            .or_else(|| token.map(|token| with_scheme(question.scheme, token)));
        let has_credentials = first.is_some() || !self.pull.headers.is_empty();
        let is_private = url.scheme() == "https" || is_loopback(url) || self.pull.allow_plain_http;
        if has_credentials && !is_private {
            let response = self.send(url, question, HeaderMap::new())?;
            let is_refused = matches!(response.status().as_u16(), 401 | 403);
            return if is_refused { Err(Problem::PlainHttp) } else { Ok(response) };
        }
        let retry = token.filter(|token| token.contains(':')).map(basic);
        let mut sent = if self.used_basic() { retry.clone().or(first) } else { first };
        let mut response = self.send(url, question, self.headers(sent.as_deref())?)?;
        if response.status() == StatusCode::UNAUTHORIZED && retry.is_some() && retry != sent {
            sent = retry;
            response = self.send(url, question, self.headers(sent.as_deref())?)?;
        }
        if response.status().is_success() && sent.is_some_and(|sent| sent.starts_with("Basic ")) {
            self.used_basic.set(true);
        }
        Ok(response)
    }

    fn headers(&self, authorization: Option<&str>) -> Result<HeaderMap, Problem> {
        let own = self.pull.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let all = authorization.map(|value| (AUTHORIZATION.as_str(), value)).into_iter().chain(own);
        let mut headers = HeaderMap::new();
        for (name, value) in all {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, mut value) = header.ok_or_else(|| {
                Problem::Setting(format!(
                    "the header `{name}` cannot be sent; check its characters"
                ))
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }

    fn send(&self, url: &Url, question: Question, headers: HeaderMap) -> Result<Response, Problem> {
        let slot = &self.clients[usize::from(is_loopback(url))];
        let client = match slot.get() {
            Some(client) => client,
            None => {
                let client =
                    client(self.pull, url).map_err(|error| Problem::Tls(root_cause(&error)))?;
                slot.get_or_init(|| client)
            }
        };
        let request = match question.body {
            Some(body) => client
                .post(url.clone())
                .header(CONTENT_TYPE, "application/json")
                .body(body.to_string()),
            None => client.get(url.clone()),
        };
        let request = request.timeout(self.pull.timeout);
        let request = request.header(ACCEPT, "application/json, application/yaml;q=0.9, */*;q=0.8");
        request.headers(headers).send().map_err(|error| transport_problem(&error.without_url()))
    }
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone"
)]
fn client(pull: &Pull, url: &Url) -> reqwest::Result<Client> {
    // This fails only if a provider is installed already, which serves as well.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("mcpgen/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if let Some(pem) = &pull.ca_pem {
        builder = builder.tls_certs_merge(Certificate::from_pem_bundle(pem)?);
    }
    if let Some(pem) = &pull.identity_pem {
        builder = builder.identity(Identity::from_pem(pem)?);
    }
    builder.build()
}

fn redirected(from: &Url, location: &HeaderValue) -> Result<Url, Problem> {
    let to = from.join(&String::from_utf8_lossy(location.as_bytes()));
    match to.as_ref().map(|to| (from.scheme(), to.scheme())) {
        Ok(("https", "http")) => Err(Problem::Redirect("it redirects from https to plain http")),
        Ok((_, "http" | "https")) => to.map_err(|_| Problem::Redirect("it redirects to no URL")),
        _ => Err(Problem::Redirect("it redirects to something other than a web address")),
    }
}

fn read(response: Response, limit: usize) -> Result<Page, Problem> {
    let url = response.url().clone();
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Err(Limit::Bytes.into());
    }
    let mut bytes = Vec::new();
    let read = response.take(limit as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|error| transport_problem(&error))? > limit {
        return Err(Limit::Bytes.into());
    }
    Ok(Page { url, text: decode_text(bytes) })
}

fn transport_problem(error: &(dyn Error + 'static)) -> Problem {
    let cause = root_cause(error);
    // A bad certificate will not pass by itself, so a build must not quietly go on without it.
    if cause.to_lowercase().contains("certificate") {
        Problem::Tls(cause)
    } else {
        Problem::Unreachable(cause)
    }
}

/// The outer errors only say that a request failed, and may quote its URL.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |&error| error.source()).last();
    let cause = root.unwrap_or(error).to_string();
    cause.split(" for url ").next().unwrap_or_default().to_owned()
}

/// The same origin, or its upgrade from http to https on the default ports.
fn is_same_site(home: &Url, url: &Url) -> bool {
    let is_upgrade = url.scheme() == "https" && url.port().is_none() && home.port().is_none();
    home.origin() == url.origin() || (is_upgrade && home.host() == url.host())
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.to_canonical().is_loopback())
}

fn userinfo(url: &Url) -> Option<String> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    (pair != ":").then(|| percent_decode_str(&pair).decode_utf8_lossy().into_owned())
}

fn basic(pair: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(pair))
}

fn with_scheme(scheme: &str, token: &str) -> String {
    let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    match token.split_once(' ') {
        Some((own, _)) if is_word(own) => token.to_owned(),
        _ => format!("{scheme} {token}"),
    }
}

pub(super) fn parse_url(text: &str) -> Result<Url, PullError> {
    // The text is not repeated: what does not parse cannot be cleared of credentials.
    let problem = |cause: &str| {
        let message = format!("{cause}; write it as https://host/openapi.json");
        Problem::Setting(message).at("the description's URL")
    };
    let mut url = Url::parse(text.trim()).map_err(|cause| problem(&cause.to_string()))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(problem("it does not start with http:// or https://"));
    }
    url.set_fragment(None);
    Ok(url)
}

pub(super) fn without_userinfo(mut url: Url) -> Url {
    // These fail only for a URL that cannot have a user.
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// A URL as it may be shown and stored.
pub(super) fn without_secrets(url: &Url) -> String {
    let mut shown = without_userinfo(url.clone());
    let is_public = |pair: &&str| pair.split('=').next().is_some_and(|n| PUBLIC_QUERY.contains(&n));
    let public: Vec<&str> = url.query().unwrap_or_default().split('&').filter(is_public).collect();
    shown.set_query((!public.is_empty()).then(|| public.join("&")).as_deref());
    shown.set_fragment(None);
    shown.into()
}
