//! The one way that a call takes, whoever makes it:
//!
//! rate > policy > validate > approval > payment > record intent > execute > guard > shape > record outcome

pub(crate) mod delivery;
#[cfg(feature = "backend")]
mod download;
#[cfg(feature = "backend")]
pub(crate) mod dry_run;
mod execution;
mod guard;
mod inner_calls;
pub(crate) mod limits;
mod page_token;
mod questions;
mod selection;
mod sending;
mod validation;
#[cfg(feature = "backend")]
pub(crate) mod waiting;

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use mcpgen_catalog::{Effect, names};
use mcpgen_core::output::OutputParts;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::text::{Length, head};
use mcpgen_core::{Error, Output, Result, heavy};
use mcpgen_schema::Undeclared;
use serde_json::Value;
use tokio::time::Instant;

use self::guard::{guard_error, guard_output, guard_refusal};
use self::limits::Limiter;
use self::questions::Committing;
use self::validation::Validation;
use crate::context::call::{Audience, Target, UntypedCall};
use crate::context::caller::Caller;
use crate::context::conversation::Deadline;
use crate::context::{Arguments, BoxFuture, Context, enclosing_work};
use crate::directory::Directory;
use crate::directory::entry::{Access, Entry, Implementation};
use crate::directory::own_arguments::OwnValues;
use crate::directory::policy::Asker;
use crate::hooks::{Attempt, CallHooks, CallRecord, Charge, FinishedCall, Observer, Purpose};
use crate::tool::{ToolKind, panicked};

/// Listing, searching or comparing more tools than this is heavy work.
const FEW_TOOLS: usize = 100;

/// What a call needs on its way.
pub(crate) struct Pipeline {
    pub directory: Directory,
    pub limiter: Limiter,
    pub timeout: Duration,
    pub hooks: Option<Arc<dyn CallHooks>>,
    pub observers: Vec<Observer>,
    /// Beside those that each backend has.
    pub secrets: Secrets,
    #[cfg(feature = "backend")]
    pub seal: mcpgen_backend::jobs::Seal,
}

/// One call on its way.
struct RunningCall<'a> {
    pipeline: &'a Pipeline,
    entry: &'a Entry,
    audience: Audience,
    // What it has opened so far, and must close however it ends.
    record: Option<Box<dyn CallRecord>>,
    charge: Option<Box<dyn Charge>>,
    committing: Option<Committing<'a>>,
    attempt: Attempt<'a>,
}

impl Pipeline {
    /// Boxed, so that its large future is compiled once and never moved.
    pub(crate) fn run<'a>(
        &'a self,
        entry: &'a Entry,
        arguments: Arguments,
        cx: &'a Context,
        audience: Audience,
    ) -> BoxFuture<'a, Result<Output>> {
        Box::pin(async move {
            let is_large = heavy::are_large(&arguments);
            if is_large {
                heavy::leave().await;
            }
            let (started, attempt) = (Instant::now(), attempt(entry, arguments, cx));
            let mut call = RunningCall {
                pipeline: self,
                entry,
                audience,
                record: None,
                charge: None,
                committing: None,
                attempt,
            };
            let outcome = until_cancelled(pin!(call.steps(started, is_large)), cx).await;
            let mut outcome = outcome.map_err(|error| guard_refusal(cx, error));

            if let Some(committing) = call.committing {
                committing.end(entry, &call.attempt, &outcome);
            }
            if let Some(charge) = call.charge {
                outcome = charge.close(&call.attempt, outcome).await;
            }
            match (call.record, &self.hooks, &outcome) {
                (Some(record), ..) => record.close(&call.attempt, &outcome).await,
                (None, Some(hooks), Err(error)) => hooks.refused(&call.attempt, error).await,
                _ => {}
            }
            if outcome.is_err() || call.attempt.may_have_sent {
                inner_calls::note_write(entry, cx, &outcome);
            }
            report(self, &call.attempt, &outcome, started);
            outcome
        })
    }

    /// Runs a call that a tool, or the program, makes.
    pub(crate) async fn dispatch(&self, call: UntypedCall) -> Result<Output> {
        let UntypedCall { cx, target, arguments, audience } = call;
        let entry = self.find(&target, &cx, audience).await?;
        self.run(&entry, arguments_of(arguments)?, &cx, audience).await
    }

    /// A name that means no tool counts towards the rate and is refused on the record, like any
    /// other call.
    pub(crate) async fn find(
        &self,
        target: &Target,
        cx: &Context,
        audience: Audience,
    ) -> Result<Arc<Entry>> {
        if let Target::Tool(_) | Target::Prompt(_) | Target::Resource(_) = target {
            self.directory.await_target(target).await;
        }
        let view = self.directory.view(&cx.caller);
        // To a client, a hidden tool does not exist.
        let exists = |entry: &Arc<Entry>| audience.is_program() || !entry.is_hidden();
        if let Some(entry) = view.find(target, cx.depth).filter(exists) {
            return Ok(entry);
        }
        let pass = cx.enclosing.is_none().then(|| self.limiter.enter(&cx.caller, Instant::now()));
        // Secrets go before any cut, since half of one is no longer recognised.
        let mut name = cx.redact(target.name());
        let kind = match target {
            Target::Prompt(_) => ToolKind::Prompt,
            Target::Resource(_) => ToolKind::Resource,
            _ => ToolKind::Ordinary,
        };
        let error = match pass.and_then(Result::err) {
            Some(over_the_rate) => over_the_rate,
            None if kind != ToolKind::Ordinary => view.unknown_item(kind, &name),
            None => (self.turn_for_tools(&cx.caller).await.err())
                .unwrap_or_else(|| view.unknown(target.name())),
        };
        if kind != ToolKind::Ordinary {
            name = format!("{}:{name}", kind.noun());
        }
        let tool = head(&name, Length::Chars(names::MAX_LENGTH));
        tracing::info!(tool, caller = cx.caller.id(), outcome = error.code().as_str(), "call");
        if let Some(hooks) = &self.hooks {
            let attempt = Attempt {
                cx,
                tool,
                kind,
                effect: Effect::Read,
                purpose: Purpose::default(),
                arguments: Arguments::new(),
                approval: None,
                work: enclosing_work(cx).map(str::to_owned),
                needs_approval: false,
                price: None,
                is_nested: cx.enclosing.is_some(),
                timing: Default::default(),
                may_have_sent: false,
            };
            hooks.refused(&attempt, &error).await;
        }
        Err(error)
    }

    /// Comes before any work on every tool, and takes a turn if there are many.
    pub(crate) async fn turn_for_tools(&self, caller: &Caller) -> Result<()> {
        if self.directory.registry().served().nth(FEW_TOOLS).is_none() {
            return Ok(());
        }
        let deadline = Instant::now() + self.timeout.min(execution::NO_TIMEOUT);
        Box::pin(self.limiter.capacity.share(caller.id()).turn(deadline)).await
    }
}

impl RunningCall<'_> {
    async fn steps(&mut self, started: Instant, is_large: bool) -> Result<Output> {
        let Self { pipeline, entry, audience, .. } = *self;
        let attempt = &mut self.attempt;
        let cx = attempt.cx;
        let pass = (!attempt.is_nested)
            .then(|| pipeline.limiter.enter(&cx.caller, started))
            .transpose()?;
        if let Some(answer) = selection::look_up(pipeline, entry, &attempt.arguments, cx, audience)
        {
            return answer;
        }

        let (deadline, own, undeclared) =
            check(pipeline, entry, attempt, audience, is_large).await?;
        let validated = Instant::now();

        self.committing = Committing::admit(attempt)?;
        if let Some(hooks) = &pipeline.hooks {
            self.record = Some(hooks.open(attempt).await?);
        }
        if let (Some(_), Some(payments)) = (attempt.price, &pipeline.directory.policy.payments) {
            self.charge = Some(payments.reserve(attempt).await?);
        }

        // The clock stood still meanwhile, so that a person's time to answer is not the backend's.
        let extended = deadline + validated.elapsed();
        let mut deadline = cx.deadline().map_or(extended, |outer| outer.min(extended));
        // A built-in tool only waits for other calls, which could never start if it held their slots.
        let _permit = match pass.filter(|_| !attempt.kind.is_built_in()) {
            Some(pass) => Some(pass.wait(deadline).await?),
            None => None,
        };
        // A payment cannot be given back, as an approval can.
        if let Implementation::Operation { remote, .. } = &entry.implementation
            && attempt.price.is_some()
        {
            remote.backend.check_is_up_boxed(deadline).await?;
        }
        if let Some(record) = &mut self.record {
            record.begin(attempt).await?;
        }
        if let Some(charge) = &mut self.charge {
            charge.begin(attempt).await?;
            // A slow settlement must not use up the time of the call that it pays for.
            deadline = execution::deadline(pipeline, entry, cx);
        }
        if let Some(committing) = &mut self.committing {
            let has_paid = self.charge.as_ref().is_some_and(|charge| charge.is_taken());
            committing.begin(pipeline, attempt, has_paid).await?;
        }

        let moving = Deadline::new(deadline, cx);
        sending::begin(entry, attempt);
        let mut output = self.execute(deadline, &own).await;
        sending::end(entry, &mut self.attempt, &mut output);
        let output = output.map_err(|error| guard_error(entry, &own, cx, error))?;
        let output = validation::note(output, &undeclared, cx);
        let (bytes, is_read) = (OutputParts::of(&output).size(), entry.effect == Effect::Read);
        cx.share().turn_for_reply(bytes, is_read, moving.now(cx)).await?;
        let output = guard_output(entry, &own, cx, output);
        delivery::deliver(pipeline, entry, cx, output, &self.attempt.arguments, own, audience)
    }
}

/// The steps that use nothing up: policy, pins and validation. They leave the arguments as they
/// will be sent.
async fn check(
    pipeline: &Pipeline,
    entry: &Entry,
    attempt: &mut Attempt<'_>,
    audience: Audience,
    is_large: bool,
) -> Result<(Instant, OwnValues, Undeclared)> {
    let cx = attempt.cx;
    // Policy comes before the schema, so that no error describes a tool the caller may not see.
    permit(pipeline, entry, cx, audience)?;
    let enclosing = cx.enclosing.as_deref();
    let is_approved = |tool: &String| enclosing.is_some_and(|outer| outer.approves(tool));
    let declared = inner_calls::needing_approval(&pipeline.directory, entry, &cx.caller)?;
    attempt.needs_approval |= !declared.iter().all(is_approved);
    // Nobody is asked to approve, or to pay for, a call that lacks the credential to be sent.
    entry.remote().map(|remote| remote.caller_token(cx)).transpose()?;
    let deadline = execution::deadline(pipeline, entry, cx);
    if is_large {
        Box::pin(cx.share().turn(deadline)).await?;
    }
    let prepared = entry.prepared()?;
    let mut own = prepared.own.take(attempt)?;
    // A script that could use an approval would be run again to reach it, with all its writes.
    attempt.approval.take_if(|_| audience == Audience::Script);
    page_token::read(pipeline, entry, cx, &mut own)?;
    page_token::protect_masks(entry, &attempt.arguments)?;
    selection::admit(entry, &mut attempt.arguments)?;
    // The journal wants the arguments of a refused call too.
    let mut arguments = match pipeline.hooks {
        Some(_) => attempt.arguments.clone(),
        None => std::mem::take(&mut attempt.arguments),
    };
    prepared.supplied.remove(&mut arguments, &cx.caller);
    prepared.pins.apply(&mut arguments)?;
    let validation = Validation { entry, cx, audience, is_large, deadline };
    let undeclared = validation.run(&mut arguments).await?;
    own.masked_paths = selection::check(entry, &arguments)?;
    attempt.arguments = arguments;
    Ok((deadline, own, undeclared))
}

fn permit(pipeline: &Pipeline, entry: &Entry, cx: &Context, audience: Audience) -> Result<()> {
    let asker = match audience.is_program() {
        true => Asker::Program { within: cx.enclosing.as_ref().and_then(|outer| outer.effect) },
        false => Asker::Client,
    };
    let refusal = pipeline.directory.policy.refusal_for(asker, entry, &cx.caller);
    refusal.map_or(Ok(()), |refusal| Err(refusal.explain(&entry.name)))
}

fn arguments_of(given: Value) -> Result<Arguments> {
    match given {
        Value::Object(arguments) => Ok(arguments),
        Value::Null => Ok(Arguments::new()),
        _ => Err(Error::invalid_argument("", "the arguments must be a JSON object")),
    }
}

fn attempt<'a>(entry: &'a Entry, arguments: Arguments, cx: &'a Context) -> Attempt<'a> {
    let enclosing = cx.enclosing.as_deref();
    let is_approved = enclosing.is_some_and(|outer| outer.approves(&entry.name));
    let is_paid = enclosing.is_some_and(|outer| outer.is_paid);
    Attempt {
        cx,
        tool: entry.recorded_name(),
        effect: entry.effect,
        purpose: purpose(entry),
        arguments,
        approval: enclosing.and_then(|outer| outer.approval.clone()),
        work: enclosing.and_then(|outer| outer.work.clone()),
        needs_approval: entry.access == Access::NeedsApproval && !is_approved,
        price: entry.price().filter(|_| !is_paid),
        kind: entry.kind(),
        is_nested: enclosing.is_some(),
        timing: Default::default(),
        may_have_sent: false,
    }
}

fn purpose(entry: &Entry) -> Purpose<'_> {
    match &entry.implementation {
        Implementation::Operation { operation, .. } => {
            let (method, path) = operation.binding.route();
            Purpose { title: &operation.title, description: &operation.description, method, path }
        }
        Implementation::Written { tool, .. } => {
            Purpose { title: &tool.title, description: &tool.description, ..Purpose::default() }
        }
    }
}

/// Also turns a panic into an error.
async fn until_cancelled(
    steps: Pin<&mut impl Future<Output = Result<Output>>>,
    cx: &Context,
) -> Result<Output> {
    let cancelled = || Err(Error::internal("The call was cancelled."));
    if cx.is_cancelled() {
        return cancelled();
    }
    tokio::select! {
        // The tool is polled first, so that one waiting on `cancelled` gets to see it.
        biased;
        outcome = contained(steps) => outcome,
        () = cx.cancelled() => cancelled(),
    }
}

async fn contained(mut work: Pin<&mut impl Future<Output = Result<Output>>>) -> Result<Output> {
    poll_fn(|task| {
        catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(task)))
            .unwrap_or_else(|_| Poll::Ready(Err(panicked())))
    })
    .await
}

fn report(pipeline: &Pipeline, attempt: &Attempt<'_>, outcome: &Result<Output>, started: Instant) {
    let Attempt { cx, tool, .. } = *attempt;
    let outcome = match outcome {
        Ok(_) => "ok",
        Err(_) if cx.is_cancelled() => "cancelled",
        Err(error) => error.code().as_str(),
    };
    let duration = started.elapsed();
    let duration_ms = duration.as_micros() as f64 / 1000.0;
    tracing::info!(tool, caller = cx.caller.id(), outcome, duration_ms, "call");
    let call = FinishedCall { context: cx, tool, outcome, duration };
    for observe in &pipeline.observers {
        // The call has been made, so a crash here must not cost the client its answer.
        let _ = catch_unwind(AssertUnwindSafe(|| observe(&call)));
    }
}
