//! Clients that have registered.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::{make_room, remove_expired};
use crate::store::{Db, DbError, Time};

const TABLE: &str = "mcpgen_clients";

/// The two kinds are counted apart, so that a flood of registrations displaces no client in use.
const MAX_UNUSED: usize = 5_000;
const MAX_USED: usize = 50_000;

/// A client registers once, and may come back long after its last grant has ended.
const KEPT_AFTER_GRANT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// What a client said of itself.
#[derive(Debug, Clone, Deserialize)]
pub struct Client {
    /// The id that it was given, or the address of its document.
    pub id: String,
    /// Its own words.
    pub name: String,
    /// Separated by spaces.
    pub redirects: String,
    /// Present if it must authenticate.
    pub secret_hash: Option<String>,
}

/// Keeps a client until a time, or longer if somebody signs in through it.
pub fn register(db: &mut Db<'_>, server: &str, client: Client, until: Time) -> Result<(), DbError> {
    remove_expired(db, TABLE)?;
    make_room(db, (TABLE, "id"), ("server = $1 AND is_used = 0", json!([server])), MAX_UNUSED)?;
    let Client { id, name, redirects, secret_hash } = client;
    let row = json!({
        "id": id, "server": server, "name": name, "redirects": redirects,
        "secret_hash": secret_hash, "is_used": 0, "expires_at": until,
    });
    db.insert(TABLE, row)
}

/// The client, unless its registration has expired.
pub fn find(db: &mut Db<'_>, server: &str, id: &str) -> Result<Option<Client>, DbError> {
    let sql = "SELECT * FROM mcpgen_clients WHERE id = $1 AND server = $2 AND expires_at > $3";
    Ok(db.rows(sql, json!([id, server, Time::now()]))?.pop())
}

/// Keeps a client past the end of a grant that it holds.
pub(super) fn keep(db: &mut Db<'_>, server: &str, id: &str, end: Time) -> Result<(), DbError> {
    let sql = "SELECT 1 FROM mcpgen_clients WHERE id = $1 AND is_used = 0";
    if db.number(sql, json!([id]))? == 1 {
        make_room(db, (TABLE, "id"), ("server = $1 AND is_used = 1", json!([server])), MAX_USED)?;
    }
    let sql = "UPDATE mcpgen_clients SET is_used = 1, expires_at = $1 WHERE id = $2";
    db.execute(sql, json!([end + KEPT_AFTER_GRANT, id]))
}
