//! `journal`.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::time::Duration;

use mcpgen_core::json_text::long_numbers;
use mcpgen_core::text::printable;
use mcpgen_records::Callers;
use mcpgen_records::journal::{Entry, EntryFilter, Filter, Record, prune};
use mcpgen_records::store::{Store, Time};
use serde_json::Value;

use super::arguments::{JournalAction, JournalArgs, JournalFilter};
use crate::failure::Failure;
use crate::terminal::print;

const FOLLOW_EVERY: Duration = Duration::from_millis(200);
const ENTRIES_PER_READ: usize = 200;

pub(super) async fn run(store: &Store, arguments: JournalArgs) -> Result<(), Failure> {
    let JournalArgs { action, json, entries, follow, last, only } = arguments;
    let JournalFilter { tool, caller, approval, work, server, kind, outcome, since, until } = only;
    let is_filtered =
        [&tool, &caller, &approval, &work, &kind, &outcome].iter().any(|it| it.is_some());
    if action.is_some() && (is_filtered || since.or(until).is_some() || last.is_some()) {
        return Err(Failure::usage(
            "`prune` goes by age and --server alone; leave the filters out",
        ));
    }
    if store.location().is_missing() && !follow {
        eprintln!("Nothing has been recorded: {} does not exist.", store.location());
        return Ok(());
    }
    if let Some(JournalAction::Prune { older_than }) = action {
        let count = prune(store, Time::now() - older_than, server.as_deref()).await?;
        return print(&format!("Records deleted: {count}"));
    }

    let (since, until) = (since.map(Time::from), until.map(Time::from));
    let output = Output { json, follow, last };
    if entries {
        let (callers, only) = (Callers::all(), None);
        let filter = EntryFilter {
            callers,
            server,
            caller,
            tool,
            outcome,
            approval,
            work,
            only,
            since,
            until,
        };
        return output.entries(store, filter).await;
    }
    let rest = Filter::default();
    let filter =
        Filter { kind, server, caller, tool, approval, work, outcome, since, until, ..rest };
    output.records(store, filter).await
}

/// How much is printed, and in what form.
struct Output {
    json: bool,
    follow: bool,
    last: Option<u32>,
}

impl Output {
    async fn records(&self, store: &Store, mut filter: Filter) -> Result<(), Failure> {
        if let Some(last) = self.last {
            let wanted = filter.clone();
            let before = store.read(move |db| wanted.newest(db, last, 1)).await?.pop();
            filter.after = before.map(|record| record.id);
        }
        loop {
            let (records, is_all) = filter.read_next(store).await?;
            if !self.write(&records, Record::to_json)? || (is_all && !self.waits().await) {
                return Ok(());
            }
        }
    }

    /// When following, an entry is printed again each time that it changes.
    async fn entries(&self, store: &Store, filter: EntryFilter) -> Result<(), Failure> {
        let mut next = Some(match self.last {
            Some(last) => before_last(store, &filter, last as usize).await?,
            None => 0,
        });
        let mut cursor = i64::MAX;
        while let Some(after) = next {
            let wanted = filter.clone();
            let page = store.read(move |db| wanted.oldest(db, after, ENTRIES_PER_READ)).await?;
            if !self.write(&page.entries, Entry::to_json)? {
                return Ok(());
            }
            (next, cursor) = (page.next, cursor.min(page.cursor));
        }
        let mut has_more = false;
        while has_more || self.waits().await {
            let wanted = filter.clone();
            let changes = store.read(move |db| wanted.changes(db, cursor)).await?;
            if !self.write(&changes.entries, Entry::to_json)? {
                break;
            }
            (cursor, has_more) = (changes.cursor, changes.has_more);
        }
        Ok(())
    }

    /// Whether to look for more, after a pause.
    async fn waits(&self) -> bool {
        if self.follow {
            tokio::time::sleep(FOLLOW_EVERY).await;
        }
        self.follow
    }

    /// Says whether anybody still reads.
    fn write<T: Display>(&self, items: &[T], to_json: fn(&T) -> Value) -> Result<bool, Failure> {
        let line = |item| {
            if self.json { long_numbers::to_string(&to_json(item)) } else { item.to_string() }
        };
        let lines: String = items.iter().map(|item| line(item) + "\n").collect();
        match std::io::stdout().write_all(printable(&lines).as_bytes()) {
            Ok(()) => Ok(true),
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(false),
            Err(cause) => Err(Failure::failed(format!("cannot write the records: {cause}"))),
        }
    }
}

/// The id of the entry that comes before the last `count`, or zero.
async fn before_last(
    store: &Store,
    filter: &EntryFilter,
    mut count: usize,
) -> Result<i64, Failure> {
    let mut before = None;
    loop {
        let (wanted, limit) = (filter.clone(), ENTRIES_PER_READ.min(count + 1));
        let page = store.read(move |db| wanted.newest(db, before, limit)).await?;
        match page.entries.get(count) {
            None if page.next.is_some() => {
                (before, count) = (page.next, count - page.entries.len())
            }
            entry => return Ok(entry.map_or(0, Entry::id)),
        }
    }
}
