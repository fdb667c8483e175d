//! Approvals in the database. Every change is in the journal too, by the same transaction.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::journal::{About, cut};
use crate::state::{Db, Fault, Time, ids};

const COLUMNS: &str = "id, fingerprint, status, server, caller, tool, effect, work_id, \
                       requested_at, expires_at, lifetime, reason, size, preview, notify_tries";
const IS_LIVE: &str = "status IN ('pending', 'allowed')";

/// A list leaves out arguments that are larger, and [`find`] gives them.
const MAX_LISTED_BYTES: usize = 32 << 10;
const MAX_LISTED: usize = 1000;
const MAX_REASON_CHARS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Pending,
    Allowed,
    Denied,
    Spent,
    Expired,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Approval {
    pub id: String,
    pub(super) fingerprint: String,
    pub status: Status,
    pub server: String,
    pub caller: String,
    pub tool: String,
    pub effect: String,
    pub work_id: Option<String>,
    pub requested_at: Time,
    pub expires_at: Time,
    /// In milliseconds.
    pub(super) lifetime: u64,
    /// What the person said.
    pub reason: Option<String>,
    /// As indented JSON, while it is pending.
    pub arguments: Option<String>,
    /// Of the arguments, in bytes.
    pub size: usize,
    /// Their start, redacted as for the journal.
    pub preview: String,
    pub(super) notify_tries: u32,
}

/// What a person says.
#[derive(Debug)]
pub(crate) struct Decision {
    pub allow: bool,
    pub by: String,
    pub reason: Option<String>,
}

/// Why a decision changed nothing.
#[derive(Debug)]
pub(crate) enum Undecided {
    NoSuchApproval,
    Already(Status),
}

/// Decides on a pending approval, of the given server or of any. Saying the same again is fine.
pub(crate) fn decide(
    db: &mut Db<'_>,
    id: &str,
    server: Option<&str>,
    decision: &Decision,
) -> Result<Result<Approval, Undecided>, Fault> {
    expire(db)?;
    let found = find(db, id)?.filter(|found| server.is_none_or(|server| server == found.server));
    let Some(mut approval) = found else { return Ok(Err(Undecided::NoSuchApproval)) };
    let status = if decision.allow { Status::Allowed } else { Status::Denied };
    match approval.status {
        same if same == status => return Ok(Ok(approval)),
        // A person may think better of it until the call is made.
        Status::Pending | Status::Allowed => {}
        settled => return Ok(Err(Undecided::Already(settled))),
    }
    let reason = decision.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
    approval.reason = reason.map(|reason| cut(reason, MAX_REASON_CHARS).into_owned());
    approval.expires_at = Time::now() + Duration::from_millis(approval.lifetime);
    approval.change(db, status, Some(&cut(&decision.by, MAX_REASON_CHARS)))?;
    Ok(Ok(approval))
}

/// By an id as a person typed it.
pub(crate) fn find(db: &mut Db<'_>, id: &str) -> Result<Option<Approval>, Fault> {
    let sql = format!("SELECT {COLUMNS}, arguments FROM mcpgen_approvals WHERE id = $1");
    let mut found: Option<Approval> = db.row(&sql, json!([ids::as_issued(id)]))?;
    if let Some(approval) = &mut found
        && matches!(approval.status, Status::Pending | Status::Allowed)
        && approval.expires_at <= Time::now()
    {
        (approval.status, approval.arguments) = (Status::Expired, None);
    }
    Ok(found)
}

/// Those that wait for a person, oldest first, of the given server or of any.
pub(crate) fn pending(db: &mut Db<'_>, server: Option<&str>) -> Result<Vec<Approval>, Fault> {
    let sql = format!(
        "SELECT {COLUMNS}, CASE WHEN size <= {MAX_LISTED_BYTES} THEN arguments END AS arguments \
         FROM mcpgen_approvals WHERE status = 'pending' AND expires_at > $1 \
         AND ($2 IS NULL OR server = $2) ORDER BY requested_at, id LIMIT {MAX_LISTED}"
    );
    db.rows(&sql, json!([Time::now(), server]))
}

/// The ids of [`pending`] approvals, which are cheap enough to ask for often.
#[cfg(feature = "http")]
pub(crate) fn pending_ids(db: &mut Db<'_>, server: &str) -> Result<Vec<String>, Fault> {
    let condition = "status = 'pending' AND expires_at > $1 AND server = $2 ORDER BY id";
    let found = select(db, condition, json!([Time::now(), server]))?;
    Ok(found.into_iter().map(|approval| approval.id).collect())
}

/// Whether [`expire`] has anything to do.
pub(crate) fn has_lapsed(db: &mut Db<'_>) -> Result<bool, Fault> {
    Ok(!lapsed(db)?.is_empty())
}

pub(crate) fn expire(db: &mut Db<'_>) -> Result<(), Fault> {
    lapsed(db)?.iter_mut().try_for_each(|approval| approval.change(db, Status::Expired, None))
}

/// Those of a work that ends can be of no more use.
pub(crate) fn expire_of_work(db: &mut Db<'_>, work: &str) -> Result<(), Fault> {
    let mut live = select(db, &format!("{IS_LIVE} AND work_id = $1"), json!([work]))?;
    live.iter_mut().try_for_each(|approval| approval.change(db, Status::Expired, None))
}

fn lapsed(db: &mut Db<'_>) -> Result<Vec<Approval>, Fault> {
    select(db, &format!("{IS_LIVE} AND expires_at <= $1"), json!([Time::now()]))
}

/// The approval that a call has already asked for, and may still use.
pub(super) fn live(db: &mut Db<'_>, fingerprint: &str) -> Result<Option<Approval>, Fault> {
    Ok(select(db, &format!("{IS_LIVE} AND fingerprint = $1"), json!([fingerprint]))?.pop())
}

/// Without their arguments.
pub(super) fn select(
    db: &mut Db<'_>,
    condition: &str,
    parameters: Value,
) -> Result<Vec<Approval>, Fault> {
    db.rows(&format!("SELECT {COLUMNS} FROM mcpgen_approvals WHERE {condition}"), parameters)
}

impl Approval {
    pub(crate) fn to_json(&self) -> Value {
        let arguments =
            self.arguments.as_ref().and_then(|text| serde_json::from_str::<Value>(text).ok());
        json!({
            "id": self.id,
            "status": self.status,
            "server": self.server,
            "caller": self.caller,
            "tool": self.tool,
            "effect": self.effect,
            "work_id": self.work_id,
            "requested_at": self.requested_at.to_string(),
            "expires_at": self.expires_at.to_string(),
            "preview": self.preview,
            "size": self.size,
            "arguments": arguments,
        })
    }

    /// `input` is the arguments as the journal may have them.
    pub(super) fn insert(&self, db: &mut Db<'_>, input: Value, notify: bool) -> Result<(), Fault> {
        let Self { id, fingerprint, server, caller, tool, effect, work_id, .. } = self;
        let Self { requested_at, expires_at, lifetime, arguments, size, preview, .. } = self;
        let notify_at = if notify { *requested_at } else { Time::default() };
        db.execute(
            "INSERT INTO mcpgen_approvals (status, id, fingerprint, server, caller, tool, effect, \
             work_id, requested_at, expires_at, lifetime, arguments, size, preview, notify_at) \
             VALUES ('pending', $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
            json!([
                id,
                fingerprint,
                server,
                caller,
                tool,
                effect,
                work_id,
                requested_at,
                expires_at,
                lifetime,
                arguments,
                size,
                preview,
                notify_at
            ]),
        )?;
        let payload = json!({"approval": id, "input": input, "expires_at": expires_at.to_string()});
        self.about().event("approval.requested", payload).append(db)
    }

    /// Also forgets the arguments, which only a person who is yet to decide needs.
    pub(super) fn change(
        &mut self,
        db: &mut Db<'_>,
        status: Status,
        by: Option<&str>,
    ) -> Result<(), Fault> {
        (self.status, self.arguments) = (status, None);
        db.execute(
            "UPDATE mcpgen_approvals SET status = $2, expires_at = $3, reason = $4, \
             arguments = NULL, notify_at = 0 WHERE id = $1",
            json!([self.id, status, self.expires_at, self.reason]),
        )?;
        let kind = match status {
            Status::Allowed => "approval.allowed",
            Status::Denied => "approval.denied",
            Status::Expired => "approval.expired",
            Status::Spent => "approval.spent",
            Status::Pending => "approval.requested",
        };
        let payload =
            json!({"approval": self.id, "by": by, "reason": by.and(self.reason.as_ref())});
        self.about().event(kind, payload).append(db)
    }

    fn about(&self) -> About {
        About {
            server: self.server.clone(),
            caller: self.caller.clone(),
            tool: Some(self.tool.clone()),
            call_id: None,
            work_id: self.work_id.clone(),
        }
    }
}

impl fmt::Display for Undecided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoSuchApproval => "does not exist",
            Self::Already(Status::Spent) => "has been used: the call was made",
            Self::Already(Status::Expired) => "has expired; the agent must ask again",
            Self::Already(_) => "has been denied; the agent must ask again",
        })
    }
}
