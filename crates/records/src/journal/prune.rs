//! Forgetting what is old.

use serde_json::json;

use super::EventScope;
use crate::store::{Db, DbError, Store, Time};

/// Each step holds the lock for writing, so it is small enough that calls hardly wait.
const RECORDS_PER_STEP: usize = 2000;

/// Deletes what happened before a time, of one server or of all, and says how many records went.
///
/// A work keeps its whole history until it is finished and that too is old.
pub async fn prune(store: &Store, before: Time, server: Option<&str>) -> Result<usize, DbError> {
    let mut total = 0;
    loop {
        let server = server.map(str::to_owned);
        let deleted = store.write(move |db| step(db, before, server)).await?;
        total += deleted;
        if deleted < RECORDS_PER_STEP {
            break;
        }
    }
    if total > 0 {
        let server = server.unwrap_or_default().to_owned();
        let scope = EventScope { server, caller: "operator".into(), ..EventScope::default() };
        let event =
            scope.event("journal.pruned", json!({"before": before.to_string(), "records": total}));
        store.write(|db| event.append(db)).await?;
    }
    Ok(total)
}

fn step(db: &mut Db<'_>, before: Time, server: Option<String>) -> Result<usize, DbError> {
    let (ours, parameters) = ("($2 IS NULL OR server = $2)", json!([before, server]));
    let works = "mcpgen_works WHERE status IN ('completed', 'failed') AND updated_at < $1";
    let approvals = "mcpgen_approvals WHERE expires_at < $1";
    for old in [works, approvals] {
        db.execute(&format!("DELETE FROM {old} AND {ours}"), parameters.clone())?;
    }
    let has_no_work = "NOT EXISTS (SELECT 1 FROM mcpgen_works kept WHERE kept.id = work_id)";
    db.execute(&format!("DELETE FROM mcpgen_questions WHERE {has_no_work}"), json!([]))?;
    let sql = format!(
        "DELETE FROM mcpgen_journal WHERE id IN ( \
            SELECT id FROM mcpgen_journal event WHERE occurred_at < $1 AND {ours} \
            AND NOT EXISTS (SELECT 1 FROM mcpgen_works kept WHERE kept.id = event.work_id) \
            ORDER BY occurred_at LIMIT {RECORDS_PER_STEP} \
        ) RETURNING id"
    );
    Ok(db.rows::<serde::de::IgnoredAny>(&sql, parameters)?.len())
}
