//! A set of tools and the rules under which they run.

mod builder;
pub(crate) mod delivery;
mod directory;
pub(crate) mod entry;
mod execution;
pub(crate) mod limits;
mod listing;
pub(crate) mod mount;
pub(crate) mod oversight;
mod own_arguments;
mod pins;
pub(crate) mod pipeline;
pub(crate) mod policy;
mod registry;
pub(crate) mod remote;
mod review;
pub(crate) mod rules;
mod search;
pub(crate) mod waiting;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use self::builder::ServerBuilder;
use self::delivery::Audience;
use self::entry::Entry;
use self::limits::Limiter;
pub use self::listing::Listing;
use self::oversight::{Finished, Oversight};
use self::registry::{Curation, Registry};
use crate::context::State;
use crate::exchange::Exchange;
use crate::progress::Progress;
use crate::secrets::Secrets;
use crate::{Caller, Context, Output, Result, SetupError};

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
pub struct Server(Arc<Parts>);

struct Parts {
    name: String,
    version: String,
    introduction: String,
    registry: watch::Sender<Arc<Registry>>,
    /// `find_tools` and `call_tool`, which stand outside the registry that they search.
    search: [Arc<Entry>; 2],
    /// `operation_wait`, which any reply may turn out to need.
    wait: Arc<Entry>,
    seal: waiting::Seal,
    startup: mount::Startup,
    curation: Curation,
    /// Whether the catalog comes from a lock, and not straight from a description.
    is_locked: bool,
    allow_writes: bool,
    timeout: Duration,
    limiter: Limiter,
    oversight: Option<Arc<dyn Oversight>>,
    observers: Vec<Observer>,
    /// Beside those that each backend has.
    secrets: Secrets,
    state: State,
}

type Observer = Box<dyn Fn(&Finished<'_>) + Send + Sync>;

impl Server {
    /// Starts a server that clients will know by this name.
    pub fn builder(name: impl Into<String>) -> ServerBuilder {
        ServerBuilder::new(name.into())
    }

    /// Calls a tool as a client would.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Output> {
        self.context().call(tool, arguments).for_audience(Audience::MODEL).await
    }

    /// A context for calling this server's tools, or their functions, from outside any call.
    pub fn context(&self) -> Context {
        self.context_of(Caller::default(), CancellationToken::new(), Exchange::default())
    }

    /// The tools as a client gets them.
    pub fn tools(&self) -> Vec<Listing> {
        let mut tools = Vec::new();
        self.page(&Caller::default(), 0, usize::MAX, &mut |tool| tools.push(tool));
        tools
    }

    /// What the model is told about the server before it sees any tool.
    pub fn instructions(&self) -> String {
        self.instructions_for(&Caller::default())
    }

    /// What the operator should know at start-up, such as a credential that is missing.
    pub fn notices(&self) -> Vec<String> {
        let registry = self.registry();
        let mut notices = registry.main().map(|main| main.backend.notices()).unwrap_or_default();
        if !self.0.curation.rules.has_mounts {
            notices.extend(self.idle_selectors());
        }
        notices
    }

    /// The text without any of this server's secrets, for logs.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.fold_secrets(text.into(), |text: Cow<'a, str>, secrets| {
            match secrets.redact_text(&text) {
                Cow::Owned(redacted) => Cow::Owned(redacted),
                Cow::Borrowed(_) => text,
            }
        })
    }

    /// Keeps one more value out of results, errors and logs.
    pub fn add_secret(&self, secret: &str) {
        self.0.secrets.add(secret);
    }

    /// The name and the version.
    #[doc(hidden)]
    pub fn identity(&self) -> (&str, &str) {
        (&self.0.name, &self.0.version)
    }

    /// The address of a tool's backend, or else of the server's own.
    #[doc(hidden)]
    pub fn destination(&self, tool: Option<&str>) -> Option<String> {
        let registry = self.registry();
        match tool.and_then(|tool| registry.get(tool)?.remote()) {
            Some(remote) => remote.backend.destination(),
            None => registry.main()?.backend.destination(),
        }
    }

    pub(crate) fn context_of(
        &self,
        caller: Caller,
        cancellation: CancellationToken,
        exchange: Exchange,
    ) -> Context {
        Context {
            server: Some(self.clone()),
            state: self.0.state.clone(),
            caller,
            cancellation,
            progress: Progress::default(),
            deadline: None,
            depth: 0,
            enclosing: None,
            exchange: Arc::new(exchange),
        }
    }

    /// Whether any call may want to ask the person at the client.
    pub(crate) fn may_ask(&self) -> bool {
        self.0.oversight.is_some()
    }

    pub(crate) fn holds<T: 'static>(&self) -> bool {
        self.0.state.get::<T>().is_some()
    }

    pub(crate) fn registry(&self) -> Arc<Registry> {
        self.0.registry.borrow().clone()
    }

    /// Wakes when the tools change, on a server where they can.
    pub(crate) fn changes(&self) -> Option<watch::Receiver<Arc<Registry>>> {
        self.0.curation.rules.has_mounts.then(|| self.0.registry.subscribe())
    }

    fn change_registry(
        &self,
        change: impl FnOnce(&mut Registry) -> Result<(), SetupError>,
    ) -> Result<(), SetupError> {
        let mut outcome = Ok(());
        self.0.registry.send_if_modified(|current| {
            let mut next = Registry::clone(current);
            next.cache = Arc::default();
            outcome = change(&mut next).map(|()| *current = Arc::new(next));
            outcome.is_ok()
        });
        outcome
    }

    fn fold_secrets<T>(&self, value: T, hide: impl Fn(T, &Secrets) -> T) -> T {
        let registry = self.registry();
        let of_backends = registry.remotes().iter().map(|remote| remote.backend.secrets());
        of_backends.chain([&self.0.secrets]).fold(value, hide)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("name", &self.0.name).finish_non_exhaustive()
    }
}
