//! Reading the journal.

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

use crate::state::{Db, Fault, Time};

/// The outcome of a call that still runs, whose process died, or whose write was cut off.
pub(crate) const UNKNOWN: &str = "unknown";

/// An intent is never updated, so its outcome is looked up.
const RECORDS: &str = "SELECT * FROM (SELECT id, occurred_at, recorded_at, kind, server, caller, \
    tool, call_id, work_id, payload, CASE WHEN kind <> 'tool.called' THEN outcome ELSE COALESCE(( \
        SELECT MAX(later.outcome) FROM mcpgen_journal later WHERE later.call_id = event.call_id \
    ), 'unknown') END AS outcome FROM mcpgen_journal event) records";

/// An event as it was stored.
#[derive(Debug, Deserialize)]
pub(crate) struct Record {
    /// Grows in the order of commits, so a reader that has seen one has seen all before it.
    pub id: i64,
    pub occurred_at: Time,
    pub recorded_at: Time,
    pub kind: String,
    pub server: String,
    pub caller: String,
    pub tool: Option<String>,
    pub call_id: Option<String>,
    pub work_id: Option<String>,
    pub outcome: Option<String>,
    #[serde(deserialize_with = "from_text")]
    pub payload: Value,
}

fn from_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}

impl Record {
    /// A line of the export.
    pub(crate) fn to_json(&self) -> Value {
        json!({
            "v": 1,
            "id": self.id,
            "type": self.kind,
            "occurred_at": self.occurred_at.to_string(),
            "server": self.server,
            "caller": self.caller,
            "tool": self.tool,
            "call_id": self.call_id,
            "work_id": self.work_id,
            "outcome": self.outcome,
            "payload": self.payload,
        })
    }
}

/// Which records are wanted. In `kind` and `tool`, `*` stands for any text.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Filter {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(skip)]
    pub server: Option<String>,
    pub caller: Option<String>,
    pub tool: Option<String>,
    pub work: Option<String>,
    pub outcome: Option<String>,
    #[serde(skip)]
    pub since: Option<Time>,
    #[serde(skip)]
    pub until: Option<Time>,
    /// Of ids.
    pub after: Option<i64>,
    pub before: Option<i64>,
}

impl Filter {
    pub(crate) fn oldest(
        &self,
        db: &mut Db<'_>,
        skip: u32,
        limit: u32,
    ) -> Result<Vec<Record>, Fault> {
        self.select(db, &format!("ORDER BY id LIMIT {limit} OFFSET {skip}"))
    }

    /// The newest comes first.
    pub(crate) fn newest(
        &self,
        db: &mut Db<'_>,
        skip: u32,
        limit: u32,
    ) -> Result<Vec<Record>, Fault> {
        self.select(db, &format!("ORDER BY id DESC LIMIT {limit} OFFSET {skip}"))
    }

    fn select(&self, db: &mut Db<'_>, order: &str) -> Result<Vec<Record>, Fault> {
        let conditions = [
            ("kind LIKE ? ESCAPE '!'", json!(self.kind.as_deref().map(like))),
            ("tool LIKE ? ESCAPE '!'", json!(self.tool.as_deref().map(like))),
            ("server = ?", json!(self.server)),
            ("caller = ?", json!(self.caller)),
            ("work_id = ?", json!(self.work)),
            ("outcome = ?", json!(self.outcome)),
            ("occurred_at >= ?", json!(self.since)),
            ("occurred_at < ?", json!(self.until)),
            ("id > ?", json!(self.after)),
            ("id < ?", json!(self.before)),
        ];
        let (mut sql, mut parameters) = (format!("{RECORDS} WHERE 1 = 1"), Vec::new());
        for (condition, value) in conditions.into_iter().filter(|(_, value)| !value.is_null()) {
            parameters.push(value);
            sql += &format!(" AND {}", condition.replace('?', &format!("${}", parameters.len())));
        }
        db.rows(&format!("{sql} {order}"), parameters.into())
    }
}

fn like(pattern: &str) -> String {
    pattern.replace('!', "!!").replace('%', "!%").replace('_', "!_").replace('*', "%")
}
