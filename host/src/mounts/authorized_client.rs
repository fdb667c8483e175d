//! A mount's HTTP client, with the credential of its [`Access`] on every request.

use std::io;
use std::sync::Arc;

use mcpgen_runtime::Error;
use reqwest::{Method, Request};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse as Events;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpPostResponse as Posted,
};
use tokio::runtime::Handle;

use super::access::Access;
use super::errors::is_unauthorized;
use super::web_client::{Failure, Headers, WebClient, text_of};

#[derive(Clone)]
pub(super) struct AuthorizedClient {
    pub client: WebClient,
    pub access: Option<Arc<Access>>,
    /// The server's own runtime.
    pub home: Handle,
}

/// A request as far as a credential may depend on it.
struct Plain<'a> {
    method: Method,
    uri: Arc<str>,
    headers: Headers,
    message: Option<&'a ClientJsonRpcMessage>,
}

impl AuthorizedClient {
    async fn send<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        plain: Plain<'_>,
        send: impl Fn(Arc<str>, Headers) -> F,
    ) -> Result<T, Failure> {
        let Some(access) = &self.access else { return send(plain.uri, plain.headers).await };
        let lacking = |error: Error| Failure::Io(io::Error::other(error));
        if !access.is_in_use(plain.message.is_some_and(is_call)) {
            match send(plain.uri.clone(), plain.headers.clone()).await {
                Err(cause) if is_unauthorized(&cause) => access.after_refusal().map_err(lacking)?,
                outcome => return outcome,
            }
        }
        let url = plain.uri.parse().map_err(|cause| Failure::Io(io::Error::other(cause)))?;
        let mut request = Request::new(plain.method, url);
        request.headers_mut().extend(plain.headers);
        *request.body_mut() = plain.message.map(text_of).transpose()?.map(Into::into);
        let send = |request: Request| {
            let headers = request.headers().iter().map(|(name, it)| (name.clone(), it.clone()));
            send(request.url().as_str().into(), headers.collect())
        };
        let is_refused =
            |outcome: &Result<T, Failure>| outcome.as_ref().is_err_and(is_unauthorized);
        Box::pin(access.exchange(&self.home, &request, send, is_refused)).await.map_err(lacking)?
    }
}

impl StreamableHttpClient for AuthorizedClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Failure> {
        let plain = Plain { method: Method::POST, uri, headers, message: Some(&message) };
        let post =
            |uri, headers| self.client.post(uri, &message, session.clone(), token.clone(), headers);
        self.send(plain, post).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, Failure> {
        let get = |uri, headers| {
            self.client.get_stream(uri, session.clone(), last_event.clone(), token.clone(), headers)
        };
        self.send(Plain { method: Method::GET, uri, headers, message: None }, get).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        let delete =
            |uri, headers| self.client.delete_session(uri, session.clone(), token.clone(), headers);
        self.send(Plain { method: Method::DELETE, uri, headers, message: None }, delete).await
    }
}

fn is_call(message: &ClientJsonRpcMessage) -> bool {
    let JsonRpcMessage::Request(sent) = message else { return false };
    matches!(sent.request, ClientRequest::CallToolRequest(_))
}
