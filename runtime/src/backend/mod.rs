//! The seam between the pipeline and whatever carries out a catalog's operations.

pub(crate) mod api;
#[cfg(feature = "backend")]
mod caller_details;
pub(crate) mod double;
#[cfg(feature = "backend")]
pub(crate) mod http;
pub(crate) mod remote;
pub(crate) mod selections;

use std::any::Any;
use std::fmt;

use mcpgen_catalog::{Effect, Operation};
use mcpgen_core::pins::Pin;
use mcpgen_core::timing::Timing;
use mcpgen_core::{Output, Result};
use serde_json::{Map, Value};
use tokio::time::Instant;

use crate::context::{BoxFuture, Context};

/// Carries out the operations of an [`Api`](crate::Api).
///
/// HTTP and other MCP servers are reached through this trait, and
/// [`ServerBuilder::custom_backend`](crate::ServerBuilder::custom_backend) takes one of your own.
/// Policy, validation and approvals come before it; masks, redaction and the budget come after.
pub trait Backend: Send + Sync + 'static {
    /// Whether it writes out `mcpgen_core`'s long numbers. Any other gets the nearest doubles.
    #[doc(hidden)]
    const TAKES_LONG_NUMBERS: bool = false;

    /// Whether a file may come with `text` in place of `base64`.
    #[doc(hidden)]
    const TAKES_TEXT_FILES: bool = false;

    /// Whether it ends every call at the deadline by itself, so that no second timer is needed.
    #[doc(hidden)]
    const KEEPS_DEADLINE: bool = false;

    /// Makes one call. The future is dropped if the call is cancelled or overruns its deadline.
    fn call(&self, call: BackendCall<'_>) -> impl Future<Output = Result<Output>> + Send;

    /// Fails if the backend is known to be down. It is asked before a payment is taken.
    #[doc(hidden)]
    fn check_is_up(&self, _deadline: Instant) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// The arguments that it sends of its own accord, for a caller with or without its own token.
    #[doc(hidden)]
    fn supplied(&self, _operation: &Operation, _has_own_token: bool) -> Vec<String> {
        Vec::new()
    }
}

/// A call that every check has passed.
#[derive(Clone, Copy)]
pub struct BackendCall<'a> {
    operation: &'a Operation,
    arguments: &'a Map<String, Value>,
    deadline: Instant,
    token: Option<&'a str>,
    #[cfg_attr(not(feature = "backend"), expect(dead_code, reason = "only HTTP retries"))]
    timing: &'a Timing,
    #[cfg_attr(
        not(feature = "backend"),
        expect(dead_code, reason = "only HTTP makes names of keys")
    )]
    pins: &'a [Pin],
    cx: &'a Context,
}

impl<'a> BackendCall<'a> {
    /// The operation's name in the lock, which no renaming changes.
    pub fn name(&self) -> &'a str {
        &self.operation.name
    }

    /// The backend's own name for it: a route such as `/books/{id}`, or a function's path.
    pub fn path(&self) -> &'a str {
        self.operation.binding.route().1
    }

    /// What it does to data.
    pub fn effect(&self) -> Effect {
        self.operation.effect
    }

    /// Valid arguments, with the pinned ones filled in.
    pub fn arguments(&self) -> &'a Map<String, Value> {
        self.arguments
    }

    /// When the call must be over.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// The caller's own credential, if it brought one. Act with it, or refuse the call.
    pub fn caller_token(&self) -> Option<&'a str> {
        self.token
    }

    /// The W3C `traceparent` and `tracestate` headers to pass on.
    pub fn trace_headers(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        crate::context::trace_headers_of(self.cx)
    }

    /// The caller, the shared state, and the way to report progress.
    pub fn context(&self) -> &'a Context {
        self.cx
    }
}

impl fmt::Debug for BackendCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BackendCall").field("name", &self.name()).finish_non_exhaustive()
    }
}

/// [`Backend`] as a trait object.
pub(crate) trait AnyBackend: Any + Send + Sync {
    fn call_boxed<'a>(&'a self, call: BackendCall<'a>) -> BoxFuture<'a, Result<Output>>;
    fn takes_long_numbers(&self) -> bool;
    fn takes_text_files(&self) -> bool;
    fn keeps_deadline(&self) -> bool;
    fn supplied_arguments(&self, operation: &Operation, has_own_token: bool) -> Vec<String>;
    fn check_is_up_boxed(&self, deadline: Instant) -> BoxFuture<'_, Result<()>>;
}

impl<B: Backend> AnyBackend for B {
    fn call_boxed<'a>(&'a self, call: BackendCall<'a>) -> BoxFuture<'a, Result<Output>> {
        Box::pin(self.call(call))
    }

    fn takes_long_numbers(&self) -> bool {
        B::TAKES_LONG_NUMBERS
    }

    fn takes_text_files(&self) -> bool {
        B::TAKES_TEXT_FILES
    }

    fn keeps_deadline(&self) -> bool {
        B::KEEPS_DEADLINE
    }

    fn supplied_arguments(&self, operation: &Operation, has_own_token: bool) -> Vec<String> {
        self.supplied(operation, has_own_token)
    }

    fn check_is_up_boxed(&self, deadline: Instant) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.check_is_up(deadline))
    }
}
