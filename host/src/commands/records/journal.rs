//! `journal`.

use std::io::{ErrorKind, Write};
use std::time::Duration;

use mcpgen_core::json_text::long_numbers;
use mcpgen_core::text::printable;
use mcpgen_records::journal::{Filter, Record, prune};
use mcpgen_records::store::{Store, Time};

use super::arguments::{JournalAction, JournalArgs, JournalFilter};
use crate::failure::Failure;
use crate::terminal::print;

const FOLLOW_EVERY: Duration = Duration::from_millis(200);

pub(super) async fn run(store: &Store, arguments: JournalArgs) -> Result<(), Failure> {
    let JournalArgs { action, json, follow, last, only } = arguments;
    let JournalFilter { tool, caller, work, server, kind, outcome, since, until } = only;
    let is_filtered = [&tool, &caller, &work, &kind, &outcome].iter().any(|it| it.is_some());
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
    let mut filter =
        Filter { kind, server, caller, tool, work, outcome, since, until, ..Filter::default() };
    if let Some(last) = last {
        let wanted = filter.clone();
        filter.after =
            store.read(move |db| wanted.newest(db, last, 1)).await?.pop().map(|record| record.id);
    }
    loop {
        let (records, is_all) = filter.read_next(store).await?;
        let line = |record: &Record| {
            if json { long_numbers::to_string(&record.to_json()) } else { record.to_string() }
        };
        let lines: String = records.iter().map(|record| line(record) + "\n").collect();
        match std::io::stdout().write_all(printable(&lines).as_bytes()) {
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => return Ok(()),
            Err(cause) => {
                return Err(Failure::failed(format!("cannot write the records: {cause}")));
            }
            Ok(()) if !is_all => {}
            Ok(()) if follow => tokio::time::sleep(FOLLOW_EVERY).await,
            Ok(()) => return Ok(()),
        }
    }
}
