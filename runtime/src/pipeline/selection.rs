//! The argument `_select`, with which a caller chooses the fields that a backend returns.

use mcpgen_catalog::Binding;
use mcpgen_catalog::names::SELECT;
use mcpgen_core::{Error, Output, Result};

use super::{Pipeline, permit};
use crate::context::call::Audience;
use crate::context::{Arguments, Context};
use crate::directory::entry::Entry;

/// Answers a call that only asks what can be selected. Nothing is sent, approved or paid for.
pub(super) fn look_up(
    pipeline: &Pipeline,
    entry: &Entry,
    arguments: &Arguments,
    cx: &Context,
    audience: Audience,
) -> Option<Result<Output>> {
    let (question, (selections, operation)) = (entry.question(arguments)?, entry.selections()?);
    let answer = || selections.look_up(operation, question, pipeline.budget(Some(entry)));
    Some(permit(pipeline, entry, cx, audience).and_then(|()| answer()))
}

/// Refuses a selection that the rules could not hold for. It comes before validation.
pub(super) fn admit(entry: &Entry, arguments: &mut Arguments) -> Result<()> {
    let Some(given) = arguments.get(SELECT) else { return Ok(()) };
    // Models fill in every argument, also those that they do not mean.
    if given.is_null() || given == "" {
        entry.select_schema().map(|_| arguments.shift_remove(SELECT));
        return Ok(());
    }
    let rule = entry.rule();
    let is_refused = match entry.operation().map(|operation| &operation.binding) {
        // Only the other server knows which fields and arguments its selection stands for.
        Some(Binding::Mcp(_)) => {
            rule.select == Some(false) || !rule.mask.is_empty() || !rule.pins.is_empty()
        }
        _ => entry.selections().is_some() && entry.input()?.root()["properties"][SELECT].is_null(),
    };
    match is_refused {
        true => Err(Error::invalid_argument(SELECT, "this tool does not offer it; leave it out")),
        false => Ok(()),
    }
}

/// Checks the selection of valid arguments, and gives the masks that this call needs beside the
/// tool's own.
pub(super) fn check(entry: &Entry, arguments: &Arguments) -> Result<Vec<String>> {
    let Some((selections, operation)) = entry.selections() else { return Ok(Vec::new()) };
    selections.check(operation, arguments, entry.prepared()?.pins.all())?;
    let masks = Vec::from_iter(entry.rule().mask.iter().map(|mask| mcpgen_results::plain(mask)));
    if masks.is_empty() { Ok(masks) } else { selections.masked_paths(operation, arguments, &masks) }
}
