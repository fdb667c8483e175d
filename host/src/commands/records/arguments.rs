//! The command lines of `approvals` and `journal`.

use std::time::{Duration, SystemTime};

use clap::{Args, Subcommand};
use mcpgen_config::parse_duration;

/// The arguments of `approvals`.
#[derive(Debug, Args)]
pub struct ApprovalsArgs {
    #[command(subcommand)]
    pub(super) action: Option<ApprovalsAction>,
}

#[derive(Debug, Subcommand)]
pub(super) enum ApprovalsAction {
    /// Print the calls that wait, with their arguments (the default)
    List {
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
        /// Also print the calls that were decided, made or expired lately
        #[arg(long)]
        all: bool,
    },
    /// Let a call be made, once
    Allow(Answer),
    /// Refuse a call
    Deny(Answer),
    /// Take a decision back, so that the call waits again
    Undo(Answer),
}

#[derive(Debug, Args)]
pub(super) struct Answer {
    /// The approval's id
    pub(super) id: String,
    /// Why, for the journal; the agent is told the reason for a denial
    #[arg(long, value_name = "TEXT")]
    pub(super) reason: Option<String>,
    /// Who decides, for the journal, in place of the system's user
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) by: Option<String>,
}

/// The arguments of `journal`.
#[derive(Debug, Args)]
pub struct JournalArgs {
    #[command(subcommand)]
    pub(super) action: Option<JournalAction>,
    /// Print JSON Lines, with nothing cut
    #[arg(long)]
    pub(super) json: bool,
    /// Print one entry for each call, with its decisions and its outcome
    #[arg(long, short, conflicts_with = "kind")]
    pub(super) entries: bool,
    /// Go on printing records as they come
    #[arg(long, short)]
    pub(super) follow: bool,
    /// Start with the last so many records
    #[arg(long, short = 'n', value_name = "COUNT")]
    pub(super) last: Option<u32>,
    #[command(flatten)]
    pub(super) only: JournalFilter,
}

#[derive(Debug, Subcommand)]
pub(super) enum JournalAction {
    /// Delete old records, but for those of unfinished works
    Prune {
        /// Their age, such as 90d
        #[arg(long, value_name = "AGE", value_parser = parse_duration)]
        older_than: Duration,
    },
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Only the records")]
pub(super) struct JournalFilter {
    /// Of this tool, such as 'repo_*'; with --entries, a part of the name is enough
    #[arg(long, value_name = "PATTERN")]
    pub(super) tool: Option<String>,
    /// Of this caller; with --entries, a part of the name is enough
    #[arg(long, value_name = "ID")]
    pub(super) caller: Option<String>,
    /// Of the call that this approval is for
    #[arg(long, value_name = "ID")]
    pub(super) approval: Option<String>,
    /// Of this work
    #[arg(long, value_name = "ID")]
    pub(super) work: Option<String>,
    /// Of this server, where several share the database
    #[arg(long, value_name = "NAME", global = true)]
    pub(super) server: Option<String>,
    /// Of this type, such as tool.called or 'approval.*'
    #[arg(long = "type", value_name = "PATTERN")]
    pub(super) kind: Option<String>,
    /// With this outcome: ok, unknown, cancelled or an error's code
    #[arg(long)]
    pub(super) outcome: Option<String>,
    /// From this time on: an age such as 2h, or a date such as 2026-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub(super) since: Option<SystemTime>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub(super) until: Option<SystemTime>,
}

fn parse_time(text: &str) -> Result<SystemTime, &'static str> {
    let date = |text: &str| humantime::parse_rfc3339_weak(text).ok();
    (parse_duration(text)
        .ok()
        .map(|age| SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH)))
    .or_else(|| date(text))
    .or_else(|| date(&format!("{text}T00:00:00Z")))
    .ok_or("expected an age such as 2h, or a date in UTC such as 2026-01-31T09:00:00Z")
}
