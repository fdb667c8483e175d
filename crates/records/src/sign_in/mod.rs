//! People who have signed in, and what they have allowed their clients.
//!
//! No token, code or secret of ours comes here: only its hash does. Whatever adds a row first
//! removes those that have expired, so the tables need no other upkeep.

pub mod browsers;
pub mod clients;
pub mod grants;
pub mod people;

use serde_json::json;

use crate::store::{Db, DbError, Time};

/// Ends the grants and the browser sessions that rest on one of a person's credentials.
pub fn end_grants_of(db: &mut Db<'_>, person: &str) -> Result<(), DbError> {
    ["mcpgen_grants", "mcpgen_browser_sessions"].into_iter().try_for_each(|table| {
        db.execute(&format!("DELETE FROM {table} WHERE person = $1"), json!([person]))
    })
}

fn remove_expired(db: &mut Db<'_>, table: &str) -> Result<(), DbError> {
    db.execute(&format!("DELETE FROM {table} WHERE expires_at <= $1"), json!([Time::now()]))
}

/// Leaves room for one more among the rows that `filter` picks, by removing those that would
/// expire first. Refusing the new one would let whoever fills a table keep everybody else out.
fn make_room(
    db: &mut Db<'_>,
    (table, key): (&str, &str),
    (filter, parameters): (&str, serde_json::Value),
    most: usize,
) -> Result<(), DbError> {
    let kept = most.saturating_sub(1);
    let surplus = format!(
        "SELECT {key} FROM {table} WHERE {filter} ORDER BY expires_at DESC LIMIT {most} OFFSET {kept}"
    );
    db.execute(&format!("DELETE FROM {table} WHERE {key} IN ({surplus})"), parameters)
}
