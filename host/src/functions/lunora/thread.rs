//! What an agent's thread says of one run.
//!
//! Starting a run only creates a workflow, which takes the thread a moment later and writes its own
//! id into it as `instanceId`. Until then the thread still shows how the run before ended. Each
//! message has a key that starts with the id of its run.

use mcpgen_catalog::{Binding, FunctionKind};
use mcpgen_runtime::Result;
use serde_json::{Value, json};

use crate::functions::deployment::Deployment;

/// A thread of the deployment, which need not exist yet.
pub(super) struct Thread<'a> {
    pub deployment: &'a Deployment<'a>,
    pub key: &'a str,
}

/// How far a run has come.
pub(super) enum Stage {
    /// It has not taken the thread: it is starting, it is queued, or it was turned away.
    Pending,
    /// It goes on, in the state that the deployment names.
    Running(String),
    /// It is over, or waits for a person. This is the tool's result.
    Stopped(Value),
}

const AWAITING_INPUT: &str = "The run waits for a person, who must answer in the app that owns the \
    agent. Tell the user, and ask for its status once they have.";

impl Thread<'_> {
    /// Its row, or null.
    pub(super) async fn row(&self) -> Result<Value> {
        self.read("agents:agentThread").await
    }

    /// The stage of whichever run has the thread.
    pub(super) async fn stage(&self, row: &Value) -> Result<Stage> {
        let (key, run) = (self.key, row["instanceId"].as_str());
        Ok(match row["status"].as_str().unwrap_or("unknown") {
            "error" => {
                let error = Some(row["error"].clone()).filter(|error| !error.is_null());
                self.failed(error.unwrap_or_else(|| "The run failed.".into()))
            }
            status @ ("idle" | "cancelled" | "awaiting_input") => {
                let messages = self.messages().await?;
                let text = answer(&messages, run).unwrap_or_default();
                let mut result = json!({ "status": status, "text": text, "threadKey": key });
                if status == "awaiting_input" {
                    result["hint"] = AWAITING_INPUT.into();
                }
                Stage::Stopped(result)
            }
            state => Stage::Running(state.to_owned()),
        })
    }

    /// The stage of this run. `before` is the row from before it was started, if that is known.
    pub(super) async fn stage_of(&self, run: &str, before: &Value) -> Result<Stage> {
        let row = self.row().await?;
        match row["instanceId"].as_str() {
            // Where rows name no run, any change is all that there is to go by.
            _ if row == *before => Ok(Stage::Pending),
            Some(other) if other != run => self.stage_behind_another(run).await,
            _ => self.stage(&row).await,
        }
    }

    /// What this run was asked, once it has written that down.
    pub(super) async fn prompt_of(&self, run: &str) -> Result<Option<String>> {
        let (messages, key) = (self.messages().await?, format!("{run}:user"));
        let asked = messages.iter().find(|message| message["messageKey"] == key);
        Ok(asked.and_then(|message| message["content"].as_str()).map(str::to_owned))
    }

    /// Another run has the thread, so only the messages tell whether this one has had its turn.
    async fn stage_behind_another(&self, run: &str) -> Result<Stage> {
        let mut messages = self.messages().await?;
        messages.retain(|message| run_of(message) == Some(run));
        Ok(match answer(&messages, Some(run)) {
            _ if messages.is_empty() => Stage::Pending,
            Some(text) => {
                Stage::Stopped(json!({ "status": "idle", "text": text, "threadKey": self.key }))
            }
            None => self.failed("The run gave no answer, and another has taken the thread.".into()),
        })
    }

    fn failed(&self, error: Value) -> Stage {
        Stage::Stopped(json!({ "status": "error", "error": error, "threadKey": self.key }))
    }

    async fn messages(&self) -> Result<Vec<Value>> {
        let mut messages = self.read("agents:agentMessages").await?;
        Ok(messages.as_array_mut().map(std::mem::take).unwrap_or_default())
    }

    async fn read(&self, path: &str) -> Result<Value> {
        let arguments = json!({ "key": self.key });
        self.deployment.call(Binding::Lunora, (FunctionKind::Query, path), arguments).await
    }
}

/// The id of a workflow has no colon.
fn run_of(message: &Value) -> Option<&str> {
    Some(message["messageKey"].as_str()?.split_once(':')?.0)
}

/// What the assistant last said without calling a tool, in this run and since the last prompt.
fn answer<'a>(messages: &'a [Value], run: Option<&str>) -> Option<&'a str> {
    let is_of_run = |message: &&Value| run_of(message).zip(run).is_none_or(|(its, run)| its == run);
    let is_answer = |message: &&Value| {
        message["role"] == "assistant" && message["toolCalls"].as_array().is_none_or(Vec::is_empty)
    };
    let turn = messages.iter().rev().take_while(|message| message["role"] != "user");
    turn.filter(is_of_run).find(is_answer)?["content"].as_str()
}
