//! A call that one tool makes to another.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;

use mcpgen_catalog::Operation;
use mcpgen_core::capacity::Capacity;
use mcpgen_core::output::FromOutput;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::{Error, ErrorCode, Output, Result, heavy};
use serde_json::Value;

use super::{BoxFuture, Context};

/// A call that has not been made yet. Awaiting it passes the server's policy and validation, as a
/// client's call would, and gives a `T`.
#[must_use = "nothing is sent until the call is awaited"]
pub struct Call<T> {
    pub(crate) untyped: UntypedCall,
    result: PhantomData<fn() -> T>,
}

/// The part of a call that has no type, so that little code is compiled for each operation.
#[derive(Clone)]
pub(crate) struct UntypedCall {
    pub cx: Context,
    pub target: Target,
    pub arguments: Value,
    pub audience: Audience,
}

#[derive(Debug, Clone)]
pub(crate) enum Target {
    /// By its name in the catalog.
    Operation(&'static str),
    /// By the name that clients use.
    Tool(String),
    /// A prompt, by its name. Only a client asks for one.
    Prompt(String),
    /// A resource, by a URI. Only a client asks for one.
    Resource(String),
    /// One that the backend has now, and the catalog may lack.
    #[cfg_attr(not(feature = "backend"), expect(dead_code, reason = "only the host makes one"))]
    Live(Box<Operation>),
}

/// Who reads a result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// A hand-written tool, which needs all of it.
    Program,
    /// The same, when it reads a list to its end and so needs the way to the next page.
    Pager,
    /// A script that a model wrote, which needs all of it and the way to the next page.
    Script,
    /// A model. In a batch, the result may have to be fitted again, to the room that the others leave.
    Model { in_batch: bool },
}

impl Audience {
    /// Whether the call comes from code that the operator trusts.
    pub(crate) fn is_program(self) -> bool {
        matches!(self, Self::Program | Self::Pager)
    }

    pub(crate) const MODEL: Self = Self::Model { in_batch: false };
    pub(crate) const BATCH: Self = Self::Model { in_batch: true };
}

/// All that a context needs of its server. The server holds the tools, and the tools take a
/// context, so a context that named the server would close a circle.
pub(crate) trait Dispatcher: Any + Send + Sync {
    fn dispatch(&self, call: UntypedCall) -> BoxFuture<'_, Result<Output>>;
    /// A set of its own, which the caller may add to.
    fn secrets(&self) -> Secrets;
    fn capacity(&self) -> &Capacity;
}

impl<T> Call<T> {
    pub(crate) fn new(cx: &Context, target: Target, arguments: Value) -> Self {
        let untyped =
            UntypedCall { cx: cx.clone(), target, arguments, audience: Audience::Program };
        Self { untyped, result: PhantomData }
    }

    pub(crate) fn for_audience(mut self, audience: Audience) -> Self {
        self.untyped.audience = audience;
        self
    }

    /// The same call, giving the reply as the backend sent it.
    pub fn raw(self) -> Call<Output> {
        Call { untyped: self.untyped, result: PhantomData }
    }
}

impl<T: FromOutput + 'static> IntoFuture for Call<T> {
    type Output = Result<T>;
    type IntoFuture = BoxFuture<'static, Result<T>>;

    fn into_future(self) -> Self::IntoFuture {
        let target = self.untyped.target.clone();
        let reply = self.untyped.send();
        Box::pin(async move { decode(reply.await?, &target) })
    }
}

impl UntypedCall {
    pub(super) fn send(self) -> BoxFuture<'static, Result<Output>> {
        let call = async { self.cx.dispatcher.clone().ok_or_else(no_server)?.dispatch(self).await };
        Box::pin(heavy::movable(Box::pin(call)))
    }
}

pub(crate) fn no_server() -> Error {
    Error::internal("This context has no server; take one from `Server::context`.")
}

pub(super) fn decode<T: FromOutput>(output: Output, target: &Target) -> Result<T> {
    T::from_output(output).map_err(|cause| misfit(target, &cause))
}

fn misfit(target: &Target, cause: &str) -> Error {
    let message = format!(
        "`{}` succeeded, but its reply does not fit its description: {cause}. \
         Pull again, or read the reply with `.raw()`.",
        target.name()
    );
    Error::new(ErrorCode::BackendError, message)
}

impl Target {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Operation(name) => name,
            Self::Tool(name) | Self::Prompt(name) | Self::Resource(name) => name,
            Self::Live(operation) => &operation.name,
        }
    }
}

impl<T> fmt::Debug for Call<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Call").field(&self.untyped.target).finish()
    }
}
