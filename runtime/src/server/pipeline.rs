//! The one way that a call takes, whoever makes it.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;

use mcpgen_catalog::Effect;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::Server;
use super::entry::{Action, Entry};
use crate::backend::CallScope;
use crate::tool::{Arguments, Handler, Typed};
use crate::{Context, Error, ErrorCode, Output, Result};

/// Of tools that call tools; deeper than this is a tool calling itself for ever.
const MAX_DEPTH: u8 = 16;

pub(crate) async fn run(
    server: &Server,
    entry: &Entry,
    arguments: Arguments,
    cx: &Context,
) -> Result<Output> {
    let started = Instant::now();
    let own_deadline = started + server.0.timeout;
    let deadline = cx.deadline.map_or(own_deadline, |outer| outer.min(own_deadline));

    let steps = async {
        // Policy comes first, so that no error describes a tool that the caller may not see.
        server.policy().admit(entry, &cx.caller).map_err(|refusal| refusal.explain(&entry.name))?;
        let arguments = entry.checker()?.prepare(arguments)?;
        execute(entry, arguments, deadline, cx).await
    };
    let outcome = until_cancelled(contain_panic(steps), cx).await;
    let outcome = (server.registry().backends())
        .fold(outcome, |outcome, backend| backend.secrets().redact(outcome));

    tracing::info!(
        tool = entry.name,
        caller = cx.caller.id(),
        outcome = outcome.as_ref().map_or_else(|error| error.code().as_str(), |_| "ok"),
        duration_ms = started.elapsed().as_micros() as f64 / 1000.0,
        "call",
    );
    outcome
}

async fn execute(
    entry: &Entry,
    arguments: Arguments,
    deadline: Instant,
    cx: &Context,
) -> Result<Output> {
    match &entry.action {
        Action::Operation { remote, operation, typed } => {
            let arguments = match typed {
                Some(typed) => through_types(*typed, arguments, entry, cx),
                None => arguments,
            };
            let scope = CallScope {
                deadline,
                progress: &cx.progress,
                token: None,
                trace: &cx.exchange.trace,
                timing: &cx.exchange.timing,
            };
            // Boxed, since this future is large and every step above would carry and move it.
            Box::pin(remote.backend.call(operation, &arguments, scope)).await
        }
        Action::Written { tool, .. } => {
            run_handler(&tool.handler, entry, arguments, deadline, cx).await
        }
    }
}

/// Runs the generated function. Its types lose nothing, so what comes out is what went in, but for
/// the order of keys. The caller's order is kept, which makes a compiled server send the same
/// bytes as `mcpgen serve`.
fn through_types(typed: Typed, arguments: Arguments, entry: &Entry, cx: &Context) -> Arguments {
    let given = Value::Object(arguments);
    let fault = match typed(cx, &given) {
        Ok(encoded) if encoded == given => None,
        Ok(_) => Some("they came out changed".to_owned()),
        Err(cause) => Some(cause.to_string()),
    };
    if let Some(fault) = fault {
        tracing::warn!(
            tool = entry.name,
            fault,
            "valid arguments did not fit their generated type, and are sent as they were given",
        );
    }
    match given {
        Value::Object(arguments) => arguments,
        _ => Arguments::new(),
    }
}

async fn run_handler(
    handler: &Handler,
    entry: &Entry,
    arguments: Arguments,
    deadline: Instant,
    cx: &Context,
) -> Result<Output> {
    if cx.depth >= MAX_DEPTH {
        let message = format!("Tools call each other more than {MAX_DEPTH} deep.");
        return Err(Error::new(ErrorCode::LimitReached, message));
    }
    let cancellation = cx.cancellation.child_token();
    let inner = Context {
        cancellation: cancellation.clone(),
        deadline: Some(deadline),
        depth: cx.depth + 1,
        ..cx.clone()
    };
    timeout_at(deadline, handler(inner, arguments)).await.unwrap_or_else(|_| {
        cancellation.cancel();
        Err(timed_out(entry))
    })
}

fn timed_out(entry: &Entry) -> Error {
    let reads = entry.effect == Effect::Read;
    let advice = if reads {
        "Try again, or ask for less."
    } else {
        "Its outcome is unknown: check before calling it again."
    };
    Error::new(ErrorCode::Timeout, format!("`{}` did not finish in time. {advice}", entry.name))
        .with_retryable(reads)
}

async fn until_cancelled(
    steps: impl Future<Output = Result<Output>>,
    cx: &Context,
) -> Result<Output> {
    let cancelled = || Err(Error::internal("The call was cancelled."));
    if cx.is_cancelled() {
        return cancelled();
    }
    tokio::select! {
        // The tool is polled first, so that one waiting on `cancelled` gets to see it.
        biased;
        outcome = steps => outcome,
        () = cx.cancelled() => cancelled(),
    }
}

/// The panic's message is left to the panic hook: it is for the operator, not for the model.
async fn contain_panic(steps: impl Future<Output = Result<Output>>) -> Result<Output> {
    let mut steps = pin!(steps);
    poll_fn(|task| {
        catch_unwind(AssertUnwindSafe(|| steps.as_mut().poll(task)))
            .unwrap_or_else(|_| Poll::Ready(Err(Error::panicked())))
    })
    .await
}
