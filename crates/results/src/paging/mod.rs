//! Recognises a reply's next page, and gives the arguments that ask for it.

mod body;
mod link;
mod next;
mod pagination_opts;
mod plan;
mod relay;
#[cfg(test)]
mod tests;
mod turn;

use std::sync::LazyLock;

use mcpgen_core::json_text::scan;
use mcpgen_core::output::{HEADERS_NOTE, OutputParts};
use mcpgen_core::page_headers::PageHeaders;
use mcpgen_rules::Paging;
use mcpgen_schema::Document;
use memchr::memmem::Finder;
use serde_json::{Map, Value};

use self::body::{List, PageBody};
use self::next::{Evidence, Next};
use self::plan::PagingArgument;
pub use self::plan::PagingPlan;
pub(crate) use self::turn::{Turn, turn_page};

type Arguments = Map<String, Value>;

/// A body with none of these says nothing of pages to a tool that has no argument for them.
static PAGING_WORDS: LazyLock<[Finder; 6]> = LazyLock::new(|| {
    ["\"next", "nextLink\"", "_more\"", "More\"", "\"total", ".count\""].map(Finder::new)
});

/// Only this many of a page's ids are kept for going on after a cut.
const MAX_IDS: usize = 1000;

/// The first argument named in the settings that the tool lacks, or that takes no number or text.
pub fn unknown_paging_argument<'a>(paging: &'a Paging, input: &Document) -> Option<&'a str> {
    let paths = [&paging.cursor, &paging.page, &paging.offset, &paging.size].into_iter().flatten();
    paths.map(String::as_str).find(|path| PagingArgument::at(input, path).is_none())
}

/// One call of a tool that pages. It goes into a [`Shape`](crate::Shape), since a cut
/// changes where the next call must start.
#[derive(Clone, Copy)]
pub struct Pager<'a> {
    /// How the tool pages.
    pub plan: &'a PagingPlan,
    /// The reply's links to other pages, in the form of a `Link` header.
    pub link: Option<&'a str>,
    /// What the reply's other headers say.
    pub headers: &'a PageHeaders,
    /// The argument under which a link's token stands, here and in the next call: a list of
    /// `[name, value]` pairs for the query. Without one, no token is followed.
    pub token: Option<&'a str>,
    /// The call's arguments, as they were sent to the backend.
    pub arguments: &'a Arguments,
    /// Makes the note, such as `{"tool": ..., "arguments": ...}`, from the next call's arguments.
    pub note: &'a dyn Fn(Arguments) -> Value,
}

/// What a reply says of its place among the pages.
pub(crate) struct Page<'a> {
    pager: Pager<'a>,
    next: Next,
    /// Where the items are, as a dotted path, if that is known.
    pub items_path: Option<String>,
    pub count: usize,
    total: Option<u64>,
    position: Position<'a>,
}

/// How a call could start in the middle of this page.
enum Position<'a> {
    /// By an offset. `start` counts the items before this page.
    Offset { argument: &'a PagingArgument, start: u64 },
    /// By a page number and a smaller size. `first` is the number of the first page.
    Numbered { argument: &'a PagingArgument, first: u64, start: u64 },
    /// By the id of the last item shown.
    AfterId { argument: &'a PagingArgument, ids: Vec<String> },
    /// No call starts in the middle, but the same call with a smaller size starts at the same place.
    Opaque { size: Option<&'a PagingArgument> },
    /// The page is numbered, and we cannot tell at which item it starts.
    Unknown,
}

/// How to go on, without a gap, from a page of which only the first items fit.
pub(crate) enum Resumption {
    /// Show this many items; the note's call starts with the one after them.
    After { shown: usize, note: Value },
    /// The note's call asks for a page of as many items as fit, from the same place.
    Again(Value),
}

impl<'a> Pager<'a> {
    /// Finds the next page. The body is not parsed if nothing suggests that there are pages.
    pub(crate) fn read(self, output: &OutputParts) -> Option<Page<'a>> {
        let Self { plan, arguments, link, headers, token, .. } = self;
        let json = output.as_json().unwrap_or_default();
        if let Some(relay) = &plan.relay {
            return relay.read(self, json);
        }
        if !self.may_page(json) {
            return None;
        }
        let body = PageBody::read(json);
        let items = plan.items_field.as_ref().map_or_else(|| body.items(), |at| List::at(json, at));
        let count = items.as_ref().map_or(0, |list| scan::items(list.json).count());
        let evidence = Evidence {
            plan,
            arguments,
            link,
            headers,
            token,
            json,
            body,
            items,
            count: count as u64,
        };
        // A mounted server that is like this one saw the page whole, and its headers.
        let is_relayed_cut = output.notes.contains_key("cut");
        let next = match output.notes.get("next").and_then(|next| next["arguments"].as_object()) {
            Some(relayed) => Next::Call(relayed.clone()),
            None if is_relayed_cut || output.notes.contains_key("total") => Next::None,
            None => evidence.next(),
        };
        let position = match Position::of(plan, &evidence, &next) {
            Position::Numbered { .. } if is_relayed_cut => Position::Unknown,
            position => position,
        };
        let total = evidence.total_in_header();
        let items_path = evidence.items.map(|list| list.path);
        Some(Page { pager: self, next, items_path, count, total, position })
    }

    fn may_page(&self, json: &str) -> bool {
        let Self { plan, arguments, .. } = self;
        if plan.needs_size {
            return plan.size.as_ref().is_some_and(|size| size.get(arguments).is_some());
        }
        let is_in_body = |word: &Finder| word.find(json.as_bytes()).is_some();
        plan.positions().next().is_some()
            || plan.is_linked
            || self.link.is_some()
            || *self.headers != PageHeaders::default()
            || self.token.is_some_and(|name| arguments.contains_key(name))
            || (json.starts_with('{') && PAGING_WORDS.iter().any(is_in_body))
    }
}

impl<'a> Position<'a> {
    fn of(plan: &'a PagingPlan, evidence: &Evidence, next: &Next) -> Self {
        let arguments = evidence.arguments;
        let moves = |argument: &PagingArgument| match next {
            Next::Call(to) => argument.get(to) != argument.get(arguments),
            _ => false,
        };
        let is_used =
            |argument: &&PagingArgument| argument.get(arguments).is_some() || moves(argument);
        let cursor = plan.cursor.as_ref();
        if let Some((argument, list)) = cursor.zip(evidence.items.as_ref())
            && evidence.pages_by_id()
        {
            let ids = scan::items(list.json).take(MAX_IDS).map_while(next::id).collect();
            return Self::AfterId { argument, ids };
        }
        let counted = [&plan.offset, &plan.page].into_iter().flatten();
        // Backends that page by links declare offsets that they then refuse.
        let is_by_links = plan.is_linked && plan.size.is_some();
        let may_count = !is_by_links && !matches!(next, Next::Call(_));
        let unused = || counted.clone().next().filter(|_| may_count);
        let by_cursor = cursor.filter(is_used).is_some()
            || evidence.has_token(arguments)
            || matches!(next, Next::Call(to) if evidence.has_token(to));
        match counted.clone().find(is_used).or_else(unused).filter(|_| !by_cursor) {
            Some(argument) if plan.offset.as_ref() == Some(argument) => {
                Self::Offset { argument, start: argument.number(arguments).unwrap_or(0) }
            }
            Some(argument) => Self::numbered(argument, evidence, next).unwrap_or(Self::Unknown),
            None => Self::Opaque { size: plan.size.as_ref() },
        }
    }

    fn numbered(argument: &'a PagingArgument, evidence: &Evidence, next: &Next) -> Option<Self> {
        let (first, current) = evidence.page_numbers(argument);
        // A backend may give fewer items than were asked for. Only a page that is not the last
        // shows the size that it really uses.
        let size = if current == first || matches!(next, Next::Call(_)) {
            evidence.count
        } else if let Some(total) = evidence.total_in_header() {
            let start = total.checked_sub(evidence.count)?;
            return Some(Self::Numbered { argument, first, start });
        } else {
            let allowed = evidence.plan.size.as_ref()?.surely_allowed();
            evidence.page_size().filter(|&size| size <= allowed.max(evidence.count))?
        };
        Some(Self::Numbered { argument, first, start: (current - first).checked_mul(size)? })
    }
}

impl Page<'_> {
    /// Notes the total and the next page.
    pub(crate) fn add_notes(&self, notes: &mut Map<String, Value>) {
        let Pager { headers, note, .. } = self.pager;
        notes.extend(self.total.map(|total| ("total".into(), total.into())));
        match &self.next {
            Next::None => {}
            Next::Call(arguments) => {
                notes.insert("next".into(), note(arguments.clone()));
                // The cursor's header has nothing more to say.
                if let Some(Value::Object(shown)) = notes.get_mut(HEADERS_NOTE) {
                    shown.retain(|_, value| value.as_str() != headers.cursor.as_deref());
                    if shown.is_empty() {
                        notes.shift_remove(HEADERS_NOTE);
                    }
                }
            }
            Next::OutOfReach => {
                let note = "There are more items, but no known argument asks for them.";
                notes.insert("more".into(), note.into());
            }
        }
    }

    /// How to go on when only the first `fitting` items can be shown.
    pub(crate) fn resume(&self, fitting: usize) -> Option<Resumption> {
        let mut next = self.pager.arguments.clone();
        let size = u64::try_from(fitting).ok().filter(|&size| size > 0)?;
        let mut shown = fitting;
        match &self.position {
            Position::Offset { argument, start } => {
                argument.set(&mut next, &start.checked_add(size)?.to_string())?;
            }
            Position::AfterId { argument, ids } => {
                self.pager.plan.start_at(argument, ids.get(fitting - 1)?, &mut next)?;
            }
            Position::Numbered { argument, first, start } => {
                // The backend may cap the size. If a short last page were then cut, we could not
                // tell where it starts, so ask only for a size that is surely allowed.
                let size_argument = self.pager.plan.size.as_ref()?;
                let new_size = size.min(size_argument.surely_allowed());
                // What is shown must end where a page of the new size does.
                let end = start.checked_add(size)?;
                shown -= usize::try_from(end % new_size).ok()?;
                self.resize(size_argument, &mut next, new_size)?;
                argument.set(&mut next, &(end / new_size).checked_add(*first)?.to_string())?;
            }
            Position::Opaque { size: argument } => {
                self.resize((*argument)?, &mut next, size)?;
                return Some(Resumption::Again((self.pager.note)(next)));
            }
            Position::Unknown => return None,
        }
        Some(Resumption::After { shown, note: (self.pager.note)(next) })
    }

    fn resize(
        &self,
        argument: &PagingArgument,
        arguments: &mut Arguments,
        size: u64,
    ) -> Option<()> {
        // If the backend ignores the size, asking for a smaller page would repeat for ever.
        let is_heeded = argument.number(arguments).is_none_or(|asked| asked >= self.count as u64);
        (is_heeded && argument.minimum.is_none_or(|least| size >= least)).then_some(())?;
        argument.set(arguments, &size.to_string())
    }
}
