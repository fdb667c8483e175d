//! Where a running operation reports, and how to read its report.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::{StatusTool, Wait};
use crate::poll::Polled;
use crate::server::Server;
use crate::server::entry::Entry;
use crate::shape::scan;
use crate::tool::Arguments;
use crate::{Context, Error, ErrorCode, Output, Result};

const ACCEPTED: u16 = 202;

/// What backends call a job that has not ended, without spaces, dashes and underscores.
const RUNNING: &[&str] = &[
    "accepted",
    "creating",
    "inprogress",
    "notstarted",
    "pending",
    "processing",
    "provisioning",
    "queued",
    "running",
    "scheduled",
    "started",
    "submitted",
    "waiting",
];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Job {
    Location(String),
    Tool { name: String, arguments: Arguments },
}

impl Job {
    pub(super) fn announced(
        server: &Server,
        entry: &Entry,
        reply: &Output,
        arguments: &Arguments,
    ) -> Result<Option<Self>> {
        match &entry.rule().wait {
            Some(Wait { disabled: true, .. }) => Ok(None),
            Some(Wait { status: Some(status), .. }) => {
                Self::of_tool(server, status, reply, arguments).map(Some)
            }
            _ => {
                let head = reply.reply.as_ref().filter(|_| is_accepted(reply));
                Ok(head.and_then(|head| head.location.clone()).map(Self::Location))
            }
        }
    }

    /// The status tool also gets what else it requires, such as an owner, from the first call.
    fn of_tool(
        server: &Server,
        status: &StatusTool,
        reply: &Output,
        given: &Arguments,
    ) -> Result<Self> {
        let id = field(reply, &status.id).ok_or_else(|| {
            Error::new(ErrorCode::BackendError, format!("The reply has no `{}`.", status.id))
        })?;
        let input = server.registry().get(&status.tool).map(|entry| entry.input()).transpose()?;
        let required =
            input.iter().filter_map(|input| input.root()["required"].as_array()).flatten();
        let shared = required.filter_map(|name| given.get_key_value(name.as_str()?));
        let mut arguments: Arguments =
            shared.map(|(name, value)| (name.clone(), value.clone())).collect();
        // Validation makes a number of it again, where the tool takes one.
        arguments.insert(status.argument.clone(), id.into());
        Ok(Self::Tool { name: status.tool.clone(), arguments })
    }

    pub(super) async fn look(
        &self,
        entry: &Entry,
        wait: &Wait,
        deadline: Instant,
        cx: &Context,
    ) -> Result<Polled<Output>> {
        let report = match (self, entry.remote().zip(entry.operation())) {
            (Self::Tool { name, arguments }, _) => cx.call(name, arguments.clone().into()).await?,
            (Self::Location(url), Some((remote, operation))) => {
                remote.backend.follow(operation, url, remote.scope(deadline, cx)).await?
            }
            (Self::Location(_), None) => {
                return Err(Error::internal("The tool has no backend now."));
            }
        };
        let state = match &wait.state {
            Some(path) => field(&report, path),
            None => field(&report, "status").or_else(|| field(&report, "state")),
        };
        let state = state.unwrap_or_default();
        let is_running = if wait.done.is_empty() {
            let word = state.to_lowercase().replace([' ', '-', '_'], "");
            is_accepted(&report) || RUNNING.contains(&word.as_str())
        } else {
            !wait.done.iter().any(|done| done.eq_ignore_ascii_case(&state))
        };
        let pause = report.reply.as_ref().and_then(|head| head.retry_after);
        Ok(if is_running { Polled::Running { state, pause } } else { Polled::Done(report) })
    }
}

pub(super) fn is_accepted(reply: &Output) -> bool {
    reply.reply.as_ref().is_some_and(|head| head.status == ACCEPTED)
}

/// A short scalar at a dotted path, as text.
fn field(reply: &Output, path: &str) -> Option<String> {
    let json = scan::find(reply.as_json()?, path).filter(|json| json.len() <= 2048)?;
    match json.parse().ok()? {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(json.to_owned()),
        _ => None,
    }
}
