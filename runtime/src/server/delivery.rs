//! What happens to an outcome on its way out: secrets and masks for all, and a fit for a model.

use serde_json::{Value, json};

use super::Server;
use super::entry::Entry;
use crate::paging::Pager;
use crate::shape::{self, Shape};
use crate::tool::{Arguments, Kind};
use crate::{Error, Output, Result};

/// Where clients start to cut results themselves, or to put them in files.
const MAX_RESULT_CHARS: usize = 25_000;

/// Who reads a result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// A hand-written tool, which needs all of it.
    Program,
    /// A model, which gets this many results at once.
    Model { share: usize },
}

impl Audience {
    pub(crate) const MODEL: Self = Self::Model { share: 1 };
}

pub(super) fn deliver(
    server: &Server,
    entry: &Entry,
    output: Output,
    arguments: &Arguments,
    selected: Option<Vec<String>>,
    audience: Audience,
) -> Result<Output> {
    // Before any cut, since half a secret is no longer recognised.
    let output = server.fold_secrets(Ok(output), |outcome, secrets| secrets.redact(outcome))?;
    let (rule, plan) = (entry.rule(), entry.plan()?);
    let mut shape = Shape { fields: selected.as_deref(), mask: &rule.mask, ..Shape::default() };
    let next_call = |arguments: Arguments| {
        let mut arguments = Value::Object(arguments);
        plan.pins.remove(&mut arguments);
        if let Some((name, fields)) = plan.own.fields.as_ref().zip(selected.as_ref()) {
            arguments[name] = json!(fields);
        }
        json!({ "tool": entry.name, "arguments": arguments })
    };
    // Plumbing relays results that have been fitted already.
    if let (Audience::Model { share }, false) = (audience, entry.kind() == Kind::Plumbing) {
        let budget = rule.max_result_chars.or(server.0.curation.rules.max_result_chars);
        shape.budget = Some(budget.unwrap_or(MAX_RESULT_CHARS) / share.max(1));
        shape.fields = shape.fields.or(rule.fields.as_deref());
        shape.is_read = entry.effect == mcpgen_catalog::Effect::Read;
        shape.fields_argument = plan.own.fields.as_deref();
        shape.pager = plan.paging.as_ref().map(|plan| Pager { plan, arguments, note: &next_call });
    }
    if output.is_interim {
        (shape.fields, shape.pager) = (None, None);
    }
    Ok(shape::apply(output, &shape))
}

pub(super) fn refuse(server: &Server, entry: &Entry, error: Error) -> Result<Output> {
    let redacted = server.fold_secrets(Err(error), |outcome, secrets| secrets.redact(outcome));
    redacted.map_err(|mut error| {
        shape::mask_error(&mut error, &entry.rule().mask);
        error
    })
}
