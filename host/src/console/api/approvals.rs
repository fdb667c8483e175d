//! The calls and questions that wait for a person, and that person's decisions.

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use mcpgen_core::text::visible;
use mcpgen_records::approvals::{
    self, Approval, Choice, Decision, Listed, Position, Search, Sight, Undecided,
};
use mcpgen_records::store::{Db, separate_refusal};
use mcpgen_records::{Decider, works};
use mcpgen_runtime::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::changes::Changes;
use super::{ApiError, ApiResult, Console, Shared, Shown, bad_request, given};
use crate::console::access::Approver;

const USUAL_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;
const MAX_IDS: usize = 200;

pub(super) fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/approvals/api/pending", get(pending))
        .route("/approvals/api/approvals", get(list))
        .route("/approvals/api/approvals/{id}", get(approval).post(decide))
        .route("/approvals/api/questions/{id}", post(answer))
        .route_layer(Extension(Arc::<Changes>::default()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PendingQuery {
    /// The `cursor` of the last answer. Without it, the poll waits for anything to be pending.
    cursor: Option<String>,
    /// The most seconds to wait.
    wait: Option<u64>,
    after: Option<String>,
}

async fn pending(
    State(console): Shared,
    Extension(approver): Extension<Approver>,
    Extension(changes): Extension<Arc<Changes>>,
    query: Result<Query<PendingQuery>, QueryRejection>,
) -> ApiResult {
    let Query(PendingQuery { mut cursor, wait, after }) = query?;
    let (after, sight) = (position(after)?, sight(&console, &approver));
    if cursor.is_none() {
        let sight = sight.clone();
        let while_empty = console.store.read(move |db| {
            let is_empty = sight.count(db, &Search::waiting())? == 0;
            is_empty.then(|| approvals::revision(db, &sight)).transpose()
        });
        cursor = while_empty.await?;
    }
    changes.wait(&console, &sight, cursor, wait).await?;
    page(&console, &approver, Search::waiting(), after, MAX_LIMIT).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListQuery {
    status: Option<String>,
    id: Option<String>,
    caller: Option<String>,
    tool: Option<String>,
    after: Option<String>,
    limit: Option<usize>,
    /// Separated by commas. They are given in place of a search.
    ids: Option<String>,
    cursor: Option<String>,
    wait: Option<u64>,
}

async fn list(
    State(console): Shared,
    Extension(approver): Extension<Approver>,
    Extension(changes): Extension<Arc<Changes>>,
    query: Result<Query<ListQuery>, QueryRejection>,
) -> ApiResult {
    let Query(ListQuery { status, id, caller, tool, after, limit, ids, cursor, wait }) = query?;
    let status = given(status).map(|status| serde_json::from_value(status.into())).transpose();
    let status = status.map_err(|cause| bad_request(format!("`status`: {cause}.")))?;
    let search = Search { status, id: given(id), caller: given(caller), tool: given(tool) };
    let (after, limit) = (position(after)?, limit.unwrap_or(USUAL_LIMIT));
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(bad_request(format!("`limit` must be from 1 to {MAX_LIMIT}.")));
    }
    let ids: Option<Vec<_>> = ids.map(|ids| ids.split(',').map(str::to_owned).collect());
    if ids.as_ref().is_some_and(|ids| ids.len() > MAX_IDS) {
        return Err(bad_request(format!("`ids` takes {MAX_IDS} at most.")));
    }

    let sight = sight(&console, &approver);
    changes.wait(&console, &sight, given(cursor), wait).await?;
    let Some(ids) = ids else { return page(&console, &approver, search, after, limit).await };
    let read = move |db: &mut Db<'_>| Ok((approvals::revision(db, &sight)?, sight.get(db, &ids)?));
    let (cursor, listed) = console.store.read(read).await?;
    Ok(Shown(shown_list(&console, &approver, listed, cursor)))
}

async fn page(
    console: &Console,
    approver: &Approver,
    search: Search,
    after: Position,
    limit: usize,
) -> ApiResult {
    let sight = sight(console, approver);
    let read = console.store.read(move |db| {
        // The cursor comes first, so that a call which expires meanwhile ends the next poll.
        let cursor = approvals::revision(db, &sight)?;
        let counts = (sight.count(db, &search)?, sight.count(db, &Search::waiting())?);
        Ok((cursor, counts, sight.page(db, &search, &after, limit)?))
    });
    let (cursor, (total, waiting), page) = read.await?;
    let mut shown = shown_list(console, approver, page.listed, cursor);
    (shown["total"], shown["waiting"]) = (total.into(), waiting.into());
    shown["next"] = page.next.map(|next| next.to_string()).into();
    Ok(Shown(shown))
}

async fn approval(
    State(console): Shared,
    Extension(approver): Extension<Approver>,
    Path(id): Path<String>,
) -> ApiResult {
    Ok(Shown(shown(&find(&console, &approver, id).await?, &approver)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DecisionBody {
    decision: Choice,
    reason: Option<String>,
    /// Who decided, as the bot knows them.
    by: Option<String>,
    version: Option<u32>,
}

async fn decide(
    State(console): Shared,
    Extension(approver): Extension<Approver>,
    Path(id): Path<String>,
    body: Result<Json<DecisionBody>, JsonRejection>,
) -> Result<Response, ApiError> {
    let Json(DecisionBody { decision: choice, reason, by, version }) = body?;
    let approver = approver.acting_as(by.as_deref())?;
    // An approval's caller never changes, so this need not share the decision's transaction.
    let Approval { id, caller, .. } = find(&console, &approver, id).await?;
    approver.may_decide(&caller)?;
    let reason = reason.map(|reason| console.server.redact(&reason).into_owned());
    let decision = Decision { choice, by: decider(&approver), reason, version };
    match console.store.write(move |db| approvals::decide(db, &id, &decision)).await? {
        Ok(approval) => Ok(Shown(shown(&approval, &approver)).into_response()),
        Err(Undecided::NoSuchApproval) => Err(no_such_approval()),
        Err(ref why @ Undecided::Conflict(ref approval)) => {
            let error = json!({"message": format!("This approval {why}.")});
            let body = json!({"error": error, "approval": shown(approval, &approver)});
            Ok((StatusCode::CONFLICT, Shown(body)).into_response())
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AnswerBody {
    answer: String,
    by: Option<String>,
}

async fn answer(
    State(console): Shared,
    Extension(approver): Extension<Approver>,
    Path(id): Path<String>,
    body: Result<Json<AnswerBody>, JsonRejection>,
) -> Result<Response, ApiError> {
    let Json(AnswerBody { answer, by }) = body?;
    let approver = approver.acting_as(by.as_deref())?;
    let answer = console.server.redact(answer.trim()).into_owned();
    if answer.is_empty() {
        return Err(ApiError(StatusCode::UNPROCESSABLE_ENTITY, "The answer is empty.".into()));
    }
    let (sight, by) = (sight(&console, &approver), decider(&approver));
    let answered = console.store.write(move |db| {
        let asked = sight.get(db, &[id])?.questions.pop();
        let outcome = works::answer(db, asked.as_ref(), &answer, Some(&by));
        Ok((separate_refusal(outcome)?, asked))
    });
    Ok(match answered.await? {
        (Ok(work), _) => Shown(work).into_response(),
        (Err(refusal), asked) => {
            let is_closed = refusal.code() == ErrorCode::NotFound;
            let status = if is_closed { StatusCode::NOT_FOUND } else { StatusCode::CONFLICT };
            let body = json!({"error": {"message": refusal.message()}, "question": asked});
            (status, Shown(body)).into_response()
        }
    })
}

/// A call that is out of the approver's sight is no different from one that does not exist.
async fn find(console: &Console, approver: &Approver, id: String) -> Result<Approval, ApiError> {
    let found = console.store.read(move |db| approvals::find(db, &id)).await?;
    found.filter(|found| sight(console, approver).has(found)).ok_or_else(no_such_approval)
}

fn sight(console: &Console, approver: &Approver) -> Sight {
    Sight { server: Some(console.name.clone()), callers: approver.decides().clone() }
}

fn decider(approver: &Approver) -> Decider {
    Decider::new(&approver.recorded_name(), approver.is_verified())
}

/// An approval with its arguments as text too, since JavaScript would round a large number in them.
fn shown(approval: &Approval, approver: &Approver) -> Value {
    let mut shown = approval.to_json();
    shown["arguments_text"] = json!(approval.arguments.as_deref().map(visible));
    shown["refusal"] = approver.may_decide(&approval.caller).err().map(|why| why.0).into();
    shown
}

fn shown_list(console: &Console, approver: &Approver, listed: Listed, cursor: String) -> Value {
    json!({
        "server": console.name,
        "cursor": cursor,
        "approvals": listed.approvals.iter().map(|it| shown(it, approver)).collect::<Value>(),
        "questions": listed.questions,
    })
}

fn position(after: Option<String>) -> Result<Position, ApiError> {
    let position = given(after).map_or(Some(Position::default()), |text| Position::parse(&text));
    position.ok_or_else(|| bad_request("`after` must be the `next` of an earlier answer."))
}

fn no_such_approval() -> ApiError {
    ApiError(StatusCode::NOT_FOUND, format!("This approval {}.", Undecided::NoSuchApproval))
}
