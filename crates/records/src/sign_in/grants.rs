//! What a person has allowed a client: first a code, and then the tokens that it was traded for.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{clients, make_room, remove_expired};
use crate::store::{Db, DbError, Time};

const GRANTS: &str = "mcpgen_grants";
const ACCESS_TOKENS: &str = "mcpgen_access_tokens";

const MAX_GRANTS_OF_PERSON: usize = 100;
/// Calls that are under way still carry the tokens from before a refresh.
const MAX_ACCESS_TOKENS_OF_GRANT: usize = 4;

/// One person's consent to one client.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grant {
    /// No secret.
    pub id: String,
    /// Whose endpoint it opens.
    pub server: String,
    /// The key of the person's credential.
    pub person: String,
    /// The client that alone may use it.
    pub client_id: String,
    /// As the person saw it.
    pub client_name: String,
    /// Present if the client must authenticate.
    pub client_secret_hash: Option<String>,
    /// Where the code was sent.
    pub redirect: String,
    /// Separated by spaces. Without any, it has all the person's roles.
    pub scopes: Option<String>,
    /// Kept after the code is used, so that a second use is recognised.
    pub code_hash: String,
    /// The client's PKCE challenge.
    pub challenge: String,
    /// Of the part that all its refresh tokens share, by which a spent one is recognised.
    pub family_hash: Option<String>,
    /// Of the refresh token in force. There is none until the code is used.
    pub refresh_hash: Option<String>,
    /// The randomness with which the tokens in force were made from what was spent for them.
    pub salt: Option<String>,
    /// When the person consented.
    pub created_at: Time,
    /// When the client last got tokens.
    pub renewed_at: Time,
    /// When the code, or later the refresh token, stops working.
    pub expires_at: Time,
}

/// The tokens of one reply.
pub struct Issued {
    /// See [`Grant::family_hash`].
    pub family_hash: String,
    /// See [`Grant::salt`].
    pub salt: String,
    /// Of the new refresh token.
    pub refresh_hash: String,
    /// When it stops working.
    pub refresh_until: Time,
    /// Of the new access token.
    pub access_hash: String,
    /// When it stops working.
    pub access_until: Time,
    /// The grant's, or fewer.
    pub scopes: Option<String>,
}

/// What an access token stands for.
#[derive(Deserialize)]
pub struct Access {
    /// The key of the person's credential.
    pub person: String,
    /// As [`Grant::scopes`].
    pub scopes: Option<String>,
}

/// A way to find a grant.
#[derive(Clone, Copy)]
pub enum By {
    /// The hash of its code.
    Code,
    /// The hash of what its refresh tokens share.
    Family,
    /// The hash of one of its access tokens.
    AccessToken,
}

/// Adds a grant whose code is yet to be used.
pub fn create(db: &mut Db<'_>, grant: &Grant) -> Result<(), DbError> {
    remove_expired(db, GRANTS)?;
    // Codes are counted apart, so that sign-ins which are never finished disconnect no client.
    make_room_for(db, grant, "IS NULL")?;
    db.insert(GRANTS, serde_json::to_value(grant)?)
}

fn make_room_for(db: &mut Db<'_>, grant: &Grant, stage: &str) -> Result<(), DbError> {
    let filter = format!("person = $1 AND refresh_hash {stage}");
    let own = (filter.as_str(), json!([grant.person]));
    make_room(db, (GRANTS, "id"), own, MAX_GRANTS_OF_PERSON)
}

/// The grant, unless it has ended.
pub fn find(db: &mut Db<'_>, by: By, hash: &str) -> Result<Option<Grant>, DbError> {
    let filter = match by {
        By::Code => "code_hash = $1",
        By::Family => "family_hash = $1",
        By::AccessToken => "id = (SELECT grant_id FROM mcpgen_access_tokens WHERE hash = $1)",
    };
    let sql = format!("SELECT * FROM {GRANTS} WHERE {filter} AND expires_at > $2");
    Ok(db.rows(&sql, json!([hash, Time::now()]))?.pop())
}

/// Puts new tokens in force, which spends the code or the last refresh token.
pub fn issue(db: &mut Db<'_>, grant: &Grant, issued: &Issued) -> Result<(), DbError> {
    if grant.refresh_hash.is_none() {
        make_room_for(db, grant, "IS NOT NULL")?;
    }
    let Issued { family_hash, refresh_hash, refresh_until, salt, .. } = issued;
    let sql = "UPDATE mcpgen_grants SET family_hash = $1, refresh_hash = $2, renewed_at = $3, \
               expires_at = $4, salt = $5 WHERE id = $6";
    db.execute(
        sql,
        json!([family_hash, refresh_hash, Time::now(), refresh_until, salt, grant.id]),
    )?;
    clients::keep(db, &grant.server, &grant.client_id, *refresh_until)?;

    remove_expired(db, ACCESS_TOKENS)?;
    let own = ("grant_id = $1", json!([grant.id]));
    make_room(db, (ACCESS_TOKENS, "hash"), own, MAX_ACCESS_TOKENS_OF_GRANT)?;
    let row = json!({
        "hash": issued.access_hash, "grant_id": grant.id,
        "scopes": issued.scopes, "expires_at": issued.access_until,
    });
    db.insert(ACCESS_TOKENS, row)
}

/// What an access token opens, while both it and its grant hold.
pub fn access(db: &mut Db<'_>, hash: &str) -> Result<Option<Access>, DbError> {
    let sql = "SELECT g.person AS person, t.scopes AS scopes FROM mcpgen_access_tokens t \
               JOIN mcpgen_grants g ON g.id = t.grant_id \
               WHERE t.hash = $1 AND t.expires_at > $2 AND g.expires_at > $2";
    Ok(db.rows(sql, json!([hash, Time::now()]))?.pop())
}

/// The grants whose code was used, newest first, whichever credential of the person they rest on.
pub fn of_person(db: &mut Db<'_>, server: &str, person: &str) -> Result<Vec<Grant>, DbError> {
    let sql = "SELECT g.* FROM mcpgen_people known \
               JOIN mcpgen_people p ON p.source = known.source AND p.person = known.person \
               JOIN mcpgen_grants g ON g.person = p.id \
               WHERE g.server = $1 AND known.id = $2 AND g.expires_at > $3 \
               AND g.refresh_hash IS NOT NULL ORDER BY g.created_at DESC";
    db.rows(sql, json!([server, person, Time::now()]))
}

/// Ends a grant, and so all its tokens.
pub fn end(db: &mut Db<'_>, grant: &Grant) -> Result<(), DbError> {
    db.execute("DELETE FROM mcpgen_access_tokens WHERE grant_id = $1", json!([grant.id]))?;
    db.execute("DELETE FROM mcpgen_grants WHERE id = $1", json!([grant.id]))
}
