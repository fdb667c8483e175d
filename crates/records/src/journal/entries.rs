//! Finding entries. They are not stored: each is known by the first of its records.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::json;

use super::Record;
use super::entry::{Entry, Step};
use super::query::{all_of, like};
use crate::Callers;
use crate::store::{Db, DbError, Time, ids};

/// No index finds a part of a name. A page looks at so many records at most, so that a search
/// that finds little never holds up the other readers.
const MAX_EXAMINED: i64 = 50_000;
const MAX_CHANGED: i64 = 200;

/// The id of the first record of the entry that `event` belongs to. Adding zero keeps PostgreSQL
/// from looking for the least id along the primary key.
const FIRST: &str = "CASE WHEN event.approval_id IS NOT NULL THEN ( \
        SELECT MIN(own.id) FROM mcpgen_journal own WHERE own.approval_id = event.approval_id \
    ) WHEN event.call_id IS NOT NULL THEN ( \
        SELECT MIN(own.id + 0) FROM mcpgen_journal own WHERE own.call_id = event.call_id \
    ) ELSE event.id END";

/// The outcome of the entry that `event` belongs to. Where there is an approval, a refusal changes
/// nothing: a call that was made stays `ok` when the agent tries its approval again.
const OUTCOME: &str = "CASE WHEN event.approval_id IS NOT NULL THEN COALESCE(( \
        SELECT CASE own.kind WHEN 'tool.completed' THEN own.outcome \
            WHEN 'tool.called' THEN 'unknown' WHEN 'approval.spent' THEN 'unknown' \
            WHEN 'approval.allowed' THEN 'allowed' WHEN 'approval.restored' THEN 'allowed' \
            WHEN 'approval.denied' THEN 'denied' WHEN 'approval.expired' THEN 'expired' \
            ELSE 'needs_approval' END \
        FROM mcpgen_journal own WHERE own.approval_id = event.approval_id \
        AND own.kind <> 'tool.rejected' ORDER BY own.id DESC LIMIT 1 \
    ), event.outcome) WHEN event.call_id IS NOT NULL THEN COALESCE(( \
        SELECT MAX(own.outcome) FROM mcpgen_journal own WHERE own.call_id = event.call_id \
    ), 'unknown') END";

/// Which entries are wanted.
#[derive(Debug, Clone)]
pub struct EntryFilter {
    /// Whose entries the reader may see.
    pub callers: Callers,
    /// The server's whole name.
    pub server: Option<String>,
    /// A part of the caller's name, in any case.
    pub caller: Option<String>,
    /// A part of the tool's name, in any case.
    pub tool: Option<String>,
    /// The outcome as it stands now.
    pub outcome: Option<String>,
    /// An approval's id, as a person typed it.
    pub approval: Option<String>,
    /// A work's id.
    pub work: Option<String>,
    /// One kind of entry.
    pub only: Option<EntryKind>,
    /// Entries that began at this time or later.
    pub since: Option<Time>,
    /// Entries that began before this time.
    pub until: Option<Time>,
}

/// A kind of entry.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// All calls.
    Calls,
    /// The calls that needed approval.
    Approvals,
    /// All that is no call.
    Events,
}

/// Some entries, in the order that was asked for.
#[derive(Debug)]
pub struct EntryPage {
    /// There may be few or none, although more follow.
    pub entries: Vec<Entry>,
    /// Where the next page starts, unless this is the last.
    pub next: Option<i64>,
    /// For [`EntryFilter::changes`].
    pub cursor: i64,
}

/// The entries that have begun or changed, oldest first.
#[derive(Debug)]
pub struct EntryChanges {
    /// Those that match the filter.
    pub entries: Vec<Entry>,
    /// Those that match in all but their outcome, and so may have matched before.
    pub unmatched: Vec<Entry>,
    /// Where to go on.
    pub cursor: i64,
    /// Whether more has changed already.
    pub has_more: bool,
}

#[derive(Deserialize)]
struct Found {
    #[serde(flatten)]
    first: Record,
    entry_outcome: Option<String>,
}

impl EntryFilter {
    /// The newest entries whose ids are below `before`.
    pub fn newest(
        &self,
        db: &mut Db<'_>,
        before: Option<i64>,
        limit: usize,
    ) -> Result<EntryPage, DbError> {
        let (start, end) = extent(db)?.into_inner();
        let high = before.map_or(end, |before| before.saturating_sub(1).min(end));
        let low = high.saturating_sub(self.reach()).max(start);
        let (entries, cut_at) = self.within(db, low..=high, "DESC", limit)?;
        Ok(EntryPage { entries, next: cut_at.or((low > start).then_some(low)), cursor: end })
    }

    /// The oldest entries whose ids are above `after`.
    pub fn oldest(&self, db: &mut Db<'_>, after: i64, limit: usize) -> Result<EntryPage, DbError> {
        let (start, end) = extent(db)?.into_inner();
        let low = after.saturating_add(1).max(start);
        let high = low.saturating_add(self.reach()).min(end);
        let (entries, cut_at) = self.within(db, low..=high, "ASC", limit)?;
        Ok(EntryPage { entries, next: cut_at.or((high < end).then_some(high)), cursor: end })
    }

    /// What has happened since the answer that gave `cursor`.
    pub fn changes(&self, db: &mut Db<'_>, cursor: i64) -> Result<EntryChanges, DbError> {
        let (start, end) = extent(db)?.into_inner();
        let after = cursor.max(start - 1);
        let cursor = after.saturating_add(MAX_CHANGED).min(end);
        let touched = format!(
            "id IN (SELECT {FIRST} FROM mcpgen_journal event WHERE id > {after} AND id <= {cursor})"
        );
        let found = Self { outcome: None, ..self.clone() }.select(db, &touched, "ORDER BY id")?;
        let (entries, unmatched) = (with_steps(db, found)?.into_iter())
            .partition(|entry| self.outcome.is_none() || entry.outcome == self.outcome);
        Ok(EntryChanges { entries, unmatched, cursor, has_more: cursor < end })
    }

    /// How many ids one page may span.
    fn reach(&self) -> i64 {
        let has_index = self.approval.is_some() || self.work.is_some();
        if has_index { i64::MAX } else { MAX_EXAMINED }
    }

    /// The entries that begin within the ids, and the id of the last if the limit left some out.
    fn within(
        &self,
        db: &mut Db<'_>,
        ids: RangeInclusive<i64>,
        direction: &str,
        limit: usize,
    ) -> Result<(Vec<Entry>, Option<i64>), DbError> {
        // With `=`, PostgreSQL would expect hardly a match, and sort all rather than stop early.
        let begins = format!("id BETWEEN {} AND {} AND id <= {FIRST}", ids.start(), ids.end());
        let order = format!("ORDER BY id {direction} LIMIT {}", limit + 1);
        let mut found = self.select(db, &begins, &order)?;
        let is_cut = found.len() > limit;
        found.truncate(limit);
        let cut_at = found.last().filter(|_| is_cut).map(|last| last.first.id);
        Ok((with_steps(db, found)?, cut_at))
    }

    fn select(&self, db: &mut Db<'_>, firsts: &str, order: &str) -> Result<Vec<Found>, DbError> {
        let part = |text: &Option<String>| json!(text.as_ref().map(|it| like(&format!("*{it}*"))));
        let (wanted, mut parameters) = all_of([
            ("server = ?", json!(self.server)),
            ("LOWER(caller) LIKE LOWER(?) ESCAPE '!'", part(&self.caller)),
            ("LOWER(tool) LIKE LOWER(?) ESCAPE '!'", part(&self.tool)),
            ("approval_id = ?", json!(self.approval.as_deref().map(ids::as_issued))),
            ("work_id = ?", json!(self.work)),
            ("occurred_at >= ?", json!(self.since)),
            ("occurred_at < ?", json!(self.until)),
            // This follows from the next condition, and spares half of its look-ups.
            ("(outcome IS NULL OR outcome = ? OR approval_id IS NOT NULL)", json!(self.outcome)),
            (&format!("{OUTCOME} = ?"), json!(self.outcome)),
        ]);
        let visible = self.callers.condition("caller", &mut parameters);
        let kind = match self.only {
            None => "1 = 1",
            Some(EntryKind::Calls) => "(call_id IS NOT NULL OR approval_id IS NOT NULL)",
            Some(EntryKind::Approvals) => "approval_id IS NOT NULL",
            Some(EntryKind::Events) => "call_id IS NULL AND approval_id IS NULL",
        };
        let sql = format!(
            "SELECT event.*, {OUTCOME} AS entry_outcome FROM mcpgen_journal event \
             WHERE {kind} AND {visible} AND {wanted} AND {firsts} {order}"
        );
        db.rows(&sql, parameters.into())
    }
}

/// The ids of the oldest and the newest record.
fn extent(db: &mut Db<'_>) -> Result<RangeInclusive<i64>, DbError> {
    let mut id = |which| db.number(&format!("SELECT {which}(id) FROM mcpgen_journal"), json!([]));
    Ok(id("MIN")?..=id("MAX")?)
}

/// Each entry is read by itself: given a list of ids, PostgreSQL may choose to scan the table.
fn with_steps(db: &mut Db<'_>, found: Vec<Found>) -> Result<Vec<Entry>, DbError> {
    let entry = |Found { first, entry_outcome: outcome }| {
        let steps = match (&first.approval_id, &first.call_id) {
            (Some(id), _) => steps(db, "approval_id", id)?,
            (None, Some(id)) => steps(db, "call_id", id)?,
            (None, None) => Vec::new(),
        };
        Ok(Entry { first, outcome, steps })
    };
    found.into_iter().map(entry).collect()
}

fn steps(db: &mut Db<'_>, column: &str, id: &str) -> Result<Vec<Step>, DbError> {
    let sql = format!(
        "SELECT * FROM ( \
            SELECT *, COUNT(*) OVER alike AS times, MAX(id) OVER alike AS latest \
            FROM mcpgen_journal WHERE {column} = $1 \
            WINDOW alike AS (PARTITION BY outcome, CASE WHEN kind <> 'tool.rejected' THEN id END) \
        ) steps WHERE id = latest ORDER BY id"
    );
    db.rows(&sql, json!([id]))
}
