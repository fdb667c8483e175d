//! What a client offers as payment.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;

use super::terms::{Bill, is_hex};

const MAX_BYTES: usize = 16 << 10;

/// The chain's clock may be behind ours.
const CLOCK_MARGIN: Duration = Duration::from_secs(10 * 60);
/// A claim need not outlast this: by then the chain itself refuses a payment that was settled.
const LONGEST_CLAIM: Duration = Duration::from_secs(24 * 60 * 60);

/// A signed EIP-3009 transfer, which is yet to be verified.
#[derive(Clone)]
pub(super) struct Payment {
    /// x402's `PaymentPayload`, untouched.
    pub payload: Value,
    /// The same for every spelling of one transfer, as the token's contract sees it.
    pub key: String,
    /// When no call can use it any more.
    pub lapses: SystemTime,
}

impl Payment {
    pub(super) fn read(payload: &Value, bill: &Bill) -> Result<Self, &'static str> {
        if payload["x402Version"] != 2 || payload.to_string().len() > MAX_BYTES {
            return Err("expected a payment of x402 version 2, of at most 16 KiB");
        }
        let (ours, theirs) = (&bill.requirements, &payload["accepted"]);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_ascii_lowercase();
        let terms = ["scheme", "network", "amount", "asset", "payTo"];
        if terms.iter().any(|term| text(&ours[term]) != text(&theirs[term])) {
            return Err("the payment is for other terms");
        }
        // A facilitator would go by a second authorization, while we hold the first.
        let members = payload["payload"].as_object().into_iter().flatten();
        let mut given = members.filter(|(_, value)| !value.is_null()).map(|(name, _)| name);
        let is_plain = given.all(|name| name == "authorization" || name == "signature");
        let authorization = &payload["payload"]["authorization"];
        let [payer, nonce, end] =
            ["from", "nonce", "validBefore"].map(|it| text(&authorization[it]));
        if !is_plain || !is_hex(&payer, 40) || !is_hex(&nonce, 64) {
            return Err("expected one EIP-3009 authorization");
        }
        let latest = SystemTime::now() + LONGEST_CLAIM;
        let end = end.parse().ok().and_then(|it| UNIX_EPOCH.checked_add(Duration::from_secs(it)));
        let lapses = end.unwrap_or(latest).clamp(SystemTime::now(), latest) + CLOCK_MARGIN;
        let key =
            format!("x402 {} {} {payer} {nonce}", text(&ours["network"]), text(&ours["asset"]));
        Ok(Self { payload: payload.clone(), key, lapses })
    }
}
