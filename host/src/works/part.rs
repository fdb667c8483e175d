//! A call as part of a work.

use std::sync::Arc;

use mcpgen_runtime::internal::Attempt;
use mcpgen_runtime::{Effect, Error, ErrorCode, Result};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::Works;
use super::artifacts::Watch;
use super::turn::Turn;
use super::work::{SESSION, Status, Work, blocked};
use crate::journal::{About, Event};
use crate::state::{Db, Stop};

pub(crate) struct Part {
    works: Arc<Works>,
    about: About,
    /// Absent inside a tool, whose own call holds the turn and was counted.
    turn: Option<Turn>,
    watch: Option<Watch>,
}

/// What a work must grant before a call runs.
pub(crate) struct Step {
    about: About,
    max_calls: u32,
}

impl Works {
    /// Waits for the call's turn in the work that it names, if that work may make it.
    pub(crate) async fn join(
        self: &Arc<Self>,
        attempt: &Attempt<'_>,
        about: &About,
    ) -> Result<Option<Part>> {
        if about.work_id.is_none() {
            let advice = "this server needs a work on every call; get an id from `work_create` or `work_list`";
            let is_missing = self.is_required && !attempt.is_nested;
            return if is_missing {
                Err(Error::invalid_argument("_work", advice))
            } else {
                Ok(None)
            };
        }
        let store = &self.recorder.store;
        let mut part = Part { works: self.clone(), about: about.clone(), turn: None, watch: None };
        if !attempt.is_nested {
            part.turn = Some(self.queues.turn(store, about).await?);
        }
        // It is checked again as it begins. This only spares a person or a payer a futile step.
        if let Some(step) =
            part.step().filter(|_| attempt.needs_approval || attempt.price.is_some())
        {
            store.try_write(move |db| step.check(db)).await?;
        }
        Ok(Some(part))
    }
}

impl Part {
    pub(crate) fn step(&self) -> Option<Step> {
        self.turn
            .as_ref()
            .map(|_| Step { about: self.about.clone(), max_calls: self.works.max_calls })
    }

    pub(crate) fn wait_for_approval(&self) {
        let about = self.about.clone();
        drop(self.works.recorder.store.try_write(move |db| {
            let mut work = Work::open(db, &about)?;
            work.must_not_wait_for_input()?;
            Ok(work.change(db, Status::WaitingApproval, "a call needs approval")?)
        }));
    }

    /// Notes the state of the files that a write's arguments name.
    pub(crate) async fn watch_files(&mut self, attempt: &Attempt<'_>) {
        if let Some(folder) = self.works.folder.as_ref().filter(|_| attempt.effect != Effect::Read)
        {
            let watch = folder.watch(&attempt.arguments);
            self.watch = spawn_blocking(|| watch.before()).await.ok();
        }
    }

    /// Records the outcome with the files that the call wrote, and only then passes the turn on.
    /// It is a task, and so goes on if the future is dropped.
    pub(crate) async fn end(self, mut outcome: Event) {
        let Self { works, turn, watch, .. } = self;
        let _ = tokio::spawn(async move {
            if let Some(watch) = watch {
                let written = spawn_blocking(|| watch.written()).await.unwrap_or_default();
                outcome.payload["after"] = json!((!written.is_empty()).then_some(written));
            }
            let recorded = works.recorder.store.write(|db| outcome.append(db));
            drop(turn);
            recorded.await
        })
        .await;
    }
}

impl Step {
    pub(crate) fn check(&self, db: &mut Db<'_>) -> Result<Work, Stop> {
        let work = Work::open(db, &self.about)?;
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
