//! A verified payment, from its claim until it is settled or given back.

use std::sync::Arc;

use mcpgen_config::Payments;
use mcpgen_records::store::Store;
use mcpgen_runtime::internal::{Attempt, BoxFuture, Charge, ClientRequest};
use mcpgen_runtime::{Context, Effect, Error, Output, Result};
use tokio::task::JoinHandle;

use super::facilitator::{Facilitator, Settlement, transaction};
use super::payment::Payment;
use super::terms::Bill;

/// Dropped before it went to the facilitator, it frees the payment for another call. After that
/// the claim stays, since even a settlement that seems to have failed may reach the chain.
pub(super) struct ReservedPayment {
    pub store: Store,
    pub facilitator: Arc<Facilitator>,
    pub unsettled: Option<(Payment, Bill)>,
    /// A task, so that a call that is cancelled meanwhile still gets its receipt into the journal.
    pub settling: Option<JoinHandle<Result<()>>>,
}

impl ReservedPayment {
    /// Starts to settle, unless that has happened.
    fn settle(&mut self, cx: &Context) {
        let Some((payment, bill)) = self.unsettled.take() else { return };
        let (facilitator, cx) = (self.facilitator.clone(), cx.clone());
        self.settling = Some(tokio::spawn(async move {
            let Settlement { receipt, outcome } = facilitator.settle(&payment, &bill).await;
            let Some(receipt) = receipt else { return outcome };
            let (caller, transaction) = (cx.caller().id(), transaction(&receipt));
            match outcome {
                Ok(()) => tracing::info!(caller, transaction, "payment settled"),
                Err(_) => tracing::warn!(caller, transaction, "payment still pending"),
            }
            ClientRequest::of(&cx).result_meta().insert(Payments::RECEIPT_KEY.to_owned(), receipt);
            outcome
        }));
    }

    async fn settled(&mut self) -> Result<()> {
        let Some(task) = &mut self.settling else { return Ok(()) };
        let outcome = task.await;
        self.settling = None;
        outcome.map_err(Error::internal)?
    }
}

impl Charge for ReservedPayment {
    fn begin<'a>(&'a mut self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>> {
        // A write cannot be taken back if its payment then fails.
        if attempt.effect != Effect::Read {
            self.settle(attempt.cx);
        }
        Box::pin(self.settled())
    }

    fn is_taken(&self) -> bool {
        self.unsettled.is_none()
    }

    fn close<'a>(
        mut self: Box<Self>,
        attempt: &'a Attempt<'a>,
        outcome: Result<Output>,
    ) -> BoxFuture<'a, Result<Output>> {
        if outcome.is_ok() {
            self.settle(attempt.cx);
        }
        Box::pin(async move { self.settled().await.and(outcome) })
    }
}

impl Drop for ReservedPayment {
    fn drop(&mut self) {
        if let Some((payment, _)) = &self.unsettled {
            // The job is queued at once, and ahead of any later claim.
            drop(self.store.release(&payment.key));
        }
    }
}
