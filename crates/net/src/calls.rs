//! The client for the calls to a backend.
//!
//! reqwest keeps every request ready for a redirect and a retry: it copies the headers three times
//! and parses the URL twice more, which is a tenth of a whole call. A backend's sender does both
//! itself. So a call goes straight to the pool that reqwest is built on, unless it takes a proxy.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, HeaderMap, HeaderValue, USER_AGENT};
use http::{Method, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client as Pool;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use reqwest::{Body, Request};
use rustls::ClientConfig;
use tower::timeout::Timeout;
use tower::{BoxError, Service};
use tower_http::decompression::Decompression;
use url::Url;

use crate::client::{CONNECT_TIMEOUT, ConnectionSettings, PRODUCT, Route};

/// A connection whose peer has vanished is found out within a minute.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const KEEP_ALIVE_PROBES: u32 = 3;

/// A reply whose body is still to be read, and is then decompressed.
pub type Response = http::Response<Body>;

/// Sends each request once, and follows no redirect.
pub struct CallClient {
    direct: Pool<Connector, Body>,
    /// The addresses for which the environment names a proxy, and the client for those.
    proxied: Option<(Matcher, reqwest::Client)>,
}

impl CallClient {
    /// A client for the addresses of one route, which keeps a connection that is `idle` no longer.
    pub fn new(
        settings: &ConnectionSettings,
        route: Route,
        idle: Duration,
    ) -> Result<Self, String> {
        let tls = settings.tls(route)?;
        let proxied = (route == Route::Remote).then(|| {
            let builder = crate::client::builder(route, tls.clone());
            crate::client::build(builder.retry(reqwest::retry::never()).pool_idle_timeout(idle))
        });
        let direct = Pool::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(idle)
            .build(Connector::new(tls));
        Ok(Self { direct, proxied: proxied.transpose()?.map(|it| (Matcher::from_system(), it)) })
    }

    /// Waits for the head of the reply. Boxed, so that no other crate compiles hyper's client again.
    pub fn send<'a>(
        &'a self,
        method: Method,
        url: &'a Url,
        headers: HeaderMap,
        body: Bytes,
    ) -> Pin<Box<dyn Future<Output = Result<Response, BoxError>> + Send + 'a>> {
        Box::pin(self.exchange(method, url, headers, body))
    }

    async fn exchange(
        &self,
        method: Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, BoxError> {
        let uri = Uri::try_from(url.as_str())?;
        let is_proxied = |(proxies, _): &&(Matcher, _)| proxies.intercept(&uri).is_some();
        if let Some((_, client)) = self.proxied.as_ref().filter(is_proxied) {
            let mut request = Request::new(method, url.clone());
            (*request.headers_mut(), *request.body_mut()) = (headers, Some(body.into()));
            return Ok(client.execute(request).await?.into());
        }
        headers.entry(ACCEPT).or_insert(const { HeaderValue::from_static("*/*") });
        headers.entry(USER_AGENT).or_insert(const { HeaderValue::from_static(PRODUCT) });
        let mut request = http::Request::new(Body::from(body));
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (method, uri, headers);
        // Another crate of the program may compile these in.
        let mut pool = Decompression::new(&self.direct).no_deflate().no_zstd();
        Ok(pool.call(request).await?.map(Body::wrap))
    }
}

/// TCP and TLS, under one time limit.
#[derive(Clone)]
struct Connector(Timeout<Https>);

type Https = HttpsConnector<HttpConnector>;

impl Connector {
    fn new(tls: ClientConfig) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // It is shared among a name's addresses, so that one that is dead does not use it all.
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.set_keepalive(Some(KEEP_ALIVE));
        tcp.set_keepalive_interval(Some(KEEP_ALIVE));
        tcp.set_keepalive_retries(Some(KEEP_ALIVE_PROBES));
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(2 * KEEP_ALIVE));
        Self(Timeout::new((tcp, tls).into(), CONNECT_TIMEOUT))
    }
}

impl Service<Uri> for Connector {
    type Response = <Https as Service<Uri>>::Response;
    type Error = BoxError;
    // The pool takes only a future that may move.
    type Future = Pin<Box<<Timeout<Https> as Service<Uri>>::Future>>;

    fn poll_ready(&mut self, task: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.0.poll_ready(task)
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(self.0.call(uri))
    }
}
