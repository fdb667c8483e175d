//! Running a call that every check has passed.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::Effect;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::delivery::Audience;
use super::entry::{Action, Entry};
use super::oversight::Attempt;
use super::{Server, waiting};
use crate::context::Enclosing;
use crate::tool::{Kind, Typed, Written};
use crate::{Context, Error, ErrorCode, Output, Result};

/// Of tools that call tools; deeper than this is a tool calling itself for ever.
const MAX_DEPTH: u8 = 16;

/// As good as none, and small enough to add to any instant.
const NO_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub(super) fn deadline(server: &Server, entry: &Entry, cx: &Context) -> Instant {
    let own = match &entry.action {
        Action::Operation { remote, .. } => remote.timeout,
        Action::Written { tool, .. } if tool.kind == Kind::Plumbing => {
            tool.timeout.or(Some(NO_TIMEOUT))
        }
        Action::Written { tool, .. } => tool.timeout,
    };
    let timeout = entry.rule().timeout.or(own).unwrap_or(server.0.timeout);
    let deadline = Instant::now() + timeout.min(NO_TIMEOUT);
    cx.deadline.map_or(deadline, |outer| outer.min(deadline))
}

pub(super) async fn execute(
    server: &Server,
    entry: &Entry,
    attempt: &mut Attempt<'_>,
    deadline: Instant,
    audience: Audience,
) -> Result<Output> {
    match &entry.action {
        Action::Operation { remote, operation, typed } => {
            if let Some(typed) = typed {
                pass_through_types(*typed, attempt);
            }
            let reply = remote.call(operation, &attempt.arguments, deadline, attempt.cx).await?;
            // A hand-written tool expects the type of the first reply, and can wait as it likes.
            if audience == Audience::Program || !waiting::may_announce(entry, &reply) {
                return Ok(reply);
            }
            let cx = inner_context(attempt, deadline);
            Ok(Box::pin(waiting::follow(server, entry, reply, &attempt.arguments, &cx)).await)
        }
        Action::Written { tool, .. } => run_function(tool, attempt, deadline).await,
    }
}

/// Runs the generated function. Its types lose nothing, so what comes out is what went in, but for
/// the order of keys. The caller's order is kept, which makes a compiled server send the same
/// bytes as `mcpgen serve`.
fn pass_through_types(typed: Typed, attempt: &mut Attempt<'_>) {
    let given = Value::Object(std::mem::take(&mut attempt.arguments));
    let fault = match typed(attempt.cx, &given) {
        Ok(encoded) if encoded == given => None,
        Ok(_) => Some("they came out changed".to_owned()),
        Err(cause) => Some(cause.to_string()),
    };
    if let Some(fault) = fault {
        tracing::warn!(
            tool = attempt.tool,
            fault,
            "valid arguments did not fit their generated type, and are sent as they were given",
        );
    }
    if let Value::Object(arguments) = given {
        attempt.arguments = arguments;
    }
}

async fn run_function(tool: &Written, attempt: &Attempt<'_>, deadline: Instant) -> Result<Output> {
    if attempt.cx.depth >= MAX_DEPTH {
        let message = format!("Tools call each other more than {MAX_DEPTH} deep.");
        return Err(Error::new(ErrorCode::LimitReached, message));
    }
    let inner = inner_context(attempt, deadline);
    let cancellation = inner.cancellation.clone();
    let running = (tool.handler)(inner, attempt.arguments.clone());
    timeout_at(deadline, running).await.unwrap_or_else(|_| {
        cancellation.cancel();
        Err(timed_out(attempt))
    })
}

/// The context for the calls that this one makes.
fn inner_context(attempt: &Attempt<'_>, deadline: Instant) -> Context {
    let cx = attempt.cx;
    Context {
        cancellation: cx.cancellation.child_token(),
        deadline: Some(deadline),
        depth: cx.depth + 1,
        enclosing: if attempt.is_plumbing {
            cx.enclosing.clone()
        } else {
            Some(enclosing(attempt))
        },
        ..cx.clone()
    }
}

fn enclosing(attempt: &Attempt<'_>) -> Arc<Enclosing> {
    let outer = attempt.cx.enclosing.as_deref();
    Arc::new(Enclosing {
        approval: attempt.approval.clone(),
        work: attempt.work.clone(),
        is_approved: attempt.needs_approval || outer.is_some_and(|outer| outer.is_approved),
        is_paid: attempt.price.is_some() || outer.is_some_and(|outer| outer.is_paid),
    })
}

fn timed_out(attempt: &Attempt<'_>) -> Error {
    let reads = attempt.effect == Effect::Read;
    let advice = if reads {
        "Try again, or ask for less."
    } else {
        "Its outcome is unknown: check before calling it again."
    };
    Error::new(ErrorCode::Timeout, format!("`{}` did not finish in time. {advice}", attempt.tool))
        .with_retryable(reads)
}
