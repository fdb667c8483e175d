//! Questions for which a work waits. An answer is only text, and never an approval.

use mcpgen_runtime::{Error, ErrorCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::work::{Status, Work};
use crate::journal::About;
use crate::state::{Db, Fault, Stop, Time, ids};

const MAX_OPEN: usize = 20;

const OPEN: &str = "SELECT asked.id, work_id, question, asked_at, caller, objective \
    FROM mcpgen_questions asked JOIN mcpgen_works ON mcpgen_works.id = work_id";

#[derive(Debug, Deserialize)]
pub(crate) struct Question {
    pub id: String,
    work_id: String,
    question: String,
    asked_at: Time,
    caller: String,
    objective: String,
}

impl Question {
    pub(crate) fn to_json(&self) -> Value {
        json!({
            "call_id": self.id,
            "question": self.question,
            "asked_at": self.asked_at.to_string(),
            "work_id": self.work_id,
            "objective": self.objective,
            "caller": self.caller,
        })
    }
}

/// Those of every caller of one server.
#[cfg(feature = "http")]
pub(crate) fn waiting_questions(db: &mut Db<'_>, server: &str) -> Result<Vec<Question>, Fault> {
    db.rows(&format!("{OPEN} WHERE server = $1 ORDER BY asked_at LIMIT 200"), json!([server]))
}

pub(super) fn of_work(db: &mut Db<'_>, work: &Work) -> Result<Vec<Question>, Fault> {
    db.rows(&format!("{OPEN} WHERE work_id = $1 ORDER BY asked_at"), json!([work.id]))
}

/// Makes the work wait, and gives the question's id. Asking the same again gives the same id.
pub(super) fn ask(db: &mut Db<'_>, work: &mut Work, question: &str) -> Result<String, Stop> {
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
    work.change(db, Status::WaitingInput, "asked the user")?;
    Ok(id)
}

/// Closes a question, and gives its work. With a `caller`, it is that agent who passes the answer
/// on; without, it comes from the page.
pub(crate) fn answer(
    db: &mut Db<'_>,
    server: &str,
    caller: Option<&str>,
    id: &str,
    answer: &str,
) -> Result<Value, Stop> {
    let sql = format!("{OPEN} WHERE asked.id = $1 AND server = $2 AND ($3 IS NULL OR caller = $3)");
    let found: Option<Question> = db.row(&sql, json!([id, server, caller]))?;
    let asked = found
        .ok_or_else(|| Error::new(ErrorCode::NotFound, "No open question has that call_id."))?;
    let about = About {
        server: server.to_owned(),
        caller: asked.caller,
        work_id: Some(asked.work_id),
        ..About::default()
    };
    let mut work = Work::open(db, &about)?;

    db.execute("DELETE FROM mcpgen_questions WHERE id = $1", json!([id]))?;
    let via = if caller.is_some() { "agent" } else { "page" };
    work.record(db, "human.input_provided", json!({"call_id": id, "answer": answer, "via": via}))?;
    if of_work(db, &work)?.is_empty() {
        work.change(db, Status::InProgress, "answered")?;
    }
    Ok(work.to_json())
}

pub(super) fn withdraw_all(db: &mut Db<'_>, work: &Work) -> Result<(), Fault> {
    db.execute("DELETE FROM mcpgen_questions WHERE work_id = $1", json!([work.id]))
}
