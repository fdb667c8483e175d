//! Keys that only one call may hold, among all the processes that share the database.

use std::time::SystemTime;

use serde_json::json;

use super::{DbError, Store, Time, ids};

/// Like [`Store::write`], each method queues its job at once, so a `Drop` may call one and not
/// wait. A key may be any text; only its hash is stored.
impl Store {
    /// Takes a key until a time, and says whether it was free. Of any number of racing claims,
    /// exactly one succeeds.
    pub fn claim(
        &self,
        key: &str,
        until: SystemTime,
    ) -> impl Future<Output = Result<bool, DbError>> + use<> {
        let row = json!([ids::hash(&[key]), Time::from(until)]);
        self.write(move |db| {
            db.execute("DELETE FROM mcpgen_claims WHERE held_until <= $1", json!([Time::now()]))?;
            let sql =
                "INSERT INTO mcpgen_claims VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1";
            Ok(db.number(sql, row)? == 1)
        })
    }

    /// Frees a key. Only its holder may, and only before its claim lapses.
    pub fn release(&self, key: &str) -> impl Future<Output = Result<(), DbError>> + use<> {
        let row = json!([ids::hash(&[key])]);
        self.write(move |db| db.execute("DELETE FROM mcpgen_claims WHERE id = $1", row))
    }
}
