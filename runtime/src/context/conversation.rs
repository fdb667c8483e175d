//! The questions that one request puts to the person at the client.
//!
//! A legacy client is asked while the call waits. A modern one gets the question in place of the
//! result and repeats its request with the answer, so everything before the question runs again.
#![cfg_attr(
    not(feature = "backend"),
    allow(dead_code, reason = "only sealed state resumes a call")
)]

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcpgen_core::{Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::{BoxFuture, Context};

/// How long a person has for one of a tool's questions.
pub(crate) const ANSWER_TIME: Duration = Duration::from_secs(10 * 60);

const MAX_QUESTIONS: usize = 20;

/// Answers travel with every later round, so they must stay small.
const MAX_ANSWER_BYTES: usize = 32 << 10;

/// The person at the client.
pub(crate) trait User: Send + Sync {
    fn ask<'a>(&'a self, question: &'a Question<'a>) -> BoxFuture<'a, Result<Response>>;

    /// Has the question sent in place of the result, after [`Response::OnRepeat`].
    fn defer(&self, _question: &Question<'_>, _cx: &Context) -> Result<()> {
        Err(Error::internal("This client does not repeat its requests."))
    }

    /// What this call had used up when it stopped for a question, and a key that only one repeat
    /// of the request may take.
    fn resume(&self, _call: &str) -> Option<(Spent, String)> {
        None
    }

    /// Whether it stands for any client, and so is asked only what every client could be.
    fn is_stand_in(&self) -> bool {
        false
    }
}

pub(crate) struct Question<'a> {
    /// The name under which a modern client gets it.
    pub key: &'a str,
    pub message: &'a str,
    /// The schema of the answer.
    pub form: Value,
    /// The approval that it is about, unless it is a tool's own.
    pub approval: Option<&'a str>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Response {
    Accepted(Map<String, Value>),
    Declined,
    Cancelled,
    /// The answer can only come with a repeat of the request.
    OnRepeat,
}

impl Response {
    /// Reads what a client sent. Nothing, if it is no answer at all.
    pub(crate) fn read(answer: &Value) -> Option<Result<Self>> {
        let content = &answer["content"];
        Some(Ok(match answer["action"].as_str()? {
            "accept" if mcpgen_schema::size(content) > MAX_ANSWER_BYTES => {
                let message =
                    format!("The user's answer is over the limit of {MAX_ANSWER_BYTES} bytes.");
                return Some(Err(Error::new(ErrorCode::TooLarge, message)));
            }
            "accept" => Self::Accepted(content.as_object().cloned().unwrap_or_default()),
            "decline" => Self::Declined,
            "cancel" => Self::Cancelled,
            _ => return None,
        }))
    }
}

/// A call that must not be made twice, since it writes, or uses up an approval or a payment.
pub(crate) struct Commitment {
    /// The tool and its arguments, if it uses anything up.
    pub call: Option<String>,
    pub spent: Spent,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spent {
    pub approval: bool,
    pub payment: bool,
}

pub(crate) struct Conversation {
    pub user: Box<dyn User>,
    /// Cancelled once a tool's question is to be sent in place of the result.
    pub stopped: CancellationToken,
    /// A person gets one question at a time.
    turn: tokio::sync::Mutex<()>,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    questions: usize,
    /// Those that are running or have been carried out, anywhere in the request.
    commitments: usize,
    waited: Duration,
    waiting_since: Option<Instant>,
}

impl Conversation {
    pub(crate) fn new(user: impl User + 'static) -> Box<Self> {
        let (stopped, turn, tally) = Default::default();
        Box::new(Self { user: Box::new(user), stopped, turn, tally })
    }

    /// Asks a tool's question. If the answer needs a repeat of the request, the tool is stopped
    /// here, so that it cannot go on as if it had been refused.
    pub(super) async fn ask(&self, question: &Question<'_>, cx: &Context) -> Result<Response> {
        let _turn = self.turn.lock().await;
        let _waiting = self.start_waiting()?;
        if self.user.is_stand_in() {
            check_is_repeatable(&self.tally(), cx)?;
        }
        let asking = async {
            let response = self.user.ask(question).await?;
            if let Response::OnRepeat = response {
                self.stop_for(question, cx)?;
                cx.cancelled().await;
                return Err(stopped_for_question());
            }
            Ok(response)
        };
        timeout(ANSWER_TIME, asking).await.unwrap_or_else(|_| Err(too_late()))
    }

    /// Lets a call start, unless the request has stopped.
    pub(crate) fn admit(&self, is_commitment: bool) -> Result<()> {
        let mut tally = self.tally();
        if self.stopped.is_cancelled() {
            return Err(stopped_for_question());
        }
        tally.commitments += usize::from(is_commitment);
        Ok(())
    }

    /// Forgets a commitment that came to nothing.
    pub(crate) fn withdraw(&self) {
        self.tally().commitments -= 1;
    }

    fn stop_for(&self, question: &Question<'_>, cx: &Context) -> Result<()> {
        // Held to the end, so that no write starts between the check and the stop.
        let tally = self.tally();
        check_is_repeatable(&tally, cx)?;
        self.user.defer(question, cx)?;
        self.stopped.cancel();
        Ok(())
    }

    fn start_waiting(&self) -> Result<Waiting<'_>> {
        let mut tally = self.tally();
        tally.questions += 1;
        check_count(tally.questions)?;
        tally.waiting_since = Some(Instant::now());
        Ok(Waiting(self))
    }

    fn waited(&self) -> Duration {
        let tally = self.tally();
        tally.waited + tally.waiting_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// While it lives, the time does not count against any tool of the request.
struct Waiting<'a>(&'a Conversation);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let tally = &mut *self.0.tally();
        tally.waited += tally.waiting_since.take().map_or(Duration::ZERO, |since| since.elapsed());
    }
}

/// When a tool's time is up. It moves on while a person is being asked.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    at: Instant,
    waited_before: Duration,
}

impl Deadline {
    pub(crate) fn new(at: Instant, cx: &Context) -> Self {
        Self { at, waited_before: waited(cx) }
    }

    pub(crate) fn now(self, cx: &Context) -> Instant {
        self.at + waited(cx).saturating_sub(self.waited_before)
    }
}

impl Context {
    pub(crate) fn conversation(&self) -> Option<&Conversation> {
        self.request.conversation.as_deref()
    }

    /// When the tool that is running must end.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline.map(|deadline| deadline.now(self))
    }

    pub(crate) fn inside(mut self, commitment: Option<Arc<Commitment>>) -> Self {
        self.commitments.extend(commitment);
        self
    }
}

fn waited(cx: &Context) -> Duration {
    cx.conversation().map_or(Duration::ZERO, Conversation::waited)
}

/// Only the tools that the question is asked inside may have begun.
fn check_is_repeatable(tally: &Tally, cx: &Context) -> Result<()> {
    if tally.commitments <= cx.commitments.len() {
        return Ok(());
    }
    let message = "The user was not asked. A client answers by repeating its request, and this one \
                   has already begun a write, or used an approval or a payment for another call. A \
                   tool must ask before it writes, and in a batch must be called by itself.";
    Err(Error::new(ErrorCode::NeedsAnswer, message))
}

pub(crate) fn stopped_for_question() -> Error {
    let message = "The call stopped to ask the user, and starts again with the answer.";
    Error::new(ErrorCode::NeedsAnswer, message)
}

pub(crate) fn too_late() -> Error {
    let minutes = ANSWER_TIME.as_secs() / 60;
    let message =
        format!("The user did not answer within {minutes} minutes. Call again to ask anew.");
    Error::new(ErrorCode::NeedsAnswer, message)
}

pub(crate) fn check_count(questions: usize) -> Result<()> {
    if questions <= MAX_QUESTIONS {
        return Ok(());
    }
    let message = format!(
        "One call may ask the user {MAX_QUESTIONS} times. A question whose words change from one \
         run of the tool to the next counts as a new one."
    );
    Err(Error::new(ErrorCode::LimitReached, message))
}
