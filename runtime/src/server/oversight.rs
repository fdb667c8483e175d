//! The steps of the pipeline that need state or a network, and that the host supplies.

use std::time::Duration;

use mcpgen_catalog::Effect;
use serde_json::{Map, Value};

use crate::tool::BoxFuture;
use crate::{Context, Error, Output, Result};

/// A call on its way through the pipeline.
#[derive(Debug)]
pub struct Attempt<'a> {
    /// Its caller, its server and its client's request.
    pub cx: &'a Context,
    /// The tool's name.
    pub tool: &'a str,
    /// What the tool does to data.
    pub effect: Effect,
    /// As they will be sent; for a refused call, as they came. They are not redacted.
    pub arguments: Map<String, Value>,
    /// The approval that the client brought.
    pub approval: Option<String>,
    /// The work that the client named.
    pub work: Option<String>,
    /// Whether a person must allow it.
    pub needs_approval: bool,
    /// What it costs, unless it is free or already paid for.
    pub price: Option<&'a str>,
    /// Whether the tool is part of the server, like `call_tool`.
    pub is_plumbing: bool,
    /// Whether another tool makes it, whose own call is being overseen. Plumbing does not count.
    pub is_nested: bool,
}

/// Approvals, works and the journal. Each call ends in `refused` or in its case's `close`.
pub trait Oversight: Send + Sync {
    /// Whether tools offer the argument `_work`.
    fn offers_work(&self) -> bool;

    /// Decides on a valid call, without using anything up.
    fn open<'a>(&'a self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<Box<dyn Case>>>;

    /// Records a call that was refused before it had a case, or by `open`.
    fn refused<'a>(&'a self, attempt: &'a Attempt<'a>, error: &'a Error) -> BoxFuture<'a, ()>;
}

/// An admitted call. When the tool that made it is cancelled, `close` may be polled only once.
pub trait Case: Send {
    /// Spends the approval and records the intent. The call runs only if this succeeds.
    fn begin<'a>(&'a mut self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>>;

    /// Records how it ended, whether or not it began. The outcome is redacted.
    fn close<'a>(
        self: Box<Self>,
        attempt: &'a Attempt<'a>,
        outcome: &'a Result<Output>,
    ) -> BoxFuture<'a, ()>;
}

/// Where a request's `_meta` has its payment.
pub const PAYMENT_KEY: &str = "x402/payment";
/// Where a result's `_meta` has the receipt.
pub const RECEIPT_KEY: &str = "x402/payment-response";

/// Takes payment for tools that have a price.
pub trait Cashier: Send + Sync {
    /// The price in words, for the tool's description; or why it cannot be charged.
    fn describe(&self, price: &str) -> Result<String, String>;

    /// Verifies the payment that came with the call, and holds it against other calls.
    fn hold<'a>(&'a self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<Box<dyn Charge>>>;
}

/// A payment that is held. It may be dropped at any point.
pub trait Charge: Send {
    /// The last step before the tool runs, which it does only if this succeeds.
    fn begin<'a>(&'a mut self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<()>>;

    /// Settles or releases the payment, and may withhold the result.
    fn close<'a>(
        self: Box<Self>,
        attempt: &'a Attempt<'a>,
        outcome: Result<Output>,
    ) -> BoxFuture<'a, Result<Output>>;
}

/// A call that has ended, for metrics and traces.
#[derive(Debug, Clone, Copy)]
pub struct Finished<'a> {
    /// Its caller and trace.
    pub cx: &'a Context,
    /// The tool's name.
    pub tool: &'a str,
    /// `ok`, `cancelled` or the code of its error.
    pub outcome: &'static str,
    /// How long it took.
    pub duration: Duration,
}
