//! The one way that a call takes, whoever makes it:
//!
//! rate > policy > validate > approval > payment > record intent > execute > shape > record outcome

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::Poll;

use mcpgen_catalog::Effect;
use tokio::time::Instant;

use super::delivery::{self, Audience};
use super::entry::{Entry, Standing};
use super::oversight::{Attempt, Case, Charge, Finished};
use super::registry::MAX_NAME_CHARS;
use super::{Server, execution};
use crate::tool::{Arguments, BoxFuture, Kind};
use crate::{Context, Error, Output, Result};

/// What a call has opened so far, and must close however it ends.
#[derive(Default)]
struct Opened {
    case: Option<Box<dyn Case>>,
    charge: Option<Box<dyn Charge>>,
}

/// Boxed, so that its large future is compiled once and never moved.
pub(crate) fn run<'a>(
    server: &'a Server,
    entry: &'a Entry,
    arguments: Arguments,
    cx: &'a Context,
    audience: Audience,
) -> BoxFuture<'a, Result<Output>> {
    Box::pin(from_start_to_end(server, entry, arguments, cx, audience))
}

/// A name that means no tool is refused on the record, like any other call.
pub(crate) async fn refuse_unknown(server: &Server, name: &str, cx: &Context) -> Error {
    let error = server.unknown(name, &cx.caller);
    let tool: String = cx.redact(name).chars().take(MAX_NAME_CHARS).collect();
    tracing::info!(tool, caller = cx.caller.id(), outcome = error.code().as_str(), "call");
    if let Some(oversight) = &server.0.oversight {
        let attempt = Attempt {
            cx,
            tool: &tool,
            effect: Effect::Read,
            arguments: Arguments::new(),
            approval: None,
            work: cx.work().map(str::to_owned),
            needs_approval: false,
            price: None,
            is_plumbing: false,
            is_nested: cx.enclosing.is_some(),
        };
        oversight.refused(&attempt, &error).await;
    }
    error
}

async fn from_start_to_end(
    server: &Server,
    entry: &Entry,
    arguments: Arguments,
    cx: &Context,
    audience: Audience,
) -> Result<Output> {
    let started = Instant::now();
    let mut attempt = attempt(entry, arguments, cx);
    let mut opened = Opened::default();

    let outcome = {
        let steps = pin!(steps(server, entry, &mut attempt, &mut opened, audience, started));
        until_cancelled(steps, cx).await
    };
    let mut outcome = outcome.or_else(|error| delivery::refuse(server, entry, error));

    if let Some(charge) = opened.charge {
        outcome = charge.close(&attempt, outcome).await;
    }
    match (opened.case, &server.0.oversight, &outcome) {
        (Some(case), ..) => case.close(&attempt, &outcome).await,
        (None, Some(oversight), Err(error)) => oversight.refused(&attempt, error).await,
        _ => {}
    }
    report(server, &attempt, &outcome, started);
    outcome
}

async fn steps(
    server: &Server,
    entry: &Entry,
    attempt: &mut Attempt<'_>,
    opened: &mut Opened,
    audience: Audience,
    started: Instant,
) -> Result<Output> {
    let cx = attempt.cx;
    let ticket =
        (!attempt.is_nested).then(|| server.0.limiter.enter(&cx.caller, started)).transpose()?;

    // Policy comes before the schema, so that no error describes a tool the caller may not see.
    if let Some(refusal) = server.refusal(entry, &cx.caller) {
        return Err(refusal.explain(&entry.name));
    }
    let fields = validate(server, entry, attempt)?;

    if let Some(oversight) = &server.0.oversight {
        opened.case = Some(oversight.open(attempt).await?);
    }
    if let (Some(_), Some(cashier)) = (attempt.price, &server.0.curation.cashier) {
        opened.charge = Some(cashier.hold(attempt).await?);
    }

    // The clock starts here, so that a person's time to answer is not the backend's.
    let mut deadline = execution::deadline(server, entry, cx);
    // Plumbing only waits for other calls, which could never start if it held their slots.
    let _turn = match ticket.filter(|_| !attempt.is_plumbing) {
        Some(ticket) => Some(ticket.wait(deadline).await?),
        None => None,
    };
    if let Some(case) = &mut opened.case {
        case.begin(attempt).await?;
    }
    if let Some(charge) = &mut opened.charge {
        charge.begin(attempt).await?;
        // A slow settlement must not use up the time of the call that it pays for.
        deadline = execution::deadline(server, entry, cx);
    }

    let output = execution::execute(server, entry, attempt, deadline, audience).await?;
    delivery::deliver(server, entry, output, &attempt.arguments, fields, audience)
}

fn attempt<'a>(entry: &'a Entry, arguments: Arguments, cx: &'a Context) -> Attempt<'a> {
    let enclosing = cx.enclosing.as_deref();
    let is_approved = enclosing.is_some_and(|outer| outer.is_approved);
    let is_paid = enclosing.is_some_and(|outer| outer.is_paid);
    Attempt {
        cx,
        tool: &entry.name,
        effect: entry.effect,
        arguments,
        approval: enclosing.and_then(|outer| outer.approval.clone()),
        work: enclosing.and_then(|outer| outer.work.clone()),
        needs_approval: entry.standing == Standing::NeedsApproval && !is_approved,
        price: entry.price().filter(|_| !is_paid),
        is_plumbing: entry.kind() == Kind::Plumbing,
        is_nested: enclosing.is_some(),
    }
}

/// Leaves the arguments as they will be sent, and returns the fields that the caller selected.
fn validate(
    server: &Server,
    entry: &Entry,
    attempt: &mut Attempt<'_>,
) -> Result<Option<Vec<String>>> {
    let plan = entry.plan()?;
    let own = plan.own.take(&mut attempt.arguments)?;
    attempt.approval = own.approval.or(attempt.approval.take());
    attempt.work = attempt.work.take().or(own.work);

    // The journal wants the arguments of a refused call too.
    let mut arguments = match server.0.oversight {
        Some(_) => attempt.arguments.clone(),
        None => std::mem::take(&mut attempt.arguments),
    };
    plan.pins.apply(&mut arguments)?;
    attempt.arguments = plan.checker.prepare(arguments)?;
    Ok(own.fields)
}

/// Also turns a panic into an error. Its message is left to the panic hook, for the operator.
async fn until_cancelled(
    mut steps: Pin<&mut impl Future<Output = Result<Output>>>,
    cx: &Context,
) -> Result<Output> {
    let cancelled = || Err(Error::internal("The call was cancelled."));
    if cx.is_cancelled() {
        return cancelled();
    }
    let contained = poll_fn(|task| {
        catch_unwind(AssertUnwindSafe(|| steps.as_mut().poll(task)))
            .unwrap_or_else(|_| Poll::Ready(Err(Error::panicked())))
    });
    tokio::select! {
        // The tool is polled first, so that one waiting on `cancelled` gets to see it.
        biased;
        outcome = contained => outcome,
        () = cx.cancelled() => cancelled(),
    }
}

fn report(server: &Server, attempt: &Attempt<'_>, outcome: &Result<Output>, started: Instant) {
    let Attempt { cx, tool, .. } = *attempt;
    let outcome = match outcome {
        Ok(_) => "ok",
        Err(_) if cx.is_cancelled() => "cancelled",
        Err(error) => error.code().as_str(),
    };
    let duration = started.elapsed();
    let duration_ms = duration.as_micros() as f64 / 1000.0;
    tracing::info!(tool, caller = cx.caller.id(), outcome, duration_ms, "call");
    server
        .0
        .observers
        .iter()
        .for_each(|observe| observe(&Finished { cx, tool, outcome, duration }));
}
