//! Operations that go on after their reply.

mod job;

use std::sync::Arc;
use std::time::Duration;

use mcpgen_backend::ReplyHead;
use mcpgen_backend::jobs::is_accepted;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::output::{OutputParts, Payload};
use mcpgen_core::{Error, Output, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use self::job::Job;
use super::guard::{guard_error, guard_output};
use super::{Pipeline, delivery, execution};
use crate::context::call::Audience;
use crate::context::forwarded::owner_of;
use crate::context::{Arguments, Context, Enclosing};
use crate::directory::entry::Entry;
use crate::directory::own_arguments::OwnValues;
use crate::poll::{Polled, Unfinished, poll};

pub(crate) const OPERATION_WAIT: &str = "operation_wait";

const BUDGET: Duration = Duration::from_secs(20);
const INTERVAL: Duration = Duration::from_millis(500);

/// Waiting ends this long before the call's deadline, so that its answer still gets out.
const MARGIN: Duration = Duration::from_millis(200);

/// What an `operation_id` holds.
#[derive(Serialize, Deserialize)]
struct OperationToken {
    tool: String,
    job: Job,
    /// What the first call settled holds for every later look.
    is_approved: bool,
    is_paid: bool,
    /// How the first call wanted its result.
    #[serde(default)]
    own: OwnValues,
    /// Those of a read, from which the note `next` is made.
    #[serde(default, skip_serializing_if = "Arguments::is_empty")]
    arguments: Arguments,
}

/// A quick look that rules out nearly every reply.
pub(super) fn may_announce(entry: &Entry, reply: &Output) -> bool {
    entry.rule().wait.is_some() || is_accepted(reply)
}

/// Waits for a job that this tool started.
pub(super) struct Waiter<'a> {
    pub pipeline: &'a Pipeline,
    pub entry: &'a Entry,
    pub cx: &'a Context,
    pub arguments: &'a Arguments,
    pub own: &'a OwnValues,
}

impl Waiter<'_> {
    /// Waits for the job that this reply announces, if it does. The operation has succeeded by now,
    /// so nothing that goes wrong here makes it an error.
    pub(super) async fn follow(&self, reply: Output) -> Output {
        let waited = match self.announced(&reply) {
            Ok(None) => return reply,
            Ok(Some(job)) => self.wait(job, Some(&reply)).await,
            Err(error) => Err(error),
        };
        waited.unwrap_or_else(|error| {
            let error = guard_error(self.entry, self.own, self.cx, error);
            let note =
                format!("The request was accepted, and its end could not be awaited. {error}");
            OutputParts::from(reply).with_note("wait", note).into()
        })
    }

    async fn wait(&self, job: Job, first_reply: Option<&Output>) -> Result<Output> {
        let Self { pipeline, entry, cx, arguments, own } = *self;
        let settings = entry.rule().wait.clone().unwrap_or_default();
        let deadline = execution::deadline(pipeline, entry, cx);
        let until =
            (Instant::now() + settings.budget.map_or(BUDGET, |it| it.0)).min(deadline - MARGIN);
        let mut first_pause = first_reply.and_then(|reply| ReplyHead::of(reply)?.retry_after);
        let look = || {
            let (pause, look) = (first_pause.take(), self.look(&job, &settings, deadline));
            async move {
                match pause {
                    Some(_) => Ok(Polled::Running { state: "accepted".into(), pause }),
                    None => look.await,
                }
            }
        };
        let Unfinished { pause, fault } =
            match poll(cx, until, settings.interval.map_or(INTERVAL, |it| it.0), look).await? {
                Ok(output) => return Ok(output),
                Err(unfinished) => unfinished,
            };

        let settled = cx.enclosing.as_deref().map(|it| (it.is_approved, it.is_paid));
        let (is_approved, is_paid) = settled.unwrap_or_default();
        let arguments = if entry.seems_to_read() { arguments.clone() } else { Arguments::new() };
        let (tool, own) = (entry.name.clone(), own.clone());
        let token = OperationToken { tool, job, is_approved, is_paid, own, arguments };
        // Another replica has another mark for long numbers.
        let token = long_numbers::unmark(serde_json::to_string(&token)?);
        let id = pipeline.seal.close(token.as_bytes(), &owner_of(cx.caller()))?;
        let state = match fault {
            Some(fault) => format!("Its state could not be read ({}).", fault.code().as_str()),
            None => "It is still running.".to_owned(),
        };
        let when = if pause.is_some() { ", after retry_after_ms" } else { "" };
        let hint = format!("{state} Call {OPERATION_WAIT} with this operation_id{when}.");
        let mut answer = json!({ "status": "running", "operation_id": id, "hint": hint });
        if let Some(pause) = pause {
            answer["retry_after_ms"] = u64::try_from(pause.as_millis()).unwrap_or(u64::MAX).into();
        }
        let mut answer = OutputParts { is_interim: true, ..Output::json(&answer)?.into() };
        if let Some(reply) = first_reply {
            let OutputParts { payload, notes, .. } =
                guard_output(entry, self.own, cx, reply.clone()).into();
            if let (Payload::Json(json), Payload::Json(reply)) = (&mut answer.payload, payload) {
                json.insert_str(json.len() - 1, &format!(r#","reply":{reply}"#));
                answer.notes = notes;
            }
        }
        Ok(answer.into())
    }
}

/// Goes on waiting for the job that an `operation_id` names.
pub(crate) async fn resume(pipeline: &Pipeline, id: &str, cx: &Context) -> Result<Output> {
    let opened = pipeline.seal.open(id, &owner_of(cx.caller()));
    let read = |bytes: Vec<u8>| {
        serde_json::from_str(&long_numbers::mark(str::from_utf8(&bytes).ok()?).ok()?).ok()
    };
    let OperationToken { tool, job, is_approved, is_paid, own, arguments } =
        opened.and_then(read).ok_or_else(|| {
            let message =
                "it was changed, is another caller's, or is from a server with another key";
            Error::invalid_argument("operation_id", message)
        })?;
    let view = pipeline.directory.view(cx.caller());
    let entry = view.registry.get(&tool).ok_or_else(|| view.unknown(&tool))?;
    if let Some(refusal) = view.refusal(entry) {
        return Err(refusal.explain(&tool));
    }
    // The looks are part of the call that started the job, and need no work of their own.
    let enclosing = Some(Arc::new(Enclosing { is_approved, is_paid, ..Enclosing::default() }));
    let inner = &Context { enclosing, ..cx.clone() };
    let waiter = Waiter { pipeline, entry, cx: inner, arguments: &arguments, own: &own };
    let output =
        waiter.wait(job, None).await.map_err(|error| guard_error(entry, &own, cx, error))?;
    let output = guard_output(entry, &own, cx, output);
    // `operation_wait` itself may be a call in a batch.
    delivery::deliver(pipeline, entry, cx, output, &arguments, own, Audience::BATCH)
}
