//! Relay's connections, whose `pageInfo` leaves nothing to guess.

use mcpgen_catalog::GraphqlConnection;
use mcpgen_core::json_text::scan::{self, Member};
use mcpgen_schema::Document;

use super::body::text;
use super::next::Next;
use super::plan::PagingArgument;
use super::{MAX_IDS, Page, Pager, Position};

/// How a tool pages its connection.
#[derive(Debug)]
pub(super) struct Relay {
    connection: GraphqlConnection,
    forward: Direction,
    backward: Direction,
    pub offset: Option<PagingArgument>,
}

#[derive(Debug)]
struct Direction {
    cursor: Option<PagingArgument>,
    size: Option<PagingArgument>,
    /// Where the connection says whether it goes on, and from which cursor.
    has_more: String,
    next_cursor: String,
}

impl Relay {
    pub(super) fn new(
        connection: &GraphqlConnection,
        input: &Document,
        offset: Option<PagingArgument>,
    ) -> Self {
        let argument = |name: &Option<String>| PagingArgument::at(input, name.as_deref()?);
        Self {
            connection: connection.clone(),
            offset,
            forward: Direction {
                cursor: argument(&connection.after),
                size: argument(&connection.first),
                has_more: connection.page_info("hasNextPage"),
                next_cursor: connection.page_info("endCursor"),
            },
            backward: Direction {
                cursor: argument(&connection.before),
                size: argument(&connection.last),
                has_more: connection.page_info("hasPreviousPage"),
                next_cursor: connection.page_info("startCursor"),
            },
        }
    }

    pub(super) fn read<'a>(&'a self, pager: Pager<'a>, json: &str) -> Option<Page<'a>> {
        let path = &self.connection.path;
        let page = scan::find(json, &path.join("."))?;
        let is_backward = self.connection.goes_backwards(pager.arguments);
        let direction = if is_backward { &self.backward } else { &self.forward };
        let rows = rows(page);
        let items = || scan::items(rows.map_or("", |rows| rows.value));
        // A cut keeps the first rows, and going backwards would need the last.
        let cursors = items().take(MAX_IDS).map_while(|edge| text(scan::find(edge, "cursor")?));
        let are_edges = !is_backward && rows.is_some_and(|rows| rows.name() == "edges");
        let position = match (&direction.cursor, Vec::from_iter(cursors)) {
            (Some(argument), ids) if are_edges && !ids.is_empty() => {
                Position::AfterId { argument, ids }
            }
            _ => Position::Opaque { size: direction.size.as_ref() },
        };
        Some(Page {
            pager,
            next: direction.next(pager, page),
            items_path: rows.map(|rows| [&path[..], &[rows.name().into()]].concat().join(".")),
            count: items().count(),
            total: scan::find(page, "totalCount").and_then(|total| total.parse().ok()),
            position,
        })
    }
}

impl Direction {
    fn next(&self, pager: Pager<'_>, page: &str) -> Next {
        if scan::find(page, &self.has_more) != Some("true") {
            return Next::None;
        }
        let call = || {
            let mut next = pager.arguments.clone();
            let cursor = text(scan::find(page, &self.next_cursor)?)?;
            pager.plan.start_at(self.cursor.as_ref()?, &cursor, &mut next)?;
            (next != *pager.arguments).then_some(next)
        };
        call().map_or(Next::OutOfReach, Next::Call)
    }
}

/// A selection may hold the rows twice, and under any name. A cut leaves fewest of the largest.
fn rows(page: &str) -> Option<Member<'_>> {
    let lists = || scan::members(page).filter(|member| member.value.starts_with('['));
    let count = |list: &Member| scan::items(list.value).count();
    let length =
        lists().find(|list| matches!(&*list.name(), "nodes" | "edges")).map(|it| count(&it));
    let candidates = lists().filter(|list| length.is_none_or(|length| count(list) == length));
    candidates.max_by_key(|list| list.value.len())
}
