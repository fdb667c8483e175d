//! The journal as records and as entries, and works. Each reader sees only the callers of their role.

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Extension, Router};
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::text::printable;
use mcpgen_records::journal::{Entry, EntryFilter, EntryKind, Filter, Record};
use mcpgen_records::store::Time;
use mcpgen_records::{Callers, approvals, works};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiError, ApiResult, Console, Shared, Shown, bad_request, given};
use crate::console::access::{Approver, Forbidden};

const PER_PAGE: u32 = 50;

pub(super) fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/approvals/api/journal", get(journal))
        .route("/approvals/api/entries", get(entries))
        .route("/approvals/api/entries/changes", get(changes))
        .route("/approvals/api/works/{id}", get(work))
}

async fn journal(
    State(console): Shared,
    Extension(approver): Extension<Approver>,
    filter: Result<Query<Filter>, QueryRejection>,
) -> ApiResult {
    let (callers, Query(filter)) = (Some(readable(&approver)?), filter?);
    let read = console.read(move |db, server| {
        Filter { server: Some(server.to_owned()), callers, ..filter }.newest(db, 0, PER_PAGE + 1)
    });
    let mut records = read.await?;
    let has_more = records.len() > PER_PAGE as usize;
    records.truncate(PER_PAGE as usize);
    let shown = |record: &Record| {
        let mut shown = record.to_json();
        shown["payload_text"] = printable(&indented(&record.payload)).into();
        shown
    };
    Ok(Shown(
        json!({"records": records.iter().map(shown).collect::<Value>(), "has_more": has_more}),
    ))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    caller: Option<String>,
    tool: Option<String>,
    outcome: Option<String>,
    approval: Option<String>,
    work: Option<String>,
    only: Option<EntryKind>,
    since: Option<String>,
    until: Option<String>,
    /// For `entries`: the `next` of the last page.
    before: Option<i64>,
    /// For `changes`: the `cursor` of the last answer.
    cursor: Option<i64>,
}

impl Search {
    fn filter(self, console: &Console, approver: &Approver) -> Result<EntryFilter, ApiError> {
        Ok(EntryFilter {
            callers: readable(approver)?,
            server: Some(console.name.clone()),
            caller: given(self.caller),
            tool: given(self.tool),
            outcome: given(self.outcome),
            approval: given(self.approval),
            work: given(self.work),
            only: self.only,
            since: time("since", given(self.since))?,
            until: time("until", given(self.until))?,
        })
    }
}

async fn entries(
    State(console): Shared,
    Extension(approver): Extension<Approver>,
    search: Result<Query<Search>, QueryRejection>,
) -> ApiResult {
    let Query(search) = search?;
    if search.cursor.is_some() {
        return Err(bad_request("`cursor` is for `entries/changes`. To page, give `before`."));
    }
    let (before, filter) = (search.before, search.filter(&console, &approver)?);
    let page = console.store.read(move |db| filter.newest(db, before, PER_PAGE as usize)).await?;
    Ok(Shown(json!({"entries": shown(&page.entries), "next": page.next, "cursor": page.cursor})))
}

async fn changes(
    State(console): Shared,
    Extension(approver): Extension<Approver>,
    search: Result<Query<Search>, QueryRejection>,
) -> ApiResult {
    let Query(search) = search?;
    let (Some(cursor), None) = (search.cursor, search.before) else {
        return Err(bad_request("Give the `cursor` of the last answer, and no `before`."));
    };
    let filter = search.filter(&console, &approver)?;
    let changes = console.store.read(move |db| filter.changes(db, cursor)).await?;
    Ok(Shown(json!({
        "entries": shown(&changes.entries),
        "unmatched": shown(&changes.unmatched),
        "cursor": changes.cursor,
        "has_more": changes.has_more,
    })))
}

async fn work(
    State(console): Shared,
    Extension(approver): Extension<Approver>,
    Path(id): Path<String>,
) -> ApiResult {
    let callers = readable(&approver)?;
    approvals::catch_up(&console.store).await;
    let found = console.read(move |db, server| works::account(db, server, &callers, &id)).await?;
    found.map(Shown).ok_or(ApiError(StatusCode::NOT_FOUND, "This work does not exist.".into()))
}

fn readable(approver: &Approver) -> Result<Callers, Forbidden> {
    let callers = Some(approver.reads()).filter(|callers| !callers.is_empty());
    callers.cloned().ok_or(Forbidden("None of your roles may read the journal.".into()))
}

fn time(name: &str, text: Option<String>) -> Result<Option<Time>, ApiError> {
    let parsed = text.map(|text| humantime::parse_rfc3339(&text).map(Time::from)).transpose();
    parsed.map_err(|_| {
        bad_request(format!("`{name}` must be a time in UTC, such as 2026-01-31T09:00:00Z."))
    })
}

fn shown(entries: &[Entry]) -> Value {
    let shown = |entry: &Entry| {
        let (mut shown, details) = (entry.to_json(), entry.details());
        shown["details_text"] = (!details.is_null()).then(|| indented(details)).into();
        shown
    };
    entries.iter().map(shown).collect()
}

/// JavaScript would round a large number, so the page is given JSON as text.
fn indented(value: &Value) -> String {
    long_numbers::unmark(format!("{value:#}"))
}
