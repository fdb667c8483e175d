//! Whether a reply has a next page, and the arguments that ask for it.

use super::envelope::{Envelope, List, text};
use super::plan::{Plan, Slot};
use super::{Arguments, link};
use crate::shape::scan;

// Names of facts in a reply, folded.
const ADDRESSES: &[&str] = &[
    "next",
    "nexturl",
    "nexturi",
    "nextlink",
    "nexthref",
    "odatanextlink",
    "nextpage",
    "nextpageurl",
    "nextpageuri",
    "nextpagelink",
];
const CURSORS: &[&str] = &[
    "nextpagetoken",
    "nextcursor",
    "nexttoken",
    "nextcontinuationtoken",
    "nextmarker",
    "nextafter",
    "nextpagecursor",
    "nextpageoffset",
    "nextoffset",
    "endcursor",
    "nextpage",
    "next",
];
const HAS_MORE: &[&str] =
    &["hasmore", "hasnext", "hasnextpage", "more", "moreresults", "istruncated"];
const IS_LAST: &[&str] = &["islast", "islastpage", "last"];
const TOTALS: &[&str] = &[
    "total",
    "totalcount",
    "totalitems",
    "totalelements",
    "totalresults",
    "totalrecords",
    "totalentries",
    "totalhits",
    "totalsize",
];
const PAGE_COUNTS: &[&str] = &["totalpages", "pagecount", "pages", "lastpage"];
const PAGE_SIZES: &[&str] = &["perpage", "pagesize", "limit", "maxresults"];

/// Cursors that take the id of the last item seen.
const ID_CURSORS: &[&str] = &["startingafter", "afterid", "after"];

pub(super) enum Next {
    None,
    Call(Arguments),
    /// There is one, but no arguments ask for it.
    OutOfReach,
}

/// A call and its reply.
pub(super) struct Evidence<'a> {
    pub plan: &'a Plan,
    pub arguments: &'a Arguments,
    pub link: Option<&'a str>,
    pub json: &'a str,
    pub envelope: Envelope<'a>,
    pub items: Option<List<'a>>,
    pub count: u64,
}

impl Evidence<'_> {
    /// The backend's own word comes first, and counting last.
    pub(super) fn next(&self) -> Next {
        let address = self.address();
        let call = match &address {
            Some(address) => link::arguments(address, self.plan, self.arguments),
            None if self.has_more() == Some(false) => return Next::None,
            None => None,
        };
        let call = call.or_else(|| self.by_cursor()).or_else(|| self.by_counting());
        match call {
            Some(arguments) => Next::Call(arguments),
            None if address.is_some() || self.has_more() == Some(true) => Next::OutOfReach,
            None => Next::None,
        }
    }

    fn address(&self) -> Option<String> {
        let in_header = self.link.and_then(|header| link::target(header, "next"));
        let mut in_body = self.envelope.facts(ADDRESSES).filter_map(text);
        in_header.map(str::to_owned).or_else(|| in_body.find(|text| link::is_address(text)))
    }

    fn has_more(&self) -> Option<bool> {
        let is_linked =
            |relation| self.link.and_then(|link| link::target(link, relation)).is_some();
        if ["next", "prev", "first", "last"].into_iter().any(is_linked) {
            return Some(is_linked("next"));
        }
        self.envelope.flag(HAS_MORE).or_else(|| self.envelope.flag(IS_LAST).map(|last| !last))
    }

    fn by_cursor(&self) -> Option<Arguments> {
        let slot = self.plan.cursor.as_ref()?;
        let cursor = match &self.plan.next_cursor_field {
            Some(path) => text(scan::find(self.json, path)?)?,
            None => self.stated_cursor(slot).or_else(|| self.last_id())?,
        };
        let next = self.with(slot, &cursor).filter(|_| !link::is_address(&cursor))?;
        (slot.get(&next) != slot.get(self.arguments)).then_some(next)
    }

    fn stated_cursor(&self, slot: &Slot) -> Option<String> {
        let name = slot.name();
        // Beside a page number, a number called `next` is one too.
        let is_page = |fact: &&str| self.plan.page.is_some() && fact.parse::<u64>().is_ok();
        let stated = self.envelope.facts(CURSORS).find(|fact| !is_page(fact));
        // A reply's `page` or `offset` is its own, where its `cursor` is the next.
        let namesake =
            || self.envelope.facts(&[&name]).next().filter(|_| name != "page" && name != "offset");
        text(stated.or_else(namesake)?)
    }

    fn last_id(&self) -> Option<String> {
        (self.has_more() == Some(true) && self.pages_by_id()).then_some(())?;
        let stated = self.envelope.facts(&["lastid"]).find_map(text);
        stated.or_else(|| id(scan::items(self.items.as_ref()?.json).last()?))
    }

    /// Whether the id of any item can serve as the cursor.
    pub(super) fn pages_by_id(&self) -> bool {
        let Some(slot) = &self.plan.cursor else { return false };
        let backward = self.plan.backward_cursor.as_ref();
        ID_CURSORS.contains(&slot.name().as_str())
            && backward.is_none_or(|slot| slot.get(self.arguments).is_none())
            && self.has_more().is_some()
            && self.link.is_none()
            && self.plan.next_cursor_field.is_none()
            && self.envelope.facts(CURSORS).chain(self.envelope.facts(&["after"])).next().is_none()
    }

    fn by_counting(&self) -> Option<Arguments> {
        let is_given = |slot: &Slot| slot.get(self.arguments).is_some();

        if self.count == 0 || self.plan.cursor.as_ref().is_some_and(is_given) {
            return None;
        }
        match (&self.plan.offset, &self.plan.page) {
            (Some(offset), page) if !page.as_ref().is_some_and(is_given) => self.by_offset(offset),
            (_, page) => self.by_page(page.as_ref()?),
        }
    }

    fn by_offset(&self, slot: &Slot) -> Option<Arguments> {
        let seen = slot.number(self.arguments).unwrap_or(0).checked_add(self.count)?;
        self.goes_on(Some(seen)).then(|| self.with(slot, &seen.to_string()))?
    }

    fn by_page(&self, slot: &Slot) -> Option<Arguments> {
        let (first, current) = self.page_numbers(slot);
        let pages_seen = current.saturating_sub(first).checked_add(1)?;
        let goes_on = match self.envelope.number(PAGE_COUNTS) {
            Some(pages) => pages_seen < pages,
            None => {
                let size = self.page_size().unwrap_or(self.count);
                let before = (pages_seen - 1).checked_mul(size);
                self.goes_on(before.and_then(|before| before.checked_add(self.count)))
            }
        };
        goes_on.then(|| self.with(slot, &current.checked_add(1)?.to_string()))?
    }

    /// The numbers of the first page and of this one.
    pub(super) fn page_numbers(&self, slot: &Slot) -> (u64, u64) {
        let given = slot.number(self.arguments);
        let echoed = self.envelope.number(&["page", "currentpage", "pagenumber", "number"]);
        let is_first = given.is_none_or(|page| page == 0);
        let first = echoed.filter(|&page| page <= 1 && is_first).unwrap_or(slot.first(given));
        (first, given.unwrap_or(first).max(first))
    }

    fn goes_on(&self, seen: Option<u64>) -> bool {
        // A `count` may be that of this page, but not when it is larger.
        let count = self.envelope.number(&["count"]).filter(|&count| count > self.count);
        let total = self.envelope.number(TOTALS).or(count);
        let by_total = || Some(seen? < total?);
        let says_none =
            || self.envelope.facts(ADDRESSES).any(|fact| fact == "null").then_some(false);
        let stated = self.has_more().or_else(says_none).or_else(by_total);
        stated.unwrap_or_else(|| self.page_size() == Some(self.count))
    }

    /// The size that the backend says it used, or else the one asked for.
    pub(super) fn page_size(&self) -> Option<u64> {
        let asked = || self.plan.size.as_ref().and_then(|s| s.number(self.arguments).or(s.default));
        self.envelope.number(PAGE_SIZES).or_else(asked)
    }

    fn with(&self, slot: &Slot, value: &str) -> Option<Arguments> {
        let mut next = self.arguments.clone();
        slot.set(&mut next, value).map(|()| next)
    }
}

pub(super) fn id(item: &str) -> Option<String> {
    text(scan::find(item, "id")?)
}
