//! The person's side: allowing a call, denying it, and taking either back.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::{Approval, ApprovalStatus, ledger};
use crate::Decider;
use crate::journal::cut;
use crate::store::{Db, DbError, Time};

const MAX_REASON_CHARS: usize = 1000;

/// A person's answer to an approval.
#[derive(Debug)]
pub struct Decision {
    /// What is to become of the call.
    pub choice: Choice,
    /// Who decided.
    pub by: Decider,
    /// Why. The agent is told the reason for a denial.
    pub reason: Option<String>,
    /// The version that they saw, if the decision holds only for that.
    pub version: Option<u32>,
}

/// What a person can say.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// The call may be made, once.
    Allow,
    /// It may not.
    Deny,
    /// It waits again.
    Undo,
}

/// Why a decision changed nothing.
#[derive(Debug)]
pub enum Undecided {
    /// No approval has that id.
    NoSuchApproval,
    /// It is too late, or someone else came first. This is how it stands.
    Conflict(Box<Approval>),
}

/// Decides on an approval, in place of any earlier decision. Saying the same again is fine.
pub fn decide(
    db: &mut Db<'_>,
    id: &str,
    Decision { choice, by, reason, version }: &Decision,
) -> Result<Result<Approval, Undecided>, DbError> {
    ledger::expire(db)?;
    let Some(mut approval) = ledger::find(db, id)? else {
        return Ok(Err(Undecided::NoSuchApproval));
    };
    let (status, kind) = match choice {
        Choice::Allow => (ApprovalStatus::Allowed, "approval.allowed"),
        Choice::Deny => (ApprovalStatus::Denied, "approval.denied"),
        Choice::Undo => (ApprovalStatus::Pending, "approval.undone"),
    };
    let reason = reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
    let reason = reason.map(|reason| cut(reason, MAX_REASON_CHARS).into_owned());
    let is_stale = version.is_some_and(|seen| seen != approval.version);
    let is_own = approval.decider().is_none_or(|decider| decider == *by);
    let has_new_reason = *choice != Choice::Undo && reason.is_some() && reason != approval.reason;
    if approval.status == status && !has_new_reason && (is_own || !is_stale) {
        return Ok(Ok(approval));
    }
    // Version 0.1 forgot the arguments with the decision, and nobody should allow what they cannot read.
    let is_blind = approval.arguments.is_none() && *choice != Choice::Deny;
    if is_stale || is_blind || !approval.is_changeable() {
        return Ok(Err(Undecided::Conflict(approval.into())));
    }

    let mut event = approval.event(kind, None);
    event.payload = json!({"approval": approval.id, "by": by.name, "verified": by.is_verified, "reason": reason});
    let now = Time::now();
    approval.expires_at = now + Duration::from_millis(approval.lifetime);
    (approval.decided_by, approval.decided_verified, approval.decided_at, approval.reason) =
        match choice {
            Choice::Undo => Default::default(),
            _ => (Some(by.name.clone()), by.is_verified.into(), now, reason),
        };
    approval.change(db, status, event)?;
    approval.update_work(db)?;
    Ok(Ok(approval))
}

/// The rest of a sentence that begins with the approval.
impl fmt::Display for Undecided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Conflict(approval) = self else { return f.write_str("does not exist") };
        match approval.status {
            _ if approval.is_changeable() && approval.arguments.is_none() => {
                f.write_str("was decided under version 0.1, which did not keep the arguments, so it can only be denied")
            }
            _ if approval.is_changeable() => {
                write!(f, "has changed meanwhile, and is now {}", approval.standing())
            }
            ApprovalStatus::Spent => f.write_str("has been used: the call was made"),
            ApprovalStatus::Denied => {
                f.write_str("was denied, and has expired since; the agent must ask again")
            }
            _ => f.write_str("has expired; the agent must ask again"),
        }
    }
}
