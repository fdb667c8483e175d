//! Approvals in the database. Every change is in the journal too, by the same transaction.

use std::fmt;
use std::time::Duration;

use mcpgen_core::json_text::long_numbers;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::journal::{EventScope, cut};
use crate::store::{Db, DbError, Time, ids};

const COLUMNS: &str = "id, fingerprint, status, server, caller, tool, effect, work_id, \
                       requested_at, expires_at, lifetime, reason, size, preview, notify_tries";
pub(super) const IS_LIVE: &str = "status IN ('pending', 'allowed')";

/// A list leaves out arguments that are larger, and [`find`] gives them.
const MAX_LISTED_BYTES: usize = 32 << 10;
const MAX_LISTED: usize = 1000;
const MAX_REASON_CHARS: usize = 1000;

/// Where an approval stands.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the module's diagram shows them")]
pub enum ApprovalStatus {
    Pending,
    Allowed,
    Denied,
    Spent,
    Expired,
}

/// A request that a person allow one call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Approval {
    /// Short enough for a person to type.
    pub id: String,
    /// A hash of the server, the caller and the call, so that it allows no other call.
    pub(super) fingerprint: String,
    pub(super) status: ApprovalStatus,
    /// What the records call the server that asked.
    pub server: String,
    /// Who wants to make the call.
    pub caller: String,
    /// The tool that would be called.
    pub tool: String,
    pub(super) effect: String,
    pub(super) work_id: Option<String>,
    pub(super) requested_at: Time,
    pub(super) expires_at: Time,
    /// How many milliseconds the agent has to make the call once it is allowed.
    pub(super) lifetime: u64,
    /// The reason that the person gave for their decision.
    pub(super) reason: Option<String>,
    /// The call's arguments as indented JSON, while it is pending.
    pub arguments: Option<String>,
    /// The size of the arguments, in bytes.
    pub(super) size: usize,
    /// The start of the arguments, redacted as for the journal.
    pub(super) preview: String,
    pub(super) notify_tries: u32,
}

/// A person's answer to an approval.
#[derive(Debug)]
pub struct Decision {
    /// Whether the call may be made.
    pub allow: bool,
    /// Who decided.
    pub by: String,
    /// Why. The agent is told the reason for a denial.
    pub reason: Option<String>,
}

/// Why a decision changed nothing.
#[derive(Debug)]
pub enum Undecided {
    /// No approval has that id.
    NoSuchApproval,
    /// It is too late to decide.
    Already(ApprovalStatus),
}

/// Decides on a pending approval, of the given server or of any. Saying the same again is fine.
pub fn decide(
    db: &mut Db<'_>,
    id: &str,
    server: Option<&str>,
    decision: &Decision,
) -> Result<Result<Approval, Undecided>, DbError> {
    expire(db)?;
    let found = find(db, id)?.filter(|found| server.is_none_or(|server| server == found.server));
    let Some(mut approval) = found else { return Ok(Err(Undecided::NoSuchApproval)) };
    let status = if decision.allow { ApprovalStatus::Allowed } else { ApprovalStatus::Denied };
    match approval.status {
        same if same == status => return Ok(Ok(approval)),
        // A person may think better of it until the call is made.
        ApprovalStatus::Pending | ApprovalStatus::Allowed => {}
        settled => return Ok(Err(Undecided::Already(settled))),
    }
    let reason = decision.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
    approval.reason = reason.map(|reason| cut(reason, MAX_REASON_CHARS).into_owned());
    approval.expires_at = Time::now() + Duration::from_millis(approval.lifetime);
    approval.change(db, status, Some(&cut(&decision.by, MAX_REASON_CHARS)))?;
    Ok(Ok(approval))
}

/// Finds an approval by its id, as a person typed it.
pub fn find(db: &mut Db<'_>, id: &str) -> Result<Option<Approval>, DbError> {
    let sql = format!("SELECT {COLUMNS}, arguments FROM mcpgen_approvals WHERE id = $1");
    let mut found: Option<Approval> = db.rows(&sql, json!([ids::as_issued(id)]))?.pop();
    if let Some(approval) = &mut found
        && matches!(approval.status, ApprovalStatus::Pending | ApprovalStatus::Allowed)
        && approval.expires_at <= Time::now()
    {
        (approval.status, approval.arguments) = (ApprovalStatus::Expired, None);
    }
    Ok(found)
}

/// The approvals that wait for a person, oldest first, of the given server or of any.
pub fn pending(db: &mut Db<'_>, server: Option<&str>) -> Result<Vec<Approval>, DbError> {
    let sql = format!(
        "SELECT {COLUMNS}, CASE WHEN size <= {MAX_LISTED_BYTES} THEN arguments END AS arguments \
         FROM mcpgen_approvals WHERE status = 'pending' AND expires_at > $1 \
         AND ($2 IS NULL OR server = $2) ORDER BY requested_at, id LIMIT {MAX_LISTED}"
    );
    db.rows(&sql, json!([Time::now(), server]))
}

/// The ids of [`pending`] approvals, which are cheap enough to ask for often.
pub fn pending_ids(db: &mut Db<'_>, server: &str) -> Result<Vec<String>, DbError> {
    let condition = "status = 'pending' AND expires_at > $1 AND server = $2 ORDER BY id";
    let found = select(db, condition, json!([Time::now(), server]))?;
    Ok(found.into_iter().map(|approval| approval.id).collect())
}

/// Marks the approvals whose time is up as expired.
pub fn expire(db: &mut Db<'_>) -> Result<(), DbError> {
    lapsed(db)?
        .iter_mut()
        .try_for_each(|approval| approval.change(db, ApprovalStatus::Expired, None))
}

/// Expires the approvals of a work that ends, since no call can use them any more.
pub(crate) fn expire_of_work(db: &mut Db<'_>, work: &str) -> Result<(), DbError> {
    let mut live = select(db, &format!("{IS_LIVE} AND work_id = $1"), json!([work]))?;
    live.iter_mut().try_for_each(|approval| approval.change(db, ApprovalStatus::Expired, None))
}

/// What [`expire`] has to do.
pub(crate) fn lapsed(db: &mut Db<'_>) -> Result<Vec<Approval>, DbError> {
    select(db, &format!("{IS_LIVE} AND expires_at <= $1"), json!([Time::now()]))
}

/// The approvals that meet an SQL condition, without their arguments.
pub(super) fn select(
    db: &mut Db<'_>,
    condition: &str,
    parameters: Value,
) -> Result<Vec<Approval>, DbError> {
    db.rows(&format!("SELECT {COLUMNS} FROM mcpgen_approvals WHERE {condition}"), parameters)
}

impl Approval {
    /// As the command, the API and the webhook show it. Write it with [`long_numbers::to_string`].
    pub fn to_json(&self) -> Value {
        let arguments = self.arguments.as_ref().and_then(|text| long_numbers::parse(text).ok());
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
    pub(super) fn insert(
        &self,
        db: &mut Db<'_>,
        input: Value,
        notify: bool,
    ) -> Result<(), DbError> {
        let Self { id, requested_at, expires_at, .. } = self;
        let mut row = json!(self);
        row["notify_at"] = json!(if notify { *requested_at } else { Time::default() });
        db.insert("mcpgen_approvals", row)?;
        let payload = json!({"approval": id, "input": input, "expires_at": expires_at.to_string()});
        self.scope().event("approval.requested", payload).append(db)
    }

    /// Also forgets the arguments, which only a person who is yet to decide needs.
    pub(super) fn change(
        &mut self,
        db: &mut Db<'_>,
        status: ApprovalStatus,
        by: Option<&str>,
    ) -> Result<(), DbError> {
        (self.status, self.arguments) = (status, None);
        db.execute(
            "UPDATE mcpgen_approvals SET status = $2, expires_at = $3, reason = $4, \
             arguments = NULL, notify_at = 0 WHERE id = $1",
            json!([self.id, status, self.expires_at, self.reason]),
        )?;
        let kind = match status {
            ApprovalStatus::Allowed => "approval.allowed",
            ApprovalStatus::Denied => "approval.denied",
            ApprovalStatus::Expired => "approval.expired",
            ApprovalStatus::Spent => "approval.spent",
            ApprovalStatus::Pending => "approval.requested",
        };
        let payload =
            json!({"approval": self.id, "by": by, "reason": by.and(self.reason.as_ref())});
        self.scope().event(kind, payload).append(db)
    }

    fn scope(&self) -> EventScope {
        EventScope {
            server: self.server.clone(),
            caller: self.caller.clone(),
            tool: Some(self.tool.clone()),
            call_id: None,
            work_id: self.work_id.clone(),
        }
    }
}

/// A heading and the arguments, for a person to read.
impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, tool, effect, caller, server, .. } = self;
        let minutes = self.expires_at.since(Time::now()).as_secs().div_ceil(60);
        let head =
            format!("{id}  {tool} ({effect})  by {caller}  on {server}  expires in {minutes} min");
        let arguments = self.arguments.as_deref().unwrap_or_default().replace('\n', "\n    ");
        writeln!(f, "{}\n    {arguments}", head.replace('\n', " "))
    }
}

impl fmt::Display for Undecided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoSuchApproval => "does not exist",
            Self::Already(ApprovalStatus::Spent) => "has been used: the call was made",
            Self::Already(ApprovalStatus::Expired) => "has expired; the agent must ask again",
            Self::Already(_) => "has been denied; the agent must ask again",
        })
    }
}
