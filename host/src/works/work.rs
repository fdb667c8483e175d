//! A work in the database, and the states that it goes through.

use mcpgen_runtime::{Error, ErrorCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::journal::About;
use crate::state::{Db, Fault, Stop, Time, ids};

/// The type of a work that records a conversation, and runs no tools.
pub(super) const SESSION: &str = "session";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Queued,
    InProgress,
    WaitingInput,
    WaitingApproval,
    Completed,
    Failed,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Work {
    pub(super) id: String,
    pub(super) server: String,
    pub(super) caller: String,
    pub(super) status: Status,
    pub(super) kind: String,
    pub(super) objective: String,
    pub(super) parent: Option<String>,
    pub(super) agent_name: Option<String>,
    pub(super) created_at: Time,
    pub(super) updated_at: Time,
    pub(super) calls: u32,
}

/// Whether the work that an event names is its caller's, and still open.
pub(crate) fn takes_events(db: &mut Db<'_>, about: &About) -> Result<bool, Fault> {
    Ok(about.work_id.is_some() && find(db, about)?.is_some_and(|work| !work.is_finished()))
}

pub(super) fn owner(about: &About) -> String {
    ids::hash(&[&about.server, &about.caller])
}

fn find(db: &mut Db<'_>, about: &About) -> Result<Option<Work>, Fault> {
    let sql = "SELECT * FROM mcpgen_works WHERE id = $1 AND owner = $2";
    db.row(sql, json!([about.work_id, owner(about)]))
}

pub(super) fn blocked(message: String) -> Stop {
    Error::new(ErrorCode::Blocked, message).into()
}

impl Work {
    /// Another caller's work is no different from one that does not exist.
    pub(super) fn get(db: &mut Db<'_>, about: &About) -> Result<Self, Stop> {
        let message = "You have no work of that id. `work_list` gives those that you have.";
        find(db, about)?.ok_or_else(|| Error::new(ErrorCode::NotFound, message).into())
    }

    /// As [`get`](Self::get), for a work that may still be added to.
    pub(super) fn open(db: &mut Db<'_>, about: &About) -> Result<Self, Stop> {
        let work = Self::get(db, about)?;
        if work.is_finished() {
            return Err(blocked(format!(
                "The work {} is finished. Start another with `work_create`.",
                work.id
            )));
        }
        Ok(work)
    }

    pub(super) fn insert(&mut self, db: &mut Db<'_>) -> Result<(), Fault> {
        let Self {
            id,
            server,
            caller,
            status,
            kind,
            objective,
            parent,
            agent_name,
            created_at,
            ..
        } = &*self;
        db.execute(
            "INSERT INTO mcpgen_works (id, owner, server, caller, status, kind, objective, parent, \
             agent_name, created_at, updated_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10)",
            json!([id, owner(&self.about()), server, caller, status, kind, objective, parent, agent_name, created_at]),
        )?;
        let created = json!({
            "objective": objective, "principal": caller, "profession": "generic",
            "type": kind, "parent": parent, "agent_name": agent_name,
        });
        self.record(db, "work.created", created)?;
        self.change(db, Status::InProgress, "started")
    }

    pub(super) fn is_finished(&self) -> bool {
        matches!(self.status, Status::Completed | Status::Failed)
    }

    pub(super) fn must_not_wait_for_input(&self) -> Result<(), Stop> {
        if self.status != Status::WaitingInput {
            return Ok(());
        }
        Err(blocked(format!(
            "The work {} waits for the user's answer. `work_get` shows the question, and \
             `work_answer` passes the answer on.",
            self.id
        )))
    }

    pub(crate) fn count_call(mut self, db: &mut Db<'_>) -> Result<(), Fault> {
        self.change(db, Status::InProgress, "resumed")?;
        let sql = "UPDATE mcpgen_works SET calls = calls + 1, updated_at = $2 WHERE id = $1";
        db.execute(sql, json!([self.id, Time::now()]))
    }

    /// One kind of waiting leads to another only through `in_progress`.
    pub(super) fn change(
        &mut self,
        db: &mut Db<'_>,
        to: Status,
        reason: &str,
    ) -> Result<(), Fault> {
        if self.status == to {
            return Ok(());
        }
        if to != Status::InProgress {
            self.change(db, Status::InProgress, "resumed")?;
        }
        let payload = json!({"from": self.status, "to": to, "reason": reason});
        self.enter(db, to, "work.status_changed", payload)
    }

    /// Sets the status, with the event that tells of it.
    pub(super) fn enter(
        &mut self,
        db: &mut Db<'_>,
        status: Status,
        kind: &'static str,
        payload: Value,
    ) -> Result<(), Fault> {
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
    ) -> Result<(), Fault> {
        self.about().event(kind, payload).append(db)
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

    fn about(&self) -> About {
        let (server, caller) = (self.server.clone(), self.caller.clone());
        About { server, caller, work_id: Some(self.id.clone()), ..About::default() }
    }
}
