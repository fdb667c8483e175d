//! Lunora's durable agents. A run goes on in the deployment, and its thread's key finds it again.

use std::time::Duration;

use mcpgen_catalog::lunora::AGENT_RUN;
use mcpgen_catalog::{Binding, Effect, FunctionKind};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Deployment;
use crate::backend::{internal_function, random_uuid};
use crate::poll::{Polled, poll};
use crate::tool::{Arguments, Dynamic, Kind};
use crate::{Context, Output, Result, Tool};

const STATUS_TOOL: &str = "lunora_agent_status";
const INTERVAL: Duration = Duration::from_millis(600);

/// The time for starting a run, on top of that for waiting.
const TIME_TO_START: Duration = Duration::from_secs(30);
/// Waiting ends this long before the call's deadline, so that the thread's key still gets out.
const TIME_TO_ANSWER: Duration = Duration::from_millis(250);

/// An agent of the deployment, and the tool that runs it.
#[derive(Debug, Clone)]
pub struct Agent {
    /// The deployment's name for it.
    pub name: String,
    /// The tool's name.
    pub tool: String,
    /// What the model is told.
    pub description: String,
}

/// A tool for each agent, which waits for up to `budget`, and one that asks about a run later.
pub fn agent_tools(agents: Vec<Agent>, budget: Duration) -> Vec<Tool> {
    let text = |description| json!({"type": "string", "minLength": 1, "description": description});
    let input = json!({"type": "object", "required": ["prompt"], "properties": {
        "prompt": text("What the agent is to do."),
        "threadKey": {"type": "string", "description": "Continues the thread of an earlier call."},
        "title": {"type": "string", "description": "A title for a new thread."},
    }});
    let timeout = Some(budget.saturating_add(TIME_TO_START));
    let tool = |Agent { name, tool, description }| {
        let tool = Dynamic::new(&tool, Effect::Write, &description, input.clone());
        Dynamic { kind: Kind::Ungated, timeout, ..tool }
            .handle(move |cx, arguments| run(name.clone(), budget, cx, arguments))
    };
    let status = Dynamic::new(
        STATUS_TOOL,
        Effect::Read,
        "Says whether an agent's run is over, and gives its answer if so.",
        json!({"type": "object", "required": ["threadKey"], "properties": {
            "threadKey": text("As the agent's tool gave it."),
        }}),
    );
    agents.into_iter().map(tool).chain([status.handle(self::status)]).collect()
}

async fn run(agent: String, budget: Duration, cx: Context, arguments: Arguments) -> Result<Output> {
    let given = |name| arguments.get(name).and_then(Value::as_str).filter(|text| !text.is_empty());
    let key = given("threadKey").map_or_else(random_uuid, |key| Ok(key.to_owned()))?;
    let thread = Thread { deployment: Deployment::of(&cx)?, key: &key };
    let mut start = json!({ "agent": agent, "input": given("prompt"), "threadKey": key });
    if let Some(title) = given("title") {
        start["title"] = title.into();
    }
    let ask_later = format!("Call {STATUS_TOOL} with the threadKey {key:?} to learn how it went.");
    let started = thread.call(FunctionKind::Mutation, AGENT_RUN, start).await.map_err(|error| {
        let never_started = error.is_retryable() || error.status().is_some_and(|it| it < 500);
        if never_started { error } else { error.with_advice(&ask_later) }
    })?;

    let left = thread.deployment.deadline().duration_since(Instant::now());
    let until = Instant::now() + budget.min(left.saturating_sub(TIME_TO_ANSWER));
    let answer = poll(&cx, until, INTERVAL, || thread.look()).await;
    let answer =
        answer.map_err(|error| error.with_advice(&format!("The run has started. {ask_later}")))?;
    Output::json(&answer.unwrap_or_else(|_| {
        json!({ "status": "running", "runId": started["id"], "threadKey": key, "hint": ask_later })
    }))
}

async fn status(cx: Context, arguments: Arguments) -> Result<Output> {
    let key = arguments.get("threadKey").and_then(Value::as_str).unwrap_or_default();
    let thread = Thread { deployment: Deployment::of(&cx)?, key };
    Output::json(&match thread.look().await? {
        Polled::Done(answer) => answer,
        Polled::Running { state, .. } => json!({ "status": state, "threadKey": key }),
    })
}

struct Thread<'a> {
    deployment: Deployment<'a>,
    key: &'a str,
}

impl Thread<'_> {
    async fn look(&self) -> Result<Polled<Value>> {
        let key = self.key;
        let read = |path| self.call(FunctionKind::Query, path, json!({ "key": key }));
        let thread = read("agents:agentThread").await?;
        // A thread may not exist yet, just after its run was started.
        Ok(match thread["status"].as_str().unwrap_or("unknown") {
            "error" => {
                let error = Some(thread["error"].clone()).filter(|error| !error.is_null());
                let error = error.unwrap_or_else(|| "The run failed.".into());
                Polled::Done(json!({ "status": "error", "error": error, "threadKey": key }))
            }
            status @ ("idle" | "cancelled") => {
                let messages = read("agents:agentMessages").await?;
                Polled::Done(
                    json!({ "status": status, "text": answer(&messages), "threadKey": key }),
                )
            }
            state => Polled::Running { state: state.to_owned(), pause: None },
        })
    }

    async fn call(&self, kind: FunctionKind, path: &str, arguments: Value) -> Result<Value> {
        let function = internal_function(Binding::Lunora, kind, path);
        let (arguments, scope) = (serde_json::from_value(arguments)?, self.deployment.as_caller());
        let output = self.deployment.backend().call(&function, &arguments, scope).await?;
        Ok(serde_json::from_str(output.as_json().unwrap_or("null"))?)
    }
}

/// What the assistant last said without calling a tool.
fn answer(messages: &Value) -> &str {
    let is_answer = |message: &&Value| {
        message["role"] == "assistant" && message["toolCalls"].as_array().is_none_or(Vec::is_empty)
    };
    let last = messages.as_array().into_iter().flatten().rfind(is_answer);
    last.and_then(|message| message["content"].as_str()).unwrap_or_default()
}
