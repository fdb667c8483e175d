//! Running a call that every check has passed.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mcpgen_catalog::names::SELECT;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::output::OutputParts;
use mcpgen_core::secrets::note_redaction;
use mcpgen_core::{Error, ErrorCode, Output, Result};
use serde_json::Value;
use tokio::time::Instant;

use super::questions::{Committing, run_tool};
use super::{Pipeline, RunningCall, contained, inner_calls, page_token, sending};
use crate::context::conversation::Deadline;
use crate::context::{Context, Enclosing};
use crate::directory::entry::{Access, Entry, Implementation};
use crate::directory::own_arguments::OwnValues;
use crate::hooks::Attempt;
use crate::tool::{ToolKind, Typed};

/// How deep tools may call tools. A deeper chain is a tool that calls itself for ever.
pub(super) const MAX_DEPTH: u8 = 16;

/// Stands for no timeout, and is still small enough to add to any instant.
pub(super) const NO_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub(super) fn deadline(pipeline: &Pipeline, entry: &Entry, cx: &Context) -> Instant {
    let own = match &entry.implementation {
        Implementation::Operation { remote, .. } => remote.timeout,
        Implementation::Written { tool, .. } if tool.kind.is_built_in() => {
            tool.timeout.or(Some(NO_TIMEOUT))
        }
        Implementation::Written { tool, .. } => tool.timeout,
    };
    let timeout = entry.rule().timeout.map(|seconds| seconds.0).or(own).unwrap_or(pipeline.timeout);
    let deadline = Instant::now() + timeout.min(NO_TIMEOUT);
    cx.deadline().map_or(deadline, |outer| outer.min(deadline))
}

impl RunningCall<'_> {
    pub(super) async fn execute(&mut self, deadline: Instant, own: &OwnValues) -> Result<Output> {
        let (entry, attempt) = (self.entry, &mut self.attempt);
        match &entry.implementation {
            Implementation::Operation { remote, operation, typed } => {
                let masked = (!entry.rule().mask.is_empty())
                    .then(|| Context { hides_progress_words: true, ..attempt.cx.clone() });
                let (arguments, pins) = (&attempt.arguments, entry.prepared()?.pins.all());
                let extended =
                    own.page.as_ref().map(|it| page_token::extend(operation, arguments, it));
                let extended = extended.transpose()?;
                let (operation, arguments) =
                    extended.as_deref().map_or((operation, arguments), |it| (&it.0, &it.1));
                let reply = remote
                    .call(
                        operation,
                        arguments,
                        pins,
                        deadline,
                        &attempt.timing,
                        masked.as_ref().unwrap_or(attempt.cx),
                    )
                    .await;
                // A protocol may refuse more than its schema says, such as an integer past 64 bits.
                let is_refused = |error: &Error| {
                    error.code() == ErrorCode::InvalidArguments && error.status().is_none()
                };
                // No generated type holds a long number, or knows what the settings supply.
                if let Some(typed) = *typed
                    && !reply.as_ref().is_err_and(is_refused)
                    && entry.prepared()?.supplied.is_empty()
                    && !long_numbers::occur_in(&attempt.arguments)
                {
                    check_against_type(typed, entry, attempt);
                }
                let reply = reply?;
                // A hand-written tool expects the type of the first reply, and can wait as it likes.
                #[cfg(feature = "backend")]
                if !self.audience.is_program() && super::waiting::may_announce(entry, &reply) {
                    let cx = &inner_context(attempt, deadline, Vec::new());
                    let (pipeline, arguments) = (self.pipeline, &attempt.arguments);
                    let waiter = super::waiting::Waiter { pipeline, entry, cx, arguments, own };
                    return Ok(Box::pin(waiter.follow(reply)).await);
                }
                Ok(reply)
            }
            Implementation::Written { .. } if attempt.cx.depth >= MAX_DEPTH => {
                let message = format!("Tools call each other more than {MAX_DEPTH} deep.");
                Err(Error::new(ErrorCode::LimitReached, message))
            }
            Implementation::Written { handler, .. } => {
                let commitment = self.committing.as_ref().and_then(Committing::begun);
                let declared = match entry.access {
                    Access::NeedsApproval => Vec::new(),
                    _ => inner_calls::needing_approval(
                        &self.pipeline.directory,
                        entry,
                        &attempt.cx.caller,
                    )?,
                };
                let has_declared = !declared.is_empty();
                let inner = inner_context(attempt, deadline, declared).inside(commitment);
                let (cancellation, enclosing) =
                    (inner.cancellation.clone(), inner.enclosing.clone());
                let outcome = {
                    let mut running = handler(inner, attempt.arguments.clone());
                    let running = contained(Pin::new(&mut running));
                    run_tool(running, attempt, deadline).await.unwrap_or_else(|cut_off| {
                        cancellation.cancel();
                        Err(cut_off)
                    })
                };
                let mut output = match outcome {
                    Ok(output) => OutputParts::from(output),
                    Err(mut error) => {
                        let own = enclosing.filter(|_| !attempt.kind.is_built_in());
                        if let Some(own) = &own {
                            error = inner_calls::with_writes(error, entry, attempt.cx, own);
                        }
                        return Err(sending::of_function(error, attempt, has_declared, own));
                    }
                };
                if enclosing.is_some_and(|it| it.has_redacted_reply.load(Ordering::Relaxed)) {
                    note_redaction(&mut output);
                }
                Ok(output.into())
            }
        }
    }
}

/// Decodes the arguments as their generated type and encodes them again, only to compare. What is
/// sent is the caller's own JSON, so a type that loses something cannot change a call.
fn check_against_type(typed: Typed, entry: &Entry, attempt: &mut Attempt<'_>) {
    // No generated type has `_select`, since a selection changes the type of the result.
    let has_selection = attempt.arguments.contains_key(SELECT) && entry.select_schema().is_some();
    let selection = has_selection.then(|| attempt.arguments.shift_remove_entry(SELECT)).flatten();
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
    attempt.arguments.extend(selection);
}

/// The context for the calls that this one makes. If it was approved only for the sake of some that
/// it `declared`, the approval covers no other.
fn inner_context(attempt: &Attempt<'_>, deadline: Instant, declared: Vec<String>) -> Context {
    let (cx, outer) = (attempt.cx, attempt.cx.enclosing.as_deref());
    let mut inner = Context {
        cancellation: cx.cancellation.child_token(),
        deadline: Some(Deadline::new(deadline, cx)),
        depth: cx.depth + 1,
        wants_all_headers: false,
        ..cx.clone()
    };
    if !attempt.kind.is_built_in() {
        inner.enclosing = Some(Arc::new(Enclosing {
            approval: attempt.approval.clone(),
            work: attempt.work.clone(),
            is_approved: (attempt.needs_approval && declared.is_empty())
                || outer.is_some_and(|outer| outer.approves(attempt.tool)),
            approved_calls: (outer.iter().flat_map(|outer| outer.approved_calls.clone()))
                .chain(declared)
                .collect(),
            is_paid: attempt.price.is_some() || outer.is_some_and(|outer| outer.is_paid),
            effect: Some(attempt.effect),
            is_forwarder: attempt.kind == ToolKind::Forwarder,
            ..Enclosing::default()
        }));
    }
    inner
}
