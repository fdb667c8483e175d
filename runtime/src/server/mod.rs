//! The server that users build and call.

pub(crate) mod builder;
mod client;
#[cfg(feature = "backend")]
pub(crate) mod hosting;
#[cfg(feature = "backend")]
pub(crate) mod identity;
#[cfg(feature = "backend")]
pub(crate) mod script_calls;
#[cfg(feature = "search")]
mod search_tools;
pub(crate) mod settings;
pub(crate) mod succession;
#[cfg(feature = "backend")]
mod wait_tool;

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use mcpgen_core::capacity::{Capacity, Share};
use mcpgen_core::secrets::Secrets;
use mcpgen_core::{Output, Result};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::builder::ServerBuilder;
use self::settings::Settings;
use crate::context::call::{Audience, Dispatcher, UntypedCall, no_server};
use crate::context::caller::Caller;
use crate::context::request::ClientRequest;
use crate::context::{BoxFuture, Context, State};
use crate::directory::Directory;
use crate::directory::listing::Listing;
use crate::pipeline::Pipeline;

const WEAK_SECRET: &str = "A configured credential is too weak to hide: it is short, or an ordinary \
    word or number. Strings that hold it are redacted, and keys, numbers and files are not. Use one \
    of at least 16 characters.";

/// Generated and hand-written tools, ready to be called. Clones share everything.
///
/// ```
/// use mcpgen_runtime::{Server, mcp_tool, serde_json::json};
///
/// /// Says whether the server is up.
/// #[mcp_tool(read)]
/// fn ping() -> &'static str {
///     "pong"
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let server = Server::builder("health").tool(ping::tool()).build()?;
/// let output = server.call("ping", json!({})).await?;
/// assert_eq!(output.content()[0].as_text(), Some("pong"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Server(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    name: String,
    version: String,
    introduction: String,
    state: State,
    /// Whether each request is a span of its own, which the backend's spans follow.
    pub is_traced: bool,
    pub pipeline: Pipeline,
}

impl Server {
    /// Starts a server that clients will know by this name.
    pub fn builder(name: impl Into<String>) -> ServerBuilder {
        let version = env!("CARGO_PKG_VERSION").into();
        ServerBuilder(Settings { name: name.into(), version, ..Settings::default() })
    }

    /// The name that clients are told.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The version that clients are told.
    pub fn version(&self) -> &str {
        &self.0.version
    }

    /// Calls a tool as a client would.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Output> {
        self.context().call(tool, arguments).for_audience(Audience::MODEL).await
    }

    /// A context for calling this server's tools, or their functions, from outside any call.
    pub fn context(&self) -> Context {
        self.context_of(Caller::default(), CancellationToken::new(), ClientRequest::default())
    }

    /// The tools as a client gets them.
    pub fn tools(&self) -> Vec<Listing> {
        let mut tools = Vec::new();
        self.directory().view(&Caller::default()).page(0, usize::MAX, &mut |tool| tools.push(tool));
        tools
    }

    /// What the model is told about the server before it sees any tool.
    pub fn instructions(&self) -> String {
        self.instructions_for(&Caller::default())
    }

    /// What the operator should know at start-up, such as a credential that is missing.
    pub fn notices(&self) -> Vec<String> {
        let (directory, registry) = (self.directory(), self.directory().registry());
        let mut notices = registry.main().map(|main| main.notices.clone()).unwrap_or_default();
        // With mounts, a selector may be meant for tools that are still to come.
        if directory.startup.is_none() {
            notices.extend(directory.idle_rules());
        }
        notices.extend(self.secrets().has_weak().then(|| WEAK_SECRET.to_owned()));
        notices
    }

    /// The text without any of this server's secrets, for logs.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets().redact_text(text)
    }

    /// Keeps one more value out of results, errors and logs.
    pub fn add_secret(&self, secret: &str) {
        self.0.pipeline.secrets.add(secret);
    }

    pub(crate) fn directory(&self) -> &Directory {
        &self.0.pipeline.directory
    }

    pub(crate) fn instructions_for(&self, caller: &Caller) -> String {
        let view = self.directory().view(caller);
        let introduction = Some(self.0.introduction.clone()).filter(|text| !text.is_empty());
        let parts = [introduction, view.search_note(), view.hidden_writes_note()];
        Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
    }

    pub(crate) fn context_of(
        &self,
        caller: Caller,
        cancellation: CancellationToken,
        request: ClientRequest,
    ) -> Context {
        Context {
            dispatcher: Some(Arc::new(self.clone())),
            state: self.0.state.clone(),
            caller,
            cancellation,
            progress: Default::default(),
            hides_progress_words: false,
            wants_all_headers: false,
            deadline: None,
            commitments: Vec::new(),
            depth: 0,
            enclosing: None,
            request: Arc::new(request),
        }
    }
}

impl Dispatcher for Server {
    fn dispatch(&self, call: UntypedCall) -> BoxFuture<'_, Result<Output>> {
        Box::pin(self.0.pipeline.dispatch(call))
    }

    fn secrets(&self) -> Secrets {
        let registry = self.directory().registry();
        let of_backends = registry.remotes.iter().map(|remote| &remote.secrets);
        Secrets::union(of_backends.chain([&self.0.pipeline.secrets]))
    }

    fn capacity(&self) -> &Capacity {
        &self.0.pipeline.limiter.capacity
    }
}

/// A caller's part of what a server can spare for large calls.
pub fn share_of<'a>(server: &'a Server, caller: &'a Caller) -> Share<'a> {
    server.capacity().share(caller.id())
}

impl Context {
    /// The server that runs the call.
    pub fn server(&self) -> Result<&Server> {
        let dispatcher = self.dispatcher.as_deref();
        dispatcher.and_then(|it| (it as &dyn Any).downcast_ref()).ok_or_else(no_server)
    }
}

impl Directory {
    /// A server's directory.
    pub fn of(server: &Server) -> &Self {
        server.directory()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("name", &self.0.name).finish_non_exhaustive()
    }
}
