//! Using an approval up, and giving it back if its call sent nothing.

use std::sync::Arc;

use mcpgen_runtime::{Error, ErrorCode};
use serde_json::json;

use super::requests::refusal;
use super::{ApprovalStatus, ledger};
use crate::store::{Db, DbError, JobError};

/// An approval in the hands of one call.
#[derive(Clone)]
pub(crate) struct Allowance {
    pub id: String,
    pub(super) call_id: Option<String>,
    /// The database forgets them as the approval is spent, and needs them again if it is restored.
    pub(super) arguments: Option<Arc<str>>,
}

impl Allowance {
    /// Of any number of racing calls, one succeeds.
    pub(crate) fn spend(self, db: &mut Db<'_>) -> Result<(), JobError> {
        let Self { id, call_id, .. } = self;
        let gone = || Error::new(ErrorCode::Denied, format!("The approval {id} is gone."));
        let mut approval = ledger::find(db, &id)?.ok_or_else(gone)?;
        if approval.status != ApprovalStatus::Allowed {
            return Err(refusal(&approval, None, false).into());
        }
        Ok(approval.change(db, ApprovalStatus::Spent, approval.event("approval.spent", call_id))?)
    }

    /// Makes it allowed again, with the time that it had left, if it was this call that spent it.
    pub(crate) fn restore(self, db: &mut Db<'_>) -> Result<(), DbError> {
        let Self { id, call_id, arguments } = self;
        let is_ours = "id = $1 AND status = 'spent' AND spent_by = $2";
        let Some(mut approval) = ledger::select(db, is_ours, json!([id, call_id]), "NULL")?.pop()
        else {
            return Ok(());
        };
        let sql = "UPDATE mcpgen_approvals SET arguments = $2 WHERE id = $1";
        db.execute(sql, json!([id, arguments.as_deref()]))?;
        approval.change(db, ApprovalStatus::Allowed, approval.event("approval.restored", call_id))
    }
}
