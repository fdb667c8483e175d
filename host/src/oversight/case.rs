//! One admitted call, from its intent to its outcome.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mcpgen_runtime::internal::{Attempt, BoxFuture, Case, RECEIPT_KEY};
use mcpgen_runtime::{Effect, ErrorCode, Output, Result};
use serde_json::json;

use super::{Recorder, outcome_of, reason};
use crate::approvals;
use crate::journal::{About, CALLED, COMPLETED, Event, UNKNOWN, cut};
use crate::state::{Db, Stop};
use crate::works::{Part, Step};

/// Enough of a result for whoever picks a work up to find the ids in it.
const MAX_CONTENT_CHARS: usize = 2000;
const MAX_PARSED_BYTES: usize = 1 << 20;

/// How long a plain read's result waits for its record.
const READ_PATIENCE: Duration = Duration::from_secs(1);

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

    fn intent(&self, attempt: &Attempt<'_>) -> Event {
        let payload = json!({
            "call_id": self.about.call_id,
            "provider": self.about.server,
            "name": attempt.tool,
            "effect": attempt.effect.as_str(),
            "input": self.recorder.input(attempt).value,
            "approval": self.approval,
            "price": attempt.price,
            "nested": attempt.is_nested.then_some(true),
        });
        self.about.event(CALLED, payload)
    }

    fn ending(&self, attempt: &Attempt<'_>, outcome: &Result<Output>, began: Instant) -> Event {
        let mut payload = json!({
            "call_id": self.about.call_id,
            "is_error": outcome.is_err(),
            "duration_ms": began.elapsed().as_micros() as f64 / 1000.0,
            "receipt": attempt.price.and_then(|_| attempt.cx.result_meta(RECEIPT_KEY)),
        });
        let outcome = match outcome {
            Ok(output) => {
                payload["content"] =
                    self.part.as_ref().map(|_| self.content(attempt, output)).into();
                "ok"
            }
            Err(error) => {
                let code = outcome_of(attempt, error);
                (payload["code"], payload["status"]) = (code.into(), error.status().into());
                payload["reason"] = reason(error, &self.recorder.input(attempt)).into();
                let was_cut_off = attempt.cx.is_cancelled() || error.code() == ErrorCode::Timeout;
                let is_write = attempt.effect != Effect::Read;
                if is_write && (was_cut_off || error.is_in_doubt()) { UNKNOWN } else { code }
            }
        };
        self.about.event(COMPLETED, payload).with_outcome(outcome)
    }

    fn content(&self, attempt: &Attempt<'_>, output: &Output) -> String {
        let text = match output.as_json() {
            Some(json) if json.len() > MAX_PARSED_BYTES => format!("[{} bytes]", json.len()),
            Some(json) => {
                let value = serde_json::from_str(json).unwrap_or_default();
                self.recorder.redactor.redact_whole(attempt.cx, value).to_string()
            }
            None => output.content().iter().filter_map(|piece| piece.as_text()).collect(),
        };
        cut(&self.recorder.input(attempt).without_echoes(&text), MAX_CONTENT_CHARS).into_owned()
    }

    /// A plain read changes nothing, so it neither depends on the disk nor fails with it.
    fn is_plain_read(&self, attempt: &Attempt<'_>) -> bool {
        let is_guarded =
            self.approval.is_some() || self.part.as_ref().and_then(Part::step).is_some();
        attempt.effect == Effect::Read && attempt.price.is_none() && !is_guarded
    }
}

impl Case for Admitted {
    fn begin<'a>(&'a mut self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async {
            let intent = self.recorder.records_calls.then(|| self.intent(attempt));
            let (step, approval) = (self.part.as_ref().and_then(Part::step), self.approval.clone());
            let is_guarded = step.is_some() || approval.is_some();
            if let Some(part) = &mut self.part {
                part.watch_files(attempt).await;
            }
            if is_guarded || intent.is_some() {
                let recorded =
                    self.recorder.store.try_write(|db| begin(db, step, approval, intent));
                if !self.is_plain_read(attempt) {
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
            // The call has run, so its result stands. The store logs a fault, and the intent then
            // shows as unknown.
            match self.part.take() {
                Some(part) => part.end(ending).await,
                None => {
                    let recorded = self.recorder.store.write(|db| ending.append(db));
                    match self.is_plain_read(attempt) {
                        true => drop(tokio::time::timeout(READ_PATIENCE, recorded).await),
                        false => drop(recorded.await),
                    }
                }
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
