//! A tool as `#[mcp_tool]` declares it, before a server takes it in.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::Effect;
use serde_json::{Map, Value};

use crate::{Context, DecodeError, Output, Result};

/// A call's arguments: the members of one JSON object.
pub(crate) type Arguments = Map<String, Value>;

/// A future that a trait object can return.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// A hand-written function with its types erased.
pub(crate) type Handler =
    Arc<dyn Fn(Context, Arguments) -> BoxFuture<'static, Result<Output>> + Send + Sync>;

/// A generated function with its types erased: it gives the arguments that it would send.
pub(crate) type Typed = fn(&Context, &Value) -> Result<Value, DecodeError>;

/// A function that a [`Server`](crate::Server) can offer.
///
/// [`#[mcp_tool]`](crate::mcp_tool) on a function `greet` provides one as `greet::tool()`.
#[derive(Clone)]
pub struct Tool(pub(crate) Declaration);

#[derive(Clone)]
pub(crate) enum Declaration {
    /// Everything else about it is in the catalog.
    Generated {
        name: &'static str,
        typed: Typed,
    },
    Written(Box<Written>),
}

#[derive(Clone)]
pub(crate) struct Written {
    pub name: String,
    pub title: String,
    pub description: String,
    pub effect: Effect,
    pub idempotent: bool,
    /// Absent for a replacement that keeps the schema of the operation it replaces.
    pub input: Option<Value>,
    pub output: Option<Value>,
    /// Whether the input schema is listed as it is, and not made portable.
    pub raw_schema: bool,
    pub replaces: bool,
    pub kind: Kind,
    pub timeout: Option<Duration>,
    pub price: Option<String>,
    pub handler: Handler,
}

/// How the server's rules bear on a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// All of them hold.
    Ordinary,
    /// It has a switch of its own, so the one for writes does not count.
    Ungated,
    /// It runs whichever tool its caller names, so it has no price but that tool's.
    Relay,
    /// It is part of the server, like `call_tool`: always listed, and under no rule but a `deny`
    /// of its very name. The calls that it makes are under all.
    Plumbing,
}

/// A tool that is described at run time.
#[derive(Debug, Clone)]
pub struct Dynamic {
    /// Its name.
    pub name: String,
    /// What the model is told.
    pub description: String,
    /// What it does to data.
    pub effect: Effect,
    /// The schema of its arguments.
    pub input: Value,
    /// How the rules bear on it.
    pub kind: Kind,
    /// In place of the server's. Plumbing has no other.
    pub timeout: Option<Duration>,
}

impl Dynamic {
    /// An ordinary tool.
    pub fn new(name: &str, effect: Effect, description: &str, input: Value) -> Self {
        let (name, description) = (name.to_owned(), description.to_owned());
        Self { name, description, effect, input, kind: Kind::Ordinary, timeout: None }
    }

    /// Makes it [part of the server](Kind::Plumbing).
    #[must_use]
    pub fn plumbing(self) -> Self {
        Self { kind: Kind::Plumbing, ..self }
    }

    /// The tool that runs this function, with arguments that fit the schema.
    pub fn handle<F>(
        self,
        handler: impl Fn(Context, Map<String, Value>) -> F + Send + Sync + 'static,
    ) -> Tool
    where
        F: Future<Output = Result<Output>> + Send + 'static,
    {
        Tool(Declaration::Written(self.written(handler)))
    }

    pub(crate) fn written<F>(
        self,
        handler: impl Fn(Context, Arguments) -> F + Send + Sync + 'static,
    ) -> Box<Written>
    where
        F: Future<Output = Result<Output>> + Send + 'static,
    {
        Box::new(Written {
            name: self.name,
            title: String::new(),
            description: self.description,
            effect: self.effect,
            idempotent: false,
            input: Some(self.input),
            output: None,
            raw_schema: false,
            replaces: false,
            kind: self.kind,
            timeout: self.timeout,
            price: None,
            handler: Arc::new(move |cx, arguments| Box::pin(handler(cx, arguments))),
        })
    }
}

impl Tool {
    /// The name that clients call it by.
    pub fn name(&self) -> &str {
        match &self.0 {
            Declaration::Generated { name, .. } => name,
            Declaration::Written(written) => &written.name,
        }
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool").field(&self.name()).finish()
    }
}
