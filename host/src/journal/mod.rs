//! The append-only record of what agents did and people decided.

pub(crate) mod command;
mod prune;
mod query;
mod redact;

use serde_json::{Value, json};

pub(crate) use self::prune::prune;
pub(crate) use self::query::{Filter, Record, UNKNOWN};
pub(crate) use self::redact::{Redacted, Redactor, cut, without_secrets};
use crate::state::{Db, Fault, Time};

/// The intent, which for a write is durable before anything is sent.
pub(crate) const CALLED: &str = "tool.called";
/// How a call ended that had begun.
pub(crate) const COMPLETED: &str = "tool.completed";
/// Why a call never began.
pub(crate) const REJECTED: &str = "tool.rejected";

/// What events are about.
#[derive(Debug, Clone, Default)]
pub(crate) struct About {
    pub server: String,
    pub caller: String,
    pub tool: Option<String>,
    pub call_id: Option<String>,
    pub work_id: Option<String>,
}

impl About {
    /// An event that happens now. Its payload is already redacted.
    pub(crate) fn event(&self, kind: &'static str, payload: Value) -> Event {
        Event { about: self.clone(), kind, occurred_at: Time::now(), outcome: None, payload }
    }
}

#[must_use]
pub(crate) struct Event {
    pub about: About,
    kind: &'static str,
    occurred_at: Time,
    outcome: Option<&'static str>,
    pub payload: Value,
}

impl Event {
    /// Makes it the last word on its call.
    pub(crate) fn with_outcome(self, outcome: &'static str) -> Self {
        Self { outcome: Some(outcome), ..self }
    }

    pub(crate) fn append(mut self, db: &mut Db<'_>) -> Result<(), Fault> {
        if let Some(payload) = self.payload.as_object_mut() {
            payload.retain(|_, value| !value.is_null());
            payload.sort_keys();
        }
        let About { server, caller, tool, call_id, work_id } = self.about;
        let (occurred_at, payload) = (self.occurred_at, self.payload.to_string());
        db.execute(
            "INSERT INTO mcpgen_journal (occurred_at, recorded_at, kind, server, caller, tool, \
             call_id, work_id, outcome, payload) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            json!([
                occurred_at,
                Time::now(),
                self.kind,
                server,
                caller,
                tool,
                call_id,
                work_id,
                self.outcome,
                payload
            ]),
        )
    }
}
