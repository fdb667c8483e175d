//! One admitted call, from its intent to its outcome.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mcpgen_config::Payments;
use mcpgen_core::error::ErrorExt;
use mcpgen_runtime::internal::{Attempt, BoxFuture, CallRecord, ClientRequest};
use mcpgen_runtime::{Effect, Error, ErrorCode, Output, Result};
use serde_json::{Value, json};

use crate::approvals::Allowance;
use crate::journal::{CALLED, COMPLETED, Event, EventScope, REJECTED, Redacted, UNKNOWN, cut};
use crate::recorder::Recorder;
use crate::store::{Db, JobError};
use crate::works::{self, WorkCall, WorkStep};

/// Enough of a result for whoever picks a work up to find the ids in it.
const MAX_CONTENT_CHARS: usize = 2000;
const MAX_REASON_CHARS: usize = 1000;
const MAX_PARSED_BYTES: usize = 1 << 20;

/// How long a plain read's result waits for its record.
const READ_RECORD_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct RecordedCall {
    pub recorder: Arc<Recorder>,
    pub scope: EventScope,
    /// Whether only a failure is worth a record.
    pub is_quiet: bool,
    pub approval: Option<Allowance>,
    pub in_work: Option<WorkCall>,
    pub began: Option<Instant>,
}

impl RecordedCall {
    fn approval_id(&self) -> Option<&str> {
        self.approval.as_ref().map(|approval| approval.id.as_str())
    }

    fn intent(&self, attempt: &Attempt<'_>) -> Event {
        let payload = json!({
            "call_id": self.scope.call_id,
            "provider": self.scope.server,
            "name": attempt.tool,
            "effect": attempt.effect.as_str(),
            "input": self.recorder.input(attempt).value,
            "approval": self.approval_id(),
            "price": attempt.price,
            "nested": attempt.is_nested.then_some(true),
        });
        self.scope.event(CALLED, payload)
    }

    fn ending(&self, attempt: &Attempt<'_>, outcome: &Result<Output>, began: Instant) -> Event {
        let mut payload = json!({
            "call_id": self.scope.call_id,
            "approval": self.approval_id(),
            "is_error": outcome.is_err(),
            "duration_ms": began.elapsed().as_micros() as f64 / 1000.0,
            "receipt": attempt.price.and_then(|_| ClientRequest::of(attempt.cx).result_meta().get(Payments::RECEIPT_KEY).cloned()),
        });
        let outcome = match outcome {
            Ok(output) => {
                payload["content"] =
                    self.in_work.as_ref().map(|_| self.content(attempt, output)).into();
                "ok"
            }
            Err(error) => {
                let code = outcome_of(attempt, error);
                (payload["code"], payload["status"]) = (code.into(), error.status().into());
                payload["reason"] = reason(error, &self.recorder.input(attempt)).into();
                let was_cut_off = attempt.cx.is_cancelled() || error.code() == ErrorCode::Timeout;
                let may_have_written = attempt.effect != Effect::Read && attempt.may_have_sent;
                if may_have_written && (was_cut_off || error.is_in_doubt()) {
                    UNKNOWN
                } else {
                    code
                }
            }
        };
        let retries = attempt.timing.retries();
        payload["attempts"] = (outcome == UNKNOWN || retries > 0).then_some(retries + 1).into();
        Event { outcome: Some(outcome), ..self.scope.event(COMPLETED, payload) }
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

    async fn record_end(&mut self, attempt: &Attempt<'_>, outcome: &Result<Output>) {
        let ending = match (self.began, outcome) {
            _ if !self.recorder.records_calls => return,
            (Some(began), _) => self.ending(attempt, outcome, began),
            (None, Err(error)) => {
                return record_refusal(&self.recorder, attempt, error, Some(self)).await;
            }
            (None, Ok(_)) => return,
        };
        // The call has run, so its result stands. The store logs an error, and the intent then
        // shows as unknown.
        match self.in_work.take() {
            Some(in_work) => in_work.end(ending).await,
            None => {
                let recorded = self.recorder.store.write(|db| ending.append(db));
                match self.is_plain_read(attempt) {
                    true => drop(tokio::time::timeout(READ_RECORD_TIMEOUT, recorded).await),
                    false => drop(recorded.await),
                }
            }
        }
    }

    /// A plain read changes nothing, so it neither depends on the disk nor fails with it.
    fn is_plain_read(&self, attempt: &Attempt<'_>) -> bool {
        let is_guarded =
            self.approval.is_some() || self.in_work.as_ref().and_then(WorkCall::step).is_some();
        attempt.effect == Effect::Read && attempt.price.is_none() && !is_guarded
    }
}

impl CallRecord for RecordedCall {
    fn begin<'a>(&'a mut self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async {
            if self.is_quiet {
                return Ok(());
            }
            let intent = self.recorder.records_calls.then(|| self.intent(attempt));
            let (step, approval) =
                (self.in_work.as_ref().and_then(WorkCall::step), self.approval.clone());
            let is_guarded = step.is_some() || approval.is_some();
            if let Some(in_work) = &mut self.in_work {
                in_work.watch_files(attempt).await;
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
            // This is the one place that gives an approval back, whichever step stopped the call.
            let unused = self.approval.clone().filter(|_| !attempt.may_have_sent);
            let restored =
                unused.map(|approval| self.recorder.store.write(|db| approval.restore(db)));
            self.record_end(attempt, outcome).await;
            if let Some(restored) = restored {
                // The store logs an error, and the approval then stays spent.
                let _ = restored.await;
            }
        })
    }
}

/// All or nothing: the work takes the call, the approval is spent, and the intent is recorded.
fn begin(
    db: &mut Db<'_>,
    step: Option<WorkStep>,
    approval: Option<Allowance>,
    intent: Option<Event>,
) -> Result<(), JobError> {
    let work = step.map(|step| step.check(db)).transpose()?;
    approval.map_or(Ok(()), |approval| approval.spend(db))?;
    work.map_or(Ok(()), |work| work.count_call(db))?;
    Ok(intent.map_or(Ok(()), |intent| intent.append(db))?)
}

/// Records a call that never began. The record is queued on the first poll.
pub(super) async fn record_refusal(
    recorder: &Recorder,
    attempt: &Attempt<'_>,
    error: &Error,
    call: Option<&RecordedCall>,
) {
    if !recorder.records_calls {
        return;
    }
    let scope = call.map_or_else(|| recorder.call_scope(attempt), |call| Ok(call.scope.clone()));
    let Ok(mut scope) = scope else { return };
    let input = recorder.input(attempt);
    // An early refusal comes before our own arguments are taken out.
    let named = attempt.arguments.get("_work").and_then(Value::as_str);
    scope.work_id = scope.work_id.or(named.map(str::to_owned));
    let code = outcome_of(attempt, error);
    let payload = json!({
        "call_id": scope.call_id,
        "name": attempt.tool,
        "approval": call.map_or(error.approval(), RecordedCall::approval_id),
        "code": code,
        "reason": reason(error, &input),
        // Rate-limited calls may come without end, so their arguments must not fill the disk.
        "input": (error.code() != ErrorCode::RateLimited).then_some(input.value),
    });
    let mut event = Event { outcome: Some(code), ..scope.event(REJECTED, payload) };
    // The store logs any error, and the caller is refused either way.
    let recorded = recorder.store.write(move |db| {
        if !works::takes_events(db, &event.scope)? {
            event.scope.work_id = None;
        }
        event.append(db)
    });
    let _ = recorded.await;
}

fn outcome_of(attempt: &Attempt<'_>, error: &Error) -> &'static str {
    if attempt.cx.is_cancelled() { "cancelled" } else { error.code().as_str() }
}

fn reason(error: &Error, input: &Redacted) -> String {
    cut(&input.without_echoes(error.message()), MAX_REASON_CHARS).into_owned()
}
