//! Recognises a reply's next page, and gives the arguments that ask for it.

mod envelope;
mod link;
mod next;
mod plan;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

use self::envelope::{Envelope, List};
use self::next::{Evidence, Next};
pub(crate) use self::plan::Plan;
use self::plan::Slot;
use crate::Output;
use crate::schema::Document;
use crate::shape::scan;

type Arguments = Map<String, Value>;

/// The most items of a page after which a call can go on by id.
const MAX_IDS: usize = 1000;

/// How one tool pages, where its names do not tell.
///
/// Arguments and fields are dotted paths, such as `body.cursor`. What is left out is still
/// recognised by its name.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Paging {
    /// The argument that takes a cursor or a token.
    pub cursor: Option<String>,
    /// The argument that takes the number of a page.
    pub page: Option<String>,
    /// The argument that takes the number of items to skip.
    pub offset: Option<String>,
    /// The argument that takes the number of items in a page.
    pub size: Option<String>,
    /// The field of the reply that holds the next cursor.
    pub next_cursor: Option<String>,
    /// The field of the reply that holds the items.
    pub items: Option<String>,
}

impl Paging {
    /// The first configured argument that the tool lacks, or that takes no number or text.
    pub(crate) fn unknown_argument(&self, input: &Document) -> Option<&str> {
        let paths = [&self.cursor, &self.page, &self.offset, &self.size].into_iter().flatten();
        paths.map(String::as_str).find(|path| Slot::at(input, path).is_none())
    }
}

/// One call of a tool that pages. It goes into a [`Shape`](crate::shape::Shape), since a cut
/// changes where the next call must start.
#[derive(Clone, Copy)]
pub(crate) struct Pager<'a> {
    pub plan: &'a Plan,
    /// As they were sent to the backend.
    pub arguments: &'a Arguments,
    /// Makes the note, such as `{"tool": ..., "arguments": ...}`, from the next call's arguments.
    pub note: &'a dyn Fn(Arguments) -> Value,
}

/// What a reply says of its place among the pages.
pub(crate) struct Page<'a> {
    pager: Pager<'a>,
    next: Next,
    items_path: Option<String>,
    count: usize,
    position: Position<'a>,
}

/// How a call could start in the middle of this page.
enum Position<'a> {
    Offset {
        slot: &'a Slot,
        start: u64,
    },
    Numbered {
        slot: &'a Slot,
        first: u64,
        start: u64,
    },
    AfterId {
        slot: &'a Slot,
        ids: Vec<String>,
    },
    /// It cannot, but the same call with a smaller size starts at the same item.
    Opaque,
    Unknown,
}

/// How to go on, without a gap, from a page of which only the first items fit.
pub(crate) enum Resumption {
    /// Show this many items; the note's call starts with the one after them.
    After { shown: usize, note: Value },
    /// The note's call gives the items that fit again, with a cursor that follows them.
    Again(Value),
}

impl<'a> Pager<'a> {
    /// The body is read only if an argument says where a page starts.
    pub(crate) fn read(self, output: &Output) -> Option<Page<'a>> {
        let Self { plan, arguments, .. } = self;
        let link = output.reply.as_ref().and_then(|reply| reply.link.as_deref());
        if link.is_none() && plan.positions().next().is_none() {
            return None;
        }
        let json = output.as_json().unwrap_or_default();
        let envelope = Envelope::read(json);
        let items =
            plan.items_field.as_ref().map_or_else(|| envelope.items(), |at| List::at(json, at));
        let count = items.as_ref().map_or(0, |list| scan::items(list.json).count());
        let evidence =
            Evidence { plan, arguments, link, json, envelope, items, count: count as u64 };
        let next = evidence.next();
        let position = self.position(&evidence, &next);
        let items_path = evidence.items.map(|list| list.path);
        Some(Page { pager: self, next, items_path, count, position })
    }

    fn position(self, evidence: &Evidence, next: &Next) -> Position<'a> {
        let Self { plan, arguments, .. } = self;
        let moves =
            |slot: &Slot| matches!(next, Next::Call(to) if slot.get(to) != slot.get(arguments));
        let is_used = |slot: &&Slot| slot.get(arguments).is_some() || moves(slot);
        let cursor = plan.cursor.as_ref();
        if let Some((slot, list)) = cursor.zip(evidence.items.as_ref())
            && evidence.pages_by_id()
        {
            let ids = scan::items(list.json).take(MAX_IDS).map_while(next::id).collect();
            return Position::AfterId { slot, ids };
        }
        let counted = [&plan.offset, &plan.page].into_iter().flatten();
        let unused = || counted.clone().next().filter(|_| !matches!(next, Next::Call(_)));
        let by_cursor = cursor.filter(is_used).is_some();
        match counted.clone().find(is_used).or_else(unused).filter(|_| !by_cursor) {
            Some(slot) if plan.offset.as_ref() == Some(slot) => {
                Position::Offset { slot, start: slot.number(arguments).unwrap_or(0) }
            }
            Some(slot) => self.numbered(slot, evidence, next).unwrap_or(Position::Unknown),
            None => Position::Opaque,
        }
    }

    fn numbered(self, slot: &'a Slot, evidence: &Evidence, next: &Next) -> Option<Position<'a>> {
        let (first, current) = evidence.page_numbers(slot);
        // A backend may give less than was asked for. A page with a successor shows what it gives.
        let size = if current == first || matches!(next, Next::Call(_)) {
            evidence.count
        } else {
            let allowed = self.plan.size.as_ref()?.surely_allowed();
            evidence.page_size().filter(|&size| size <= allowed.max(evidence.count))?
        };
        Some(Position::Numbered { slot, first, start: (current - first).checked_mul(size)? })
    }
}

impl Page<'_> {
    /// The key and the content of the note on the next page.
    pub(crate) fn note(&self) -> Option<(&'static str, Value)> {
        match &self.next {
            Next::None => None,
            Next::Call(arguments) => Some(("next", (self.pager.note)(arguments.clone()))),
            Next::OutOfReach => {
                Some(("more", "There are more items, but no known argument asks for them.".into()))
            }
        }
    }

    /// Where the items are, as a dotted path, if that is known.
    pub(crate) fn items_path(&self) -> Option<&str> {
        self.items_path.as_deref()
    }

    pub(crate) fn item_count(&self) -> usize {
        self.count
    }

    /// How to go on when only the first `fitting` items can be shown.
    pub(crate) fn resume(&self, fitting: usize) -> Option<Resumption> {
        let mut next = self.pager.arguments.clone();
        let size = u64::try_from(fitting).ok().filter(|&size| size > 0)?;
        let mut shown = fitting;
        match &self.position {
            Position::Offset { slot, start } => {
                slot.set(&mut next, &start.checked_add(size)?.to_string())?;
            }
            Position::AfterId { slot, ids } => slot.set(&mut next, ids.get(fitting - 1)?)?,
            Position::Numbered { slot, first, start } => {
                // A larger size could not be trusted if the last page were cut in its turn.
                let new_size = size.min(self.pager.plan.size.as_ref()?.surely_allowed());
                // What is shown must end where a page of the new size does.
                let end = start.checked_add(size)?;
                shown -= usize::try_from(end % new_size).ok()?;
                self.resize(&mut next, new_size)?;
                slot.set(&mut next, &(end / new_size).checked_add(*first)?.to_string())?;
            }
            Position::Opaque => {
                self.resize(&mut next, size)?;
                return Some(Resumption::Again((self.pager.note)(next)));
            }
            Position::Unknown => return None,
        }
        Some(Resumption::After { shown, note: (self.pager.note)(next) })
    }

    fn resize(&self, arguments: &mut Arguments, size: u64) -> Option<()> {
        let slot = self.pager.plan.size.as_ref()?;
        // Asking a backend that ignores the size for less would go round for ever.
        let is_heeded = slot.number(arguments).is_none_or(|asked| asked >= self.count as u64);
        (is_heeded && slot.minimum.is_none_or(|least| size >= least)).then_some(())?;
        slot.set(arguments, &size.to_string())
    }
}

/// A name without case and punctuation, so that `next_page` and `nextPage` are one.
fn fold(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}
