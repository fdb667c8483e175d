//! Tokens as they are saved, with times that every process reads alike.

use std::time::{Duration, SystemTime};

use mcpgen_core::secrets::Secrets;
use serde::{Deserialize, Serialize};

use super::tokens::Tokens;

/// A token is renewed this long before it expires, or halfway through a short life.
const EXPIRY_MARGIN: Duration = Duration::from_secs(30);

/// Times are milliseconds since 1970, and absent if the provider stated no lifetime.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct HeldTokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    renew_at: Option<u64>,
    expires_at: Option<u64>,
}

impl HeldTokens {
    /// The `earlier` refresh token stays good unless the provider has replaced it.
    pub(crate) fn new(tokens: Tokens, earlier: Option<&str>) -> Self {
        let after = |time| now().saturating_add(milliseconds(time));
        Self {
            access_token: tokens.access_token,
            refresh_token: tokens.refresh_token.or(earlier.map(Into::into)),
            renew_at: tokens.life.map(useful_life).map(after),
            expires_at: tokens.life.map(after),
        }
    }

    /// Whether the access token needs no renewal. The `refused` one always does.
    pub(crate) fn is_good(&self, refused: Option<&str>) -> bool {
        let end = if self.refresh_token.is_some() { self.renew_at } else { self.expires_at };
        refused != Some(&self.access_token) && end.is_none_or(|end| now() < end)
    }

    /// The access token, and how long it is still valid. The refresh token becomes a secret.
    pub(crate) fn take_up(self, label: &str, secrets: &Secrets) -> (String, Option<Duration>) {
        self.refresh_token.inspect(|token| secrets.add_fetched(label, token));
        let left = |end: u64| Duration::from_millis(end.saturating_sub(now()));
        (self.access_token, self.expires_at.map(left))
    }
}

/// The part of a token's life in which it is used.
pub fn useful_life(life: Duration) -> Duration {
    life - EXPIRY_MARGIN.min(life / 2)
}

fn now() -> u64 {
    milliseconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}
