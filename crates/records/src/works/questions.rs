//! Questions for which a work waits. An answer is only text, and never an approval.

use mcpgen_runtime::{Error, ErrorCode};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use super::work::{Work, WorkStatus};
use crate::Decider;
use crate::journal::EventScope;
use crate::store::{Db, DbError, JobError, Time, ids};

const MAX_OPEN: usize = 20;

/// Every question, with what its work adds, as a table in SQL.
pub(crate) const QUESTIONS: &str = "(SELECT asked.*, server, caller, objective \
    FROM mcpgen_questions asked JOIN mcpgen_works ON mcpgen_works.id = work_id) questions";

/// A question that an agent has put to its user. It serializes as the work tools and the API show it.
#[derive(Debug, Deserialize)]
pub struct Question {
    id: String,
    question: String,
    asked_at: Time,
    work_id: String,
    objective: String,
    server: String,
    caller: String,
    answer: Option<String>,
    /// Absent if the agent passed the answer on.
    answered_by: Option<String>,
    answered_verified: u8,
    answered_at: Time,
}

impl Serialize for Question {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut shown = json!({
            "call_id": self.id,
            "question": self.question,
            "asked_at": self.asked_at.to_string(),
            "work_id": self.work_id,
            "objective": self.objective,
            "caller": self.caller,
        });
        if let Some(answer) = &self.answer {
            shown["answer"] = json!(answer);
            shown["answered_by"] = json!(self.answered_by);
            shown["answered_verified"] = json!(self.answered_verified != 0);
            shown["answered_at"] = json!(self.answered_at.to_string());
        }
        shown.serialize(serializer)
    }
}

/// The questions that meet an SQL condition, oldest first.
pub(crate) fn questions_where(
    db: &mut Db<'_>,
    condition: &str,
    parameters: Value,
) -> Result<Vec<Question>, DbError> {
    db.rows(
        &format!("SELECT * FROM {QUESTIONS} WHERE {condition} ORDER BY asked_at, id"),
        parameters,
    )
}

/// Those that are open.
pub(super) fn of_work(db: &mut Db<'_>, work: &Work) -> Result<Vec<Question>, DbError> {
    questions_where(db, "work_id = $1 AND answer IS NULL", json!([work.id]))
}

/// Makes the work wait, and gives the question's id. Asking the same again gives the same id.
pub(super) fn ask(db: &mut Db<'_>, work: &mut Work, question: &str) -> Result<String, JobError> {
    let open = of_work(db, work)?;
    if let Some(same) = open.iter().find(|asked| asked.question == question) {
        return Ok(same.id.clone());
    }
    if open.len() >= MAX_OPEN {
        let message = format!("This work has {MAX_OPEN} open questions. Get those answered first.");
        return Err(Error::new(ErrorCode::LimitReached, message).into());
    }
    let id = ids::unique("call")?;
    db.execute(
        "INSERT INTO mcpgen_questions (id, work_id, question, asked_at) VALUES ($1, $2, $3, $4)",
        json!([id, work.id, question, Time::now()]),
    )?;
    work.record(db, "human.input_requested", json!({"call_id": id, "question": question}))?;
    work.change(db, WorkStatus::WaitingInput, "asked the user")?;
    Ok(id)
}

/// Answers a question that this job has looked for, and gives its work. The answer comes from a
/// person at the page, or else the agent passes it on.
pub fn answer(
    db: &mut Db<'_>,
    asked: Option<&Question>,
    answer: &str,
    by: Option<&Decider>,
) -> Result<Value, JobError> {
    let asked = asked
        .ok_or_else(|| Error::new(ErrorCode::NotFound, "No open question has that call_id."))?;
    if let Some(earlier) = &asked.answer {
        let place =
            if asked.answered_by.is_some() { "on the approvals page" } else { "through the agent" };
        let message = format!(
            "This question has been answered already, {place}, so your answer was not recorded. \
             The answer is: {earlier}"
        );
        let error = Error::new(ErrorCode::NotFound, message);
        return Err(error.with_details(json!({"answer": earlier})).into());
    }
    let scope = EventScope {
        server: asked.server.clone(),
        caller: asked.caller.clone(),
        work_id: Some(asked.work_id.clone()),
        ..EventScope::default()
    };
    let mut work = Work::open(db, &scope)?;

    let (name, verified) = by.map(|by| (&by.name, by.is_verified)).unzip();
    db.execute(
        "UPDATE mcpgen_questions SET answer = $2, answered_by = $3, answered_verified = $4, \
         answered_at = $5 WHERE id = $1",
        json!([asked.id, answer, name, u8::from(verified == Some(true)), Time::now()]),
    )?;
    let via = if by.is_some() { "page" } else { "agent" };
    let given = json!({"call_id": asked.id, "answer": answer, "via": via, "by": name, "verified": verified});
    work.record(db, "human.input_provided", given)?;
    if of_work(db, &work)?.is_empty() {
        work.change(db, WorkStatus::InProgress, "answered")?;
    }
    Ok(work.to_json())
}

pub(super) fn withdraw_open(db: &mut Db<'_>, work: &Work) -> Result<(), DbError> {
    db.execute(
        "DELETE FROM mcpgen_questions WHERE work_id = $1 AND answer IS NULL",
        json!([work.id]),
    )
}
