//! The people who have signed in, and the backend credentials that are kept for them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::end_grants_of;
use crate::journal::EventScope;
use crate::store::{Db, DbError, Time, ids};

/// A sign-in has this long to get its first grant.
const TIME_TO_CONNECT: Duration = Duration::from_secs(60 * 60);

/// One person, with one backend credential. Somebody who pasted two keys has two.
#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    /// Random, so that no grant of an ended sign-in holds for the next one.
    pub id: String,
    /// What the journal calls the server.
    pub server: String,
    /// Stands for the settings that say where the credential is from, and where it may go.
    pub source: String,
    /// The caller's id.
    pub person: String,
    /// As the backend gave it.
    pub name: String,
    /// The credential, and what is known of the person.
    pub sealed: String,
    /// Counts the changes to what is sealed.
    pub version: u64,
    /// The latest sign-in.
    pub signed_in_at: Time,
    /// When the backend or the provider last said who this is.
    pub checked_at: Time,
}

/// What a process finds that wants to renew a credential.
pub enum Turn {
    /// It may.
    Taken,
    /// Another one is at it.
    Busy,
    /// The account has changed or ended since it was read.
    Outdated,
}

/// A name for an account, or for the holder of a turn.
pub fn new_id() -> mcpgen_runtime::Result<String> {
    ids::random(26)
}

/// One account.
pub fn find(db: &mut Db<'_>, id: &str) -> Result<Option<Account>, DbError> {
    Ok(db.rows("SELECT * FROM mcpgen_people WHERE id = $1", json!([id]))?.pop())
}

/// One person's accounts, newest first.
pub fn of_person(db: &mut Db<'_>, source: &str, person: &str) -> Result<Vec<Account>, DbError> {
    let sql =
        "SELECT * FROM mcpgen_people WHERE source = $1 AND person = $2 ORDER BY signed_in_at DESC";
    db.rows(sql, json!([source, person]))
}

/// The accounts of every server.
pub fn all(db: &mut Db<'_>) -> Result<Vec<Account>, DbError> {
    db.rows("SELECT * FROM mcpgen_people ORDER BY server, person, signed_in_at", json!([]))
}

/// How many clients are connected through an account.
pub fn count_clients(db: &mut Db<'_>, account: &Account) -> Result<i64, DbError> {
    let sql = "SELECT COUNT(*) FROM mcpgen_grants \
               WHERE person = $1 AND expires_at > $2 AND refresh_hash IS NOT NULL";
    db.number(sql, json!([account.id, Time::now()]))
}

/// Adds an account or replaces it, and journals the sign-in. A renewal under way loses its turn.
pub fn sign_in(db: &mut Db<'_>, account: &Account, roles: &[String]) -> Result<(), DbError> {
    db.execute("DELETE FROM mcpgen_people WHERE id = $1", json!([account.id]))?;
    db.insert("mcpgen_people", serde_json::to_value(account)?)?;
    record(db, account, "person.signed_in", json!({ "name": account.name, "roles": roles }))
}

/// Deletes an account with all its grants, and journals why.
pub fn end(db: &mut Db<'_>, account: &Account, reason: &str) -> Result<(), DbError> {
    db.execute("DELETE FROM mcpgen_people WHERE id = $1", json!([account.id]))?;
    end_grants_of(db, &account.id)?;
    record(db, account, "person.signed_out", json!({ "name": account.name, "reason": reason }))
}

/// Ends the accounts that no client and no browser uses, so that no credential is kept for nothing.
pub fn end_unused(db: &mut Db<'_>) -> Result<(), DbError> {
    let is_unused = |table| {
        format!(
            "NOT EXISTS (SELECT 1 FROM {table} t \
             WHERE t.person = p.id AND t.expires_at > $2)"
        )
    };
    let [by_clients, by_browsers] = ["mcpgen_grants", "mcpgen_browser_sessions"].map(is_unused);
    let sql = format!(
        "SELECT * FROM mcpgen_people p WHERE signed_in_at < $1 AND {by_clients} AND {by_browsers}"
    );
    let unused: Vec<Account> =
        db.rows(&sql, json!([Time::now() - TIME_TO_CONNECT, Time::now()]))?;
    unused.iter().try_for_each(|account| end(db, account, "no client is connected"))
}

/// Takes the turn to renew this version of an account.
pub fn take_turn(
    db: &mut Db<'_>,
    (id, version): (&str, u64),
    holder: &str,
    length: Duration,
) -> Result<Turn, DbError> {
    if find(db, id)?.is_none_or(|account| account.version != version) {
        return Ok(Turn::Outdated);
    }
    let sql = "UPDATE mcpgen_people SET held_by = $1, held_until = $2 \
               WHERE id = $3 AND held_until <= $4 RETURNING 1";
    let taken = db.number(sql, json!([holder, Time::now() + length, id, Time::now()]))?;
    Ok(if taken == 1 { Turn::Taken } else { Turn::Busy })
}

/// Moves the end of a turn, if it is still this holder's.
pub fn hold_until(db: &mut Db<'_>, id: &str, holder: &str, until: Time) -> Result<(), DbError> {
    let sql = "UPDATE mcpgen_people SET held_until = $1 WHERE id = $2 AND held_by = $3";
    db.execute(sql, json!([until, id, holder]))
}

/// Writes an account's next version, and says whether that is now the one in force. It may be
/// repeated after an error.
pub fn update(db: &mut Db<'_>, next: &Account) -> Result<bool, DbError> {
    let Account { id, name, sealed, version, checked_at, .. } = next;
    let sql = "UPDATE mcpgen_people SET name = $1, sealed = $2, checked_at = $3, version = $4 \
               WHERE id = $5 AND (version = $6 OR sealed = $2) RETURNING 1";
    let row = json!([name, sealed, checked_at, version, id, version.saturating_sub(1)]);
    Ok(db.number(sql, row)? == 1)
}

/// Puts the same contents under another key, unless they have changed meanwhile.
pub fn reseal(db: &mut Db<'_>, account: &Account, sealed: &str) -> Result<(), DbError> {
    let sql = "UPDATE mcpgen_people SET sealed = $1 WHERE id = $2 AND sealed = $3";
    db.execute(sql, json!([sealed, account.id, account.sealed]))
}

fn record(
    db: &mut Db<'_>,
    account: &Account,
    kind: &'static str,
    payload: Value,
) -> Result<(), DbError> {
    let (server, caller) = (account.server.clone(), account.person.clone());
    EventScope { server, caller, ..EventScope::default() }.event(kind, payload).append(db)
}
