//! Where a running operation reports, and how to read its report.

use mcpgen_backend::ReplyHead;
use mcpgen_backend::jobs::{field, is_accepted, read_state};
use mcpgen_core::{Error, ErrorCode, Output, Result};
use mcpgen_rules::Wait;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::Waiter;
use crate::context::Arguments;
use crate::poll::Polled;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Job {
    Location(String),
    Tool { name: String, arguments: Arguments },
}

impl Waiter<'_> {
    pub(super) fn announced(&self, reply: &Output) -> Result<Option<Job>> {
        let wait = self.entry.rule().wait.as_ref();
        if wait.is_some_and(|wait| !wait.is_enabled()) {
            return Ok(None);
        }
        let Some(status) = wait.and_then(Wait::status_tool) else {
            let head = ReplyHead::of(reply).filter(|_| is_accepted(reply));
            return Ok(head.and_then(|head| head.location.clone()).map(Job::Location));
        };
        let id = field(reply, status.id).ok_or_else(|| {
            Error::new(ErrorCode::BackendError, format!("The reply has no `{}`.", status.id))
        })?;
        // The status tool also gets what else it requires, such as an owner, from the first call.
        let registry = self.pipeline.directory.registry();
        let input = registry.get(status.tool).map(|entry| entry.input()).transpose()?;
        let required =
            input.iter().filter_map(|input| input.root()["required"].as_array()).flatten();
        let shared = required.filter_map(|name| self.arguments.get_key_value(name.as_str()?));
        let mut arguments: Arguments =
            shared.map(|(name, value)| (name.clone(), value.clone())).collect();
        // Validation makes a number of it again, where the tool takes one.
        arguments.insert(status.argument.to_owned(), id.into());
        Ok(Some(Job::Tool { name: status.tool.to_owned(), arguments }))
    }

    pub(super) async fn look(
        &self,
        job: &Job,
        wait: &Wait,
        deadline: Instant,
    ) -> Result<Polled<Output>> {
        let Self { entry, cx, .. } = *self;
        let report = match job {
            Job::Tool { name, arguments } => cx.call(name, arguments.clone().into()).await?,
            Job::Location(url) => {
                let (remote, operation) = (entry.remote().zip(entry.operation()))
                    .ok_or_else(|| Error::internal("The tool has no backend now."))?;
                let (backend, mut scope) = remote.http(deadline, cx)?;
                scope.pins = entry.prepared()?.pins.all();
                backend.follow(operation, url, scope).await?
            }
        };
        let (state, is_running) = read_state(&report, wait.state.as_deref(), &wait.done);
        // The report has not been masked yet, and the state goes to the client as progress.
        let state = if entry.rule().mask.is_empty() { state } else { "running".to_owned() };
        let pause = ReplyHead::of(&report).and_then(|head| head.retry_after);
        Ok(if is_running { Polled::Running { state, pause } } else { Polled::Done(report) })
    }
}
