//! Reading the journal.

use std::fmt;

use mcpgen_core::json_text::long_numbers;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

use super::{CALLED, cut};
use crate::Callers;
use crate::store::{Db, DbError, Store, Time, ids};

const RECORDS_PER_READ: u32 = 500;
pub(super) const MAX_DETAIL_CHARS: usize = 200;

/// The outcome of a call that still runs, whose process died, or whose write was cut off.
pub(crate) const UNKNOWN: &str = "unknown";

/// An intent is never updated, so its outcome is looked up.
const RECORDS: &str = "SELECT * FROM (SELECT id, occurred_at, recorded_at, kind, server, caller, \
    tool, call_id, work_id, approval_id, payload, \
    CASE WHEN kind <> 'tool.called' THEN outcome ELSE COALESCE(( \
        SELECT MAX(later.outcome) FROM mcpgen_journal later WHERE later.call_id = event.call_id \
    ), 'unknown') END AS outcome FROM mcpgen_journal event) records";

/// An event as it was stored.
#[derive(Debug, Deserialize)]
pub struct Record {
    /// Grows in the order of commits, so a reader that has seen one has seen all before it.
    pub id: i64,
    pub(crate) occurred_at: Time,
    pub(crate) recorded_at: Time,
    pub(crate) kind: String,
    pub(crate) server: String,
    pub(crate) caller: String,
    pub(crate) tool: Option<String>,
    pub(crate) call_id: Option<String>,
    pub(crate) work_id: Option<String>,
    pub(crate) approval_id: Option<String>,
    pub(crate) outcome: Option<String>,
    /// The details, which depend on the kind of event.
    #[serde(deserialize_with = "from_text")]
    pub payload: Value,
}

fn from_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    long_numbers::parse(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}

impl Record {
    /// A line of the export. Write it with [`long_numbers::to_string`].
    pub fn to_json(&self) -> Value {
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

/// One line for a person to read.
impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { occurred_at, kind, caller, payload, .. } = self;
        let detail = match (payload["reason"].as_str(), payload["duration_ms"].as_f64()) {
            _ if kind == CALLED => long_numbers::to_string(&payload["input"]),
            (Some(reason), Some(_)) => reason.to_owned(),
            (None, Some(duration)) => format!("{duration} ms"),
            _ => long_numbers::to_string(payload),
        };
        let subject = self.tool.as_ref().or(self.work_id.as_ref()).map_or("-", String::as_str);
        let outcome = self.outcome.as_deref().unwrap_or("-");
        let detail = cut(&detail, MAX_DETAIL_CHARS);
        let line = format!("{occurred_at}  {kind:18}  {caller}  {subject}  {outcome}  {detail}");
        // With a line break, a caller's text could pass for another record.
        f.write_str(&line.replace('\n', " "))
    }
}

/// Which records are wanted. In `kind` and `tool`, `*` stands for any text.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "each field is compared with the column of that name")]
pub struct Filter {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(skip)]
    pub server: Option<String>,
    pub caller: Option<String>,
    pub tool: Option<String>,
    pub work: Option<String>,
    pub approval: Option<String>,
    pub outcome: Option<String>,
    #[serde(skip)]
    pub since: Option<Time>,
    #[serde(skip)]
    pub until: Option<Time>,
    /// Whose records the reader may see, if not everybody's.
    #[serde(skip)]
    pub callers: Option<Callers>,
    /// Only records with a greater id.
    pub after: Option<i64>,
    /// Only records with a smaller id.
    pub before: Option<i64>,
}

impl Filter {
    /// The next records and whether they are the last. The filter moves past all that it examined.
    pub async fn read_next(&mut self, store: &Store) -> Result<(Vec<Record>, bool), DbError> {
        let wanted = self.clone();
        let read = store.read(move |db| {
            let end = db.number("SELECT MAX(id) FROM mcpgen_journal", json!([]))?;
            Ok((wanted.oldest(db, 0, RECORDS_PER_READ)?, end))
        });
        let (records, end) = read.await?;
        let cut_at = records.get(RECORDS_PER_READ as usize - 1).map(|record| record.id);
        self.after = cut_at.or(Some(end));
        Ok((records, cut_at.is_none()))
    }

    pub(crate) fn oldest(
        &self,
        db: &mut Db<'_>,
        skip: u32,
        limit: u32,
    ) -> Result<Vec<Record>, DbError> {
        self.select(db, &format!("ORDER BY id LIMIT {limit} OFFSET {skip}"))
    }

    /// The newest comes first.
    pub fn newest(&self, db: &mut Db<'_>, skip: u32, limit: u32) -> Result<Vec<Record>, DbError> {
        self.select(db, &format!("ORDER BY id DESC LIMIT {limit} OFFSET {skip}"))
    }

    fn select(&self, db: &mut Db<'_>, order: &str) -> Result<Vec<Record>, DbError> {
        let (wanted, mut parameters) = all_of([
            ("kind LIKE ? ESCAPE '!'", json!(self.kind.as_deref().map(like))),
            ("tool LIKE ? ESCAPE '!'", json!(self.tool.as_deref().map(like))),
            ("server = ?", json!(self.server)),
            ("caller = ?", json!(self.caller)),
            ("work_id = ?", json!(self.work)),
            ("approval_id = ?", json!(self.approval.as_deref().map(ids::as_issued))),
            ("outcome = ?", json!(self.outcome)),
            ("occurred_at >= ?", json!(self.since)),
            ("occurred_at < ?", json!(self.until)),
            ("id > ?", json!(self.after)),
            ("id < ?", json!(self.before)),
        ]);
        let visible = self.callers.as_ref().map(|it| it.condition("caller", &mut parameters));
        let visible = visible.as_deref().unwrap_or("1 = 1");
        db.rows(&format!("{RECORDS} WHERE {wanted} AND {visible} {order}"), parameters.into())
    }
}

/// Joins the conditions whose value is not null, and numbers the `?` of each.
pub(super) fn all_of<const N: usize>(conditions: [(&str, Value); N]) -> (String, Vec<Value>) {
    let (mut sql, mut parameters) = (String::from("1 = 1"), Vec::new());
    for (condition, value) in conditions.into_iter().filter(|(_, value)| !value.is_null()) {
        parameters.push(value);
        sql += &format!(" AND {}", condition.replace('?', &format!("${}", parameters.len())));
    }
    (sql, parameters)
}

pub(super) fn like(pattern: &str) -> String {
    pattern.replace('!', "!!").replace('%', "!%").replace('_', "!_").replace('*', "%")
}
