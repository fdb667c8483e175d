//! The note `next` of a page that lost items to the budget.

use serde_json::{Map, Value};

use super::{Page, Resumption};

/// What became of the note `next` when a page lost items.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    After { shown: usize },
    Again,
    Skip,
}

impl Turn {
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::After { .. } => "`next` goes on from the last item shown.",
            // Backwards, the smaller page holds the last items of this one and not those shown.
            Self::Again => {
                "`next` asks for a smaller page from the same place, so items may come twice but none is skipped."
            }
            Self::Skip => "`skip_to` is the next page, and passes over what was cut.",
        }
    }
}

/// Corrects the note `next` of a page of which only the first items fit.
pub(crate) fn turn_page(
    notes: &mut Map<String, Value>,
    page: Option<&Page>,
    fitting: usize,
) -> Option<Turn> {
    let skipping = notes.shift_remove("next");
    let (key, note, turn) = match page.and_then(|page| page.resume(fitting)) {
        Some(Resumption::After { shown, note }) => ("next", note, Turn::After { shown }),
        Some(Resumption::Again(note)) => ("next", note, Turn::Again),
        None => ("skip_to", skipping?, Turn::Skip),
    };
    notes.insert(key.into(), note);
    Some(turn)
}
