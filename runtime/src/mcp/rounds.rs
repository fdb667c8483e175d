//! What a modern client carries, sealed, from one of a tool's questions to its repeated request.

use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use mcpgen_backend::jobs::fingerprint;
use mcpgen_backend::random_uuid;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::{Error, ErrorCode, Result};
use rmcp::model::CallToolRequestParams;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::context::Context;
use crate::context::conversation::{ANSWER_TIME, Question, Response, Spent, check_count, too_late};
use crate::context::forwarded::owner_of;
use crate::directory::entry::Entry;

/// The earlier rounds of one request.
pub(super) struct Rounds {
    /// The caller, the tool and the arguments. A state opens for no others.
    request: Value,
    state: State,
    /// The answers that this run of the tool has not reached yet.
    unread: Mutex<Vec<(String, Response)>>,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// Names it in a claim, so that what was spent serves only one repeat.
    id: String,
    expires: Option<SystemTime>,
    round: usize,
    /// The key and the fingerprint of the question that goes with it.
    asked: (String, String),
    /// By the fingerprint of the question.
    answers: Vec<(String, Response)>,
    /// By the fingerprint of the call.
    spent: Vec<(String, Spent)>,
    /// The `_meta` that the result is to have, such as a payment's receipt.
    meta: Map<String, Value>,
}

impl Rounds {
    /// An answer that comes without its state is ignored, and so the question is asked again.
    pub(super) fn open(
        cx: &Context,
        entry: &Entry,
        params: &CallToolRequestParams,
    ) -> Result<Self> {
        let arguments = Value::Object(params.arguments.clone().unwrap_or_default());
        // A prompt may have the name of a tool.
        let kind = format!("{:?}", entry.kind());
        let request =
            Value::Array(vec![json!(["ask", owner_of(&cx.caller), kind, params.name]), arguments]);
        let Some(sealed) = &params.request_state else {
            return Ok(Self { request, state: State::default(), unread: Mutex::default() });
        };
        let opened = cx.server()?.0.pipeline.seal.open(sealed, &owner(&request));
        let mut state: State =
            opened.and_then(|bytes| serde_json::from_slice(&bytes).ok()).ok_or_else(not_ours)?;
        if state.expires.is_none_or(|expires| expires < SystemTime::now()) {
            return Err(too_late());
        }
        let (key, question) = &state.asked;
        let answer = params.input_responses.as_ref().and_then(|answers| answers.get(key));
        if let Some(answer) = answer.and_then(Response::read) {
            state.answers.push((question.clone(), answer?));
        }
        cx.request.result_meta().extend(std::mem::take(&mut state.meta));
        Ok(Self { request, unread: Mutex::new(state.answers.clone()), state })
    }

    /// Each answer is given once, so a tool may ask the same question twice.
    pub(super) fn answer(&self, question: &Question<'_>) -> Option<Response> {
        let (question, unread) = (fingerprint_of(question), self.unread.lock());
        let mut unread = unread.unwrap_or_else(PoisonError::into_inner);
        let at = unread.iter().position(|(asked, _)| *asked == question)?;
        Some(unread.remove(at).1)
    }

    pub(super) fn resume(&self, call: &str) -> Option<(Spent, String)> {
        let call = fingerprint(call);
        let (_, spent) = self.state.spent.iter().find(|(earlier, _)| *earlier == call)?;
        Some((*spent, format!("ask {} {call}", self.state.id)))
    }

    /// The state to send with the next question.
    pub(super) fn seal(&self, question: &Question<'_>, cx: &Context) -> Result<String> {
        check_count(self.state.round + 1)?;
        let spending = cx.commitments.iter().filter(|it| it.spent != Spent::default());
        let spent = spending.filter_map(|it| Some((fingerprint(it.call.as_ref()?), it.spent)));
        let state = State {
            id: random_uuid()?,
            expires: Some(SystemTime::now() + ANSWER_TIME),
            round: self.state.round + 1,
            asked: (question.key.to_owned(), fingerprint_of(question)),
            answers: self.state.answers.clone(),
            spent: spent.collect(),
            meta: cx.request.result_meta().clone(),
        };
        let state = serde_json::to_vec(&state).map_err(Error::internal)?;
        cx.server()?.0.pipeline.seal.close(&state, &owner(&self.request))
    }
}

/// A client may repeat the keys of its arguments in another order.
fn owner(request: &Value) -> String {
    let mut request = request.clone();
    request.sort_all_objects();
    long_numbers::to_string(&request)
}

fn fingerprint_of(question: &Question<'_>) -> String {
    fingerprint(&json!([question.message, question.form]).to_string())
}

fn not_ours() -> Error {
    let message = "The requestState was changed, or belongs to another call, or was made by a \
                   server with another `secret_key`. Call again without it.";
    Error::new(ErrorCode::InvalidArguments, message)
}
