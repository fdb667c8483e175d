//! Brings a result within its budget, and says what that cost.

use serde_json::{Value, json};

use super::cut::{self, Loss, Unit};
use super::{Shape, abridge, content, length, length_within, scan};
use crate::Output;
use crate::output::{NOTES_KEY, Payload};
use crate::paging::{Page, Resumption};

/// The most places that the note lists.
const MAX_LOSSES: usize = 4;

/// About what the note on a cut takes. A good guess saves cutting twice.
pub(super) const NOTE_ALLOWANCE: usize = 400;

pub(super) fn enforce(output: Output, budget: usize, shape: &Shape, page: Option<&Page>) -> Output {
    let (mut output, budget) = content::fit_attachments(output, budget);
    let frame = frame_size(&output);
    let least = budget / 10;
    // Notes are never cut, since part of a cursor is of no use. Huge ones leave a little room.
    if payload_size(&output, budget.saturating_sub(frame).max(least)).is_some() {
        return output;
    }
    content::prefer_json(&mut output);
    let mut room = budget.saturating_sub(frame + NOTE_ALLOWANCE).max(least);
    loop {
        let shorter = shorten(&output, room, shape, page);
        let size = payload_size(&shorter, room).unwrap_or(room);
        let excess = (size + frame_size(&shorter)).saturating_sub(budget);
        if excess == 0 || room == least {
            return Output { payload: shorter.payload, notes: shorter.notes, ..output };
        }
        room = size.saturating_sub(excess).max(least);
    }
}

/// The characters of JSON or text, unless they are more than `limit`.
fn payload_size(output: &Output, limit: usize) -> Option<usize> {
    match output.as_json() {
        Some(json) => length_within(json, limit),
        None => Some(output.content().iter().map(content::size).sum()).filter(|&it| it <= limit),
    }
}

/// The characters that a client gets around the payload.
fn frame_size(output: &Output) -> usize {
    let wrapper = match output.as_json() {
        Some(json) if json.starts_with('{') => "",
        Some(_) => r#"{"result":}"#,
        None => "{}",
    };
    if output.notes.is_empty() {
        return if output.as_json().is_some() { wrapper.len() } else { 0 };
    }
    let notes = serde_json::to_string(&output.notes).unwrap_or_default();
    wrapper.len() + r#","":"#.len() + NOTES_KEY.len() + length(&notes)
}

fn shorten(output: &Output, room: usize, shape: &Shape, page: Option<&Page>) -> Output {
    let (payload, mut losses) = match output.as_json() {
        Some(json) => {
            let (json, losses) = cut::json(json, room);
            (Payload::Json(json), losses)
        }
        None => {
            let (pieces, losses) = cut::content(output.content(), room);
            (Payload::Content(pieces), losses)
        }
    };
    let mut shorter = Output {
        notes: output.notes.clone(),
        attachments: output.attachments.clone(),
        ..Output::from(payload)
    };
    let onward = page.and_then(|page| redirect(output, &mut shorter, &mut losses, page));
    let note = describe(losses, &advice(shape, output.as_json().is_some(), onward));
    shorter.with_note("cut", note)
}

/// Corrects the note `next` when the cut took items of a page, and returns what to say of it.
fn redirect(
    whole: &Output,
    shorter: &mut Output,
    losses: &mut [Loss],
    page: &Page,
) -> Option<&'static str> {
    let list = |output| scan::find(Output::as_json(output)?, page.items_path()?);
    let fitting = match list(whole) {
        Some(_) => list(shorter).map_or(0, |items| scan::items(items).count()),
        // The selection left the items out.
        None if page.items_path().is_some() => return None,
        None if whole.as_json().is_some() && losses.iter().all(is_text) => return None,
        None => 0,
    };
    if fitting == page.item_count() && page.items_path().is_some() {
        return None;
    }
    let skipping = shorter.notes.shift_remove("next");
    match page.resume(fitting) {
        Some(Resumption::After { shown, note }) => {
            keep_first(shorter, losses, page.items_path()?, shown);
            shorter.notes.insert("next".into(), note);
            Some("`next` goes on from the last item shown.")
        }
        Some(Resumption::Again(note)) => {
            shorter.notes.insert("next".into(), note);
            Some("`next` repeats these items as a smaller page, from which none is skipped.")
        }
        None => {
            shorter.notes.insert("skip_to".into(), skipping?);
            Some("`skip_to` is the next page, which starts after what was cut.")
        }
    }
}

/// Drops further items of a list that was cut, so that it ends where a page does.
fn keep_first(output: &mut Output, losses: &mut [Loss], path: &str, count: usize) -> Option<()> {
    let Payload::Json(json) = &mut output.payload else { return None };
    let list = scan::find(json, path)?;
    let start = list.as_ptr().addr() - json.as_ptr().addr();
    let kept: usize = scan::items(list).take(count).map(|item| item.len() + 1).sum();
    json.replace_range(start + kept..start + list.len() - 1, "");
    let path = if path.is_empty() { "result" } else { path };
    losses.iter_mut().find(|loss| loss.path == path && loss.unit == Unit::Items)?.kept = count;
    Some(())
}

fn is_text(loss: &Loss) -> bool {
    loss.unit == Unit::Characters
}

fn advice(shape: &Shape, is_json: bool, onward: Option<&str>) -> String {
    let advice = match shape.fields_argument.filter(|_| is_json) {
        _ if !shape.is_read => "The call succeeded; do not repeat it to see the rest.".to_owned(),
        Some(name) => format!("Name the fields you need in `{name}`, or narrow the request."),
        None => "Narrow the request to get less.".to_owned(),
    };
    [onward.unwrap_or_default(), &advice].join(" ").trim_start().to_owned()
}

fn describe(mut losses: Vec<Loss>, advice: &str) -> Value {
    // Missing items and keys matter more than the end of a text.
    losses.sort_by_key(is_text);
    let others = losses.len().saturating_sub(MAX_LOSSES);
    losses.truncate(MAX_LOSSES);
    losses.iter_mut().for_each(|loss| loss.path = abridge(&loss.path));
    let mut note = json!({ "parts": losses });
    if others > 0 {
        note["other_parts"] = others.into();
    }
    note["advice"] = advice.into();
    note
}
