//! Requests to an OAuth provider, whose answers are small JSON documents.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_core::error::ErrorExt;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::text::{Length, head};
use mcpgen_core::{Error, ErrorCode, Result, SetupError};
use mcpgen_net::{ConnectionSettings, origin};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::Value;
use url::Url;

use crate::transport::HttpRequest;
use crate::transport::client::{Clients, Pool, SendFailure};
use crate::transport::shown::{self, LogLine};

const ANSWER_BYTES: usize = 256 << 10;

const ANSWER_TIME: Duration = Duration::from_secs(30);

/// The most of a provider's own words that an error quotes.
const QUOTE: Length = Length::Chars(300);

/// The way to providers. Clones share their sockets.
#[derive(Clone)]
pub struct Connection {
    clients: Arc<Clients>,
    secrets: Secrets,
}

/// What a provider answered. It is not `Debug`, since it may hold tokens.
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The reply's headers.
    pub headers: HeaderMap,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Connection {
    /// The `secrets` are hidden wherever a provider is quoted.
    pub fn new(settings: ConnectionSettings, secrets: Secrets) -> Result<Self, SetupError> {
        Ok(Self::sharing(Arc::new(Clients::new(settings)?), secrets))
    }

    pub(crate) fn sharing(clients: Arc<Clients>, secrets: Secrets) -> Self {
        Self { clients, secrets }
    }

    /// Refuses an address on the way to which others could read or change a request.
    pub fn check(&self, url: &Url) -> Result<()> {
        self.clients.check_may_send_credentials(url)
    }

    /// Gets a public document.
    pub async fn get(&self, url: &Url) -> Result<Answer> {
        self.send(HttpRequest::new(Method::GET, url.clone())).await
    }

    /// Gets a document that this access token opens.
    pub async fn get_as(&self, url: &Url, token: &str) -> Result<Answer> {
        let mut request = HttpRequest::new(Method::GET, url.clone());
        // A token that no header can hold is left out, and so refused.
        let _ = mcpgen_net::Placement::bearer().put(token, &mut request.url, &mut request.headers);
        self.send(request).await
    }

    /// Posts a document, without a credential.
    pub async fn post_json(&self, url: &Url, document: &Value) -> Result<Answer> {
        let mut request = HttpRequest::new(Method::POST, url.clone());
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.send(HttpRequest { body: Some(document.to_string().into()), ..request }).await
    }

    /// Redirects are not followed: a form holds secrets, and a document says where they go.
    pub(super) async fn send(&self, mut request: HttpRequest) -> Result<Answer> {
        self.check(&request.url)?;
        request.headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let server = origin(&request.url);
        let exchange = async {
            let mut line =
                LogLine::start(&request.method, 0, || shown::url(&request.url, |_| true));
            let (mut reply, mut body) = self.clients.send(request, Pool::Fresh).await?;
            LogLine::answered(&mut line, reply.status);
            reply.read(&mut body, ANSWER_BYTES, Default::default()).await?;
            Ok::<_, SendFailure>(reply)
        };
        let Ok(reply) = tokio::time::timeout(ANSWER_TIME, exchange).await else {
            let message = format!("{server} did not answer in {ANSWER_TIME:?}. Try again later.");
            return Err(Error::new(ErrorCode::Timeout, message));
        };
        let reply = reply.map_err(|failure| {
            failure.into_error().with_advice("This was an OAuth token request or its discovery.")
        })?;
        if reply.cut.is_some() && reply.status.is_success() {
            let message = format!(
                "{server} answered with more than {ANSWER_BYTES} bytes, which no OAuth provider \
                 needs. Ask the user to check the OAuth client's settings."
            );
            return Err(Error::new(ErrorCode::BackendError, message));
        }
        let json = serde_json::from_str(&reply.media_type.decode(reply.body)).unwrap_or_default();
        Ok(Answer { status: reply.status.as_u16(), headers: reply.headers, json })
    }

    /// "answered 400 and ...". It quotes only the standard error fields, since the rest of an
    /// answer may hold tokens, and hides what was `sent`, which a provider may echo.
    pub fn describe(&self, answer: &Answer, sent: &[&str]) -> String {
        let fields = ["error", "error_description"];
        let said: Vec<_> = fields.iter().filter_map(|field| answer.json[field].as_str()).collect();
        let secrets = Secrets::union([&self.secrets]);
        sent.iter().for_each(|secret| secrets.add(secret));
        match head(&secrets.redact_text(&said.join(": ")), QUOTE) {
            "" if (300..400).contains(&answer.status) => {
                format!("answered {}, a redirect, which is not followed", answer.status)
            }
            "" => format!("answered {}", answer.status),
            said => format!("answered {} and {said:?}", answer.status),
        }
    }
}

impl Answer {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the same request may well work later.
    pub fn is_passing_trouble(&self) -> bool {
        matches!(self.status, 408 | 429 | 500..)
    }

    /// A member that is a text, and not empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.json[name].as_str().filter(|text| !text.is_empty())
    }

    /// A member that is a positive number of seconds. Some providers write it as a text.
    pub fn seconds(&self, name: &str) -> Option<Duration> {
        let value = &self.json[name];
        let seconds = value.as_f64().or_else(|| value.as_str()?.parse().ok());
        Duration::try_from_secs_f64(seconds.filter(|&seconds| seconds > 0.0)?).ok()
    }
}
