//! The records of one call, read as one entry.

use std::fmt;

use mcpgen_core::json_text::long_numbers;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::query::{MAX_DETAIL_CHARS, UNKNOWN};
use super::{CALLED, REJECTED, Record, cut};
use crate::store::Time;

/// A call with its request, decisions, attempts and outcome; or one event that is no call.
#[derive(Debug)]
pub struct Entry {
    pub(super) first: Record,
    pub(super) outcome: Option<String>,
    /// All the records of a call, in their order.
    pub(super) steps: Vec<Step>,
}

/// A record. Since an agent may ask without end, like refusals are given as the last of them.
#[derive(Debug, Deserialize)]
pub(super) struct Step {
    #[serde(flatten)]
    pub record: Record,
    times: u64,
}

/// What a person said, or that the time for it ran out.
#[derive(Serialize)]
struct Decision<'a> {
    id: i64,
    decision: &'a str,
    #[serde(serialize_with = "Time::as_text")]
    at: Time,
    by: Option<&'a str>,
    verified: bool,
    reason: Option<&'a str>,
}

impl Entry {
    /// The id of its first record.
    pub fn id(&self) -> i64 {
        self.first.id
    }

    /// A call's arguments, or the payload of another event.
    pub fn details(&self) -> &Value {
        if self.is_call() { self.field("input") } else { &self.first.payload }
    }

    /// As the command and the API show it. Write it with [`long_numbers::to_string`].
    pub fn to_json(&self) -> Value {
        let Record { id, occurred_at, server, caller, tool, work_id, approval_id, .. } =
            &self.first;
        json!({
            "v": 1,
            "id": id,
            "last_id": self.steps.last().map_or(*id, |step| step.record.id),
            "type": self.kind(),
            "occurred_at": occurred_at.to_string(),
            "server": server,
            "caller": caller,
            "tool": tool,
            "effect": self.field("effect"),
            "work_id": work_id,
            "approval": approval_id,
            "outcome": self.outcome,
            "details": self.details(),
            "decisions": self.decisions().collect::<Vec<_>>(),
            "attempts": self.attempts().collect::<Value>(),
        })
    }

    fn is_call(&self) -> bool {
        self.first.call_id.is_some() || self.first.approval_id.is_some()
    }

    fn kind(&self) -> &str {
        if self.is_call() { "call" } else { &self.first.kind }
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        self.steps.iter().map(|step| &step.record)
    }

    fn field(&self, name: &str) -> &Value {
        self.records().find_map(|record| record.payload.get(name)).unwrap_or(&Value::Null)
    }

    fn decisions(&self) -> impl Iterator<Item = Decision<'_>> {
        self.records().filter_map(|Record { id, kind, occurred_at, payload, .. }| {
            let decision = kind.strip_prefix("approval.")?;
            matches!(decision, "allowed" | "denied" | "undone" | "expired").then(|| Decision {
                id: *id,
                decision,
                at: *occurred_at,
                by: payload["by"].as_str(),
                verified: payload["verified"] == true,
                reason: payload["reason"].as_str(),
            })
        })
    }

    /// Each time that the caller tried, whether the call began or was refused.
    fn attempts(&self) -> impl Iterator<Item = Value> {
        let steps = || self.steps.iter().filter(|step| step.record.kind.starts_with("tool."));
        steps().filter_map(move |Step { record, times }| {
            let call_id = record.call_id.as_ref()?;
            let mut own =
                steps().map(|step| &step.record).filter(|other| other.call_id == record.call_id);
            own.next().filter(|first| first.id == record.id)?;
            let ending = own.next_back().unwrap_or(record);
            Some(json!({
                "id": record.id,
                "call_id": call_id,
                "at": record.occurred_at.to_string(),
                "began": record.kind != REJECTED,
                "ended": ending.kind != CALLED,
                "times": times,
                "outcome": ending.outcome.as_deref().unwrap_or(UNKNOWN),
                "code": ending.payload["code"],
                "reason": ending.payload["reason"],
                "duration_ms": ending.payload["duration_ms"],
                "requests": ending.payload["attempts"],
                "price": record.payload["price"],
                "receipt": ending.payload["receipt"],
                "content": ending.payload["content"],
            }))
        })
    }
}

/// A line for the request, and an indented one for each decision.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Record { occurred_at, caller, tool, work_id, approval_id, .. } = &self.first;
        let subject = tool.as_deref().unwrap_or(self.kind());
        let outcome = self.outcome.as_deref().unwrap_or("-");
        let mut head = format!("{occurred_at}  {subject}  {outcome}  from {caller}");
        head.extend(approval_id.iter().map(|id| format!("  approval {id}")));
        head.extend(work_id.iter().map(|id| format!("  {id}")));
        let details = long_numbers::to_string(self.details());
        let head = format!("{head}  {}", cut(&details, MAX_DETAIL_CHARS));
        // With a line break, a caller's text could pass for a decision.
        f.write_str(&head.replace('\n', " "))?;
        self.decisions().try_for_each(|it| write!(f, "\n    {}", it.to_string().replace('\n', " ")))
    }
}

impl fmt::Display for Decision<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", self.at, self.decision)?;
        if let Some(by) = self.by {
            // Before the name, which could otherwise end in either word.
            write!(f, " by ({}) {by}", if self.verified { "verified" } else { "unverified" })?;
        }
        self.reason.map_or(Ok(()), |reason| write!(f, ": {reason}"))
    }
}
