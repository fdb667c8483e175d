//! Whether a call may have sent anything, and so has used its approval.
//!
//! Once a call runs, it has. Only an error that is marked as unsent shows otherwise, so a
//! cancellation, a panic and a backend of the user's own all count as sent.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mcpgen_catalog::Effect;
use mcpgen_core::error::ErrorExt;
use mcpgen_core::{Error, ErrorCode, Output, Result};

use crate::context::Enclosing;
use crate::directory::entry::{Access, Entry};
use crate::hooks::Attempt;
use crate::tool::ToolKind;

pub(super) fn begin(entry: &Entry, attempt: &mut Attempt<'_>) {
    attempt.may_have_sent = true;
    outer_count(entry, attempt).map(|count| count.fetch_add(1, Ordering::Relaxed));
}

pub(super) fn end(entry: &Entry, attempt: &mut Attempt<'_>, outcome: &mut Result<Output>) {
    if outcome.as_mut().is_err_and(Error::take_unsent) {
        attempt.may_have_sent = false;
        outer_count(entry, attempt).map(|count| count.fetch_sub(1, Ordering::Relaxed));
    }
}

/// The error of a tool's function, marked as unsent if that is true of the tool's whole call.
///
/// A function can act by means that we do not see. So its `own` calls settle it only where the
/// approval is for nothing else: for the calls that it declared, or for the one that it forwards.
pub(super) fn of_function(
    mut error: Error,
    attempt: &Attempt<'_>,
    has_declared: bool,
    own: Option<Arc<Enclosing>>,
) -> Error {
    let is_marked = error.take_unsent();
    // The tool goes on with its approval once the question is answered.
    let will_resume = error.code() == ErrorCode::NeedsAnswer
        || attempt.cx.conversation().is_some_and(|it| it.stopped.is_cancelled());
    // A task that still holds the function's context may yet make a call.
    let made_none = own.and_then(Arc::into_inner).is_some_and(|own| own.sendings.into_inner() == 0);
    let is_unsent = match attempt.kind {
        // Only a mount's function, which makes one request, gives such an error.
        ToolKind::Prompt | ToolKind::Resource => is_marked,
        kind => made_none && (has_declared || kind == ToolKind::Forwarder),
    };
    if is_unsent && !will_resume && !error.is_in_doubt() { error.unsent() } else { error }
}

/// The count of the tool that makes this call, unless it is a read that anyone may make.
fn outer_count<'a>(entry: &Entry, attempt: &Attempt<'a>) -> Option<&'a AtomicUsize> {
    let outer = attempt.cx.enclosing.as_deref()?;
    let is_free_read = entry.effect == Effect::Read
        && entry.access != Access::NeedsApproval
        && entry.written().is_none()
        && !outer.is_forwarder;
    (!is_free_read).then_some(&outer.sendings)
}
