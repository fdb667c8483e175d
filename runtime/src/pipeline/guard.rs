//! Masks and redaction. Every outcome passes here as it arrives, before anything nests, quotes,
//! cuts or stores it.

use std::borrow::Cow;
use std::sync::atomic::Ordering;

use mcpgen_core::error::ErrorExt;
use mcpgen_core::output::OutputParts;
use mcpgen_core::secrets::has_redaction;
use mcpgen_core::{Error, Output};
use mcpgen_results::{guard_files, mask_error, mask_output};

use crate::context::{Context, secrets_of};
use crate::directory::entry::Entry;
use crate::directory::own_arguments::OwnValues;

/// For what a backend or a tool's function gave.
pub(super) fn guard_output(entry: &Entry, own: &OwnValues, cx: &Context, output: Output) -> Output {
    let mut output = OutputParts::from(output);
    if output.is_interim {
        // The server's own words, around a reply that has passed.
        return output.into();
    }
    let secrets = secrets_of(cx);
    // A built-in tool relays results that have passed, under tool names that must stay whole.
    let secrets = if entry.kind().is_built_in() { secrets.only_strong() } else { secrets };
    let masks = masks(entry, own);
    let guard = |output: &mut OutputParts| {
        mask_output(output, &masks);
        secrets.redact_output(output);
    };
    guard_files(&mut output, &guard);
    guard(&mut output);
    output.admit_errors();
    #[cfg(feature = "backend")]
    super::download::admit(&mut output, entry, &secrets);
    if let Some(tool) = cx.enclosing.as_ref().filter(|_| has_redaction(&output)) {
        tool.has_redacted_reply.store(true, Ordering::Relaxed);
    }
    output.into()
}

/// For how a backend or a tool's function failed.
pub(super) fn guard_error(entry: &Entry, own: &OwnValues, cx: &Context, mut error: Error) -> Error {
    mask_error(&mut error, &masks(entry, own));
    secrets_of(cx).redact_error(&mut error);
    error.admit_reply();
    error
}

fn masks<'a>(entry: &'a Entry, own: &OwnValues) -> Cow<'a, [String]> {
    match (&entry.rule().mask[..], &own.masked_paths[..]) {
        (masks, []) => masks.into(),
        (masks, more) => [masks, more].concat().into(),
    }
}

/// For the server's own refusals, which may repeat an argument and must still name it.
pub(super) fn guard_refusal(cx: &Context, mut error: Error) -> Error {
    secrets_of(cx).only_strong().redact_error(&mut error);
    error
}
