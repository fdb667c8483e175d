//! The append-only record of what agents did and people decided.

mod entries;
mod entry;
mod prune;
mod query;
mod redact;

use mcpgen_core::json_text::long_numbers;
use serde::Serialize;
use serde_json::{Value, json};

pub use self::entries::{EntryChanges, EntryFilter, EntryKind, EntryPage};
pub use self::entry::Entry;
pub use self::prune::prune;
pub(crate) use self::query::UNKNOWN;
pub use self::query::{Filter, Record};
pub use self::redact::cut;
pub(crate) use self::redact::{Redacted, Redactor, without_secrets};
use crate::store::{Db, DbError, Time};

/// The intent, which for a write is durable before anything is sent.
pub(crate) const CALLED: &str = "tool.called";
/// How a call ended that had begun.
pub(crate) const COMPLETED: &str = "tool.completed";
/// Why a call never began.
pub(crate) const REJECTED: &str = "tool.rejected";

/// The server, the caller and, where there is one, the tool, call and work that an event concerns.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct EventScope {
    pub server: String,
    pub caller: String,
    pub tool: Option<String>,
    pub call_id: Option<String>,
    pub work_id: Option<String>,
}

impl EventScope {
    /// An event that happens now. Its payload is already redacted.
    pub(crate) fn event(&self, kind: &'static str, payload: Value) -> Event {
        Event { scope: self.clone(), kind, occurred_at: Time::now(), outcome: None, payload }
    }
}

#[must_use]
#[derive(Serialize)]
pub(crate) struct Event {
    #[serde(flatten)]
    pub scope: EventScope,
    pub kind: &'static str,
    pub occurred_at: Time,
    /// Present on the event that ends a call.
    pub outcome: Option<&'static str>,
    /// Stored as text.
    #[serde(skip)]
    pub payload: Value,
}

impl Event {
    pub(crate) fn append(mut self, db: &mut Db<'_>) -> Result<(), DbError> {
        if let Some(payload) = self.payload.as_object_mut() {
            payload.retain(|_, value| !value.is_null());
            payload.sort_keys();
        }
        let mut row = json!(self);
        row["recorded_at"] = json!(Time::now());
        row["approval_id"] = json!(self.payload["approval"].as_str());
        row["payload"] = long_numbers::to_string(&self.payload).into();
        db.insert("mcpgen_journal", row)
    }
}
