//! What a tool's question to the user changes for the calls of its request.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use mcpgen_catalog::Effect;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::{Error, ErrorCode, Output, Result};
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Pipeline;
use crate::backend::remote::timed_out;
use crate::context::conversation::{
    ANSWER_TIME, Commitment, Deadline, Spent, stopped_for_question,
};
use crate::directory::entry::Entry;
use crate::hooks::Attempt;

/// A tool with almost no time left does not look at its deadline more often while a person thinks.
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// A call that a repeat of the request must not make, or pay for, a second time.
pub(super) struct Committing<'a> {
    call: Option<String>,
    needs_approval: bool,
    price: Option<&'a str>,
    /// What it used up before the last question, and the key that lets one repeat go on with that.
    resumed: Option<(Spent, String)>,
    begun: Option<Arc<Commitment>>,
}

impl<'a> Committing<'a> {
    /// Comes before approval and payment, and spares a resumed call those that it has had.
    pub(super) fn admit(attempt: &mut Attempt<'a>) -> Result<Option<Self>> {
        let Attempt { cx, needs_approval, price, .. } = *attempt;
        let Some(conversation) = cx.conversation() else { return Ok(None) };
        let spends = needs_approval || price.is_some();
        let is_commitment =
            spends || (attempt.effect != Effect::Read && !attempt.kind.is_built_in());
        conversation.admit(is_commitment)?;
        let call = spends.then(|| {
            let mut call = json!([attempt.tool, attempt.arguments]);
            call.sort_all_objects();
            long_numbers::to_string(&call)
        });
        let resumed = call.as_deref().and_then(|call| conversation.user.resume(call));
        if let Some((spent, _)) = &resumed {
            attempt.needs_approval &= !spent.approval;
            attempt.price.take_if(|_| spent.payment);
        }
        Ok(is_commitment.then_some(Self { call, needs_approval, price, resumed, begun: None }))
    }

    /// The last step before the call runs.
    pub(super) async fn begin(
        &mut self,
        pipeline: &Pipeline,
        attempt: &mut Attempt<'a>,
        has_paid: bool,
    ) -> Result<()> {
        let mut spent = Spent { approval: self.needs_approval, payment: has_paid };
        if let Some((earlier, key)) = &self.resumed {
            // Well past the life of the state, since the clocks of replicas differ.
            let until = SystemTime::now() + 6 * ANSWER_TIME;
            let hooks = pipeline.hooks.as_ref().ok_or_else(used_before)?;
            if !hooks.claim(key, until).await? {
                return Err(used_before());
            }
            spent.payment |= earlier.payment;
        }
        // The calls that it makes are covered by the same approval and payment.
        (attempt.needs_approval, attempt.price) = (self.needs_approval, self.price);
        self.begun = Some(Arc::new(Commitment { call: self.call.clone(), spent }));
        Ok(())
    }

    pub(super) fn begun(&self) -> Option<Arc<Commitment>> {
        self.begun.clone()
    }

    /// A write that the backend refused has changed nothing, so a question may still follow.
    pub(super) fn end(self, entry: &Entry, attempt: &Attempt<'_>, outcome: &Result<Output>) {
        let is_refusal = |error: &Error| {
            !error.is_in_doubt() && error.status().is_some_and(|it| (400..500).contains(&it))
        };
        let did_nothing = self.begun.is_none()
            || (self.call.is_none()
                && entry.written().is_none()
                && outcome.as_ref().is_err_and(is_refusal));
        attempt.cx.conversation().filter(|_| did_nothing).inspect(|it| it.withdraw());
    }
}

/// Runs a tool's function until it ends, its time is up, or the request stops for a question.
pub(super) async fn run_tool(
    running: impl Future<Output = Result<Output>>,
    attempt: &Attempt<'_>,
    deadline: Instant,
) -> Result<Result<Output>> {
    let (cx, late) = (attempt.cx, || timed_out(attempt.tool, attempt.effect));
    let Some(conversation) = cx.conversation() else {
        return timeout_at(deadline, running).await.map_err(|_| late());
    };
    // A built-in tool only waits for other calls, which end by themselves and are recorded.
    let stops = !attempt.kind.is_built_in();
    let (mut running, moving, mut wake) = (pin!(running), Deadline::new(deadline, cx), deadline);
    let outcome = loop {
        tokio::select! {
            biased;
            outcome = &mut running => break outcome,
            () = conversation.stopped.cancelled(), if stops => return Err(stopped_for_question()),
            () = sleep_until(wake) => {}
        }
        let now = Instant::now();
        if moving.now(cx) <= now {
            return Err(late());
        }
        wake = moving.now(cx).max(now + LOOK_EVERY);
    };
    // Its result would not be delivered, and so must not be paid for.
    if stops && conversation.stopped.is_cancelled() {
        Err(stopped_for_question())
    } else {
        Ok(outcome)
    }
}

fn used_before() -> Error {
    let message = "This answer has been used, so the call went on before. Check its effect; only if \
                   it must run again, call it anew.";
    Error::new(ErrorCode::Denied, message)
}
