//! The steps of the pipeline that need state or a network, and that others supply.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use mcpgen_catalog::Effect;
use mcpgen_core::error::ErrorExt;
use mcpgen_core::timing::Timing;
use mcpgen_core::{Error, Output, Result};
use serde_json::{Map, Value, json};

use crate::context::conversation::{Conversation, Question, Response};
use crate::context::request::Confirmation;
use crate::context::{BoxFuture, Context};
use crate::tool::ToolKind;

/// The name under which a modern client gets the question about an approval.
pub(crate) const APPROVAL_KEY: &str = "confirm";

/// A call on its way through the pipeline.
#[derive(Debug)]
pub struct Attempt<'a> {
    /// Its caller, its server and its client's request.
    pub cx: &'a Context,
    /// The tool's name.
    pub tool: &'a str,
    /// How the rules bear on the tool.
    pub kind: ToolKind,
    /// What the tool does to data.
    pub effect: Effect,
    /// What the tool is for.
    pub purpose: Purpose<'a>,
    /// As they will be sent; for a refused call, as they came. They are not redacted.
    pub arguments: Map<String, Value>,
    /// The approval that the client brought.
    pub approval: Option<String>,
    /// The work that the client named.
    pub work: Option<String>,
    /// Whether a person must allow it.
    pub needs_approval: bool,
    /// What it costs, unless it is free or already paid for.
    pub price: Option<&'a str>,
    /// Whether a hand-written tool makes it, whose own call has been through the hooks.
    pub is_nested: bool,
    /// Its own time and retries. It stands here so that they outlast a call that is cancelled.
    pub timing: Timing,
    /// Whether it has run so far that something may have been sent. If not, its approval is unused.
    pub may_have_sent: bool,
}

/// What a person who judges a call is told of its tool. A text is empty where there is none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Purpose<'a> {
    /// A one-line summary.
    pub title: &'a str,
    /// What is said beyond that.
    pub description: &'a str,
    /// The HTTP method.
    pub method: &'a str,
    /// The route, or the backend's own name for the function.
    pub path: &'a str,
}

impl Attempt<'_> {
    /// Asks the person at the client. A modern client gets the question in place of this call's
    /// error, and answers by repeating the call, which must ask about the same `approval`.
    pub async fn confirm(&self, message: &str, approval: &str) -> Confirmation {
        let Some(Conversation { user, .. }) = self.cx.conversation() else {
            return Confirmation::Unanswered;
        };
        // A field must be set as well, since some clients accept an empty form without showing it.
        let allow = json!({"type": "boolean", "title": "Allow this call"});
        let form = json!({"type": "object", "properties": {"allow": allow}, "required": ["allow"]});
        let question = Question { key: APPROVAL_KEY, message, form, approval: Some(approval) };
        match user.ask(&question).await {
            Ok(Response::Accepted(answer)) => match answer.get("allow").and_then(Value::as_bool) {
                Some(true) => Confirmation::Yes,
                Some(false) => Confirmation::No,
                None => Confirmation::Unanswered,
            },
            Ok(Response::Declined) => Confirmation::No,
            // Inside a tool, the client would also repeat all that the tool had done by then.
            Ok(Response::OnRepeat) if self.cx.depth == 0 => {
                // If it cannot be sent, the approval waits for a decision by another way.
                let _ = user.defer(&question, self.cx);
                Confirmation::Unanswered
            }
            _ => Confirmation::Unanswered,
        }
    }
}

/// Approvals, works and the journal. Each call ends in `refused` or in its record's `close`.
pub trait CallHooks: Send + Sync {
    /// Whether tools offer the argument `_work`.
    fn offers_work(&self) -> bool;

    /// Decides on a valid call, without using anything up.
    fn open<'a>(&'a self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<Box<dyn CallRecord>>>;

    /// Takes a key until a time, and says whether it was free. Only one of all replicas gets it.
    fn claim<'a>(&'a self, key: &'a str, until: SystemTime) -> BoxFuture<'a, Result<bool>>;

    /// Records a call that was refused before `open`, or by it.
    fn refused<'a>(&'a self, attempt: &'a Attempt<'a>, error: &'a Error) -> BoxFuture<'a, ()>;
}

/// An admitted call. When the tool that made it is cancelled, `close` may be polled only once.
pub trait CallRecord: Send {
    /// Spends the approval and records the intent. The call runs only if this succeeds.
    fn begin<'a>(&'a mut self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>>;

    /// Records how it ended, whether or not it began, and gives back an approval that is unused.
    /// The outcome is redacted.
    fn close<'a>(
        self: Box<Self>,
        attempt: &'a Attempt<'a>,
        outcome: &'a Result<Output>,
    ) -> BoxFuture<'a, ()>;
}

/// Takes payment for tools that have a price.
pub trait PaymentProvider: Send + Sync {
    /// The price in words, for the tool's description; or why it cannot be charged.
    fn describe(&self, price: &str) -> Result<String, String>;

    /// Verifies the payment that came with the call, and keeps other calls from using it.
    fn reserve<'a>(&'a self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<Box<dyn Charge>>>;
}

/// A payment that is reserved. It may be dropped at any point.
pub trait Charge: Send {
    /// The last step before the tool runs, which it does only if this succeeds.
    fn begin<'a>(&'a mut self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>>;

    /// Whether the payment is taken already, however the call ends.
    fn is_taken(&self) -> bool;

    /// Settles or releases the payment, and may withhold the result.
    fn close<'a>(
        self: Box<Self>,
        attempt: &'a Attempt<'a>,
        outcome: Result<Output>,
    ) -> BoxFuture<'a, Result<Output>>;
}

/// As the extension of an error, the object that a client gets in its place, because a payment
/// protocol prescribes its form.
#[derive(Debug)]
pub struct Demand(pub Value);

impl Demand {
    pub(crate) fn of(error: &Error) -> Option<&Value> {
        error.extension().get().map(|Self(demand)| demand)
    }
}

/// A call that has ended, as an [observer](crate::ServerBuilder::observer) is told of it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct FinishedCall<'a> {
    /// Its caller and the shared state.
    pub context: &'a Context,
    /// The tool's name.
    pub tool: &'a str,
    /// `ok`, `cancelled` or the [code](crate::ErrorCode::as_str) of its error.
    pub outcome: &'static str,
    /// How long it took.
    pub duration: Duration,
}

pub(crate) type Observer = Arc<dyn Fn(&FinishedCall<'_>) + Send + Sync>;
