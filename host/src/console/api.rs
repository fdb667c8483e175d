//! The JSON API that the page and chat bots share.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::text::printable;
use mcpgen_records::approvals::{self, Approval, Decision, Undecided};
use mcpgen_records::journal::{Filter, Record};
use mcpgen_records::store::{Db, DbError, ids};
use mcpgen_records::works;
use mcpgen_runtime::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Console;
use crate::auth::bearer_token;
use crate::web_page::is_from_other_site;

/// Under the 30 seconds after which many proxies give up.
const LONG_POLL: Duration = Duration::from_secs(25);
/// A long poll watches the database, since other processes change it too.
const LOOK_EVERY: Duration = Duration::from_millis(200);
const RECORDS_PER_PAGE: u32 = 50;
const MAX_BODY_BYTES: usize = 64 << 10;

type Shared = State<Arc<Console>>;
type ApiResult = Result<Shown, ApiError>;

/// JSON that may hold a call's arguments, and so long numbers.
struct Shown(Value);

impl IntoResponse for Shown {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], long_numbers::to_string(&self.0))
            .into_response()
    }
}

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
    if is_from_other_site(headers) {
        return ApiError(StatusCode::FORBIDDEN, "Other sites may not use this API.".into())
            .into_response();
    }
    // Hashes are compared, so that the time taken says nothing of the token.
    if !bearer_token(headers).is_ok_and(|token| ids::hash(&[token]) == console.token_hash) {
        let message = "Send the token of [approvals] as `Authorization: Bearer`.";
        let refusal = ApiError(StatusCode::UNAUTHORIZED, message.into());
        return ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    }
    next.run(request).await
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

async fn journal(
    State(console): Shared,
    filter: Result<Query<Filter>, QueryRejection>,
) -> ApiResult {
    let Query(filter) = filter?;
    let read = console.read(move |db, server| {
        Filter { server: Some(server.to_owned()), ..filter }.newest(db, 0, RECORDS_PER_PAGE + 1)
    });
    let mut records = read.await?;
    let has_more = records.len() > RECORDS_PER_PAGE as usize;
    records.truncate(RECORDS_PER_PAGE as usize);
    let shown = |record: &Record| {
        let mut shown = record.to_json();
        let payload = long_numbers::unmark(format!("{:#}", record.payload));
        shown["payload_text"] = printable(&payload).into();
        shown
    };
    Ok(Shown(
        json!({"records": records.iter().map(shown).collect::<Value>(), "has_more": has_more}),
    ))
}

impl Console {
    /// Runs a job that is given this server's name.
    async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Db<'_>, &str) -> Result<T, DbError> + Send + 'static,
    ) -> Result<T, DbError> {
        let server = self.name.clone();
        self.store.read(move |db| job(db, &server)).await
    }
}

struct ApiError(StatusCode, String);

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": {"message": self.1}}))).into_response()
    }
}

impl From<DbError> for ApiError {
    fn from(error: DbError) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, format!("The server {error}."))
    }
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

impl From<JsonRejection> for ApiError {
    fn from(rejection: JsonRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}
