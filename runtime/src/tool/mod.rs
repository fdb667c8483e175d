//! A tool as it is declared, before a server takes it in.

mod builder;
#[doc(hidden)]
pub(crate) mod expansion;
pub(crate) mod library;
#[doc(hidden)]
pub(crate) mod library_expansion;
pub(crate) mod locked;
pub(crate) mod uri_template;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::Effect;
use mcpgen_core::{DecodeError, Error, Output, Result};
use serde_json::Value;

pub use self::builder::ToolBuilder;
use crate::context::{Arguments, BoxFuture, Context};

/// A hand-written function with its types erased.
pub(crate) type Handler =
    Arc<dyn Fn(Context, Arguments) -> BoxFuture<'static, Result<Output>> + Send + Sync>;

/// A generated function with its types erased: it gives the arguments that it would send.
pub(crate) type Typed = fn(&Context, &Value) -> Result<Value, DecodeError>;

/// A function that a [`Server`](crate::Server) can offer.
///
/// [`#[mcp_tool]`](crate::mcp_tool) on a function `greet` provides one as `greet::tool()`, and
/// [`Tool::builder`] makes one at run time.
#[derive(Clone)]
pub struct Tool(pub(crate) Declaration);

#[derive(Clone)]
pub(crate) enum Declaration {
    /// Everything else about it is in the catalog.
    Generated {
        name: &'static str,
        typed: Typed,
    },
    Written(Box<Written>, Handler),
}

/// All that is known of a hand-written tool, apart from its function.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct Written {
    pub name: String,
    /// A second name that it answers to, which is not listed and may have any characters.
    pub alias: Option<String>,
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
    pub kind: ToolKind,
    pub timeout: Option<Duration>,
    pub price: Option<String>,
    /// The operations and tools that it declares to call, by their own names.
    pub calls: Vec<&'static str>,
    /// Present for a prompt or a resource.
    pub item: Option<Box<library::LibraryItem>>,
}

/// How the server's rules bear on a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    /// All of them hold.
    Ordinary,
    /// The operator turns it on by a switch of its own, so a read-only server offers it too.
    IgnoresReadOnly,
    /// It runs whichever tool its caller names, so it has no price but that tool's.
    Forwarder,
    /// It is a prompt. All of them hold, but its result is never cut.
    Prompt,
    /// It is a resource, for which the same goes.
    Resource,
    /// It is part of the server, like `call_tool`: always listed, with no time limit, and under no
    /// rule but a `deny` of its very name. The calls that it makes are under all of them.
    BuiltIn {
        /// False if what it does is recorded anyway, as the calls that `call_tool` makes are.
        is_recorded: bool,
    },
}

impl ToolKind {
    /// Starts a tool of this kind.
    pub fn builder(self, name: impl Into<String>) -> ToolBuilder {
        ToolBuilder(Box::new(Written {
            name: name.into(),
            alias: None,
            title: String::new(),
            description: String::new(),
            effect: Effect::Write,
            idempotent: false,
            input: Some(expansion::no_arguments()),
            output: None,
            raw_schema: false,
            replaces: false,
            kind: self,
            timeout: None,
            price: None,
            calls: Vec::new(),
            item: None,
        }))
    }

    /// What a message calls it.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Resource => "resource",
            _ => "tool",
        }
    }

    /// Whether such a tool is part of the server.
    pub fn is_built_in(self) -> bool {
        matches!(self, Self::BuiltIn { .. })
    }
}

impl Tool {
    /// Starts a tool whose name or schema is known only at run time.
    pub fn builder(name: impl Into<String>) -> ToolBuilder {
        ToolKind::Ordinary.builder(name)
    }

    /// The name that clients call it by.
    pub fn name(&self) -> &str {
        match &self.0 {
            Declaration::Generated { name, .. } => name,
            Declaration::Written(written, _) => &written.name,
        }
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool").field(&self.name()).finish()
    }
}

/// The panic's own message is left to the panic hook, for the operator.
pub(crate) fn panicked() -> Error {
    Error::internal("The tool crashed. The server's log has the cause; other tools still work.")
}
