//! Approvals, works and the journal, as steps of the pipeline.

mod case;
mod set_up;
mod upkeep;

use std::sync::Arc;

use mcpgen_runtime::internal::{Attempt, BoxFuture, Case, Oversight};
use mcpgen_runtime::{Context, Error, ErrorCode, Result};
use serde_json::{Value, json};

use self::case::{Admitted, Unrecorded};
pub(crate) use self::set_up::set_up;
pub(crate) use self::upkeep::Upkeep;
use crate::approvals::Desk;
use crate::journal::{About, REJECTED, Redacted, Redactor, cut};
use crate::state::{Store, ids};
use crate::works::{self, Works};

const MAX_REASON_CHARS: usize = 1000;

/// What every part of one server's records shares.
pub(crate) struct Recorder {
    pub store: Store,
    pub redactor: Redactor,
    /// In place of the backend's address.
    name: Option<String>,
    /// Whether calls go into the journal. Decisions always do.
    records_calls: bool,
}

struct Overseer {
    recorder: Arc<Recorder>,
    desk: Desk,
    works: Option<Arc<Works>>,
}

impl Oversight for Overseer {
    fn offers_work(&self) -> bool {
        self.works.is_some()
    }

    fn open<'a>(&'a self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<Box<dyn Case>>> {
        Box::pin(async {
            // The calls that `call_tool` makes, and the events of works, speak for themselves.
            let is_told = attempt.tool == "call_tool" || works::TOOLS.contains(&attempt.tool);
            if attempt.is_plumbing && is_told {
                return Ok(Box::new(Unrecorded(self.recorder.clone())) as Box<dyn Case>);
            }
            Ok(Box::new(self.admit(attempt).await?))
        })
    }

    fn refused<'a>(&'a self, attempt: &'a Attempt<'a>, error: &'a Error) -> BoxFuture<'a, ()> {
        Box::pin(self.recorder.refuse(attempt, error, None))
    }
}

impl Overseer {
    async fn admit(&self, attempt: &Attempt<'_>) -> Result<Admitted> {
        let about = self.recorder.about_call(attempt)?;
        let part = match &self.works {
            Some(works) if !attempt.is_plumbing => works.join(attempt, &about).await?,
            _ => None,
        };
        let mut approval = None;
        if attempt.needs_approval {
            let admitted = self.desk.admit(attempt, &about, &self.recorder.redactor).await;
            if let (Err(error), Some(part)) = (&admitted, &part)
                && error.code() == ErrorCode::NeedsApproval
            {
                part.wait_for_approval();
            }
            approval = Some(admitted?);
        }
        Ok(Admitted::new(self.recorder.clone(), about, approval, part))
    }
}

impl Recorder {
    /// What the records call a server. Replicas agree on it, and servers of other backends do not.
    pub(crate) fn name(&self, server: &mcpgen_runtime::Server) -> String {
        (self.name.clone().or_else(|| server.destination(None)))
            .unwrap_or_else(|| server.identity().0.to_owned())
    }

    pub(crate) fn about(&self, cx: &Context) -> Result<About> {
        let (server, caller) = (self.name(cx.server()?), cx.caller().id().to_owned());
        Ok(About { server, caller, ..About::default() })
    }

    fn about_call(&self, attempt: &Attempt<'_>) -> Result<About> {
        Ok(About {
            tool: Some(attempt.tool.to_owned()),
            call_id: Some(ids::unique("call")?),
            work_id: attempt.work.clone(),
            ..self.about(attempt.cx)?
        })
    }

    fn input(&self, attempt: &Attempt<'_>) -> Redacted {
        self.redactor.redact(attempt.cx, attempt.arguments.clone().into())
    }

    /// Records a call that never began. The record is queued on the first poll.
    async fn refuse(&self, attempt: &Attempt<'_>, error: &Error, about: Option<About>) {
        if !self.records_calls {
            return;
        }
        let Ok(mut about) = about.map_or_else(|| self.about_call(attempt), Ok) else { return };
        let input = self.input(attempt);
        // An early refusal comes before our own arguments are taken out.
        let named = attempt.arguments.get("_work").and_then(Value::as_str);
        about.work_id = about.work_id.or(named.map(str::to_owned));
        let code = outcome_of(attempt, error);
        let payload = json!({
            "call_id": about.call_id,
            "name": attempt.tool,
            "code": code,
            "reason": reason(error, &input),
            // Nothing limits how many of these come.
            "input": (error.code() != ErrorCode::RateLimited).then_some(input.value),
        });
        let mut event = about.event(REJECTED, payload).with_outcome(code);
        // The store has logged any fault, and the caller is refused as it is.
        let _ = (self.store)
            .write(move |db| {
                if !works::takes_events(db, &event.about)? {
                    event.about.work_id = None;
                }
                event.append(db)
            })
            .await;
    }
}

fn outcome_of(attempt: &Attempt<'_>, error: &Error) -> &'static str {
    if attempt.cx.is_cancelled() { "cancelled" } else { error.code().as_str() }
}

fn reason(error: &Error, input: &Redacted) -> String {
    cut(&input.without_echoes(error.message()), MAX_REASON_CHARS).into_owned()
}
