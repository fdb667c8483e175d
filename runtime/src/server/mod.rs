//! A set of tools and the rules under which they run.

mod builder;
pub(crate) mod entry;
pub(crate) mod listing;
pub(crate) mod pipeline;
pub(crate) mod policy;
pub(crate) mod registry;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use self::builder::ServerBuilder;
use self::entry::Entry;
pub use self::listing::Listing;
use self::policy::Policy;
use self::registry::Registry;
use crate::context::State;
use crate::{Caller, Context, Output, Result};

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
    registry: Registry,
    policy: Policy,
    timeout: Duration,
    state: State,
}

impl Server {
    /// Starts a server that clients will know by this name.
    pub fn builder(name: impl Into<String>) -> ServerBuilder {
        ServerBuilder::new(name.into())
    }

    /// Calls a tool as a client would.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Output> {
        self.context().call(tool, arguments).await
    }

    /// A context for calling this server's tools, or their functions, from outside any call.
    pub fn context(&self) -> Context {
        Context { server: Some(self.clone()), state: self.0.state.clone(), ..Context::default() }
    }

    /// The tools as a client sees them, sorted by name.
    pub fn tools(&self) -> Vec<Listing> {
        self.listed(&Caller::default()).map(Entry::listing).collect()
    }

    /// What the model is told about the server before it sees any tool.
    pub fn instructions(&self) -> String {
        let note = self.hidden_writes_note().unwrap_or_default();
        format!("{}\n\n{note}", self.0.introduction).trim().to_owned()
    }

    /// How many tools a read-only server withholds, in words.
    #[doc(hidden)]
    pub fn hidden_writes_note(&self) -> Option<String> {
        let hidden = self.registry().served().filter(|entry| self.policy().hides_write(entry));
        let tools = match hidden.count() {
            0 => return None,
            1 => "1 tool that writes is".to_owned(),
            count => format!("{count} tools that write are"),
        };
        Some(format!("This server is read-only: {tools} hidden until it runs with --allow-writes."))
    }

    /// What the operator should know at start-up, such as a credential that is missing.
    pub fn notices(&self) -> Vec<String> {
        self.registry().backends().flat_map(|backend| backend.notices()).collect()
    }

    /// The text without any of this server's secrets, for logs.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.registry().backends().fold(Cow::Borrowed(text), |text, backend| {
            match backend.secrets().redact_text(&text) {
                Cow::Owned(redacted) => Cow::Owned(redacted),
                Cow::Borrowed(_) => text,
            }
        })
    }

    pub(crate) fn listed<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Entry> {
        self.registry().served().filter(|entry| self.policy().admit(entry, caller).is_ok())
    }

    pub(crate) fn identity(&self) -> (&str, &str) {
        (&self.0.name, &self.0.version)
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.0.registry
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.0.policy
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("name", &self.0.name).finish_non_exhaustive()
    }
}
