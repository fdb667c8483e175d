//! A call that one tool makes to another.

use std::fmt;
use std::marker::PhantomData;

use mcpgen_catalog::Operation;
use serde_json::Value;

use crate::output::Payload;
use crate::server::delivery::Audience;
use crate::server::pipeline;
use crate::tool::BoxFuture;
use crate::{Context, Error, ErrorCode, Model, Output, Result};

/// A call that has not been made yet. Awaiting it passes the server's policy and validation, as a
/// client's call would, and gives a `T`.
#[must_use = "nothing is sent until the call is awaited"]
pub struct Call<T> {
    request: Request,
    result: PhantomData<fn() -> T>,
}

/// The part of a call that has no type, so that little code is compiled for each operation.
struct Request {
    cx: Context,
    target: Target,
    arguments: Value,
    audience: Audience,
}

#[derive(Debug, Clone)]
pub(crate) enum Target {
    /// By its name in the catalog.
    Operation(&'static str),
    /// By the name that clients use.
    Tool(String),
    /// One that the backend has now, and the catalog may lack.
    Live(Box<Operation>),
}

impl<T> Call<T> {
    pub(crate) fn new(cx: &Context, target: Target, arguments: Value) -> Self {
        let request = Request { cx: cx.clone(), target, arguments, audience: Audience::Program };
        Self { request, result: PhantomData }
    }

    pub(crate) fn for_audience(mut self, audience: Audience) -> Self {
        self.request.audience = audience;
        self
    }

    /// The same call, giving the reply as the backend sent it.
    pub fn raw(self) -> Call<Output> {
        Call { request: self.request, result: PhantomData }
    }

    #[doc(hidden)]
    pub fn into_arguments(self) -> Value {
        self.request.arguments
    }
}

impl IntoFuture for Call<Output> {
    type Output = Result<Output>;
    type IntoFuture = BoxFuture<'static, Result<Output>>;

    fn into_future(self) -> Self::IntoFuture {
        self.request.send()
    }
}

impl<T: Model + 'static> IntoFuture for Call<T> {
    type Output = Result<T>;
    type IntoFuture = BoxFuture<'static, Result<T>>;

    fn into_future(self) -> Self::IntoFuture {
        let target = self.request.target.clone();
        let reply = self.request.send();
        Box::pin(async move {
            T::from_json(&as_value(&target, &reply.await?)?)
                .map_err(|cause| misfit(&target, &cause))
        })
    }
}

impl Request {
    fn send(self) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let Self { cx, target, arguments, audience } = self;
            let server = cx.server()?;
            if let Target::Tool(name) = &target {
                server.await_tool(name).await;
            }
            let Some(entry) = server.find(&target, cx.depth) else {
                return Err(pipeline::refuse_unknown(server, &target.to_string(), &cx).await);
            };
            let arguments = match arguments {
                Value::Object(arguments) => arguments,
                Value::Null => serde_json::Map::new(),
                _ => {
                    return Err(Error::invalid_argument("", "the arguments must be a JSON object"));
                }
            };
            pipeline::run(server, &entry, arguments, &cx, audience).await
        })
    }
}

fn as_value(target: &Target, output: &Output) -> Result<Value> {
    match &output.payload {
        Payload::Json(text) => serde_json::from_str(text).map_err(|cause| misfit(target, &cause)),
        Payload::Empty(_) => Ok(Value::Null),
        Payload::Content(pieces) => match pieces.first().and_then(|piece| piece.as_text()) {
            Some(text) if pieces.len() == 1 => Ok(text.into()),
            _ => Err(misfit(target, &"it is not JSON")),
        },
    }
}

fn misfit(target: &Target, cause: &dyn fmt::Display) -> Error {
    let message = format!(
        "`{target}` succeeded, but its reply does not fit its description: {cause}. \
         Pull again, or read the reply with `.raw()`."
    );
    Error::new(ErrorCode::BackendError, message)
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operation(name) => f.write_str(name),
            Self::Tool(name) => f.write_str(name),
            Self::Live(operation) => f.write_str(&operation.name),
        }
    }
}

impl<T> fmt::Debug for Call<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Call").field(&self.request.target).finish()
    }
}
