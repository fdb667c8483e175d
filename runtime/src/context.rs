//! What a tool can see of the call that it serves.

use std::any::{Any, type_name};
use std::fmt;
use std::sync::Arc;

use mcpgen_catalog::Operation;
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::call::Target;
use crate::exchange::Exchange;
use crate::progress::Progress;
use crate::{Call, Caller, Error, Model, Output, Result, Server};

/// The call that a tool serves: who makes it, whether it is still wanted, and the way to other tools.
///
/// In a unit test, [`Context::default`] stands for a call outside any server, and
/// [`Server::context`] for one inside.
#[derive(Clone, Default)]
pub struct Context {
    pub(crate) server: Option<Server>,
    pub(crate) state: State,
    pub(crate) caller: Caller,
    pub(crate) cancellation: CancellationToken,
    pub(crate) progress: Progress,
    /// Set while a tool runs, so that the calls it makes end no later than it does.
    pub(crate) deadline: Option<Instant>,
    /// How many tools stand between the client and this call.
    pub(crate) depth: u8,
    /// Set inside any tool that is not plumbing.
    pub(crate) enclosing: Option<Arc<Enclosing>>,
    pub(crate) exchange: Arc<Exchange>,
}

/// What a tool's own call settles for the calls that it makes.
#[derive(Default)]
pub(crate) struct Enclosing {
    /// An approval that the client brought, for whichever call turns out to need it.
    pub approval: Option<String>,
    pub work: Option<String>,
    /// A person allowed the tool's call, and with it whatever the tool does.
    pub is_approved: bool,
    /// The tool's call was paid for, and with it whatever the tool does.
    pub is_paid: bool,
}

/// Values that tools share, one of each type.
#[derive(Clone, Default)]
pub(crate) struct State(Arc<Vec<Arc<dyn Any + Send + Sync>>>);

impl State {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        let values = Arc::make_mut(&mut self.0);
        values.retain(|held| !held.is::<T>());
        values.push(Arc::new(value));
    }

    pub(crate) fn get<T: 'static>(&self) -> Option<&T> {
        self.0.iter().find_map(|held| held.downcast_ref())
    }
}

impl Context {
    /// Who makes the call.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The value of this type that was given to [`ServerBuilder::state`](crate::ServerBuilder::state).
    pub fn state<T: Send + Sync + 'static>(&self) -> Result<&T> {
        self.state.get().ok_or_else(|| {
            let name = type_name::<T>();
            Error::internal(format!(
                "The server holds no `{name}`; give it one with `.state(...)`."
            ))
        })
    }

    /// Tells the client how far the call has come, if it asked. `done` must grow to be reported.
    pub fn progress(&self, done: f64, total: Option<f64>) {
        self.progress.report(done, total, None);
    }

    /// As [`progress`](Self::progress), with words for a person.
    pub fn progress_message(&self, done: f64, total: Option<f64>, message: impl Into<String>) {
        self.progress.report(done, total, Some(message.into()));
    }

    /// Whether the client gave up or the time ran out.
    ///
    /// An async tool is then dropped at its next `await`. A plain function, or a task that a tool
    /// spawned, has to look here.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Completes when the call [is cancelled](Self::is_cancelled).
    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }

    /// Calls one of the backend's operations, even one that a hand-written tool replaces.
    /// Generated functions do this with the right types.
    pub fn operation<T>(&self, name: &'static str, arguments: &impl Model) -> Call<T> {
        Call::new(self, Target::Operation(name), arguments.to_json())
    }

    /// Calls any tool of this server by the name that clients use.
    pub fn call(&self, tool: impl Into<String>, arguments: Value) -> Call<Output> {
        Call::new(self, Target::Tool(tool.into()), arguments)
    }

    /// The server that runs the call.
    pub fn server(&self) -> Result<&Server> {
        self.server.as_ref().ok_or_else(|| {
            Error::internal("This context has no server; take one from `Server::context`.")
        })
    }

    /// Calls an operation that was learnt at run time, under the rules for a tool like it.
    #[doc(hidden)]
    pub fn call_operation(&self, operation: Operation, arguments: Value) -> Call<Output> {
        Call::new(self, Target::Live(Box::new(operation)), arguments)
    }

    /// The same context with one more shared value.
    #[must_use]
    pub fn with_state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.state.insert(value);
        self
    }

    /// The same context for another caller.
    #[must_use]
    pub fn with_caller(mut self, caller: Caller) -> Self {
        self.caller = caller;
        self
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("caller", &self.caller.id()).finish_non_exhaustive()
    }
}
