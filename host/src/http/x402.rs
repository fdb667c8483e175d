//! x402's HTTP form, which has in headers and the status what its MCP form has in the message.

use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::Response;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use mcpgen_config::Payments;
use mcpgen_runtime::internal::{Posted, Reply};
use serde_json::Value;

use super::reply::{refuse, respond, with_header};

const PAYMENT: &str = "payment-signature";
const DEMAND: HeaderName = HeaderName::from_static("payment-required");
const RECEIPT: HeaderName = HeaderName::from_static("payment-response");

pub(super) struct X402Headers {
    /// Whether a call that brings no payment is answered with 402. This is a setting because
    /// we cannot tell which form a client knows, and one that knows only MCP's sees no price in a 402.
    pub demands: bool,
}

impl X402Headers {
    pub(super) async fn carry<Answer: Future<Output = Reply>>(
        &self,
        headers: &HeaderMap,
        mut posted: Posted,
        answer: impl FnOnce(Posted) -> Answer,
    ) -> Response {
        let payment = headers.get(PAYMENT);
        if posted.tool().is_none() || (payment.is_none() && !self.demands) {
            return respond(answer(posted).await);
        }
        if let Some(header) = payment {
            let Some(payment) = decode(header.as_bytes()) else {
                return refuse(StatusCode::BAD_REQUEST, "PAYMENT-SIGNATURE is not base64 of JSON.");
            };
            // A stream's headers would leave before the receipt exists.
            posted = posted.with_meta(Payments::PAYMENT_KEY, payment).without_events();
        }
        match answer(posted).await {
            Reply::Json(status, body) => with_headers(status, body),
            other => respond(other),
        }
    }
}

fn with_headers(status: StatusCode, body: Vec<u8>) -> Response {
    let may_be_ours = str::from_utf8(&body).is_ok_and(|text| text.contains("\"x402"));
    let message: Option<Value> = may_be_ours.then(|| serde_json::from_slice(&body).ok()).flatten();
    let result = &message.unwrap_or_default()["result"];
    let demand = result.get("structuredContent").filter(|_| result["isError"] == true);
    let status = demand.map_or(status, |_| StatusCode::PAYMENT_REQUIRED);
    let add = |response, (name, value): (HeaderName, Option<&Value>)| match value {
        Some(value) => with_header(response, name, BASE64_STANDARD.encode(value.to_string())),
        None => response,
    };
    let headers = [(DEMAND, demand), (RECEIPT, result["_meta"].get(Payments::RECEIPT_KEY))];
    headers.into_iter().fold(respond(Reply::Json(status, body)), add)
}

fn decode(header: &[u8]) -> Option<Value> {
    let unpadded = str::from_utf8(header).ok()?.trim().trim_end_matches('=');
    serde_json::from_slice(&BASE64_STANDARD_NO_PAD.decode(unpadded).ok()?).ok()
}
