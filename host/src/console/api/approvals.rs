//! The calls and questions that wait for a person, and that person's decisions.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use mcpgen_core::text::printable;
use mcpgen_records::approvals::{self, Approval, Decision, Undecided};
use mcpgen_records::store::{Db, DbError, ids};
use mcpgen_records::works;
use mcpgen_runtime::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{ApiError, ApiResult, Console, Shared, Shown};

/// Under the 30 seconds after which many proxies give up.
const LONG_POLL: Duration = Duration::from_secs(25);
/// A long poll watches the database, since other processes change it too.
const LOOK_EVERY: Duration = Duration::from_millis(200);

pub(super) fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/approvals/api/pending", get(pending))
        .route("/approvals/api/approvals/{id}", get(approval).post(decide))
        .route("/approvals/api/questions/{id}", post(answer))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Poll {
    /// The `cursor` of the last answer. Without it, the poll waits for anything to be pending.
    cursor: Option<String>,
    /// The most seconds to wait for a change.
    wait: Option<u64>,
}

async fn pending(State(console): Shared, poll: Result<Query<Poll>, QueryRejection>) -> ApiResult {
    let Query(Poll { cursor: seen, wait }) = poll?;
    let seen = seen.unwrap_or_else(|| ids::hash(&[]));
    let until = Instant::now() + wait.map_or(LONG_POLL, Duration::from_secs).min(LONG_POLL);
    while Instant::now() < until
        && !console.stopping.is_cancelled()
        && console.read(cursor).await? == seen
    {
        sleep(LOOK_EVERY).await;
    }
    let listed = console.read(|db, server| {
        Ok(json!({
            "server": server,
            "cursor": cursor(db, server)?,
            "approvals": approvals::pending(db, Some(server))?.iter().map(shown).collect::<Value>(),
            "questions": works::waiting_questions(db, server)?,
        }))
    });
    Ok(Shown(listed.await?))
}

fn cursor(db: &mut Db<'_>, server: &str) -> Result<String, DbError> {
    let (approvals, questions) =
        (approvals::pending_ids(db, server)?, works::waiting_questions(db, server)?);
    let all = approvals.iter().chain(questions.iter().map(|asked| &asked.id));
    Ok(ids::hash(&all.map(String::as_str).collect::<Vec<_>>()))
}

/// An approval with its arguments as text too, since JavaScript would round a large number in them.
fn shown(approval: &Approval) -> Value {
    let mut shown = approval.to_json();
    shown["arguments_text"] = json!(approval.arguments.as_deref().map(printable));
    shown
}

async fn approval(State(console): Shared, Path(id): Path<String>) -> ApiResult {
    let found = console.read(move |db, server| {
        Ok(approvals::find(db, &id)?.filter(|found| found.server == server))
    });
    Ok(Shown(shown(&found.await?.ok_or(Undecided::NoSuchApproval)?)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DecisionBody {
    decision: Choice,
    reason: Option<String>,
    /// Who decided, as the bot knows them.
    by: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Allow,
    Deny,
}

async fn decide(
    State(console): Shared,
    Path(id): Path<String>,
    body: Result<Json<DecisionBody>, JsonRejection>,
) -> ApiResult {
    let Json(DecisionBody { decision, reason, by }) = body?;
    let decision =
        Decision { allow: decision == Choice::Allow, by: by.unwrap_or("the API".into()), reason };
    let server = console.name.clone();
    let decided =
        console.store.write(move |db| approvals::decide(db, &id, Some(&server), &decision));
    Ok(Shown(shown(&decided.await??)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AnswerBody {
    answer: String,
}

async fn answer(
    State(console): Shared,
    Path(id): Path<String>,
    body: Result<Json<AnswerBody>, JsonRejection>,
) -> ApiResult {
    let (answer, server) =
        (console.server.redact(body?.answer.trim()).into_owned(), console.name.clone());
    if answer.is_empty() {
        return Err(ApiError(StatusCode::UNPROCESSABLE_ENTITY, "The answer is empty.".into()));
    }
    let answered =
        console.store.try_write(move |db| works::answer(db, &server, None, &id, &answer));
    answered.await.map(Shown).map_err(|error| {
        let is_gone = error.code() == ErrorCode::NotFound;
        let status = if is_gone { StatusCode::NOT_FOUND } else { StatusCode::SERVICE_UNAVAILABLE };
        ApiError(status, error.message().to_owned())
    })
}

impl From<Undecided> for ApiError {
    fn from(why: Undecided) -> Self {
        let status = match why {
            Undecided::NoSuchApproval => StatusCode::NOT_FOUND,
            Undecided::Already(_) => StatusCode::CONFLICT,
        };
        Self(status, format!("This approval {why}."))
    }
}
