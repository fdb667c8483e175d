//! A request as data, which can be repeated and redirected, and the ids that mark one.

use bytes::Bytes;
use mcpgen_core::{Error, Result};
use mcpgen_net::{check_redirect, origin, web_url};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue, RANGE, USER_AGENT};
use url::Url;

#[derive(Clone)]
pub(crate) struct HttpRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

impl HttpRequest {
    pub(crate) fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: None }
    }

    /// Turns this request into the one that a redirect asks for, or says why it is not followed.
    pub(crate) fn follow_redirect(&mut self, status: u16, target: &str) -> Result<(), String> {
        let url = web_url(target, Some(&self.url))
            .ok_or("The redirect was not followed, since it does not lead to a web address.")?;
        let refusal =
            |why| format!("The redirect to {} was not followed, since {why}.", origin(&url));
        check_redirect(&self.url, &url).map_err(refusal)?;
        match (status, &self.method) {
            // As a GET it would seem to succeed and do nothing, and as a POST it might be done twice.
            (301, &Method::POST) => return Err(refusal("it would turn the POST into a GET")),
            (_, &Method::HEAD) => {}
            (302, method) if method.is_safe() || method == "QUERY" => {}
            // Frameworks answer a finished DELETE with a 302 to the list, which must not be deleted.
            (302 | 303, _) => {
                self.method = Method::GET;
                self.body = None;
                self.headers.remove(CONTENT_TYPE);
            }
            _ => {}
        }
        self.url = url;
        Ok(())
    }

    /// Prepares it for another origin. Any other header may be a credential under an unknown name.
    pub(crate) fn keep_only_public_headers(&mut self) {
        let present = |name| self.headers.get(&name).cloned().map(|value| (name, value));
        self.headers =
            [ACCEPT, CONTENT_TYPE, RANGE, USER_AGENT].into_iter().filter_map(present).collect();
    }
}

/// A version 4 UUID, which some backends insist on.
pub fn random_uuid() -> Result<String> {
    // `Uuid::new_v4` would panic on a system that gives no random numbers.
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string())
}

/// A [`random_uuid`] as the value of a header.
pub(crate) fn random_id() -> Result<HeaderValue> {
    random_uuid()?.try_into().map_err(Error::internal)
}
