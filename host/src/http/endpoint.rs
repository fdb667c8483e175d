//! MCP inside another service.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use axum::Router;
use mcpgen_runtime::Server;
use mcpgen_runtime::internal::Directory;
use tokio_util::sync::CancellationToken;

use super::gate::{Gate, MAX_REQUEST_BYTES};
use super::origins::AllowedOrigins;
use crate::auth::Auth;

/// A server as an axum 0.8 [`Router`] that answers at `/mcp`, for a service of your own.
///
/// **It does not read `mcpgen.toml`**, so only the rules that were set in code hold. For a generated
/// crate, use [`Host::embed`](crate::Host::embed).
///
/// It checks Host and Origin, and limits a request's size. Authentication is yours: put a
/// [`Caller`](mcpgen_runtime::Caller) in the request's extensions, or calls are `anonymous`'s.
///
/// ```
/// use axum::{Router, routing::get};
/// use mcpgen_host::Endpoint;
/// use mcpgen_runtime::Server;
///
/// let server = Server::builder("shop").build()?;
/// let mcp = Endpoint::new(server).allow_host("shop.example.com").into_router();
/// let app: Router = Router::new().route("/", get("a shop")).merge(mcp);
/// # Ok::<(), mcpgen_runtime::SetupError>(())
/// ```
#[must_use]
pub struct Endpoint(Gate);

impl Endpoint {
    /// An endpoint that is reached as `localhost` or by IP address, and from no web page.
    pub fn new(server: Server) -> Self {
        if Directory::of(&server).is_locked {
            // Not through `tracing`, since the service may well have no subscriber.
            let warning = "warning: `Endpoint` does not read mcpgen.toml, so none of its rules \
                           hold here; `Host::embed` gives a router in which they do";
            let _ = writeln!(std::io::stderr(), "{warning}");
        }
        Self(Gate {
            server,
            origins: AllowedOrigins::default(),
            auth: Auth::default(),
            forwarded: Default::default(),
            max_request_bytes: MAX_REQUEST_BYTES,
            metrics: None,
            x402: None,
            running: Default::default(),
            stopping: CancellationToken::new(),
        })
    }

    /// Answers to one more name, such as `mcp.example.com`, or with `*` to any.
    pub fn allow_host(mut self, host: &str) -> Self {
        self.0.origins.allow_host(host);
        self
    }

    /// Lets the pages of one origin call, such as `https://app.example.com`.
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.0.origins.allow_origin(origin);
        self
    }

    /// Refuses a request of more bytes than this. The default is 16 MiB.
    pub fn max_request_size(mut self, bytes: usize) -> Self {
        self.0.max_request_bytes = bytes;
        self
    }

    /// The router, to be merged or nested.
    pub fn into_router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        Arc::new(self.0).into_router()
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("server", &self.0.server).finish_non_exhaustive()
    }
}
