//! Questions for which a work waits. An answer is only text, and never an approval.

use mcpgen_runtime::{Error, ErrorCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::work::{Work, WorkStatus};
use crate::journal::EventScope;
use crate::store::{Db, DbError, JobError, Time, ids};

const MAX_OPEN: usize = 20;

const OPEN: &str = "SELECT asked.id, work_id, question, asked_at, caller, objective \
    FROM mcpgen_questions asked JOIN mcpgen_works ON mcpgen_works.id = work_id";

/// A question that an agent has put to its user. It serializes as the work tools and the API show it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Question {
    /// The `call_id` that an answer names.
    #[serde(rename(serialize = "call_id"))]
    pub id: String,
    question: String,
    #[serde(serialize_with = "Time::as_text")]
    asked_at: Time,
    work_id: String,
    objective: String,
    caller: String,
}

/// The open questions of every caller of one server.
pub fn waiting_questions(db: &mut Db<'_>, server: &str) -> Result<Vec<Question>, DbError> {
    db.rows(&format!("{OPEN} WHERE server = $1 ORDER BY asked_at LIMIT 200"), json!([server]))
}

pub(super) fn of_work(db: &mut Db<'_>, work: &Work) -> Result<Vec<Question>, DbError> {
    db.rows(&format!("{OPEN} WHERE work_id = $1 ORDER BY asked_at"), json!([work.id]))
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
        "INSERT INTO mcpgen_questions VALUES ($1, $2, $3, $4)",
        json!([id, work.id, question, Time::now()]),
    )?;
    work.record(db, "human.input_requested", json!({"call_id": id, "question": question}))?;
    work.change(db, WorkStatus::WaitingInput, "asked the user")?;
    Ok(id)
}

/// Closes a question, and gives its work. With a `caller`, it is that agent who passes the answer
/// on; without, it comes from the page.
pub fn answer(
    db: &mut Db<'_>,
    server: &str,
    caller: Option<&str>,
    id: &str,
    answer: &str,
) -> Result<Value, JobError> {
    let sql = format!("{OPEN} WHERE asked.id = $1 AND server = $2 AND ($3 IS NULL OR caller = $3)");
    let found: Option<Question> = db.rows(&sql, json!([id, server, caller]))?.pop();
    let asked = found
        .ok_or_else(|| Error::new(ErrorCode::NotFound, "No open question has that call_id."))?;
    let scope = EventScope {
        server: server.to_owned(),
        caller: asked.caller,
        work_id: Some(asked.work_id),
        ..EventScope::default()
    };
    let mut work = Work::open(db, &scope)?;

    db.execute("DELETE FROM mcpgen_questions WHERE id = $1", json!([id]))?;
    let via = if caller.is_some() { "agent" } else { "page" };
    work.record(db, "human.input_provided", json!({"call_id": id, "answer": answer, "via": via}))?;
    if of_work(db, &work)?.is_empty() {
        work.change(db, WorkStatus::InProgress, "answered")?;
    }
    Ok(work.to_json())
}

pub(super) fn withdraw_all(db: &mut Db<'_>, work: &Work) -> Result<(), DbError> {
    db.execute("DELETE FROM mcpgen_questions WHERE work_id = $1", json!([work.id]))
}
