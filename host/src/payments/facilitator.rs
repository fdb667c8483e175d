//! The service that checks signatures and moves the money.

use std::time::Duration;

use mcpgen_config::{Config, ConfigError, Payments};
use mcpgen_runtime::{Error, ErrorCode, Result};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};
use url::Url;

use super::payment::Payment;
use super::terms::Bill;
use crate::journal::cut;
use crate::outbound;

const VERIFY_TIME: Duration = Duration::from_secs(10);
/// It waits for a block.
const SETTLE_TIME: Duration = Duration::from_secs(45);
const MAX_REASON_CHARS: usize = 200;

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
            let header = name.parse::<HeaderName>().ok().zip(config.text(written)?.parse().ok());
            let (name, value) = header.ok_or_else(|| {
                config.error_at(written, "HTTP forbids a character of this header")
            })?;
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

    /// Gives the receipt.
    pub(super) async fn settle(&self, payment: &Payment, bill: &Bill) -> Result<Value> {
        match self.ask(("settle", "success", SETTLE_TIME), payment, bill).await {
            Some(receipt) if receipt["success"] == true => Ok(receipt),
            Some(answer) => Err(bill.demand(&reason(&answer["errorReason"]))),
            None => Err(Error::new(
                ErrorCode::Unavailable,
                "The payment was not confirmed, so nothing was changed and there is no result. \
                 It may have gone through all the same: check before paying again.",
            )
            .with_retryable(false)),
        }
    }

    /// The answer, if it has a verdict. A refusal may come with any status, and a success not.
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
            let response = request.body(body.to_string()).send().await.map_err(outbound::fault)?;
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

fn reason(given: &Value) -> String {
    cut(given.as_str().unwrap_or("the facilitator refused it"), MAX_REASON_CHARS).into_owned()
}
