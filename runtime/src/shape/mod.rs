//! Makes a result fit a model's context: masks, the next page, a selection and a budget.
//!
//! All of it works on the JSON text. No tree is built, and numbers keep their digits.

mod budget;
mod content;
mod cut;
mod error;
mod filter;
pub(crate) mod scan;
#[cfg(test)]
mod tests;
mod unmatched;

pub(crate) use self::error::mask_error;

use crate::output::Payload;
use crate::paging::Pager;
use crate::{Content, Output};

/// A smaller budget counts as this one, since the notes need room too.
pub(crate) const MIN_BUDGET: usize = 1000;

/// The most characters of a key or a path that a note quotes.
const MAX_QUOTED: usize = 60;

/// What one call's result should look like.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shape<'a> {
    /// Dotted paths to keep. An empty list keeps everything.
    pub fields: Option<&'a [String]>,
    /// Dotted paths to remove. One without a dot removes that key at any depth.
    pub mask: &'a [String],
    /// In characters, notes included.
    pub budget: Option<usize>,
    pub is_read: bool,
    /// The name under which `_fields` is offered.
    pub fields_argument: Option<&'a str>,
    /// Present for a read that may have further pages.
    pub pager: Option<Pager<'a>>,
}

/// Masks, finds the next page, selects and cuts, in that order: a masked field can neither be
/// selected nor leak as a cursor, a cursor need not be selected, and a cut corrects the note
/// `next`. It cannot fail. Redact secrets first, since half of one is no longer recognised.
pub(crate) fn apply(output: Output, shape: &Shape) -> Output {
    let budget = shape.budget.map(|budget| budget.max(MIN_BUDGET));
    let mut output = mask(output, shape.mask);
    let page = shape.pager.and_then(|pager| pager.read(&output));
    if let Some((key, note)) = page.as_ref().and_then(|page| page.note()) {
        output = output.with_note(key, note);
    }
    if let Some(fields) = shape.fields.filter(|fields| !fields.is_empty()) {
        output = select(output, fields, budget.map_or(2000, |budget| (budget / 8).min(2000)));
    }
    match budget {
        Some(budget) => budget::enforce(output, budget, shape, page.as_ref()),
        None => output,
    }
}

fn mask(mut output: Output, masks: &[String]) -> Output {
    if masks.is_empty() {
        return output;
    }
    let mut applied = Vec::new();
    if let Payload::Json(json) = &mut output.payload
        && mask_json(json, masks, &mut applied)
    {
        output = content::without_texts(output);
    }
    let mut has_changed = false;
    for text in output.pieces_mut().filter_map(Content::text_mut) {
        if let Some(mut json) = content::as_json(text)
            && mask_json(&mut json, masks, &mut applied)
        {
            (*text, has_changed) = (json, true);
        }
    }
    if has_changed {
        output = content::without_json(output);
    }
    if applied.is_empty() { output } else { output.with_note("masked", applied) }
}

/// Adds the masks that removed something to `applied`, and says whether any did.
fn mask_json<'a>(json: &mut String, masks: &'a [String], applied: &mut Vec<&'a str>) -> bool {
    let mut has_changed = false;
    for mask in masks {
        let removed;
        (*json, removed) = filter::mask(std::mem::take(json), &plain(mask));
        has_changed |= removed;
        if removed && !applied.contains(&mask.as_str()) {
            applied.push(mask);
        }
    }
    has_changed
}

fn select(mut output: Output, fields: &[String], room_for_keys: usize) -> Output {
    content::prefer_json(&mut output);
    let json = match &mut output.payload {
        Payload::Json(json) => json,
        Payload::Empty(_) => return output,
        Payload::Content(_) => {
            return output
                .with_note("not_selected", "The result is not JSON, so it has no fields.");
        }
    };
    let fields: Vec<_> = fields.iter().map(|field| plain(field)).collect();
    let mut paths: Vec<_> = fields.iter().map(|field| filter::within(json, field)).collect();
    if paths.contains(&"") {
        return output;
    }
    let unmatched = unmatched::note(json, &paths, room_for_keys);
    // The items of a top-level array may have a `result` of their own.
    paths.extend(fields.iter().map(String::as_str).filter(|field| field.starts_with("result.")));
    *json = filter::select(std::mem::take(json), &paths);
    match unmatched {
        Some(note) => output.with_note("unmatched", note),
        None => output,
    }
}

/// A path without the marks for arrays that other path languages need.
fn plain(path: &str) -> String {
    let path = path.replace("[]", "").replace("[*]", "");
    let keys = path.trim_start_matches("$.").split('.').filter(|key| !["", "*"].contains(key));
    keys.collect::<Vec<_>>().join(".")
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// The number of characters, unless it is over `limit`. A huge text is not read to find that out.
fn length_within(text: &str, limit: usize) -> Option<usize> {
    (text.len() / 4 <= limit).then(|| length(text)).filter(|&length| length <= limit)
}

fn abridge(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
