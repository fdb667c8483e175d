//! Paid tools, by version 2 of x402 in its `exact` scheme on EVM chains.
//!
//! ```text
//! verify > claim > a write: settle, run
//!                > a read:  run, and settle if it succeeded
//! ```

mod charge;
mod facilitator;
mod payment;
mod terms;

use std::sync::Arc;

use mcpgen_config::Config;
use mcpgen_runtime::internal::{Attempt, BoxFuture, Cashier, Charge, PAYMENT_KEY};
use mcpgen_runtime::{Error, Result, ServerBuilder};

use self::charge::Held;
use self::facilitator::Facilitator;
use self::payment::Payment;
use self::terms::Terms;
use crate::failure::Failure;
use crate::state::{State, Store};

pub(crate) fn set_up(
    server: ServerBuilder,
    state: &mut State<'_>,
    config: &Config,
) -> Result<ServerBuilder, Failure> {
    let Some(settings) = &config.payments else { return Ok(server) };
    let facilitator = Arc::new(Facilitator::new(settings, config)?);
    let till = Till { terms: Terms::new(settings, config)?, facilitator, store: state.store()? };
    Ok(server.cashier(Arc::new(till)))
}

struct Till {
    terms: Terms,
    facilitator: Arc<Facilitator>,
    store: Store,
}

impl Cashier for Till {
    fn describe(&self, price: &str) -> Result<String, String> {
        self.terms.describe(price)
    }

    fn hold<'a>(&'a self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<Box<dyn Charge>>> {
        Box::pin(async move {
            let bill = self.terms.bill(attempt.tool, attempt.price.unwrap_or_default());
            let bill = bill.map_err(Error::internal)?;
            let offered = attempt.cx.request_meta(PAYMENT_KEY);
            let offered = offered.ok_or_else(|| bill.demand("payment required"))?;
            let payment = Payment::read(offered, &bill).map_err(|fault| bill.demand(fault))?;
            self.facilitator.verify(&payment, &bill).await?;

            // Verifying spends nothing, so racing calls would all pass it.
            let held = Held::claim(&self.store, &self.facilitator, payment, bill).await?;
            Ok(Box::new(held) as Box<dyn Charge>)
        })
    }
}
