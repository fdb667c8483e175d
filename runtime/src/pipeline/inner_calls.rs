//! What a hand-written tool's call has to do with the calls that the tool makes.

use mcpgen_catalog::Effect;
use mcpgen_core::error::ErrorExt;
use mcpgen_core::{Error, ErrorCode, Output, Result};
use serde_json::json;

use super::execution::MAX_DEPTH;
use crate::context::caller::Caller;
use crate::context::{Context, Enclosing};
use crate::directory::Directory;
use crate::directory::entry::{Access, Entry};
use crate::directory::policy::Asker;

const IN_DOUBT: &str = " (its outcome is unknown)";

/// An error names this many of the writes that came before it.
const MAX_NAMED_WRITES: usize = 20;

/// Which of the calls that a tool declares need approval. It fails if the rules forbid one, so that
/// the tool does not stop half-way.
pub(super) fn needing_approval(
    directory: &Directory,
    tool: &Entry,
    caller: &Caller,
) -> Result<Vec<String>> {
    if tool.written().is_none_or(|tool| tool.calls.is_empty()) {
        return Ok(Vec::new());
    }
    let (registry, mut needing) = (directory.registry(), Vec::new());
    let mut callers = vec![tool];
    for _ in 0..MAX_DEPTH {
        for outer in std::mem::take(&mut callers) {
            for name in outer.written().iter().flat_map(|tool| &tool.calls) {
                let Some(inner) = registry.declared(name) else { continue };
                let asker = Asker::Program { within: Some(outer.effect) };
                if let Some(refusal) = directory.policy.refusal_for(asker, inner, caller) {
                    let advice = format!("`{}` needs it, and so was not started.", tool.name);
                    return Err(refusal.explain(&inner.name).with_advice(&advice));
                }
                needing.extend((inner.access == Access::NeedsApproval).then(|| inner.name.clone()));
                if !callers.iter().any(|known| std::ptr::eq(*known, &**inner)) {
                    callers.push(inner);
                }
            }
        }
    }
    Ok(needing)
}

/// Keeps a call that a tool made, for the case that the tool fails later.
pub(super) fn note_write(entry: &Entry, cx: &Context, outcome: &Result<Output>) {
    let Some(outer) = cx.enclosing.as_ref().filter(|_| entry.effect != Effect::Read) else {
        return;
    };
    match outcome {
        Ok(_) => outer.writes().push(entry.name.clone()),
        Err(error) if error.is_in_doubt() => {
            outer.writes().push(format!("{}{IN_DOUBT}", entry.name))
        }
        Err(_) => {}
    }
}

/// The error of a tool that ran in `cx`, with the writes that its `own` calls had made by then.
pub(super) fn with_writes(error: Error, tool: &Entry, cx: &Context, own: &Enclosing) -> Error {
    let mut writes = own.writes().clone();
    // The error speaks of that one itself.
    writes.pop_if(|last| error.is_in_doubt() && last.ends_with(IN_DOUBT));
    if writes.is_empty() {
        return error;
    }
    cx.enclosing.iter().for_each(|outer| outer.writes().extend(writes.clone()));
    after_writes(error, tool, &writes)
}

fn after_writes(error: Error, tool: &Entry, writes: &[String]) -> Error {
    let (name, is_idempotent) = (&tool.name, tool.written().is_some_and(|tool| tool.idempotent));
    let named = &writes[..writes.len().min(MAX_NAMED_WRITES)];
    let others = match writes.len() - named.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let done = format!(
        "`{name}` stopped part-way, after writes that stand: {}{others}.",
        named.join(", ")
    );
    let again = match is_idempotent {
        true => "It is safe to call it again.",
        false => "Calling it again would repeat them, so look at their effect first.",
    };
    let cause = match error.approval().filter(|_| error.code() == ErrorCode::NeedsApproval) {
        Some(id) => {
            tracing::warn!(
                tool = name,
                "it needed approval after it had written; with `#[mcp_tool(calls(...))]` that is asked first",
            );
            let place = error.approval_url().map(|url| format!(" ({url})")).unwrap_or_default();
            format!(
                r#"Its next step waits for a person, as approval {id}{place}. A new call gets past that step with "_approval": "{id}"."#
            )
        }
        None => format!("The step that failed says: {error}"),
    };
    let mut details = error.details().cloned().unwrap_or_else(|| json!({}));
    details.as_object_mut().map(|details| details.insert("writes".into(), named.into()));
    let (code, is_retryable) = (error.code(), error.is_retryable() && is_idempotent);
    let error = error.reworded(code, format!("{done} {again} {cause}"));
    error.with_retryable(is_retryable).with_details(details)
}
