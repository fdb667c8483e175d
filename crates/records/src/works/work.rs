//! A work in the database, and the states that it goes through.

use mcpgen_runtime::{Error, ErrorCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::journal::EventScope;
use crate::store::{Db, DbError, JobError, Time, ids};

/// The type of a work that records a conversation, and runs no tools.
pub(super) const SESSION: &str = "session";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WorkStatus {
    Queued,
    InProgress,
    WaitingInput,
    WaitingApproval,
    Completed,
    Failed,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(super) id: String,
    pub(super) server: String,
    pub(super) caller: String,
    pub(super) status: WorkStatus,
    pub(super) kind: String,
    pub(super) objective: String,
    pub(super) parent: Option<String>,
    pub(super) agent_name: Option<String>,
    pub(super) created_at: Time,
    pub(super) updated_at: Time,
    pub(super) calls: u32,
}

/// Whether the work that an event names is its caller's, and still open.
pub(crate) fn takes_events(db: &mut Db<'_>, scope: &EventScope) -> Result<bool, DbError> {
    Ok(scope.work_id.is_some() && find(db, scope)?.is_some_and(|work| !work.is_finished()))
}

/// A work that waits for an answer goes on waiting for that.
pub(crate) fn wait_for_approval(db: &mut Db<'_>, scope: &EventScope) -> Result<(), DbError> {
    let work = find(db, scope)?.filter(|work| work.status == WorkStatus::InProgress);
    let reason = "a call needs approval";
    work.map_or(Ok(()), |mut work| work.change(db, WorkStatus::WaitingApproval, reason))
}

pub(crate) fn stop_waiting_for_approval(
    db: &mut Db<'_>,
    scope: &EventScope,
    reason: &str,
) -> Result<(), DbError> {
    let work = find(db, scope)?.filter(|work| work.status == WorkStatus::WaitingApproval);
    work.map_or(Ok(()), |mut work| work.change(db, WorkStatus::InProgress, reason))
}

pub(super) fn owner(scope: &EventScope) -> String {
    ids::hash(&[&scope.server, &scope.caller])
}

fn find(db: &mut Db<'_>, scope: &EventScope) -> Result<Option<Work>, DbError> {
    let sql = "SELECT * FROM mcpgen_works WHERE id = $1 AND owner = $2";
    Ok(db.rows(sql, json!([scope.work_id, owner(scope)]))?.pop())
}

pub(super) fn blocked(message: String) -> JobError {
    Error::new(ErrorCode::Blocked, message).into()
}

impl Work {
    /// Another caller's work is no different from one that does not exist.
    pub(super) fn get(db: &mut Db<'_>, scope: &EventScope) -> Result<Self, JobError> {
        let message = "You have no work of that id. `work_list` gives those that you have.";
        find(db, scope)?.ok_or_else(|| Error::new(ErrorCode::NotFound, message).into())
    }

    /// As [`get`](Self::get), for a work that may still be added to.
    pub(super) fn open(db: &mut Db<'_>, scope: &EventScope) -> Result<Self, JobError> {
        let work = Self::get(db, scope)?;
        if work.is_finished() {
            return Err(blocked(format!(
                "The work {} is finished. Start another with `work_create`.",
                work.id
            )));
        }
        Ok(work)
    }

    pub(super) fn insert(&mut self, db: &mut Db<'_>) -> Result<(), DbError> {
        let mut row = json!(self);
        row["owner"] = owner(&self.scope()).into();
        db.insert("mcpgen_works", row)?;
        let Self { caller, kind, objective, parent, agent_name, .. } = &*self;
        let created = json!({
            "objective": objective, "principal": caller, "profession": "generic",
            "type": kind, "parent": parent, "agent_name": agent_name,
        });
        self.record(db, "work.created", created)?;
        self.change(db, WorkStatus::InProgress, "started")
    }

    pub(super) fn is_finished(&self) -> bool {
        matches!(self.status, WorkStatus::Completed | WorkStatus::Failed)
    }

    pub(super) fn must_not_wait_for_input(&self) -> Result<(), JobError> {
        if self.status != WorkStatus::WaitingInput {
            return Ok(());
        }
        Err(blocked(format!(
            "The work {} waits for the user's answer. `work_get` shows the question, and \
             `work_answer` passes the answer on.",
            self.id
        )))
    }

    pub(crate) fn count_call(mut self, db: &mut Db<'_>) -> Result<(), DbError> {
        self.change(db, WorkStatus::InProgress, "resumed")?;
        let sql = "UPDATE mcpgen_works SET calls = calls + 1, updated_at = $2 WHERE id = $1";
        db.execute(sql, json!([self.id, Time::now()]))
    }

    /// One kind of waiting leads to another only through `in_progress`.
    pub(super) fn change(
        &mut self,
        db: &mut Db<'_>,
        to: WorkStatus,
        reason: &str,
    ) -> Result<(), DbError> {
        if self.status == to {
            return Ok(());
        }
        if to != WorkStatus::InProgress {
            self.change(db, WorkStatus::InProgress, "resumed")?;
        }
        let payload = json!({"from": self.status, "to": to, "reason": reason});
        self.enter(db, to, "work.status_changed", payload)
    }

    /// Sets the status, with the event that tells of it.
    pub(super) fn enter(
        &mut self,
        db: &mut Db<'_>,
        status: WorkStatus,
        kind: &'static str,
        payload: Value,
    ) -> Result<(), DbError> {
        (self.status, self.updated_at) = (status, Time::now());
        let sql = "UPDATE mcpgen_works SET status = $2, updated_at = $3 WHERE id = $1";
        db.execute(sql, json!([self.id, status, self.updated_at]))?;
        self.record(db, kind, payload)
    }

    pub(super) fn record(
        &self,
        db: &mut Db<'_>,
        kind: &'static str,
        payload: Value,
    ) -> Result<(), DbError> {
        self.scope().event(kind, payload).append(db)
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "status": self.status,
            "type": self.kind,
            "objective": self.objective,
            "parent": self.parent,
            "agent_name": self.agent_name,
            "created_at": self.created_at.to_string(),
            "updated_at": self.updated_at.to_string(),
            "call_count": self.calls,
        })
    }

    fn scope(&self) -> EventScope {
        let (server, caller) = (self.server.clone(), self.caller.clone());
        EventScope { server, caller, work_id: Some(self.id.clone()), ..EventScope::default() }
    }
}
