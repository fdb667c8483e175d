//! What a call costs, and how that is demanded.

use mcpgen_config::{Asset, Config, ConfigError, Payments};
use mcpgen_core::Extension;
use mcpgen_core::error::ErrorExt;
use mcpgen_runtime::internal::Demand;
use mcpgen_runtime::{Error, ErrorCode};
use serde_json::{Value, json};

/// How long a client's signature is to hold. It must outlast a read, which is settled afterwards.
const VALID_SECONDS: u32 = 300;

/// A network's other name, its id, and the address and EIP-712 name of USDC there.
const KNOWN_NETWORKS: [[&str; 4]; 2] = [
    ["base", "eip155:8453", "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "USD Coin"],
    ["base-sepolia", "eip155:84532", "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "USDC"],
];

const ADDRESS_DIGITS: usize = 40;

pub(super) struct Terms {
    recipient: String,
    network: String,
    asset: Asset,
}

/// The terms for one call.
#[derive(Clone)]
pub(super) struct Bill {
    tool: String,
    /// x402's `PaymentRequirements`.
    pub requirements: Value,
}

impl Terms {
    pub(super) fn new(settings: &Payments, config: &Config) -> Result<Self, ConfigError> {
        let recipient = config.text(&settings.recipient)?;
        if !is_hex(&recipient, ADDRESS_DIGITS) {
            return Err(config.error_at(&settings.recipient, "expected 0x and 40 hex digits"));
        }
        let written = config.text(&settings.network)?;
        let known = KNOWN_NETWORKS.into_iter().find(|known| known[..2].contains(&&*written));
        let network = known.map_or(written, |[_, id, ..]| id.to_owned());
        let refuse = |message| Err(config.error_at(&settings.network, message));
        if network.strip_prefix("eip155:").is_none_or(|id| id.parse::<u64>().is_err()) {
            return refuse("expected base, base-sepolia, or eip155: and the id of a chain");
        }
        let usdc = known.map(|[.., address, name]| Asset {
            address: address.into(),
            name: name.into(),
            version: "2".into(),
            decimals: 6,
        });
        match settings.asset.clone().or(usdc) {
            Some(asset) if is_hex(&asset.address, ADDRESS_DIGITS) => {
                Ok(Self { recipient, network, asset })
            }
            Some(_) => Err(config.error("the `address` of an asset is 0x and 40 hex digits")),
            None => refuse("no token is known on this network; describe one in [payments.asset]"),
        }
    }

    pub(super) fn describe(&self, price: &str) -> Result<String, String> {
        let Self { network, asset, .. } = self;
        units(price, asset.decimals)?;
        let amount = price.trim_start_matches('$');
        Ok(format!("Costs {amount} {} a call, paid by x402 on {network}.", asset.name))
    }

    pub(super) fn bill(&self, tool: &str, price: &str) -> Result<Bill, String> {
        let requirements = json!({
            "scheme": "exact",
            "network": self.network,
            "amount": units(price, self.asset.decimals)?,
            "asset": self.asset.address,
            "payTo": self.recipient,
            "maxTimeoutSeconds": VALID_SECONDS,
            "extra": { "name": self.asset.name, "version": self.asset.version },
        });
        Ok(Bill { tool: tool.to_owned(), requirements })
    }
}

impl Bill {
    /// The answer to a call that is not paid for, for whatever reason.
    pub(super) fn demand(&self, reason: &str) -> Error {
        let Self { tool, requirements } = self;
        let demand = json!({
            "x402Version": 2,
            "error": reason,
            "resource": {
                "url": format!("mcp://tool/{tool}"),
                "description": format!("One call of {tool}"),
                "mimeType": "application/json",
            },
            "accepts": [requirements],
        });
        let message =
            format!("`{tool}` is not paid for ({reason}). Call it alone, with a payment.");
        Error::new(ErrorCode::PaymentRequired, message)
            .with_details(demand.clone())
            .with_extension(Extension::new(Demand(demand)))
    }
}

/// A price in the token's smallest unit. Only its digits are moved, so nothing is ever rounded.
fn units(price: &str, decimals: u8) -> Result<String, String> {
    let number = price.strip_prefix('$').unwrap_or(price);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (places, decimals) = (fraction.trim_end_matches('0'), usize::from(decimals));
    let reason = match format!("{whole}{places:0<decimals$}").trim_start_matches('0') {
        _ if !is_digits(whole) || !is_digits(fraction) => "is not a decimal such as \"$0.01\"",
        _ if places.len() > decimals => "has more decimal places than the token",
        "" => "is zero; leave it out for a free tool",
        units => return Ok(units.to_owned()),
    };
    Err(format!("has the price {price:?}, which {reason}"))
}

pub(super) fn is_hex(text: &str, length: usize) -> bool {
    let digits = text.strip_prefix("0x").unwrap_or_default();
    digits.len() == length && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::units;

    #[test]
    fn any_amount_is_read_back_exactly() {
        let mut rng = fastrand::Rng::with_seed(402);
        for _ in 0..2000 {
            let (amount, decimals) = ((rng.u128(..) >> rng.u8(..128)).max(1), rng.u8(1..=18));
            let (one, width) = (10_u128.pow(decimals.into()), usize::from(decimals));
            let price = format!("${}.{:0width$}00", amount / one, amount % one);
            assert_eq!(units(&price, decimals), Ok(amount.to_string()), "{price}");
        }
        assert_eq!(units("7", 0).as_deref(), Ok("7"));
    }

    #[test]
    fn a_price_is_never_rounded_or_guessed() {
        for price in ["0.0000001", "0", "$0.00", "", "1e3", "-1", ".5", "1.", "1,5", "$$1", "1 $"] {
            assert!(units(price, 6).is_err(), "{price}");
        }
    }
}
