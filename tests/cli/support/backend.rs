//! An HTTP server on loopback that records requests, and answers as a test tells it to.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse};
use tokio::runtime::Runtime;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

#[derive(Clone)]
pub(crate) struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Reply {
    pub(crate) fn new(status: u16, media_type: &str, body: impl ToString) -> Self {
        Self { status, headers: vec![("content-type", media_type.into())], body: body.to_string() }
    }

    pub(crate) fn json(body: impl ToString) -> Self {
        Self::new(200, "application/json", body)
    }
}

/// It stops when dropped.
pub(crate) struct Backend {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: Runtime,
}

impl Backend {
    pub(crate) fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let (requests, answer) = (Arc::<Mutex<Vec<_>>>::default(), Arc::new(answer));
        let seen = requests.clone();
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
            let headers =
                headers.iter().map(|(name, value)| (name.to_string(), text(value.as_ref())));
            let request = Request {
                method: method.to_string(),
                target: uri.to_string(),
                headers: headers.collect(),
                body: text(&body),
            };
            seen.lock().unwrap().push(request.clone());
            let Reply { status, headers, body } = tokio::task::block_in_place(|| answer(&request));
            let body = axum::body::Body::from(body);
            (StatusCode::from_u16(status).unwrap(), AppendHeaders(headers), body).into_response()
        };
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, requests, _runtime: runtime }
    }

    /// The requests since the last look.
    pub(crate) fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}
