//! HTTP for descriptions. Redirects are followed here, so that credentials stay on their origin.

use std::cell::{Cell, OnceCell};
use std::error::Error;
use std::io::Read;
use std::time::Duration;

use mcpgen_net::{MAX_REDIRECTS, Placement, Presenter, Route, remove_query};
pub(super) use mcpgen_net::{without_secrets, without_userinfo};
use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Method, Request, StatusCode};
use serde_json::Value;
use url::Url;

use super::error::{Problem, PullError};
use super::limits::Limit;
use super::{Origin, Pull};

/// For a whole reply. Frameworks build their description on the first request, in seconds.
pub(super) const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Page {
    /// Where it was found after any redirects, without the credentials that were added.
    pub(super) url: Url,
    pub(super) status: StatusCode,
    pub(super) bytes: Vec<u8>,
    /// As the `Content-Type` header states it.
    pub(super) charset: Option<String>,
}

/// How a page is asked for.
#[derive(Clone, Copy)]
pub(super) struct FetchRequest<'a> {
    /// With a body the request is a POST, and otherwise a GET.
    pub(super) body: Option<&'a Value>,
    /// The word that goes before the token.
    pub(super) scheme: &'static str,
}

impl FetchRequest<'_> {
    pub(super) const GET: Self = Self { body: None, scheme: "Bearer" };
}

pub(super) struct Fetcher<'a> {
    pull: &'a Pull,
    /// Each is built on first use, since a local description needs none.
    clients: [OnceCell<Client>; Route::COUNT],
    /// The URL that the user gave, whose origin alone is sent credentials.
    home: Option<Url>,
    /// Whether the server has accepted HTTP Basic, which later requests then try first.
    pub(super) used_basic: Cell<bool>,
}

impl<'a> Fetcher<'a> {
    pub(super) fn new(pull: &'a Pull) -> Result<Self, PullError> {
        let home = match &pull.origin {
            Origin::Url(url) => Some(parse_url(url)?),
            Origin::File(_) | Origin::Command(_) => None,
        };
        Ok(Self { pull, clients: Default::default(), home, used_basic: Cell::new(false) })
    }

    pub(super) fn get(&self, url: &Url, limit: usize) -> Result<Page, Problem> {
        let (url, response) = self.follow(url, FetchRequest::GET)?;
        match response.status() {
            status if status.is_success() => read(url, response, limit),
            status => Err(Problem::Status(status)),
        }
    }

    /// Reads the reply whatever its status, since a backend is also known by how it refuses.
    pub(super) fn ask(&self, url: &Url, how: FetchRequest, limit: usize) -> Result<Page, Problem> {
        let (url, response) = self.follow(url, how)?;
        read(url, response, limit)
    }

    /// The first reply that is not a redirect, and its address.
    fn follow(&self, url: &Url, request: FetchRequest) -> Result<(Url, Response), Problem> {
        let mut url = without_userinfo(url.clone());
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_with_credentials(&url, request)?;
            let status = response.status();
            url = match response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
                Some(location) => redirected(&url, location)?,
                None => return Ok((url, response)),
            };
            if let Some((placement, credential)) = &self.pull.auth {
                placement.withdraw(credential, &mut url);
            }
            if let Some(presenter) = &self.pull.presenter {
                remove_query(&mut url, |_, value| presenter.is_in(value));
            }
        }
        Err(Problem::Redirect("there are more than 10 in a row"))
    }

    fn send_with_credentials(&self, url: &Url, request: FetchRequest) -> Result<Response, Problem> {
        let send_without = || self.send(url.clone(), HeaderMap::new(), request);
        let Some(home) = self.home.as_ref().filter(|home| is_same_site(home, url)) else {
            return send_without();
        };
        let as_basic = |pair: &str| Placement::basic().spell(pair);
        let as_token = |token| Placement::without_description(request.scheme, token).spell(token);
        let token = self.pull.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        let login = mcpgen_net::user_and_password(home);
        let first = login.map(|login| as_basic(&login.join(":"))).or_else(|| token.map(as_token));
        let has_credentials =
            first.is_some() || !self.pull.headers.is_empty() || self.pull.auth.is_some();
        if has_credentials && self.pull.connection.check_may_send_credentials(url).is_err() {
            let response = send_without()?;
            let is_refused = matches!(response.status().as_u16(), 401 | 403);
            return if is_refused { Err(Problem::PlainHttp) } else { Ok(response) };
        }
        // A token with a colon may be `user:password`, and no description has said so yet.
        let retry = token.filter(|token| token.contains(':')).map(as_basic);
        let mut sent = if self.used_basic.get() { retry.clone().or(first) } else { first };
        let mut response = self.send_authorized(url, sent.as_deref(), request)?;
        if response.status() == StatusCode::UNAUTHORIZED && retry.is_some() && retry != sent {
            sent = retry;
            response = self.send_authorized(url, sent.as_deref(), request)?;
        }
        if response.status().is_success() && sent.is_some_and(|sent| sent.starts_with("Basic ")) {
            self.used_basic.set(true);
        }
        Ok(response)
    }

    /// Sends this `Authorization`, the configured headers and `[backend.auth]`. Where two of them
    /// have the same name, the later one wins.
    fn send_authorized(
        &self,
        url: &Url,
        authorization: Option<&str>,
        request: FetchRequest,
    ) -> Result<Response, Problem> {
        let (mut url, mut headers) = (url.clone(), HeaderMap::new());
        let authorization = authorization.map(|value| (AUTHORIZATION.as_str(), value));
        let configured = self.pull.headers.iter().map(|(name, value)| (&**name, &**value));
        for (name, value) in authorization.into_iter().chain(configured) {
            let (name, value) = mcpgen_net::header(name, value).map_err(Problem::Setting)?;
            headers.insert(name, value);
        }
        if let Some((placement, credential)) = &self.pull.auth {
            placement.put(credential, &mut url, &mut headers).ok_or_else(|| {
                let name = placement.name.split(':').next().unwrap_or_default();
                Problem::Setting(format!(
                    "[backend.auth] cannot be sent as {name:?}; check the characters of both"
                ))
            })?;
        }
        match &self.pull.presenter {
            Some(presenter) => self.send_presented(&**presenter, url, headers, request),
            None => self.send(url, headers, request),
        }
    }

    fn send_presented(
        &self,
        presenter: &dyn Presenter,
        url: Url,
        headers: HeaderMap,
        request: FetchRequest,
    ) -> Result<Response, Problem> {
        let method = if request.body.is_some() { Method::POST } else { Method::GET };
        let mut plain = Request::new(method, url);
        *plain.headers_mut() = headers;
        let media_type = request.body.map(|_| HeaderValue::from_static("application/json"));
        plain.headers_mut().extend(media_type.map(|it| (CONTENT_TYPE, it)));
        *plain.body_mut() = request.body.map(|body| body.to_string().into());
        let mut last = Err(Problem::Setting("no request was sent".into()));
        let mut send = |it: Request| {
            last = self.send(it.url().clone(), it.headers().clone(), request);
            last.as_ref().ok().map(|response| (response.status(), response.headers().clone()))
        };
        presenter.exchange(&plain, &mut send).map_err(Problem::NoCredential)?;
        last
    }

    fn send(
        &self,
        url: Url,
        headers: HeaderMap,
        request: FetchRequest,
    ) -> Result<Response, Problem> {
        let client = self.client(Route::to(&url))?;
        let builder = match request.body {
            Some(body) => {
                client.post(url).header(CONTENT_TYPE, "application/json").body(body.to_string())
            }
            None => client.get(url),
        };
        builder
            .timeout(self.pull.timeout)
            .header(ACCEPT, "application/json, application/yaml;q=0.9, */*;q=0.8")
            .headers(headers)
            .send()
            .map_err(|error| transport_problem(&error))
    }

    fn client(&self, route: Route) -> Result<&Client, Problem> {
        let cell = &self.clients[route as usize];
        if let Some(client) = cell.get() {
            return Ok(client);
        }
        let client = self.pull.connection.blocking_client(route).map_err(Problem::Setting)?;
        Ok(cell.get_or_init(|| client))
    }
}

fn redirected(from: &Url, location: &HeaderValue) -> Result<Url, Problem> {
    let to = mcpgen_net::web_url(&String::from_utf8_lossy(location.as_bytes()), Some(from))
        .ok_or(Problem::Redirect("it does not lead to a web address"))?;
    mcpgen_net::check_redirect(from, &to).map_err(Problem::Redirect)?;
    Ok(to)
}

fn read(url: Url, response: Response, limit: usize) -> Result<Page, Problem> {
    let status = response.status();
    let charset = response.headers().get(CONTENT_TYPE).and_then(charset);
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Err(Limit::Bytes.into());
    }
    let mut bytes = Vec::new();
    let read = response.take(limit as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|error| transport_problem(&error))? > limit {
        return Err(Limit::Bytes.into());
    }
    Ok(Page { url, status, bytes, charset })
}

fn charset(content_type: &HeaderValue) -> Option<String> {
    let mut parameters = content_type.to_str().ok()?.split(';').filter_map(|it| it.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Some(label.trim().trim_matches('"').to_owned())
}

fn transport_problem(error: &(dyn Error + 'static)) -> Problem {
    let cause = mcpgen_net::root_cause(error);
    // A bad certificate will not pass by itself, so a build must not quietly go on without it.
    if mcpgen_net::is_certificate_failure(error) {
        Problem::Tls(cause)
    } else {
        Problem::Unreachable(cause)
    }
}

/// The same origin, or its upgrade from http to https on the default ports.
fn is_same_site(home: &Url, url: &Url) -> bool {
    let is_upgrade = url.scheme() == "https" && url.port().is_none() && home.port().is_none();
    home.origin() == url.origin() || (is_upgrade && home.host() == url.host())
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
