//! `journal`.

use std::io::{ErrorKind, Write};
use std::time::Duration;

use clap::{Args, Subcommand};
use mcpgen_config::parse_duration;
use serde_json::json;

use super::{CALLED, Filter, Record, cut, prune};
use crate::failure::Failure;
use crate::state::{Store, Time};
use crate::terminal::{print, printable};

const RECORDS_PER_READ: u32 = 500;
const FOLLOW_EVERY: Duration = Duration::from_millis(200);
const MAX_DETAIL_CHARS: usize = 200;

/// The arguments of `journal`.
#[derive(Debug, Args)]
pub struct JournalArgs {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON Lines, with nothing cut
    #[arg(long)]
    json: bool,
    /// Go on printing records as they come
    #[arg(long, short)]
    follow: bool,
    /// Start with the last so many records
    #[arg(long, short = 'n', value_name = "COUNT")]
    last: Option<u32>,
    #[command(flatten)]
    only: Only,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Delete old records, but for those of unfinished works
    Prune {
        /// Their age, such as 90d
        #[arg(long, value_name = "AGE", value_parser = parse_duration)]
        older_than: Duration,
    },
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Only the records")]
struct Only {
    /// Of this tool, such as 'repo_*'
    #[arg(long, value_name = "PATTERN")]
    tool: Option<String>,
    /// Of this caller
    #[arg(long, value_name = "ID")]
    caller: Option<String>,
    /// Of this work
    #[arg(long, value_name = "ID")]
    work: Option<String>,
    /// Of this server, where several share the database
    #[arg(long, value_name = "NAME", global = true)]
    server: Option<String>,
    /// Of this type, such as tool.called or 'approval.*'
    #[arg(long = "type", value_name = "PATTERN")]
    kind: Option<String>,
    /// With this outcome: ok, unknown, cancelled or an error's code
    #[arg(long)]
    outcome: Option<String>,
    /// From this time on: an age such as 2h, or a date such as 2026-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Time>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Time>,
}

pub(crate) async fn run(store: &Store, arguments: JournalArgs) -> Result<(), Failure> {
    let JournalArgs { action, json, follow, last, only } = arguments;
    let Only { tool, caller, work, server, kind, outcome, since, until } = only;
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
    if let Some(Action::Prune { older_than }) = action {
        let count = prune(store, Time::now() - older_than, server.as_deref()).await?;
        return print(&format!("Records deleted: {count}"));
    }

    let mut filter =
        Filter { kind, server, caller, tool, work, outcome, since, until, ..Filter::default() };
    if let Some(last) = last {
        let wanted = filter.clone();
        filter.after =
            store.read(move |db| wanted.newest(db, last, 1)).await?.pop().map(|record| record.id);
    }
    loop {
        let (records, is_all) = read_on(store, &mut filter).await?;
        let line =
            |record| if json { Record::to_json(record).to_string() } else { describe(record) };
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

/// The next records and whether they are the last. The filter moves past all that it has examined.
async fn read_on(store: &Store, filter: &mut Filter) -> Result<(Vec<Record>, bool), Failure> {
    let wanted = filter.clone();
    let (records, end) = store
        .read(move |db| {
            let end = db.number("SELECT MAX(id) FROM mcpgen_journal", json!([]))?;
            Ok((wanted.oldest(db, 0, RECORDS_PER_READ)?, end))
        })
        .await?;
    let cut_at = records.get(RECORDS_PER_READ as usize - 1).map(|record| record.id);
    filter.after = cut_at.or(Some(end));
    Ok((records, cut_at.is_none()))
}

fn describe(record: &Record) -> String {
    let Record { occurred_at, kind, caller, payload, .. } = record;
    let detail = match (payload["reason"].as_str(), payload["duration_ms"].as_f64()) {
        _ if kind == CALLED => payload["input"].to_string(),
        (Some(reason), Some(_)) => reason.to_owned(),
        (None, Some(duration)) => format!("{duration} ms"),
        _ => payload.to_string(),
    };
    let subject = record.tool.as_ref().or(record.work_id.as_ref()).map_or("-", String::as_str);
    let outcome = record.outcome.as_deref().unwrap_or("-");
    let detail = cut(&detail, MAX_DETAIL_CHARS);
    // No text of a caller's may pass for another record.
    format!("{occurred_at}  {kind:18}  {caller}  {subject}  {outcome}  {detail}").replace('\n', " ")
}

fn parse_time(text: &str) -> Result<Time, &'static str> {
    let date = |text: &str| humantime::parse_rfc3339_weak(text).ok().map(Time::from);
    (parse_duration(text).ok().map(|age| Time::now() - age))
        .or_else(|| date(text))
        .or_else(|| date(&format!("{text}T00:00:00Z")))
        .ok_or("expected an age such as 2h, or a date in UTC such as 2026-01-31T09:00:00Z")
}
