//! The argument `_page`, which says what no declared argument can: `PLACE~TOKEN`, or either alone.
//!
//! The place is where to go on in a long text. The token is a next link's, or a mounted server's own
//! `_page`. It travels sealed, so a caller can add to a request only what the backend gave it for
//! that tool.

use mcpgen_catalog::{Binding, Operation};
use mcpgen_core::{Error, Result};
use mcpgen_results::Place;
use serde_json::{Value, json};

use super::Pipeline;
use crate::context::{Arguments, Context};
use crate::directory::entry::Entry;
use crate::directory::own_arguments::OwnValues;

/// It is no character of a place or of a sealed text.
const AFTER_PLACE: char = '~';

pub(super) fn with_place(place: &Place, sealed: Option<&Value>) -> String {
    format!("{place}{AFTER_PLACE}{}", sealed.and_then(Value::as_str).unwrap_or_default())
}

pub(super) fn has_place(page: &Value) -> bool {
    page.as_str().is_some_and(|page| page.contains(AFTER_PLACE))
}

/// Takes `_page` apart, and opens its token.
pub(super) fn read(
    pipeline: &Pipeline,
    entry: &Entry,
    cx: &Context,
    own: &mut OwnValues,
) -> Result<()> {
    let Some(Value::String(page)) = own.page.take() else { return Ok(()) };
    let name = entry.prepared()?.own.page.as_deref().unwrap_or_default();
    let refusal = || {
        let reason = "it was changed, or is from another tool, caller or server; leave it out to \
                      start from the first page";
        Error::invalid_argument(name, reason)
    };
    let mut sealed = page.as_str();
    if let Some((place, token)) = page.split_once(AFTER_PLACE) {
        Place::parse(place).filter(|_| entry.can_be_continued()).ok_or_else(refusal)?;
        (own.place, sealed) = (Some(place.to_owned()), token);
    }
    if !sealed.is_empty() {
        own.page = Some(open(pipeline, entry, cx, sealed).ok_or_else(refusal)?);
    }
    Ok(())
}

/// A mounted mcpgen server would answer these with a part of a text, in which a mask of ours could
/// not tell the field that it comes from.
pub(super) fn protect_masks(entry: &Entry, arguments: &Arguments) -> Result<()> {
    if entry.rule().mask.is_empty() || entry.mount().is_none() {
        return Ok(());
    }
    let asks_for_part = |(name, value): &(&String, &Value)| match name.trim_start_matches("_mcpgen")
    {
        "_match" => !value.is_null(),
        "_page" => has_place(value),
        _ => false,
    };
    arguments.iter().find(asks_for_part).map_or(Ok(()), |(name, _)| {
        Err(Error::invalid_argument(
            name,
            "this tool has masks, which need the whole reply; leave it out",
        ))
    })
}

/// If the system gives no random numbers, the text is one that [`open`] refuses.
#[cfg_attr(not(feature = "backend"), expect(unused_variables, reason = "only HTTP has links"))]
pub(super) fn seal(pipeline: &Pipeline, entry: &Entry, cx: &Context, token: &Value) -> Value {
    #[cfg(feature = "backend")]
    if let Ok(sealed) = pipeline.seal.close(token.to_string().as_bytes(), &owner(entry, cx)) {
        return sealed.into();
    }
    "unavailable".into()
}

#[cfg_attr(not(feature = "backend"), expect(unused_variables, reason = "only HTTP has links"))]
fn open(pipeline: &Pipeline, entry: &Entry, cx: &Context, sealed: &str) -> Option<Value> {
    #[cfg(feature = "backend")]
    if let Some(token) = pipeline.seal.open(sealed, &owner(entry, cx)) {
        return serde_json::from_slice(&token).ok();
    }
    None
}

#[cfg(feature = "backend")]
fn owner(entry: &Entry, cx: &Context) -> String {
    format!("page\0{}\0{}", entry.name, crate::context::forwarded::owner_of(cx.caller()))
}

/// The call as it would be if the description declared the token's parameters. So the request is
/// encoded, and held against the pins, like any other.
pub(super) fn extend(
    operation: &Operation,
    arguments: &Arguments,
    token: &Value,
) -> Result<Box<(Operation, Arguments)>> {
    let (mut operation, mut arguments) = (operation.clone(), arguments.clone());
    for pair in token.as_array().into_iter().flatten() {
        let mut argument = pair[0].as_str().unwrap_or_default().to_owned();
        if let Binding::Http(route) = &mut operation.binding {
            // No argument of a description has a space in its name.
            argument = format!("_page {}", route.parameters.len());
            let parameter =
                json!({ "name": pair[0], "argument": argument, "in": "query", "style": "form" });
            route.parameters.push(serde_json::from_value(parameter)?);
        }
        arguments.insert(argument, pair[1].clone());
    }
    Ok(Box::new((operation, arguments)))
}
