//! A call as part of a work.

use std::sync::Arc;

use mcpgen_runtime::internal::Attempt;
use mcpgen_runtime::{Effect, Error, ErrorCode, Result};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::Works;
use super::artifacts::FileWatch;
use super::lease::WorkLease;
use super::work::{SESSION, Work, blocked};
use crate::journal::{Event, EventScope};
use crate::store::{Db, JobError};

pub(crate) struct WorkCall {
    works: Arc<Works>,
    scope: EventScope,
    /// Absent for a call that a tool makes: the tool's own call holds the lease and was counted.
    lease: Option<WorkLease>,
    watch: Option<FileWatch>,
}

/// The check that a work may make one more call.
pub(crate) struct WorkStep {
    scope: EventScope,
    max_calls: u32,
}

impl Works {
    /// Waits for the call's turn in the work that it names, if that work may make it.
    pub(crate) async fn join(
        self: &Arc<Self>,
        attempt: &Attempt<'_>,
        scope: &EventScope,
    ) -> Result<Option<WorkCall>> {
        if scope.work_id.is_none() {
            let advice = "this server needs a work on every call; get an id from `work_create` or `work_list`";
            if self.is_required && !attempt.is_nested {
                return Err(Error::invalid_argument("_work", advice));
            }
            return Ok(None);
        }
        let store = &self.recorder.store;
        let mut in_work =
            WorkCall { works: self.clone(), scope: scope.clone(), lease: None, watch: None };
        if !attempt.is_nested {
            in_work.lease = Some(self.queues.lease(store, scope).await?);
        }
        // The check that counts comes as the call begins. This one keeps a person from approving,
        // or a caller from paying for, a call that the work will refuse.
        if let Some(step) =
            in_work.step().filter(|_| attempt.needs_approval || attempt.price.is_some())
        {
            store.try_write(move |db| step.check(db)).await?;
        }
        Ok(Some(in_work))
    }
}

impl WorkCall {
    pub(crate) fn step(&self) -> Option<WorkStep> {
        self.lease
            .as_ref()
            .map(|_| WorkStep { scope: self.scope.clone(), max_calls: self.works.max_calls })
    }

    /// Notes the state of the files that a write's arguments name.
    pub(crate) async fn watch_files(&mut self, attempt: &Attempt<'_>) {
        if let Some(folder) = self.works.folder.as_ref().filter(|_| attempt.effect != Effect::Read)
        {
            let watch = folder.watch(&attempt.arguments);
            self.watch = spawn_blocking(|| watch.before()).await.ok();
        }
    }

    /// Records the outcome with the files that the call wrote, and only then gives up the lease.
    /// It is a task, and so goes on if the future is dropped.
    pub(crate) async fn end(self, mut outcome: Event) {
        let Self { works, lease, watch, .. } = self;
        let _ = tokio::spawn(async move {
            if let Some(watch) = watch {
                let written = spawn_blocking(|| watch.written()).await.unwrap_or_default();
                outcome.payload["after"] = json!((!written.is_empty()).then_some(written));
            }
            let recorded = works.recorder.store.write(|db| outcome.append(db));
            drop(lease);
            recorded.await
        })
        .await;
    }
}

impl WorkStep {
    pub(crate) fn check(&self, db: &mut Db<'_>) -> Result<Work, JobError> {
        let work = Work::open(db, &self.scope)?;
        if work.kind == SESSION {
            let advice = "Create a work with it as `parent`, and name that.";
            return Err(blocked(format!(
                "{} is a session, which runs no tools. {advice}",
                work.id
            )));
        }
        work.must_not_wait_for_input()?;
        if work.calls >= self.max_calls {
            let message = format!(
                "This work has made its {} calls. End it with `work_complete` or `work_fail`.",
                self.max_calls
            );
            return Err(Error::new(ErrorCode::LimitReached, message).into());
        }
        Ok(work)
    }
}
