//! Approvals in the database. Every change is in the journal too, by the same transaction.

use mcpgen_runtime::internal::BoxFuture;
use serde_json::{Value, json};

use super::{Approval, ApprovalStatus};
use crate::journal::{Event, EventScope};
use crate::store::{Db, DbError, Store, Time, ids};
use crate::works;

const COLUMNS: &str = "id, fingerprint, status, version, server, caller, tool, effect, title, \
    description, method, path, work_id, requested_at, expires_at, lifetime, decided_by, \
    decided_verified, decided_at, reason, size, preview, notify_tries";
pub(super) const IS_LIVE: &str = "status IN ('pending', 'allowed')";
/// Arguments that nobody needs any more, since the time in `$1`.
pub(super) const IS_LEFT_OVER: &str = "arguments IS NOT NULL AND expires_at <= $1";

/// Finds an approval by its id, as a person typed it.
pub fn find(db: &mut Db<'_>, id: &str) -> Result<Option<Approval>, DbError> {
    let found = select(db, "id = $1", json!([ids::as_issued(id)]), "arguments")?.pop();
    Ok(found.map(Approval::caught_up))
}

/// The approvals that meet an SQL condition, oldest first. `arguments` is the SQL for that column.
pub(super) fn select(
    db: &mut Db<'_>,
    condition: &str,
    parameters: Value,
    arguments: &str,
) -> Result<Vec<Approval>, DbError> {
    let sql = format!(
        "SELECT chosen.*, objective, denial.id AS denial_id, denial.decided_by AS denial_by, \
            denial.decided_verified AS denial_verified, \
            denial.decided_at AS denial_at, denial.reason AS denial_reason \
         FROM (SELECT {COLUMNS}, {arguments} AS arguments FROM mcpgen_approvals WHERE {condition}) chosen \
         LEFT JOIN mcpgen_works ON mcpgen_works.id = chosen.work_id \
         LEFT JOIN mcpgen_approvals denial ON denial.id = ( \
            SELECT id FROM mcpgen_approvals WHERE fingerprint = chosen.fingerprint \
            AND status = 'denied' AND requested_at < chosen.requested_at \
            ORDER BY requested_at DESC LIMIT 1) \
         ORDER BY chosen.requested_at, chosen.id"
    );
    db.rows(&sql, parameters)
}

/// Expires the approvals whose time is up, and forgets the arguments of denials that are now final.
pub fn expire(db: &mut Db<'_>) -> Result<(), DbError> {
    let now = json!([Time::now()]);
    let lapsed = format!("{IS_LIVE} AND expires_at <= $1");
    for mut approval in select(db, &lapsed, now.clone(), "NULL")? {
        approval.expire(db)?;
        approval.update_work(db)?;
    }
    db.execute(&format!("UPDATE mcpgen_approvals SET arguments = NULL WHERE {IS_LEFT_OVER}"), now)
}

/// Runs [`expire`] if that is due. A work's status is stored, so its readers call this first.
///
/// The store logs its own errors, and one that cannot be written to can still be read.
pub fn catch_up(store: &Store) -> BoxFuture<'_, ()> {
    Box::pin(async {
        if store.read(has_lapsed).await == Ok(true) {
            let _ = store.write(expire).await;
        }
    })
}

/// Whether [`expire`] has anything to do.
fn has_lapsed(db: &mut Db<'_>) -> Result<bool, DbError> {
    let sql = format!(
        "SELECT 1 FROM mcpgen_approvals WHERE {IS_LIVE} AND expires_at <= $1 \
         UNION ALL SELECT 1 FROM mcpgen_approvals WHERE {IS_LEFT_OVER} LIMIT 1"
    );
    Ok(db.number(&sql, json!([Time::now()]))? == 1)
}

/// Ends the time of a work's approvals as the work ends, since no call can use them any more.
pub(crate) fn expire_of_work(db: &mut Db<'_>, work: &str) -> Result<(), DbError> {
    let mut live = select(db, &format!("{IS_LIVE} AND work_id = $1"), json!([work]), "NULL")?;
    live.iter_mut().try_for_each(|approval| approval.expire(db))?;
    db.execute(
        "UPDATE mcpgen_approvals SET arguments = NULL, expires_at = $2 \
         WHERE work_id = $1 AND status = 'denied' AND expires_at > $2",
        json!([work, Time::now()]),
    )
}

impl Approval {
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

    /// Stores a new status with the decision that it now has, and the event that tells of it.
    pub(super) fn change(
        &mut self,
        db: &mut Db<'_>,
        status: ApprovalStatus,
        event: Event,
    ) -> Result<(), DbError> {
        (self.status, self.version) = (status, self.version + 1);
        let is_over = matches!(status, ApprovalStatus::Spent | ApprovalStatus::Expired);
        let forget = if is_over { ", arguments = NULL" } else { "" };
        // A bot that has shown a decision must hear that the call waits again.
        let notify_at = (status == ApprovalStatus::Pending).then(Time::now).unwrap_or_default();
        let sql = format!(
            "UPDATE mcpgen_approvals SET status = $2, version = $3, expires_at = $4, \
             decided_by = $5, decided_verified = $6, decided_at = $7, reason = $8, \
             spent_by = $9, notify_at = $10, notify_tries = 0 {forget} WHERE id = $1"
        );
        let Self { id, version, expires_at, decided_by, decided_verified, decided_at, .. } = &*self;
        let spent_by = event.scope.call_id.as_ref().filter(|_| status == ApprovalStatus::Spent);
        let parameters = json!([
            id,
            status,
            version,
            expires_at,
            decided_by,
            decided_verified,
            decided_at,
            self.reason,
            spent_by,
            notify_at
        ]);
        db.execute(&sql, parameters)?;
        event.append(db)
    }

    /// An event about it, which a call may have caused.
    pub(super) fn event(&self, kind: &'static str, call_id: Option<String>) -> Event {
        EventScope { call_id, ..self.scope() }.event(kind, json!({"approval": self.id}))
    }

    /// Its work waits for approval once it does, and until none of the work's calls does.
    pub(super) fn update_work(&self, db: &mut Db<'_>) -> Result<(), DbError> {
        let Some(work) = &self.work_id else { return Ok(()) };
        let reason = match self.status {
            ApprovalStatus::Pending => return works::wait_for_approval(db, &self.scope()),
            ApprovalStatus::Allowed | ApprovalStatus::Spent => "a call was allowed",
            ApprovalStatus::Denied => "a call was denied",
            ApprovalStatus::Expired => "an approval expired",
        };
        let sql = "SELECT COUNT(*) FROM mcpgen_approvals WHERE work_id = $1 AND status = 'pending'";
        match db.number(sql, json!([work]))? {
            0 => works::stop_waiting_for_approval(db, &self.scope(), reason),
            _ => Ok(()),
        }
    }

    fn expire(&mut self, db: &mut Db<'_>) -> Result<(), DbError> {
        self.change(db, ApprovalStatus::Expired, self.event("approval.expired", None))
    }
}
