//! A tool as `#[mcp_tool]` declares it, before a server takes it in.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use mcpgen_catalog::Effect;
use serde_json::{Map, Value};

use crate::{Context, DecodeError, Output, Result};

/// A call's arguments: the members of one JSON object.
pub(crate) type Arguments = Map<String, Value>;

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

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
    pub handler: Handler,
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
