//! Browsers that are signed in, and those that are on their way.

use serde::Deserialize;
use serde_json::json;

use super::{make_room, remove_expired};
use crate::store::{Db, DbError, Time};

const PENDING: &str = "mcpgen_pending_sign_ins";
const SESSIONS: &str = "mcpgen_browser_sessions";

const MAX_PENDING: usize = 10_000;
const MAX_SESSIONS_OF_PERSON: usize = 20;

#[derive(Deserialize)]
struct Found {
    text: String,
}

/// Keeps a sign-in while its browser is at the provider.
pub fn suspend(
    db: &mut Db<'_>,
    server: &str,
    id: &str,
    sealed: &str,
    until: Time,
) -> Result<(), DbError> {
    remove_expired(db, PENDING)?;
    make_room(db, (PENDING, "id"), ("server = $1", json!([server])), MAX_PENDING)?;
    db.insert(PENDING, json!({"id": id, "server": server, "sealed": sealed, "expires_at": until}))
}

/// Whether there may be anything to [`resume`].
pub fn is_suspended(db: &mut Db<'_>, id: &str) -> Result<bool, DbError> {
    Ok(db.number("SELECT 1 FROM mcpgen_pending_sign_ins WHERE id = $1", json!([id]))? == 1)
}

/// Gives what [`suspend`] kept, once.
pub fn resume(db: &mut Db<'_>, id: &str) -> Result<Option<String>, DbError> {
    let sql = "DELETE FROM mcpgen_pending_sign_ins WHERE id = $1 AND expires_at > $2 \
               RETURNING sealed AS text";
    Ok(db.rows(sql, json!([id, Time::now()]))?.pop().map(|Found { text }| text))
}

/// Signs a browser in.
pub fn open_session(db: &mut Db<'_>, id: &str, person: &str, until: Time) -> Result<(), DbError> {
    remove_expired(db, SESSIONS)?;
    let own = ("person = $1", json!([person]));
    make_room(db, (SESSIONS, "id"), own, MAX_SESSIONS_OF_PERSON)?;
    db.insert(SESSIONS, json!({"id": id, "person": person, "expires_at": until}))
}

/// Who is signed in with this session.
pub fn person_of(db: &mut Db<'_>, id: &str) -> Result<Option<String>, DbError> {
    let sql =
        "SELECT person AS text FROM mcpgen_browser_sessions WHERE id = $1 AND expires_at > $2";
    Ok(db.rows(sql, json!([id, Time::now()]))?.pop().map(|Found { text }| text))
}

/// Signs a browser out.
pub fn close_session(db: &mut Db<'_>, id: &str) -> Result<(), DbError> {
    db.execute("DELETE FROM mcpgen_browser_sessions WHERE id = $1", json!([id]))
}
