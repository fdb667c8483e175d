//! The service that checks signatures and moves the money.

use std::time::Duration;

use mcpgen_config::{Config, ConfigError, Payments};
use mcpgen_records::journal::cut;
use mcpgen_runtime::{Error, ErrorCode, Result};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::{Value, json};
use url::Url;

use super::payment::Payment;
use super::terms::Bill;
use crate::outbound;

const VERIFY_TIME: Duration = Duration::from_secs(10);
/// Settling waits until the chain has made a block.
const SETTLE_TIME: Duration = Duration::from_secs(45);
const MAX_REASON_CHARS: usize = 200;

/// The facilitator has sent the transaction, and has not seen it in a block.
const PENDING: &str = "settlement_pending";

/// What came of asking for the money.
pub(super) struct Settlement {
    /// The facilitator's answer, if money has moved or may yet move.
    pub receipt: Option<Value>,
    /// Whether the call is paid for.
    pub outcome: Result<()>,
}

pub(super) struct Facilitator {
    url: Url,
    headers: HeaderMap,
    client: reqwest::Client,
}

impl Facilitator {
    pub(super) fn new(settings: &Payments, config: &Config) -> Result<Self, ConfigError> {
        let refuse = |cause: &str| config.error_at(&settings.facilitator, cause);
        // Whoever could answer in its place could call every tool for free.
        let url = outbound::private_url(&config.text(&settings.facilitator)?)
            .ok_or_else(|| refuse("expected an https address, or http on loopback"))?;
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, written) in &settings.headers {
            let header = mcpgen_net::header(name, &config.text(written)?);
            let (name, value) = header.map_err(|cause| config.error_at(written, cause))?;
            headers.insert(name, value);
        }
        Ok(Self { client: outbound::client(&url).map_err(|cause| refuse(&cause))?, url, headers })
    }

    pub(super) async fn verify(&self, payment: &Payment, bill: &Bill) -> Result<()> {
        match self.ask(("verify", "isValid", VERIFY_TIME), payment, bill).await {
            Some(answer) if answer["isValid"] == true => Ok(()),
            Some(answer) => Err(bill.demand(&reason(&answer["invalidReason"]))),
            None => Err(Error::new(
                ErrorCode::Unavailable,
                "The payment cannot be verified now, so nothing ran and nothing was charged. \
                 Try again later.",
            )),
        }
    }

    pub(super) async fn settle(&self, payment: &Payment, bill: &Bill) -> Settlement {
        let ask = || self.ask(("settle", "success", SETTLE_TIME), payment, bill);
        let is_settled = |answer: &Value| answer["success"] == true;
        let pending = match ask().await {
            Some(receipt) if is_settled(&receipt) => return Settlement::done(receipt),
            Some(answer) if answer["errorReason"] == PENDING => answer,
            Some(refusal) => {
                let outcome = Err(bill.demand(&reason(&refusal["errorReason"])));
                return Settlement { receipt: None, outcome };
            }
            None => return Settlement::unconfirmed(None),
        };
        // Asked again, a facilitator waits for the transaction that it named, and sends no other.
        let again = if transaction(&pending).is_some() { ask().await } else { None };
        // Even a refusal is no reason for a new demand now: a replica that has not heard of the
        // transaction refuses the payment because the money has moved.
        match again.filter(is_settled) {
            Some(receipt) => Settlement::done(receipt),
            None => Settlement::unconfirmed(Some(pending)),
        }
    }

    /// The answer, if it has a verdict. A refusal counts with any status, and a success only with 2xx.
    async fn ask(
        &self,
        (route, verdict, time): (&str, &str, Duration),
        payment: &Payment,
        bill: &Bill,
    ) -> Option<Value> {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{route}", self.url.path().trim_end_matches('/')));
        let body = json!({
            "x402Version": 2,
            "paymentPayload": payment.payload,
            "paymentRequirements": bill.requirements,
        });
        let request = self.client.post(url).headers(self.headers.clone()).timeout(time);
        let answer = async {
            let response =
                request.body(body.to_string()).send().await.map_err(outbound::explain)?;
            let status = response.status();
            let answer = outbound::json(response).await?;
            match answer[verdict].as_bool() {
                Some(is_yes) if !is_yes || status.is_success() => Ok(answer),
                _ => Err(format!("it answers {status}, without a verdict")),
            }
        };
        answer
            .await
            .inspect_err(|cause| tracing::warn!("the facilitator cannot {route}: {cause}"))
            .ok()
    }
}

impl Settlement {
    fn done(receipt: Value) -> Self {
        Self { receipt: Some(receipt), outcome: Ok(()) }
    }

    fn unconfirmed(receipt: Option<Value>) -> Self {
        let message = "The payment was not confirmed, so nothing was changed and there is no \
                       result. It may have gone through all the same: check before paying again.";
        let mut error = Error::new(ErrorCode::Unavailable, message).with_retryable(false);
        if let Some(transaction) = receipt.as_ref().and_then(transaction) {
            let transaction = cut(transaction, MAX_REASON_CHARS);
            error = error.with_details(json!({"code": PENDING, "transaction": transaction}));
        }
        Self { receipt, outcome: Err(error) }
    }
}

pub(super) fn transaction(receipt: &Value) -> Option<&str> {
    receipt["transaction"].as_str().filter(|hash| !hash.is_empty())
}

fn reason(given: &Value) -> String {
    cut(given.as_str().unwrap_or("the facilitator refused it"), MAX_REASON_CHARS).into_owned()
}
