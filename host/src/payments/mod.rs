//! Paid tools, by version 2 of x402 in its `exact` scheme on EVM chains.
//!
//! ```text
//! verify > claim > a write: settle, run
//!                > a read:  run, and settle if it succeeded
//! ```

mod facilitator;
mod payment;
mod reserved;
mod terms;

use std::sync::Arc;

use mcpgen_config::{Config, Payments};
use mcpgen_records::Maintenance;
use mcpgen_records::store::Store;
use mcpgen_runtime::internal::{
    Attempt, BoxFuture, Charge, ClientRequest, PaymentProvider, Settings,
};
use mcpgen_runtime::{Error, Result, ServerBuilder};

use self::facilitator::Facilitator;
use self::payment::Payment;
use self::reserved::ReservedPayment;
use self::terms::Terms;
use crate::failure::Failure;

/// Makes a server demand payment. A server with `[payments]` always keeps records.
pub(crate) fn attach(
    mut server: ServerBuilder,
    records: Option<&Maintenance>,
    config: &Config,
) -> Result<ServerBuilder, Failure> {
    let (Some(settings), Some(records)) = (&config.payments, records) else { return Ok(server) };
    let facilitator = Arc::new(Facilitator::new(settings, config)?);
    let provider = X402Provider {
        terms: Terms::new(settings, config)?,
        facilitator,
        store: records.recorder.store.clone(),
    };
    Settings::of_mut(&mut server).payments = Some(Arc::new(provider));
    Ok(server)
}

struct X402Provider {
    terms: Terms,
    facilitator: Arc<Facilitator>,
    store: Store,
}

impl PaymentProvider for X402Provider {
    fn describe(&self, price: &str) -> Result<String, String> {
        self.terms.describe(price)
    }

    fn reserve<'a>(&'a self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<Box<dyn Charge>>> {
        Box::pin(async move {
            let bill = self.terms.bill(attempt.tool, attempt.price.unwrap_or_default());
            let bill = bill.map_err(Error::internal)?;
            let offered = ClientRequest::of(attempt.cx).meta.get(Payments::PAYMENT_KEY);
            let offered = offered.ok_or_else(|| bill.demand("payment required"))?;
            let payment = Payment::read(offered, &bill).map_err(|reason| bill.demand(reason))?;
            self.facilitator.verify(&payment, &bill).await?;

            // Verifying spends nothing, so racing calls would all pass it. Only one gets the claim.
            if !self.store.claim(&payment.key, payment.lapses).await? {
                return Err(bill.demand("this payment has been used by another call"));
            }
            let (store, facilitator) = (self.store.clone(), self.facilitator.clone());
            let unsettled = Some((payment, bill));
            let reserved = ReservedPayment { store, facilitator, unsettled, settling: None };
            Ok(Box::new(reserved) as Box<dyn Charge>)
        })
    }
}
