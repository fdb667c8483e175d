//! One admitted call, from its intent to its outcome.

use std::sync::Arc;
use std::time::Instant;

use mcpgen_runtime::internal::{Attempt, BoxFuture, Case, RECEIPT_KEY};
use mcpgen_runtime::{Effect, Output, Result};
use serde_json::json;

use super::{Recorder, outcome_of, reason};
use crate::approvals;
use crate::journal::{About, CALLED, COMPLETED, Event, Redacted, cut};
use crate::state::{Db, Stop};
use crate::works::{Part, Step};

/// Enough of a result for whoever picks a work up to find the ids in it.
const MAX_CONTENT_CHARS: usize = 2000;
const MAX_PARSED_BYTES: usize = 1 << 20;

pub(super) struct Admitted {
    recorder: Arc<Recorder>,
    about: About,
    approval: Option<String>,
    part: Option<Part>,
    began: Option<Instant>,
}

impl Admitted {
    pub(super) fn new(
        recorder: Arc<Recorder>,
        about: About,
        approval: Option<String>,
        part: Option<Part>,
    ) -> Self {
        Self { recorder, about, approval, part, began: None }
    }

    fn intent(&self, attempt: &Attempt<'_>) -> Result<Event> {
        let payload = json!({
            "call_id": self.about.call_id,
            "provider": self.about.server,
            "name": attempt.tool,
            "effect": attempt.effect.as_str(),
            "input": self.recorder.input(attempt)?.value,
            "approval": self.approval,
            "price": attempt.price,
            "nested": attempt.is_nested.then_some(true),
        });
        Ok(self.about.event(CALLED, payload))
    }

    fn ending(
        &self,
        attempt: &Attempt<'_>,
        outcome: &Result<Output>,
        began: Instant,
    ) -> Result<Event> {
        let mut payload = json!({
            "call_id": self.about.call_id,
            "is_error": outcome.is_err(),
            "duration_ms": began.elapsed().as_micros() as f64 / 1000.0,
            "receipt": attempt.price.and_then(|_| attempt.cx.result_meta(RECEIPT_KEY)),
        });
        match outcome {
            Ok(output) if self.part.is_some() => {
                payload["content"] =
                    self.content(attempt, output, &self.recorder.input(attempt)?)?.into();
            }
            Ok(_) => {}
            Err(error) => {
                payload["code"] = outcome_of(attempt, error).into();
                payload["status"] = error.status().into();
                payload["reason"] = reason(error, &self.recorder.input(attempt)?).into();
            }
        }
        let outcome = outcome.as_ref().map_or_else(|error| outcome_of(attempt, error), |_| "ok");
        Ok(self.about.event(COMPLETED, payload).with_outcome(outcome))
    }

    fn content(&self, attempt: &Attempt<'_>, output: &Output, input: &Redacted) -> Result<String> {
        let text = match output.as_json() {
            Some(json) if json.len() > MAX_PARSED_BYTES => format!("[{} bytes]", json.len()),
            Some(json) => {
                let value = serde_json::from_str(json).unwrap_or_default();
                self.recorder.redactor.redact_whole(attempt.cx.server()?, value).to_string()
            }
            None => output.content().iter().filter_map(|piece| piece.as_text()).collect(),
        };
        Ok(cut(&input.without_echoes(&text), MAX_CONTENT_CHARS).into_owned())
    }
}

impl Case for Admitted {
    fn begin<'a>(&'a mut self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async {
            let intent = self.recorder.records_calls.then(|| self.intent(attempt)).transpose()?;
            let (step, approval) = (self.part.as_ref().and_then(Part::step), self.approval.clone());
            let is_guarded = step.is_some() || approval.is_some();
            if let Some(part) = &mut self.part {
                part.watch_files(attempt).await;
            }
            if is_guarded || intent.is_some() {
                let recorded =
                    self.recorder.store.try_write(|db| begin(db, step, approval, intent));
                // A plain read changes nothing, so it neither waits for the disk nor fails with it.
                if is_guarded || attempt.effect != Effect::Read || attempt.price.is_some() {
                    recorded.await?;
                }
            }
            self.began = Some(Instant::now());
            Ok(())
        })
    }

    fn close<'a>(
        mut self: Box<Self>,
        attempt: &'a Attempt<'a>,
        outcome: &'a Result<Output>,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let ending = match (self.began, outcome) {
                _ if !self.recorder.records_calls => return,
                (Some(began), _) => self.ending(attempt, outcome, began),
                (None, Err(error)) => {
                    return self.recorder.refuse(attempt, error, Some(self.about.clone())).await;
                }
                (None, Ok(_)) => return,
            };
            let Ok(ending) = ending else { return };
            // The call has run, so its result stands. The store logs a fault, and the intent then
            // shows as unknown.
            match self.part.take() {
                Some(part) => part.end(ending).await,
                None => drop(self.recorder.store.write(|db| ending.append(db)).await),
            }
        })
    }
}

/// All or nothing: the work takes the call, the approval is spent, and the intent is recorded.
fn begin(
    db: &mut Db<'_>,
    step: Option<Step>,
    approval: Option<String>,
    intent: Option<Event>,
) -> Result<(), Stop> {
    let work = step.map(|step| step.check(db)).transpose()?;
    approval.map_or(Ok(()), |id| approvals::spend(db, &id))?;
    work.map_or(Ok(()), |work| work.count_call(db))?;
    Ok(intent.map_or(Ok(()), |intent| intent.append(db))?)
}

/// A call of which only a failure is worth a record.
pub(super) struct Unrecorded(pub Arc<Recorder>);

impl Case for Unrecorded {
    fn begin<'a>(&'a mut self, _: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    fn close<'a>(
        self: Box<Self>,
        attempt: &'a Attempt<'a>,
        outcome: &'a Result<Output>,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if let Err(error) = outcome {
                self.0.refuse(attempt, error, None).await;
            }
        })
    }
}
