//! Makes a result fit a model's context: masks, the next page, a selection, a search and a budget.
//!
//! All of it works on the JSON text. No tree is built, and numbers keep their digits.

mod budget;
mod content;
mod cut;
mod encoded;
mod filter;
mod lines;
mod mask;
mod paging;
mod place;
mod rest;
mod room;
mod strings;
#[cfg(test)]
mod tests;
mod unmatched;

use mcpgen_core::output::{OutputParts, Payload};
use mcpgen_core::text::{self, Length};
use serde_json::Value;

pub use self::encoded::{decode_files, guard_files};
pub use self::mask::{mask_error, mask_output, may_hold_masked};
use self::paging::Page;
pub use self::paging::{Pager, PagingPlan, unknown_paging_argument};
pub use self::place::Place;
pub use self::rest::Stale;

/// What stands in place of a text that is, or may hold, a masked value.
const MASKED: &str = "[masked]";

/// The most characters of a key or a path that a note quotes.
const MAX_QUOTED: usize = 60;

/// What one call's result should look like.
#[derive(Clone, Copy, Default)]
pub struct Shape<'a> {
    /// Dotted paths to keep. An empty list keeps everything.
    pub fields: Option<&'a [String]>,
    /// Whether nothing is left out if a path names nothing, since there is no second try.
    pub is_whole_if_unmatched: bool,
    /// Only the lines that hold this are kept.
    pub word: Option<&'a str>,
    /// In characters, notes included.
    pub budget: Option<usize>,
    /// Whether the call may be repeated, which the advice after a cut depends on.
    pub is_read: bool,
    /// The name under which `_fields` is offered.
    pub fields_argument: Option<&'a str>,
    /// The name under which `_match` is offered.
    pub match_argument: Option<&'a str>,
    /// Present for a read that may have further pages.
    pub pager: Option<Pager<'a>>,
    /// Present for a read whose texts can be continued.
    pub read_on: Option<ReadOn<'a>>,
}

/// Makes the note, and its key, that tells how to go on from a place.
pub type ReadOn<'a> = &'a dyn Fn(&Place) -> (&'static str, Value);

/// Finds the next page, selects, searches and cuts, in that order: a cursor need not be selected,
/// and a cut corrects the note `next`. It cannot fail. Masks and redaction come before it.
pub fn apply(output: OutputParts, shape: &Shape) -> OutputParts {
    let (output, page) = narrow(output, shape);
    match shape.budget {
        Some(budget) => budget::enforce(output, budget, shape, page.as_ref()),
        None => output,
    }
}

/// Gives what follows a place at which [`apply`], or this function, cut the same result.
pub fn apply_from(output: OutputParts, shape: &Shape, place: &Place) -> Result<OutputParts, Stale> {
    let (output, page) = narrow(output, shape);
    rest::part(output, place, shape, page.as_ref())
}

/// Valid JSON of at most `room` characters, cut as a result would be.
pub fn cut_json(json: &str, room: usize) -> String {
    cut::json(json, room).0
}

fn narrow<'a>(mut output: OutputParts, shape: &Shape<'a>) -> (OutputParts, Option<Page<'a>>) {
    let page = shape.pager.and_then(|pager| pager.read(&output));
    if let Some(page) = &page {
        page.add_notes(&mut output.notes);
    }
    if let Some(fields) = shape.fields.filter(|fields| !fields.is_empty()) {
        output = select(output, fields, shape);
    }
    if let Some(word) = shape.word.filter(|word| !word.is_empty()) {
        output = lines::matching(output, word);
    }
    (output, page)
}

fn select(mut output: OutputParts, fields: &[String], shape: &Shape) -> OutputParts {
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
    let room_for_keys = shape.budget.map_or(2000, |budget| (budget / 8).min(2000));
    let unmatched = unmatched::note(json, &paths, room_for_keys);
    // The items of a top-level array may have a `result` of their own.
    paths.extend(fields.iter().map(String::as_str).filter(|field| field.starts_with("result.")));
    if unmatched.is_none() || !shape.is_whole_if_unmatched {
        filter::select(json, &paths);
    }
    match unmatched {
        Some(note) => output.with_note("unmatched", note),
        None => output,
    }
}

/// A path without the `$.`, `[]` and `*` of other path languages: `$.a[*].b` is `a.b`.
pub fn plain(path: &str) -> String {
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

/// A key or a path, short enough for a note.
fn quote(text: &str) -> String {
    text::cut(text, Length::Chars(MAX_QUOTED), "…").into_owned()
}
