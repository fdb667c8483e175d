//! Lunora's durable agents. A run goes on in the deployment, and its thread's key finds it again.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mcpgen_backend::random_uuid;
use mcpgen_catalog::lunora::AGENT_RUN;
use mcpgen_catalog::{Binding, Effect, FunctionKind};
use mcpgen_core::error::ErrorExt;
use mcpgen_runtime::internal::{Polled, ToolKind, poll};
use mcpgen_runtime::{Context, Error, ErrorCode, Output, Result, Tool};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::thread::{Stage, Thread};
use crate::functions::deployment::{Deployment, malformed};

type Arguments = Map<String, Value>;

const STATUS_TOOL: &str = "lunora_agent_status";
const INTERVAL: Duration = Duration::from_millis(600);

/// The time for starting a run, on top of that for waiting.
const TIME_TO_START: Duration = Duration::from_secs(30);
/// Waiting ends this long before the call's deadline, so that the thread's key still gets out.
const TIME_TO_ANSWER: Duration = Duration::from_millis(250);

const PENDING: &str = "The run has not taken the thread. It is still starting, or another run came \
    first; if it stays pending while the thread is idle, send the prompt again.";

/// An agent of the deployment.
pub(super) struct Agent {
    /// As the deployment knows it.
    pub name: String,
    /// How long its tool waits for an answer.
    pub budget: Duration,
    pub threads: ThreadsInUse,
}

/// The threads on which a call of this server is waiting. The deployment accepts a second prompt in
/// the moment before a run takes its thread, and then drops it without telling anyone.
#[derive(Clone, Default)]
pub(super) struct ThreadsInUse(Arc<Mutex<HashSet<String>>>);

/// Frees its thread when dropped.
struct Claim<'a>(&'a ThreadsInUse, &'a str);

fn text(description: &str) -> Value {
    json!({"type": "string", "minLength": 1, "description": description})
}

/// The tool that asks about a run later.
pub(super) fn status_tool() -> Tool {
    Tool::builder(STATUS_TOOL)
        .description("Says whether an agent's run is over, and gives its answer if so.")
        .effect(Effect::Read)
        .input_schema(json!({"type": "object", "required": ["threadKey"], "properties": {
            "threadKey": text("As the agent's tool gave it."),
            "runId": text("As the agent's tool gave it. Without it, the thread's latest run."),
        }}))
        .handler(status)
}

impl Agent {
    /// The tool that runs it. `alias` is a second name, which is not listed.
    pub(super) fn tool(self, name: String, alias: Option<String>, description: String) -> Tool {
        let agent = Arc::new(self);
        (ToolKind::IgnoresReadOnly.builder(name).alias(alias).description(description))
            .input_schema(json!({"type": "object", "required": ["prompt"], "properties": {
                "prompt": text("What the agent is to do."),
                "threadKey": {"type": "string", "description": "Continues the thread of an earlier call."},
                "title": {"type": "string", "description": "A title for a new thread."},
            }}))
            .timeout(agent.budget.saturating_add(TIME_TO_START))
            .handler(move |cx, arguments| agent.clone().run(cx, arguments))
    }

    async fn run(self: Arc<Self>, cx: Context, arguments: Arguments) -> Result<Output> {
        let continued = given(&arguments, "threadKey");
        let key = continued.map_or_else(random_uuid, |key| Ok(key.to_owned()))?;
        let _claim = self.threads.claim(&key).ok_or_else(|| busy(&Value::Null))?;
        let thread = Thread { deployment: &Deployment::as_caller(&cx)?, key: &key };
        let before = if continued.is_some() { thread.row().await? } else { Value::Null };
        let run = self.start(&thread, &arguments).await?;
        // For a busy thread the deployment starts nothing, and answers with the run that has it.
        if before["instanceId"] == run {
            return Err(busy(&before));
        }

        // That run may also have begun since our look, and then only its prompt gives it away.
        let is_confirmed = AtomicBool::new(continued.is_none());
        let has_begun = AtomicBool::new(false);
        let look = || async {
            let stage = thread.stage_of(&run, &before).await?;
            has_begun.store(!matches!(stage, Stage::Pending), Ordering::Relaxed);
            if has_begun.load(Ordering::Relaxed) && !is_confirmed.load(Ordering::Relaxed) {
                match thread.prompt_of(&run).await?.as_deref() {
                    None => {}
                    asked if asked == given(&arguments, "prompt") => {
                        is_confirmed.store(true, Ordering::Relaxed);
                    }
                    Some(_) => return Ok(Polled::Done(Err(busy(&Value::Null)))),
                }
            }
            Ok(match stage {
                Stage::Pending => Polled::Running { state: "pending".into(), pause: None },
                Stage::Running(state) => Polled::Running { state, pause: None },
                Stage::Stopped(result) => Polled::Done(Ok(result)),
            })
        };
        let left = thread.deployment.scope.deadline.duration_since(Instant::now());
        let until = Instant::now() + self.budget.min(left.saturating_sub(TIME_TO_ANSWER));
        let ask_later = format!(
            "Call {STATUS_TOOL} with the threadKey {key:?} and the runId {run:?} to learn how it went."
        );
        let outcome = (poll(&cx, until, INTERVAL, look).await)
            .map_err(|error| error.with_advice(&format!("The run has started. {ask_later}")))?;
        Output::json(&outcome.unwrap_or_else(|_| {
            let (status, hint) = match has_begun.load(Ordering::Relaxed) {
                true => ("running", ask_later),
                false => ("pending", format!("{PENDING} {ask_later}")),
            };
            Ok(json!({ "status": status, "runId": run, "threadKey": key, "hint": hint }))
        })?)
    }

    /// Sends the prompt, and gives the id of the run that the deployment names.
    async fn start(&self, thread: &Thread<'_>, arguments: &Arguments) -> Result<String> {
        let (key, prompt) = (thread.key, given(arguments, "prompt"));
        let mut start = json!({ "agent": self.name, "input": prompt, "threadKey": key });
        if let Some(title) = given(arguments, "title") {
            start["title"] = title.into();
        }
        let function = (FunctionKind::Mutation, AGENT_RUN);
        let started = thread.deployment.call(Binding::Lunora, function, start).await;
        let run = started.and_then(|started| {
            started["id"].as_str().map(str::to_owned).ok_or_else(|| malformed("run id"))
        });
        run.map_err(|error| {
            if error.is_retryable() || error.status().is_some_and(|it| it < 500) {
                return error;
            }
            error.with_advice(&format!(
                "Call {STATUS_TOOL} with the threadKey {key:?} to learn whether a run has started."
            ))
        })
    }
}

impl ThreadsInUse {
    fn claim<'a>(&'a self, key: &'a str) -> Option<Claim<'a>> {
        let is_free = self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(key.to_owned());
        is_free.then(|| Claim(self, key))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let Self(ThreadsInUse(keys), key) = self;
        keys.lock().unwrap_or_else(PoisonError::into_inner).remove(*key);
    }
}

/// The refusal of a prompt for a thread that another run has. `row` is the thread's, if known.
fn busy(row: &Value) -> Error {
    let (code, reason) = match row["status"].as_str() {
        Some("awaiting_input") => (ErrorCode::Blocked, "waits for a person's answer in the app"),
        _ => (ErrorCode::Unavailable, "is busy with another run"),
    };
    let message = format!(
        "The prompt was not delivered: the thread {reason}. Send it again once {STATUS_TOOL} says \
         that the run is over, or leave out threadKey to start a new thread."
    );
    Error::new(code, message)
}

async fn status(cx: Context, arguments: Arguments) -> Result<Output> {
    let key = given(&arguments, "threadKey").unwrap_or_default();
    let thread = Thread { deployment: &Deployment::as_caller(&cx)?, key };
    let stage = match given(&arguments, "runId") {
        Some(run) => thread.stage_of(run, &Value::Null).await?,
        None => thread.stage(&thread.row().await?).await?,
    };
    Output::json(&match stage {
        Stage::Pending => json!({ "status": "pending", "threadKey": key, "hint": PENDING }),
        Stage::Running(state) => json!({ "status": state, "threadKey": key }),
        Stage::Stopped(result) => result,
    })
}

fn given<'a>(arguments: &'a Arguments, name: &str) -> Option<&'a str> {
    arguments.get(name).and_then(Value::as_str).filter(|text| !text.is_empty())
}
