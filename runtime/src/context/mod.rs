//! What a tool can see of the call that it serves.

pub(crate) mod ask;
pub(crate) mod call;
pub(crate) mod caller;
pub(crate) mod conversation;
pub(crate) mod forwarded;
mod met_secrets;
pub(crate) mod pages;
pub(crate) mod reply;
pub(crate) mod request;

use std::any::{Any, type_name};
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mcpgen_catalog::Effect;
pub use mcpgen_core::BoxFuture;
use mcpgen_core::capacity::Share;
use mcpgen_core::progress::Progress;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::text::{Length, cut};
use mcpgen_core::{Error, Model, Output, Result};
use serde_json::{Map, Value};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::call::{Call, Dispatcher, Target};
use self::caller::Caller;
use self::conversation::{Commitment, Deadline};
use self::request::ClientRequest;

const MAX_PROGRESS_MESSAGE: Length = Length::Chars(4000);

/// A call's arguments: the members of one JSON object.
pub(crate) type Arguments = Map<String, Value>;

/// The call that a tool serves: who makes it, whether it is still wanted, and the way to other tools.
///
/// In a unit test, [`Context::default`] stands for a call outside any server, and
/// [`Server::context`](crate::Server::context) for one inside.
#[derive(Clone, Default)]
pub struct Context {
    pub(crate) dispatcher: Option<Arc<dyn Dispatcher>>,
    pub(crate) state: State,
    pub(crate) caller: Caller,
    pub(crate) cancellation: CancellationToken,
    pub(crate) progress: Progress,
    /// Set while the backend of a masked tool runs, since no mask can read its words.
    pub(crate) hides_progress_words: bool,
    /// Set for one call, whose program asked for the headers of its reply.
    pub(crate) wants_all_headers: bool,
    /// Set while a tool runs, so that the calls it makes end no later than it does.
    pub(crate) deadline: Option<Deadline>,
    /// Those of the tools that this call runs inside.
    pub(crate) commitments: Vec<Arc<Commitment>>,
    /// How many tools stand between the client and this call.
    pub(crate) depth: u8,
    /// Set inside any tool that is not built in.
    pub(crate) enclosing: Option<Arc<Enclosing>>,
    pub(crate) request: Arc<ClientRequest>,
}

/// What a tool's own call settles for the calls that it makes.
#[derive(Default)]
pub(crate) struct Enclosing {
    /// An approval that the client brought, for whichever call turns out to need it.
    pub approval: Option<String>,
    pub work: Option<String>,
    /// A person allowed the tool's call, and with it whatever the tool does.
    pub is_approved: bool,
    /// The calls that it declared, where only those made a person have to allow it.
    pub approved_calls: Vec<String>,
    /// The tool's call was paid for, and with it whatever the tool does.
    pub is_paid: bool,
    /// Set once the tool has been given a reply that lost a secret, which its result may repeat.
    pub has_redacted_reply: AtomicBool,
    /// What the tool does to data. A job's later looks have none.
    pub effect: Option<Effect>,
    /// Whether it passes on arguments that a model wrote, to the tool that the model names.
    pub is_forwarder: bool,
    /// The tools whose writes it has made so far.
    pub writes: Mutex<Vec<String>>,
    /// How many of its calls may have sent something that an approval could be for.
    pub sendings: AtomicUsize,
}

impl Enclosing {
    /// Whether a call of this tool needs no approval of its own.
    pub(crate) fn approves(&self, tool: &str) -> bool {
        self.is_approved || self.approved_calls.iter().any(|name| name == tool)
    }

    pub(crate) fn writes(&self) -> MutexGuard<'_, Vec<String>> {
        self.writes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The server's secrets, those of all its backends, and the caller's own credential.
pub fn secrets_of(cx: &Context) -> Secrets {
    let secrets = cx.dispatcher.as_ref().map(|server| server.secrets()).unwrap_or_default();
    cx.caller.backend_token().inspect(|token| secrets.add(token));
    let forwarded = cx.caller.forwarded().iter().filter(|header| header.is_secret);
    forwarded.for_each(|header| secrets.add(&header.value));
    cx.request.met_secrets.add_to(&secrets);
    caller::kept_credential(&cx.caller).inspect(|kept| kept.hide_in(&secrets));
    secrets
}

/// When the running tool must be over. Outside one, no time is left.
pub fn deadline_of(cx: &Context) -> Instant {
    cx.deadline().unwrap_or_else(Instant::now)
}

/// The W3C trace headers to pass on.
pub fn trace_headers_of(cx: &Context) -> impl Iterator<Item = (&str, &str)> {
    cx.request.trace.iter().map(|(name, value)| (*name, value.as_str()))
}

/// Inside a tool, the work that its own call is part of.
pub fn enclosing_work(cx: &Context) -> Option<&str> {
    cx.enclosing.as_ref()?.work.as_deref()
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

    /// The same values, in a list whose clones are counted apart from this one's.
    pub(crate) fn copy(&self) -> Self {
        Self(Arc::new(self.0.to_vec()))
    }

    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Context {
    /// Who makes the call.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The value of this type that was given to [`ServerBuilder::state`](crate::ServerBuilder::state).
    pub fn state<T: Send + Sync + 'static>(&self) -> Result<&T> {
        self.state.0.iter().find_map(|held| held.downcast_ref()).ok_or_else(|| {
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

    /// As [`progress`](Self::progress), with words for a person. They are redacted, and cut
    /// after 4,000 characters.
    pub fn progress_message(&self, done: f64, total: Option<f64>, message: impl Into<String>) {
        // Secrets go before the cut, since half of one is no longer recognised.
        let message =
            cut(&self.redact(&message.into()), MAX_PROGRESS_MESSAGE, "… (cut)").into_owned();
        self.progress.report(done, total, Some(message).filter(|_| !self.hides_progress_words));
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

    /// The text without the server's secrets and the caller's own credential, for logs.
    pub fn redact(&self, text: &str) -> String {
        secrets_of(self).redact_text(text).into_owned()
    }

    /// The caller's part of what the server can spare for large calls.
    pub(crate) fn share(&self) -> Share<'_> {
        let server = self.dispatcher.as_ref();
        server.map(|server| server.capacity().share(self.caller.id())).unwrap_or_default()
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
