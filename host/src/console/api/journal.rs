//! The journal, as the page reads it.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::routing::get;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::text::printable;
use mcpgen_records::journal::{Filter, Record};
use serde_json::{Value, json};

use super::{ApiResult, Console, Shared, Shown};

const RECORDS_PER_PAGE: u32 = 50;

pub(super) fn routes() -> Router<Arc<Console>> {
    Router::new().route("/approvals/api/journal", get(journal))
}

async fn journal(
    State(console): Shared,
    filter: Result<Query<Filter>, QueryRejection>,
) -> ApiResult {
    let Query(filter) = filter?;
    let read = console.read(move |db, server| {
        Filter { server: Some(server.to_owned()), ..filter }.newest(db, 0, RECORDS_PER_PAGE + 1)
    });
    let mut records = read.await?;
    let has_more = records.len() > RECORDS_PER_PAGE as usize;
    records.truncate(RECORDS_PER_PAGE as usize);
    let shown = |record: &Record| {
        let mut shown = record.to_json();
        let payload = long_numbers::unmark(format!("{:#}", record.payload));
        shown["payload_text"] = printable(&payload).into();
        shown
    };
    Ok(Shown(
        json!({"records": records.iter().map(shown).collect::<Value>(), "has_more": has_more}),
    ))
}
