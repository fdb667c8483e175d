//! Whether a reply has a next page, and the arguments that ask for it.

use mcpgen_core::json_text::scan;
use mcpgen_core::page_headers::PageHeaders;

use super::body::{List, PageBody, text};
use super::plan::{PagingArgument, PagingPlan};
use super::{Arguments, link};

// Names of a reply's fields, as `fold` writes them.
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
    "nextrecordsurl",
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
    "continuecursor",
    "endcursor",
    "nextpage",
    "next",
];
const HAS_MORE: &[&str] =
    &["hasmore", "hasnext", "hasnextpage", "more", "moreresults", "istruncated"];
const IS_LAST: &[&str] = &["islast", "islastpage", "last", "isdone"];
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
    "odatacount",
];
const PAGE_COUNTS: &[&str] = &["totalpages", "pagecount", "pages", "lastpage"];
const PAGE_SIZES: &[&str] = &["perpage", "pagesize", "limit", "maxresults"];

/// Cursors that take the id of the last item seen.
const ID_CURSORS: &[&str] = &["startingafter", "afterid", "after"];

pub(super) enum Next {
    None,
    Call(Arguments),
    /// There is a next page, but no arguments ask for it.
    OutOfReach,
}

/// A call and its reply.
pub(super) struct Evidence<'a> {
    pub plan: &'a PagingPlan,
    pub arguments: &'a Arguments,
    pub link: Option<&'a str>,
    pub headers: &'a PageHeaders,
    /// The argument that holds a link's token.
    pub token: Option<&'a str>,
    pub json: &'a str,
    pub body: PageBody<'a>,
    pub items: Option<List<'a>>,
    pub count: u64,
}

impl Evidence<'_> {
    /// Prefers what the backend states (an address, then a cursor) to counting items.
    pub(super) fn next(&self) -> Next {
        let address = self.address();
        let call = match &address {
            Some((address, _)) => link::arguments(address, self.plan, self.arguments),
            None if self.has_more() == Some(false) => return Next::None,
            None => None,
        };
        let without_token = |mut call: Arguments| {
            self.token.map(|name| call.shift_remove(name));
            call
        };
        let by_token = || {
            let (address, is_in_body) = address.as_ref()?;
            link::with_token(address, *is_in_body, self.plan, self.arguments, self.token?)
        };
        let call = call.or_else(|| self.by_cursor()).map(without_token);
        match call.or_else(by_token).or_else(|| self.by_counting()) {
            Some(arguments) => Next::Call(arguments),
            None if address.is_some() || self.is_incomplete() => Next::OutOfReach,
            None => Next::None,
        }
    }

    /// The address of the next page, and whether the body gave it.
    fn address(&self) -> Option<(String, bool)> {
        if let Some(in_header) = self.link.and_then(|header| link::target(header, "next")) {
            return Some((in_header.to_owned(), false));
        }
        // With no list and no way to page, `next` is more likely a field of the thing itself.
        let may_page = self.items.is_some() || self.plan.positions().next().is_some();
        let mut in_body = self.body.facts(ADDRESSES).filter(|_| may_page).filter_map(text);
        in_body.find(|text| link::is_address(text)).map(|address| (address, true))
    }

    /// Whether the reply shows that items are missing, other than by an address.
    fn is_incomplete(&self) -> bool {
        let moves_start = |argument: &PagingArgument| {
            argument.get(self.arguments).is_some()
                && argument.number(self.arguments) != Some(0)
                && !argument.is_date()
        };
        let bounds = self.plan.query.iter().map(|(_, argument)| argument);
        let bounds = bounds.filter(|&argument| self.plan.size.as_ref() != Some(argument));
        let is_first = !self.has_token(self.arguments)
            && !self.plan.positions().chain(bounds).any(moves_start);
        let is_short = self.stated_item_total().is_some_and(|total| self.count < total);
        let has_list = self.items.is_some();
        self.has_more() == Some(true)
            || (is_first && is_short && has_list)
            || (self.plan.cursor.is_none() && self.headers.cursor.is_some())
            || (self.plan.cursor.is_none() && has_list && self.names_next_page())
    }

    /// A total that surely counts items. Beside the `items` of an order, `total` is its price.
    fn stated_item_total(&self) -> Option<u64> {
        let is_result_list = self.items.as_ref().is_some_and(List::is_named_as_results);
        let names = if is_result_list || self.plan.size.is_some() { TOTALS } else { &[] };
        self.headers.total.or_else(|| self.body.number(names))
    }

    /// Whether the body has a cursor, or an address that moves by its path. A bare `next` may be
    /// anything, such as a date.
    fn names_next_page(&self) -> bool {
        let cursors = CURSORS
            .iter()
            .copied()
            .filter(|name| name.ends_with("token") || name.ends_with("cursor"));
        let cursors = Vec::from_iter(cursors.filter(|name| name.starts_with("next")));
        self.body.facts(&cursors).any(|fact| text(fact).is_some())
            || self.body.facts(ADDRESSES).any(|fact| fact.starts_with("\"/"))
    }

    pub(super) fn has_token(&self, arguments: &Arguments) -> bool {
        self.token.is_some_and(|name| arguments.contains_key(name))
    }

    fn has_more(&self) -> Option<bool> {
        let is_linked =
            |relation| self.link.and_then(|link| link::target(link, relation)).is_some();
        if ["next", "prev", "first", "last"].into_iter().any(is_linked) {
            return Some(is_linked("next"));
        }
        let is_last = || self.body.flag(IS_LAST);
        self.headers.has_more.or_else(|| self.body.flag(HAS_MORE)).or_else(|| Some(!is_last()?))
    }

    fn by_cursor(&self) -> Option<Arguments> {
        let argument = self.plan.cursor.as_ref()?;
        let cursor = match &self.plan.next_cursor_field {
            Some(path) => text(scan::find(self.json, path)?)?,
            None => self.stated_cursor(argument).or_else(|| self.last_id())?,
        };
        let next = self.with(argument, &cursor).filter(|_| !link::is_address(&cursor))?;
        (argument.get(&next) != argument.get(self.arguments)).then_some(next)
    }

    fn stated_cursor(&self, argument: &PagingArgument) -> Option<String> {
        let name = argument.name();
        // If the tool takes a page number, a number called `next` is a page and not a cursor.
        let is_page = |fact: &&str| self.plan.page.is_some() && fact.parse::<u64>().is_ok();
        let stated = self.body.facts(CURSORS).find(|fact| !is_page(fact));
        // A reply's `cursor` leads to the next page, but its `page` or `offset` describes this one.
        let namesake =
            || self.body.facts(&[&name]).next().filter(|_| name != "page" && name != "offset");
        let in_header = self.headers.cursor.clone().filter(|cursor| !is_page(&cursor.as_str()));
        in_header.or_else(|| text(stated.or_else(namesake)?))
    }

    fn last_id(&self) -> Option<String> {
        (self.has_more() == Some(true) && self.pages_by_id()).then_some(())?;
        let stated = self.body.facts(&["lastid"]).find_map(text);
        stated.or_else(|| id(scan::items(self.items.as_ref()?.json).last()?))
    }

    /// Whether the id of any item can serve as the cursor.
    pub(super) fn pages_by_id(&self) -> bool {
        let Some(argument) = &self.plan.cursor else { return false };
        let backward = self.plan.backward_cursor.as_ref();
        ID_CURSORS.contains(&argument.name().as_str())
            && backward.is_none_or(|argument| argument.get(self.arguments).is_none())
            && self.has_more().is_some()
            && self.link.is_none()
            && self.headers.cursor.is_none()
            && self.plan.next_cursor_field.is_none()
            && self.body.facts(CURSORS).chain(self.body.facts(&["after"])).next().is_none()
    }

    fn by_counting(&self) -> Option<Arguments> {
        let is_given = |argument: &PagingArgument| argument.get(self.arguments).is_some();
        let has_cursor = self.plan.cursor.as_ref().is_some_and(is_given);
        // PostgREST declares its offset as text. With a total and no cursor, it counts items.
        if let Some(offset) = self.plan.cursor.as_ref().filter(|it| it.name() == "offset")
            && (self.count > 0 && self.headers.total.is_some())
            && (!has_cursor || offset.number(self.arguments).is_some())
        {
            return self.by_offset(offset);
        }
        if self.count == 0 || has_cursor || self.has_token(self.arguments) {
            return None;
        }
        match (&self.plan.offset, &self.plan.page) {
            (Some(offset), page) if !page.as_ref().is_some_and(is_given) => self.by_offset(offset),
            (_, page) => self.by_page(page.as_ref()?),
        }
    }

    fn by_offset(&self, argument: &PagingArgument) -> Option<Arguments> {
        let seen = argument.number(self.arguments).unwrap_or(0).checked_add(self.count)?;
        self.goes_on(Some(seen)).then(|| self.with(argument, &seen.to_string()))?
    }

    fn by_page(&self, argument: &PagingArgument) -> Option<Arguments> {
        let (first, current) = self.page_numbers(argument);
        let pages_seen = current.saturating_sub(first).checked_add(1)?;
        let goes_on = match self.headers.page_count.or_else(|| self.body.number(PAGE_COUNTS)) {
            Some(pages) => pages_seen < pages,
            None => {
                let before = (pages_seen - 1).checked_mul(self.least_size(pages_seen - 1));
                self.goes_on(before.and_then(|before| before.checked_add(self.count)))
            }
        };
        goes_on.then_some(())?;
        let mut next = self.with(argument, &current.checked_add(1)?.to_string())?;
        // The first page shows the size that the backend uses. With that in the arguments, the
        // last page can be told from one that was capped.
        if let Some(size) = &self.plan.size
            && (pages_seen == 1 && self.total().is_some() && self.stated_size().is_none())
            && self.page_size() != Some(self.count)
            && size.minimum.is_none_or(|least| least <= self.count)
        {
            size.set(&mut next, &self.count.to_string());
        }
        Some(next)
    }

    /// The size of the pages before this one. In doubt it is the smaller, since an empty page is
    /// better than a list that ends early: a backend may cap the size without saying so.
    fn least_size(&self, pages_before: u64) -> u64 {
        let is_heeded = |asked: &u64| {
            let seen = pages_before.saturating_mul(*asked).saturating_add(self.count);
            let is_allowed =
                self.plan.size.as_ref().is_some_and(|it| *asked <= it.surely_allowed());
            // Caps are round numbers.
            is_allowed || (self.total() == Some(seen) && !self.count.is_multiple_of(5))
        };
        self.stated_size().or_else(|| self.page_size().filter(is_heeded)).unwrap_or(self.count)
    }

    /// The number of items in all.
    pub(super) fn total(&self) -> Option<u64> {
        // `count` may mean the items of this page. If it is larger than that, it means all items.
        let count = || self.body.number(&["count"]).filter(|&count| count > self.count);
        self.total_in_header().or_else(|| self.body.number(TOTALS)).or_else(count)
    }

    /// Some backends send the length of the page as the total. That shows on a later page, and
    /// cannot be ruled out on a first one that is full.
    pub(super) fn total_in_header(&self) -> Option<u64> {
        let is_later =
            |page| matches!(self.page_numbers(page), (first, current) if current > first);
        let may_be_length = self.plan.page.as_ref().is_some_and(|page| {
            is_later(page) || (self.page_size() == Some(self.count) && self.has_more().is_none())
        });
        self.headers.total.filter(|&total| total != self.count || !may_be_length)
    }

    /// The numbers of the first page and of this one.
    pub(super) fn page_numbers(&self, argument: &PagingArgument) -> (u64, u64) {
        let given = argument.number(self.arguments);
        let echoed = self.body.number(&["page", "currentpage", "pagenumber", "number"]);
        let is_first = given.is_none_or(|page| page == 0);
        let first = echoed.filter(|&page| page <= 1 && is_first).unwrap_or(argument.first(given));
        (first, given.unwrap_or(first).max(first))
    }

    fn goes_on(&self, seen: Option<u64>) -> bool {
        let by_total = || Some(seen? < self.total()?);
        let says_none = || self.body.facts(ADDRESSES).any(|fact| fact == "null").then_some(false);
        let stated = self.has_more().or_else(says_none).or_else(by_total);
        stated.unwrap_or_else(|| self.page_size() == Some(self.count))
    }

    /// The size that the backend says it used, or else the one asked for.
    pub(super) fn page_size(&self) -> Option<u64> {
        let asked = || self.plan.size.as_ref().and_then(|s| s.number(self.arguments).or(s.default));
        self.stated_size().or_else(asked)
    }

    fn stated_size(&self) -> Option<u64> {
        self.headers.page_size.or_else(|| self.body.number(PAGE_SIZES))
    }

    fn with(&self, argument: &PagingArgument, value: &str) -> Option<Arguments> {
        let mut next = self.arguments.clone();
        argument.set(&mut next, value).map(|()| next)
    }
}

pub(super) fn id(item: &str) -> Option<String> {
    text(scan::find(item, "id")?)
}
