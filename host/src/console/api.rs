//! The JSON API that the page and chat bots share.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use mcpgen_runtime::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Console;
use crate::approvals::{self, Approval, Decision, Undecided};
use crate::journal::{Filter, Record};
use crate::state::{Db, Fault, ids};
use crate::terminal::printable;
use crate::works;

/// Under the 30 seconds after which many proxies give up.
const LONG_POLL: Duration = Duration::from_secs(25);
/// Other processes change the database too, so it is what is watched.
const LOOK_EVERY: Duration = Duration::from_millis(200);
const RECORDS_PER_PAGE: u32 = 50;
const MAX_BODY_BYTES: usize = 64 << 10;

type Shared = State<Arc<Console>>;
type Answer = Result<Json<Value>, Refusal>;

pub(super) fn routes(console: Console) -> Router {
    let console = Arc::new(console);
    Router::new()
        .route("/approvals/api/pending", get(pending))
        .route("/approvals/api/approvals/{id}", get(approval).post(decide))
        .route("/approvals/api/questions/{id}", post(answer))
        .route("/approvals/api/journal", get(journal))
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .route_layer(from_fn_with_state(console.clone(), guard))
        .with_state(console)
}

/// The token travels in a header and never in a cookie, so no other site can make a browser send
/// it, and neither can a name that was rebound to this address.
async fn guard(State(console): Shared, request: Request, next: Next) -> Response {
    let headers = request.headers();
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none") {
        return Refusal(StatusCode::FORBIDDEN, "Other sites may not use this API.".into())
            .into_response();
    }
    // Hashes are compared, so that the time taken says nothing of the token.
    if bearer(headers).is_none_or(|token| ids::hash(&[token]) != console.token_hash) {
        let message = "Send the token of [approvals] as `Authorization: Bearer`.";
        let refusal = Refusal(StatusCode::UNAUTHORIZED, message.into());
        return ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    }
    next.run(request).await
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Poll {
    /// Of the last answer. Without it, the poll waits for anything to be pending.
    cursor: Option<String>,
    /// In seconds.
    wait: Option<u64>,
}

async fn pending(State(console): Shared, poll: Result<Query<Poll>, QueryRejection>) -> Answer {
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
            "questions": works::waiting_questions(db, server)?.iter().map(|asked| asked.to_json()).collect::<Value>(),
        }))
    });
    Ok(Json(listed.await?))
}

fn cursor(db: &mut Db<'_>, server: &str) -> Result<String, Fault> {
    let (approvals, questions) =
        (approvals::pending_ids(db, server)?, works::waiting_questions(db, server)?);
    let all = approvals.iter().chain(questions.iter().map(|asked| &asked.id));
    Ok(ids::hash(&all.map(String::as_str).collect::<Vec<_>>()))
}

/// With its arguments as text too, since JavaScript would round a large number in them.
fn shown(approval: &Approval) -> Value {
    let mut shown = approval.to_json();
    shown["arguments_text"] = json!(approval.arguments.as_deref().map(printable));
    shown
}

async fn approval(State(console): Shared, Path(id): Path<String>) -> Answer {
    let found = console.read(move |db, server| {
        Ok(approvals::find(db, &id)?.filter(|found| found.server == server))
    });
    Ok(Json(shown(&found.await?.ok_or(Undecided::NoSuchApproval)?)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Verdict {
    decision: Word,
    reason: Option<String>,
    /// Who decided, as the bot knows them.
    by: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Word {
    Allow,
    Deny,
}

async fn decide(
    State(console): Shared,
    Path(id): Path<String>,
    body: Result<Json<Verdict>, JsonRejection>,
) -> Answer {
    let Json(Verdict { decision, reason, by }) = body?;
    let decision =
        Decision { allow: decision == Word::Allow, by: by.unwrap_or("the API".into()), reason };
    let server = console.name.clone();
    let decided =
        console.store.write(move |db| approvals::decide(db, &id, Some(&server), &decision));
    Ok(Json(shown(&decided.await??)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply {
    answer: String,
}

async fn answer(
    State(console): Shared,
    Path(id): Path<String>,
    body: Result<Json<Reply>, JsonRejection>,
) -> Answer {
    let (answer, server) =
        (console.server.redact(body?.answer.trim()).into_owned(), console.name.clone());
    if answer.is_empty() {
        return Err(Refusal(StatusCode::UNPROCESSABLE_ENTITY, "The answer is empty.".into()));
    }
    let answered =
        console.store.try_write(move |db| works::answer(db, &server, None, &id, &answer));
    answered.await.map(Json).map_err(|error| {
        let is_gone = error.code() == ErrorCode::NotFound;
        let status = if is_gone { StatusCode::NOT_FOUND } else { StatusCode::SERVICE_UNAVAILABLE };
        Refusal(status, error.message().to_owned())
    })
}

async fn journal(State(console): Shared, filter: Result<Query<Filter>, QueryRejection>) -> Answer {
    let Query(filter) = filter?;
    let read = console.read(move |db, server| {
        Filter { server: Some(server.to_owned()), ..filter }.newest(db, 0, RECORDS_PER_PAGE + 1)
    });
    let mut records = read.await?;
    let has_more = records.len() > RECORDS_PER_PAGE as usize;
    records.truncate(RECORDS_PER_PAGE as usize);
    let shown = |record: &Record| {
        let mut shown = record.to_json();
        shown["payload_text"] = printable(&format!("{:#}", record.payload)).into();
        shown
    };
    Ok(Json(json!({"records": records.iter().map(shown).collect::<Value>(), "has_more": has_more})))
}

impl Console {
    /// Runs a job that is given this server's name.
    async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Db<'_>, &str) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let server = self.name.clone();
        self.store.read(move |db| job(db, &server)).await
    }
}

struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": {"message": self.1}}))).into_response()
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, format!("The server {fault}."))
    }
}

impl From<Undecided> for Refusal {
    fn from(why: Undecided) -> Self {
        let status = match why {
            Undecided::NoSuchApproval => StatusCode::NOT_FOUND,
            Undecided::Already(_) => StatusCode::CONFLICT,
        };
        Self(status, format!("This approval {why}."))
    }
}

impl From<JsonRejection> for Refusal {
    fn from(rejection: JsonRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}
