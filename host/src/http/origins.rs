//! The names that the server answers to, and the web pages that may call it.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use mcpgen_config::{Config, ConfigError};
use url::Url;

use super::reply::with_header;

pub(super) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

#[derive(Debug, Default)]
pub(super) struct AllowedOrigins {
    hosts: Vec<String>,
    origins: Vec<String>,
    public_url: Option<Url>,
}

impl AllowedOrigins {
    pub(super) fn new(config: &Config) -> Result<Self, ConfigError> {
        let mut origins = Self::default();
        for host in &config.http.allowed_hosts {
            let name = config.text(host)?;
            if name.contains('/') || (name.contains('*') && name != "*") {
                return Err(config.error_at(host, "expected a name such as mcp.example.com, or *"));
            }
            origins.allow_host(&name);
        }
        for origin in &config.http.allowed_origins {
            let text = config.text(origin)?;
            if text.contains('*') || !Url::parse(&text).is_ok_and(|url| url.has_host()) {
                let message = "expected one origin, such as https://app.example.com";
                return Err(config.error_at(origin, message));
            }
            origins.allow_origin(&text);
        }
        if let Some(url) = public_url(config)? {
            origins.allow_host(url.host_str().unwrap_or_default());
            origins.public_url = Some(url);
        }
        Ok(origins)
    }

    pub(super) fn allow_host(&mut self, host: &str) {
        self.hosts.push(without_port(host).to_owned());
    }

    pub(super) fn allow_origin(&mut self, origin: &str) {
        self.origins.push(match Url::parse(origin).map(|url| url.origin()) {
            Ok(origin) if origin.is_tuple() => origin.ascii_serialization(),
            // Such as a browser extension's.
            _ => origin.trim_end_matches('/').to_owned(),
        });
    }

    /// Whether a proxy brings requests from elsewhere, even to a loopback address.
    pub(super) fn has_public_name(&self) -> bool {
        let is_loopback = |host: &str| host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        self.hosts.iter().any(|host| host != "localhost" && !is_loopback(host))
    }

    /// Gives the origin of the page that calls, if one does.
    pub(super) fn check(&self, request: &Parts) -> Result<Option<HeaderValue>, &'static str> {
        // DNS rebinding needs a name that the attacker owns, which an IP address is not.
        let name = without_port(host(request));
        let is_ours = name.eq_ignore_ascii_case("localhost")
            || name.parse::<IpAddr>().is_ok()
            || self.hosts.iter().any(|ours| ours == "*" || ours.eq_ignore_ascii_case(name));
        if !is_ours {
            return Err("This Host is not allowed. The operator can add it to `allowed_hosts`.");
        }
        let Some(origin) = request.headers.get(header::ORIGIN) else { return Ok(None) };
        let text = origin.to_str().unwrap_or_default();
        // With any name allowed, a page that seems to be our own may be a rebound one.
        let is_own_page = !self.hosts.iter().any(|ours| ours == "*")
            && text.split_once("://").is_some_and(|(_, authority)| authority == host(request));
        if is_own_page || self.origins.iter().any(|allowed| allowed == text) {
            Ok(Some(origin.clone()))
        } else {
            Err("This Origin is not allowed. The operator can add it to `allowed_origins`.")
        }
    }

    /// The origin and the path of the MCP endpoint, as clients see it.
    pub(super) fn public(&self, request: &Parts) -> (String, &str) {
        match &self.public_url {
            Some(url) => (url.origin().ascii_serialization(), url.path()),
            None => {
                let url = Url::parse(&format!("http://{}", host(request)));
                (url.map(|url| url.origin().ascii_serialization()).unwrap_or_default(), "/mcp")
            }
        }
    }
}

/// The MCP endpoint as clients are given it, if the settings say.
pub(crate) fn public_url(config: &Config) -> Result<Option<Url>, ConfigError> {
    let Some(text) = &config.http.public_url else { return Ok(None) };
    let url = Url::parse(&config.text(text)?).ok().filter(|url| url.origin().is_tuple());
    let mut url = url.ok_or_else(|| {
        config.error_at(text, "expected a URL such as https://mcp.example.com/mcp")
    })?;
    if url.path() == "/" {
        url.set_path("/mcp");
    }
    Ok(Some(url))
}

/// The answer to a browser that asks whether an allowed page may call.
pub(crate) fn preflight(headers: &HeaderMap) -> Response {
    let allowed = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (header::ACCESS_CONTROL_MAX_AGE, "7200"),
    ];
    let response = (StatusCode::NO_CONTENT, allowed).into_response();
    match headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        Some(wanted) => with_header(response, header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone()),
        None => response,
    }
}

/// Lets the page at `origin` read the response.
pub(super) fn share(response: Response, origin: HeaderValue) -> Response {
    let response = with_header(response, header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    let response = with_header(response, header::ACCESS_CONTROL_EXPOSE_HEADERS, "*");
    with_header(response, header::VARY, "Origin")
}

fn host(request: &Parts) -> &str {
    let in_header = request.headers.get(header::HOST).and_then(|host| host.to_str().ok());
    // HTTP/2, on a listener that is not ours, has it in the target.
    in_header.or(request.uri.authority().map(|it| it.as_str())).unwrap_or_default()
}

fn without_port(host: &str) -> &str {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|digit| digit.is_ascii_digit()) => name,
        _ => host,
    };
    name.trim_start_matches('[').trim_end_matches(']')
}
