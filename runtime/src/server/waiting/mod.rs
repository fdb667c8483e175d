//! Operations that go on after their reply, and `operation_wait`.

mod job;
mod seal;

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::Effect;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use self::job::Job;
pub(super) use self::seal::{KeySource, Seal};
use super::delivery::{self, Audience};
use super::entry::Entry;
use super::{Server, execution};
use crate::context::Enclosing;
use crate::poll::{Polled, Unfinished, poll};
use crate::tool::{Arguments, Dynamic, Written};
use crate::{Context, Error, Output, Result};

pub(super) const OPERATION_WAIT: &str = "operation_wait";

const BUDGET: Duration = Duration::from_secs(20);
const INTERVAL: Duration = Duration::from_millis(500);

/// Kept from the call's time, to answer in.
const MARGIN: Duration = Duration::from_millis(200);

/// How to wait for the job that a tool starts.
#[derive(Debug, Clone, Default)]
pub struct Wait {
    /// Whether its reply is relayed at once instead.
    pub disabled: bool,
    /// For a job that is not announced by 202 and `Location`.
    pub status: Option<StatusTool>,
    /// The dotted path of the state in a status reply.
    pub state: Option<String>,
    /// The states in which it has ended, whatever their case.
    pub done: Vec<String>,
    /// How long one call waits.
    pub budget: Option<Duration>,
    /// The pause between two looks.
    pub interval: Option<Duration>,
}

/// The tool that tells a job's state.
#[derive(Debug, Clone)]
pub struct StatusTool {
    /// Its name.
    pub tool: String,
    /// The dotted path of the job's id in the first reply.
    pub id: String,
    /// Its argument that takes the id.
    pub argument: String,
}

/// What an `operation_id` holds.
#[derive(Serialize, Deserialize)]
struct Ticket {
    tool: String,
    job: Job,
    /// What the first call settled holds for every later look.
    is_approved: bool,
    is_paid: bool,
}

/// Whether a call to this tool is known to be able to end with an `operation_id`.
pub(super) fn may_wait(entry: &Entry) -> bool {
    let is_declared =
        entry.operation().is_some_and(|operation| operation.binding.may_be_accepted());
    entry.rule().wait.as_ref().map_or(is_declared, |wait| !wait.disabled)
}

/// A quick look that rules out nearly every reply.
pub(super) fn may_announce(entry: &Entry, reply: &Output) -> bool {
    entry.rule().wait.is_some() || job::is_accepted(reply)
}

/// Waits for the job that this reply announces, if it does. The operation has succeeded by now, so
/// nothing that goes wrong here makes it an error.
pub(super) async fn follow(
    server: &Server,
    entry: &Entry,
    reply: Output,
    arguments: &Arguments,
    cx: &Context,
) -> Output {
    let waited = match Job::announced(server, entry, &reply, arguments) {
        Ok(None) => return reply,
        Ok(Some(job)) => wait(server, entry, job, Some(&reply), cx).await,
        Err(error) => Err(error),
    };
    waited.unwrap_or_else(|error| {
        let note = format!("The request was accepted, and its end could not be awaited. {error}");
        reply.with_note("wait", note)
    })
}

async fn wait(
    server: &Server,
    entry: &Entry,
    job: Job,
    first_reply: Option<&Output>,
    cx: &Context,
) -> Result<Output> {
    let settings = entry.rule().wait.clone().unwrap_or_default();
    let deadline = execution::deadline(server, entry, cx);
    let until = (Instant::now() + settings.budget.unwrap_or(BUDGET)).min(deadline - MARGIN);
    let mut first_pause = first_reply.and_then(|reply| reply.reply.as_ref()?.retry_after);
    let look = || {
        let (pause, look) = (first_pause.take(), job.look(entry, &settings, deadline, cx));
        async move {
            match pause {
                Some(_) => Ok(Polled::Running { state: "accepted".into(), pause }),
                None => look.await,
            }
        }
    };
    let Unfinished { pause, fault } =
        match poll(cx, until, settings.interval.unwrap_or(INTERVAL), look).await? {
            Ok(output) => return Ok(output),
            Err(unfinished) => unfinished,
        };

    let settled = cx.enclosing.as_deref().map(|it| (it.is_approved, it.is_paid));
    let (is_approved, is_paid) = settled.unwrap_or_default();
    let ticket = Ticket { tool: entry.name.clone(), job, is_approved, is_paid };
    let id = server.0.seal.close(&serde_json::to_vec(&ticket)?, cx.caller())?;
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
    if let Some(reply) = first_reply.and_then(|reply| reply.as_json()?.parse::<Value>().ok()) {
        answer["reply"] = reply;
    }
    Ok(Output { is_interim: true, ..Output::json(&answer)? })
}

pub(super) fn tool() -> Box<Written> {
    let description = "Goes on waiting for an operation that answered with an operation_id. \
                       It gives the operation's result, or an operation_id again.";
    let id = json!({"type": "string", "maxLength": 16_384});
    let input =
        json!({"type": "object", "required": ["operation_id"], "properties": {"operation_id": id}});
    Dynamic::new(OPERATION_WAIT, Effect::Read, description, input).plumbing().written(resume)
}

async fn resume(cx: Context, arguments: Arguments) -> Result<Output> {
    let server = cx.server()?;
    let id = arguments.get("operation_id").and_then(Value::as_str).unwrap_or_default();
    let opened = server.0.seal.open(id, cx.caller());
    let Ticket { tool, job, is_approved, is_paid } =
        opened.and_then(|bytes| serde_json::from_slice(&bytes).ok()).ok_or_else(|| {
            let message =
                "it was changed, is another caller's, or is from a server with another key";
            Error::invalid_argument("operation_id", message)
        })?;
    let entry = server.registry().get(&tool).cloned();
    let entry = entry.ok_or_else(|| server.unknown(&tool, cx.caller()))?;
    if let Some(refusal) = server.refusal(&entry, cx.caller()) {
        return Err(refusal.explain(&tool));
    }
    // The looks are part of the call that started the job, and need no work of their own.
    let enclosing = Some(Arc::new(Enclosing { is_approved, is_paid, ..Enclosing::default() }));
    match wait(server, &entry, job, None, &Context { enclosing, ..cx.clone() }).await {
        Ok(output) => {
            delivery::deliver(server, &entry, output, &Arguments::new(), None, Audience::MODEL)
        }
        Err(error) => delivery::refuse(server, &entry, error),
    }
}
