//! Fits a guarded result to its reader: the next page, the selection, the search and the budget.

use std::borrow::Cow;
use std::cell::Cell;

use mcpgen_catalog::Binding;
use mcpgen_core::json_text::scan;
use mcpgen_core::output::{OutputParts, WITHHELD};
use mcpgen_core::page_headers::PageHeaders;
use mcpgen_core::secrets::REDACTED;
use mcpgen_core::{Error, ErrorCode, Extension, Output, Result};
use mcpgen_results::{Pager, Place, Shape, Stale, apply, apply_from, decode_files};
use mcpgen_rules::MAX_RESULT_CHARS;
use serde_json::{Value, json};

use super::{Pipeline, page_token};
use crate::context::call::Audience;
use crate::context::{Arguments, Context};
use crate::directory::entry::Entry;
use crate::directory::own_arguments::{OwnNames, OwnValues};

/// A smaller budget counts as this one, since the notes need room too.
const MIN_RESULT_CHARS: usize = 1000;

/// For a prompt or a resource. In base64 it stays under the 10 MiB that clients take.
const MAX_WHOLE_BYTES: usize = 7 << 20;

pub(super) fn deliver(
    pipeline: &Pipeline,
    entry: &Entry,
    cx: &Context,
    output: Output,
    arguments: &Arguments,
    own: OwnValues,
    audience: Audience,
) -> Result<Output> {
    if entry.item().is_some() {
        return whole(entry, output);
    }
    // A built-in tool relays results that have been fitted already.
    if entry.kind().is_built_in() {
        let unfitted = OutputParts::of(&output).extension.get::<Unfitted>();
        let for_script = unfitted.filter(|_| audience == Audience::Script);
        let whole = for_script.and_then(|it| it.fit(pipeline, cx, audience, None));
        return Ok(whole.map_or(output, Into::into));
    }
    let (mut output, budget) = (OutputParts::from(output), pipeline.budget(Some(entry)));
    let room = matches!(audience, Audience::Model { .. }).then_some(budget);
    let is_long = || {
        output
            .as_json()
            .is_some_and(|json| json.len() > budget && json.chars().nth(budget).is_some())
    };
    let is_read_in_parts = entry.can_be_continued() && (room.is_some() || own.place.is_some());
    if own.word.is_some() || (is_read_in_parts && is_long()) {
        decode_files(&mut output);
    }
    let whole = (audience == Audience::BATCH).then(|| output.clone());
    let names = &entry.prepared()?.own;
    let delivery = Delivery { pipeline, entry, cx, arguments, names, own: &own, audience };
    let mut output = delivery.fit(output, room)?;
    if let Some(whole) = whole {
        let (tool, arguments) = (entry.name.clone(), arguments.clone());
        output.extension = Extension::new(Unfitted { output: whole, tool, arguments, own, budget });
    }
    Ok(output.into())
}

/// A prompt or a resource has no place to say that a part is missing, so it is whole or fails.
fn whole(entry: &Entry, output: Output) -> Result<Output> {
    let (parts, noun, name) = (OutputParts::of(&output), entry.kind().noun(), &entry.name);
    if let Some(reason) = parts.notes.get(WITHHELD).and_then(Value::as_str) {
        let message = format!("The {noun} `{name}` is withheld. {reason}");
        return Err(Error::new(ErrorCode::Blocked, message));
    }
    if parts.size() > MAX_WHOLE_BYTES {
        let (size, limit) = (parts.size(), MAX_WHOLE_BYTES >> 20);
        let message = format!(
            "The {noun} `{name}` has {size} bytes, over the limit of {limit} MiB. Do without it."
        );
        return Err(Error::new(ErrorCode::TooLarge, message));
    }
    Ok(output)
}

/// What it takes to fit a result again. It travels with each result of a batch.
pub(crate) struct Unfitted {
    pub output: OutputParts,
    /// The tool's own.
    #[cfg_attr(not(feature = "search"), expect(dead_code, reason = "only a batch shares it"))]
    pub budget: usize,
    tool: String,
    arguments: Arguments,
    own: OwnValues,
}

impl Unfitted {
    /// Nothing, if a mount has dropped the tool meanwhile.
    fn fit(
        &self,
        pipeline: &Pipeline,
        cx: &Context,
        audience: Audience,
        room: Option<usize>,
    ) -> Option<OutputParts> {
        let Self { output, tool, arguments, own, .. } = self;
        let registry = pipeline.directory.registry();
        let entry = registry.get(tool)?;
        let names = &entry.prepared().ok()?.own;
        let delivery = Delivery { pipeline, entry, cx, arguments, names, own, audience };
        delivery.fit(output.clone(), room).ok()
    }
}

impl Pipeline {
    /// The most characters in a result of a tool, or of any that has no limit of its own.
    pub(crate) fn budget(&self, entry: Option<&Entry>) -> usize {
        let own = entry.and_then(|entry| entry.rule().max_result_chars);
        let budget = own.or(self.directory.policy.rules.max_result_chars);
        budget.unwrap_or(MAX_RESULT_CHARS).max(MIN_RESULT_CHARS)
    }

    /// A result of a batch within less room than it had.
    #[cfg(feature = "search")]
    pub(crate) fn refit(&self, fitted: &OutputParts, cx: &Context, room: usize) -> OutputParts {
        let again = |unfitted: &Unfitted| unfitted.fit(self, cx, Audience::MODEL, Some(room));
        // A built-in tool's result has no call to continue it.
        let plain = Shape { budget: Some(room), ..Shape::default() };
        fitted.extension.get().and_then(again).unwrap_or_else(|| apply(fitted.clone(), &plain))
    }
}

/// The call that a result answers.
#[derive(Clone, Copy)]
struct Delivery<'a> {
    pipeline: &'a Pipeline,
    entry: &'a Entry,
    cx: &'a Context,
    arguments: &'a Arguments,
    names: &'a OwnNames,
    own: &'a OwnValues,
    audience: Audience,
}

impl Delivery<'_> {
    /// A model's result has a limit of `room`, and a program's has none.
    fn fit(&self, mut output: OutputParts, room: Option<usize>) -> Result<OutputParts> {
        let Self { entry, cx, names, own, .. } = *self;
        let (link, headers) = page_headers(&output, cx);
        let mut arguments = Cow::Borrowed(self.arguments);
        if let Some((name, opened)) = names.page.as_ref().zip(own.page.as_ref()) {
            arguments.to_mut().insert(name.clone(), opened.clone());
        }
        let lost_secret = Cell::new(false);
        let next_call = |arguments: Arguments| {
            let arguments = Value::Object(arguments);
            lost_secret.set(lost_secret.get() || arguments.to_string().contains(REDACTED));
            self.call(arguments)
        };
        let read_on = |place: &Place| self.read_on(&arguments, place, room.unwrap_or(usize::MAX));
        let binding = entry.operation().map(|operation| &operation.binding);
        if let Some(Binding::Mcp(mounted)) = binding {
            self.rename_next_calls(&mut output, &mounted.tool, &next_call);
        }
        let mut shape = Shape {
            fields: own.fields.as_deref(),
            is_whole_if_unmatched: own.fields.is_some() && !entry.seems_to_read(),
            word: own.word.as_deref(),
            ..Shape::default()
        };
        if room.is_some() {
            shape.budget = room;
            shape.fields = shape.fields.or(entry.rule().fields.as_deref());
            shape.is_read = entry.seems_to_read();
            shape.fields_argument = names.fields.as_deref();
            shape.match_argument = names.word.as_deref();
            shape.read_on = entry.can_be_continued().then_some(&read_on);
        }
        if self.audience != Audience::Program {
            shape.pager = entry.prepared()?.paging.as_ref().map(|plan| Pager {
                plan,
                link: link.as_deref(),
                headers: &headers,
                token: names.page.as_deref().filter(|_| binding.and_then(Binding::http).is_some()),
                arguments: &arguments,
                note: &next_call,
            });
        }
        if output.is_interim {
            // Part of an id is of no use, and a cut leaves half of the room to the largest member.
            let id = output.as_json().and_then(|json| scan::find(json, "operation_id"));
            let budget = room.map(|room| room.max(3 * id.map_or(0, str::len) + 500));
            return Ok(apply(output, &Shape { budget, ..Shape::default() }));
        }
        let mut output = match own.place.as_deref().and_then(Place::parse) {
            None => apply(output, &shape),
            Some(place) => apply_from(output, &shape, &place)
                .map_err(|stale| self.explain(&stale, &arguments, &place))?,
        };
        if lost_secret.get() {
            let page = names.page.as_deref().unwrap_or_default();
            let turns_page = |note: &Value| !page_token::has_place(&note["arguments"][page]);
            output
                .notes
                .retain(|key, note| !(matches!(&**key, "next" | "skip_to") && turns_page(note)));
            let note =
                "There are more items, but the way to them was redacted. Narrow the request.";
            output = output.with_note("more", note);
        }
        Ok(output)
    }

    /// The call that a caller must make for the tool to get these arguments.
    fn call(&self, mut arguments: Value) -> Value {
        let Self { pipeline, entry, cx, names, own, .. } = *self;
        entry.prepared().iter().for_each(|prepared| prepared.pins.remove(&mut arguments));
        let token = names.page.as_ref().and_then(|name| arguments.get_mut(name));
        if let Some(token) = token.filter(|token| token.is_array()) {
            *token = page_token::seal(pipeline, entry, cx, token);
        }
        if let Some((name, fields)) = names.fields.as_ref().zip(own.fields.as_ref()) {
            arguments[name] = json!(fields);
        }
        if let Some((name, word)) = names.word.as_ref().zip(own.word.as_ref()) {
            arguments[name] = json!(word);
        }
        json!({ "tool": entry.name, "arguments": arguments })
    }

    /// This call again, from a place in its text, and its `_page`.
    fn call_from(&self, arguments: &Arguments, place: &Place) -> (Value, String) {
        let name = self.names.page.as_deref().unwrap_or_default();
        let mut call = self.call(arguments.clone().into());
        let page = page_token::with_place(place, call["arguments"].get(name));
        call["arguments"][name] = page.as_str().into();
        (call, page)
    }

    fn read_on(&self, arguments: &Arguments, place: &Place, room: usize) -> (&'static str, Value) {
        let (call, page) = self.call_from(arguments, place);
        // Notes are never cut, so long arguments would crowd out the text.
        if call.to_string().len() - page.len() <= (room / 3).max(200) {
            return ("next", call);
        }
        let name = self.names.page.as_deref().unwrap_or_default();
        ("more", format!("Repeat this call with `{name}`: `{page}`.").into())
    }

    fn explain(&self, stale: &Stale, arguments: &Arguments, place: &Place) -> Error {
        let mut reason =
            "the text has changed since its last part; leave this out to start again".to_owned();
        // A log that grows could otherwise never be read to its end.
        if *stale == Stale::Changed {
            let (_, page) = self.call_from(arguments, &place.unchecked());
            reason +=
                &format!(", or set it to `{page}` to go on at the same place in the new text");
        }
        Error::invalid_argument(self.names.page.as_deref().unwrap_or_default(), reason)
    }

    /// A mounted mcpgen server names its tool as it knows it, and repeats the arguments that we pin.
    fn rename_next_calls(
        &self,
        output: &mut OutputParts,
        tool: &str,
        call: &dyn Fn(Arguments) -> Value,
    ) {
        output.adopt_notes();
        for key in ["next", "skip_to"] {
            let Some(note) = output.notes.get_mut(key).filter(|note| note["tool"] == tool) else {
                continue;
            };
            let Some(arguments) = note.get_mut("arguments").and_then(Value::as_object_mut) else {
                continue;
            };
            if page_token::protect_masks(self.entry, arguments).is_err() {
                output.notes.shift_remove(key);
                let note =
                    "The mounted server cut a text, and masks keep its rest from being read.";
                output.notes.insert("more".into(), note.into());
                continue;
            }
            // It takes a `_page` that it does not list, so ours has the same name and carries it.
            if let Some(name) = &self.names.page
                && let Some(theirs) = arguments.get_mut(name)
            {
                *theirs = json!([[name, theirs.take()]]);
            }
            *note = call(std::mem::take(arguments));
        }
    }
}

/// The reply's `Link` and its other headers on pages, from which `next` takes its arguments.
#[cfg_attr(not(feature = "backend"), expect(unused_variables, reason = "only HTTP has headers"))]
fn page_headers(output: &OutputParts, cx: &Context) -> (Option<String>, PageHeaders) {
    #[cfg(feature = "backend")]
    if let Some(mcpgen_backend::ReplyHead { link, pages, .. }) = output.extension.get() {
        let clean = |text: &String| {
            crate::context::secrets_of(cx).only_strong().redact_text(text).into_owned()
        };
        let cursor = pages.cursor.as_ref().map(clean);
        return (link.as_ref().map(clean), PageHeaders { cursor, ..*pages });
    }
    Default::default()
}
