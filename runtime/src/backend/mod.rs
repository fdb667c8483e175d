//! Calls the backend: validated arguments in, an [`Output`] or an [`Error`] out.
//!
//! Each kind of binding has a module that turns arguments into a [`Request`] and a
//! [`Reply`](reply::Reply) into an output. What lies between is shared: [`Backend::exchange`].

mod client;
mod credentials;
mod exchange;
mod failure;
mod follow;
mod functions;
pub(crate) mod json;
mod media;
mod openapi;
mod options;
mod redirect;
mod reply;
mod request;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use mcpgen_catalog::{Binding, Catalog, Operation};
use reqwest::header::HeaderName;
use serde_json::{Map, Value};
use tokio::time::Instant;
use url::Url;

use self::client::Clients;
pub use self::client::crypto;
use self::credentials::Credentials;
pub use self::credentials::{Credential, OAuth, suggests_secret};
pub(crate) use self::exchange::random_uuid;
pub(crate) use self::functions::internal_function;
use self::functions::{convex, lunora, rpc};
use self::openapi::UploadFolder;
#[cfg(fuzzing)]
pub use self::openapi::laws::check_encoding;
pub use self::options::BackendOptions;
use self::reply::Limits;
use self::request::Request;
use crate::progress::Progress;
use crate::schema::Definitions;
use crate::secrets::Secrets;
use crate::{Error, ErrorCode, Output, Result, SetupError};

const NO_BASE_URL: &str = "The description does not say where the backend is. \
    Start the server with --base-url, or set MCPGEN_BASE_URL.";

/// The backend of one catalog.
pub(crate) struct Backend {
    base_url: Option<Url>,
    /// Whether `base_url` also replaces the servers of single operations.
    base_url_is_forced: bool,
    clients: Arc<Clients>,
    credentials: Credentials,
    secrets: Secrets,
    /// For encoding the arguments of functions; empty for other backends.
    definitions: Arc<Definitions>,
    uploads: Option<UploadFolder>,
    limits: Limits,
    retries: u32,
    idempotency_header: Option<HeaderName>,
    notices: Vec<String>,
}

/// What one call brings besides its arguments.
#[derive(Clone, Copy)]
pub(crate) struct CallScope<'a> {
    /// Covers fetching tokens, redirects and retries.
    pub deadline: Instant,
    pub progress: &'a Progress,
    /// This caller's own backend credential, which replaces the configured ones.
    pub token: Option<&'a str>,
    /// The `traceparent` and `tracestate` headers to pass on.
    pub trace: &'a [(&'static str, String)],
    pub timing: &'a Timing,
}

/// Where a call's time went, summed over its requests.
#[derive(Debug, Default)]
pub(crate) struct Timing {
    backend_micros: AtomicU64,
    retries: AtomicU32,
}

impl Backend {
    /// Checks the options. Nothing is loaded or connected before the first call.
    pub(crate) fn new(catalog: &Catalog, mut options: BackendOptions) -> Result<Self, SetupError> {
        options.settle_token();
        let forced = options.take_base_url()?;
        let base_url_is_forced = forced.is_some();
        let base_url = forced.or_else(|| request::web_url(catalog.base_url.as_deref()?, None));
        let secrets = Secrets::default();
        options.secrets.iter().for_each(|secret| secrets.add(secret));
        let clients = Arc::new(Clients::new(&options)?);
        let credentials =
            Credentials::new(catalog, &options, base_url.as_ref(), &clients, &secrets)?;
        let idempotency_header = options.idempotency_header.as_deref().map(options::header_name);
        let mut backend = Self {
            base_url,
            base_url_is_forced,
            clients,
            credentials,
            secrets,
            definitions: functions::definitions(catalog),
            uploads: options.upload_folder.as_deref().map(UploadFolder::new).transpose()?,
            limits: options.limits,
            retries: options.retries,
            idempotency_header: idempotency_header.transpose()?,
            notices: Vec::new(),
        };
        backend.notices = backend.review(catalog);
        Ok(backend)
    }

    /// Calls one operation. Dropping the future closes the request.
    ///
    /// The outcome is free of the caller's own token, and has yet to pass [`Self::secrets`].
    pub(crate) async fn call(
        &self,
        operation: &Operation,
        arguments: &Map<String, Value>,
        scope: CallScope<'_>,
    ) -> Result<Output> {
        let Some(token) = scope.token else {
            return self.dispatch(operation, arguments, scope, &self.secrets).await;
        };
        let secrets = self.secrets.fork();
        credentials::hide(token, &secrets);
        secrets.redact(self.dispatch(operation, arguments, scope, &secrets).await)
    }

    /// What the operator should know at start-up.
    pub(crate) fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    /// Whether a file argument may be given as a path.
    pub(crate) fn accepts_paths(&self) -> bool {
        self.uploads.is_some()
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    async fn dispatch(
        &self,
        operation: &Operation,
        arguments: &Map<String, Value>,
        scope: CallScope<'_>,
        secrets: &Secrets,
    ) -> Result<Output> {
        let call = exchange::Call { operation, scope, secrets };
        match &operation.binding {
            Binding::Http(binding) => openapi::call(self, binding, arguments, call).await,
            Binding::Lunora(function) => lunora::call(self, function, arguments, call).await,
            Binding::Convex(function) => convex::call(self, function, arguments, call).await,
            Binding::JsonRpc(method) => rpc::call(self, method, arguments, call).await,
            Binding::Mcp(_) => Err(Error::internal(
                "The backend is an MCP server, which only a program run by mcpgen-host can call.",
            )),
        }
    }

    /// Its address, without any part that could hold a credential.
    pub(crate) fn destination(&self) -> Option<String> {
        let url = self.base_url.as_ref()?;
        let address = url.origin().ascii_serialization() + url.path().trim_end_matches('/');
        Some(self.secrets.redact_text(&address).into_owned())
    }

    /// Where an operation is served, given the server that it names itself.
    fn base_url(&self, own: Option<&str>) -> Result<Url> {
        let url = match own.filter(|_| !self.base_url_is_forced) {
            Some(own) => request::web_url(own, self.base_url.as_ref()),
            None => self.base_url.clone(),
        };
        url.ok_or_else(|| Error::new(ErrorCode::Unavailable, NO_BASE_URL).with_retryable(false))
    }

    fn review(&self, catalog: &Catalog) -> Vec<String> {
        let lacks_server = |operation: &Operation| operation.binding.base_url().is_none();
        let address = match &self.base_url {
            None => catalog.operations.iter().any(lacks_server).then(|| NO_BASE_URL.to_owned()),
            Some(url) if self.credentials.are_configured() => {
                self.clients.check_private(url).err().map(|error| error.to_string())
            }
            Some(_) => None,
        };
        address.into_iter().chain(self.credentials.notice(&catalog.operations)).collect()
    }
}

impl Timing {
    /// The time spent waiting for the backend, pauses between attempts included.
    pub(crate) fn backend(&self) -> Duration {
        Duration::from_micros(self.backend_micros.load(Relaxed))
    }

    /// How often a request was sent again.
    pub(crate) fn retries(&self) -> u32 {
        self.retries.load(Relaxed)
    }

    fn add_backend(&self, time: Duration) {
        self.backend_micros.fetch_add(time.as_micros().try_into().unwrap_or(u64::MAX), Relaxed);
    }

    fn add_retry(&self) {
        self.retries.fetch_add(1, Relaxed);
    }
}
