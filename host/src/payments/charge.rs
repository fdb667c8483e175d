//! A verified payment, from its claim until it is settled or given back.

use std::sync::Arc;

use mcpgen_runtime::internal::{Attempt, BoxFuture, Charge, RECEIPT_KEY};
use mcpgen_runtime::{Context, Effect, Error, Output, Result};
use tokio::task::JoinHandle;

use super::facilitator::Facilitator;
use super::payment::Payment;
use super::terms::Bill;
use crate::state::Store;

/// Dropped before it went to the facilitator, it frees the payment for another call. After that
/// the claim stays, since even a settlement that seems to have failed may reach the chain.
pub(super) struct Held {
    store: Store,
    facilitator: Arc<Facilitator>,
    unsettled: Option<(Payment, Bill)>,
    /// A task, so that a call that is cancelled meanwhile still gets its receipt into the journal.
    settling: Option<JoinHandle<Result<()>>>,
}

impl Held {
    pub(super) async fn claim(
        store: &Store,
        facilitator: &Arc<Facilitator>,
        payment: Payment,
        bill: Bill,
    ) -> Result<Self> {
        if !store.claim(&payment.key, payment.lapses).await? {
            return Err(bill.demand("this payment has been used by another call"));
        }
        let (store, facilitator) = (store.clone(), facilitator.clone());
        Ok(Self { store, facilitator, unsettled: Some((payment, bill)), settling: None })
    }

    /// Starts to settle, unless that has happened.
    fn settle(&mut self, cx: &Context) {
        let Some((payment, bill)) = self.unsettled.take() else { return };
        let (facilitator, cx) = (self.facilitator.clone(), cx.clone());
        self.settling = Some(tokio::spawn(async move {
            let receipt = facilitator.settle(&payment, &bill).await?;
            let transaction = receipt["transaction"].as_str();
            tracing::info!(caller = cx.caller().id(), transaction, "payment settled");
            cx.set_result_meta(RECEIPT_KEY, receipt);
            Ok(())
        }));
    }

    async fn settled(&mut self) -> Result<()> {
        let Some(task) = &mut self.settling else { return Ok(()) };
        let outcome = task.await;
        self.settling = None;
        outcome.map_err(Error::internal)?
    }
}

impl Charge for Held {
    fn begin<'a>(&'a mut self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>> {
        // A write cannot be taken back if its payment then fails.
        if attempt.effect != Effect::Read {
            self.settle(attempt.cx);
        }
        Box::pin(self.settled())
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

impl Drop for Held {
    fn drop(&mut self) {
        if let Some((payment, _)) = &self.unsettled {
            // The job is queued at once, and ahead of any later claim.
            drop(self.store.release(&payment.key));
        }
    }
}
