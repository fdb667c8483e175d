use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Text;

/// `[payments]`: how the tools that have a price are paid for, by x402.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Payments {
    /// The address that gets the money.
    pub recipient: Text,
    /// `base`, `base-sepolia`, or any EVM chain as `eip155:ID`.
    pub network: Text,
    /// The service that verifies and settles payments.
    pub facilitator: Text,
    /// Sent to the facilitator.
    #[serde(default)]
    pub headers: BTreeMap<String, Text>,
    /// The token that prices are in; on Base, USDC unless set.
    pub asset: Option<Asset>,
    /// Whether a payment is demanded with the HTTP status 402, in place of a tool's result.
    #[serde(default)]
    pub http_402: bool,
}

/// `[payments.asset]`: a token that implements EIP-3009.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Asset {
    /// Its contract.
    pub address: String,
    /// The name in its EIP-712 domain.
    pub name: String,
    /// The version in its EIP-712 domain.
    pub version: String,
    /// How many decimal places it has.
    pub decimals: u8,
}

impl Payments {
    /// Where x402 puts a payment, in a request's `_meta`.
    pub const PAYMENT_KEY: &str = "x402/payment";
    /// Where x402 puts the receipt, in a result's `_meta`.
    pub const RECEIPT_KEY: &str = "x402/payment-response";
}
