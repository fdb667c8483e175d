//! Spending a code or a refresh token, once.
//!
//! A refresh token is its grant's family, a dot, and a part that changes with each use. So however
//! many have been spent, each is recognised from the one row of its grant.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use mcpgen_records::sign_in::grants::{self, By, Grant, Issued};
use mcpgen_records::store::Time;
use ring::hmac;
use serde_json::{Value, json};

use super::refusal::Refusal;
use super::{SignIn, hash, random};
use crate::auth::authority::ACCESS_TOKEN_PREFIX;

const FAMILY_PREFIX: &str = "mcpgen_rt_";

/// Common clients refresh once for each of the calls that met an expired token together. So new
/// tokens are held back this long, and all who ask meanwhile get the same. A token that comes back
/// after its successor was handed out is a reuse.
const GATHERING: Duration = Duration::from_secs(1);

/// What a client hands in.
#[derive(Clone)]
pub(super) struct Spent {
    secret: String,
    family: String,
    is_code: bool,
    arrived: Time,
}

impl Spent {
    pub(super) fn code(code: &str) -> Result<Self, Refusal> {
        let family = random(FAMILY_PREFIX)?;
        Ok(Self { secret: code.to_owned(), family, is_code: true, arrived: Time::now() })
    }

    pub(super) fn refresh_token(token: &str) -> Self {
        let family = family_of(token).unwrap_or_default().to_owned();
        Self { secret: token.to_owned(), family, is_code: false, arrived: Time::now() }
    }

    /// The next access token and refresh token. Any replica can make them again for the same
    /// request, though the database has only their hashes.
    fn successors(&self, salt: &str) -> [String; 2] {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.secret.as_bytes());
        [ACCESS_TOKEN_PREFIX.to_owned(), format!("{}.", self.family)].map(|prefix| {
            let tag = hmac::sign(&key, format!("{prefix}{salt}").as_bytes());
            prefix + &BASE64_URL_SAFE_NO_PAD.encode(tag)
        })
    }
}

pub(super) fn family_of(refresh_token: &str) -> Option<&str> {
    refresh_token.split_once('.').map(|(family, _)| family)
}

enum Use {
    First,
    /// Together with the first, which had this salt and came at this time.
    Joined(String, Time),
    /// Two parties have it, and we cannot tell which is the client.
    Again,
}

impl SignIn {
    /// The reply with new tokens.
    pub(super) async fn rotate(
        &self,
        grant: Grant,
        spent: Spent,
        scopes: Option<String>,
    ) -> Result<Value, Refusal> {
        let person = self.person(&grant.person).await?;
        let person = person.ok_or_else(|| Refusal::grant("The person must sign in again."))?;
        let roles = self.roles_within(&person, scopes.as_deref());
        if roles.is_empty() {
            return Err(Refusal::grant("The person has none of these scopes. Sign in again."));
        }
        let (salt, client) = (random("")?, grant.client_id.clone());
        let [access, refresh] = match self.spend(grant, spent.clone(), &salt, scopes).await? {
            Use::First => {
                if !spent.is_code {
                    tokio::time::sleep(GATHERING).await;
                }
                spent.successors(&salt)
            }
            Use::Joined(salt, first) => {
                tokio::time::sleep(GATHERING.saturating_sub(Time::now().since(first))).await;
                spent.successors(&salt)
            }
            Use::Again => {
                let event = "a code or a refresh token came twice, so its grant has ended";
                tracing::warn!(caller = person.id, client, "{event}");
                return Err(Refusal::grant("It was used before, so its grant has ended."));
            }
        };
        Ok(json!({
            "access_token": access,
            "token_type": "Bearer",
            "expires_in": self.settings.access_lifetime.as_secs(),
            "refresh_token": refresh,
            "scope": roles.join(" "),
        }))
    }

    /// Decides in one transaction, so that of all replicas only one sees a first use.
    async fn spend(
        &self,
        grant: Grant,
        spent: Spent,
        salt: &str,
        scopes: Option<String>,
    ) -> Result<Use, Refusal> {
        let [access, refresh] = spent.successors(salt);
        let issued = Issued {
            family_hash: self.hash(&spent.family),
            salt: salt.to_owned(),
            refresh_hash: self.hash(&refresh),
            refresh_until: Time::now() + self.settings.refresh_lifetime,
            access_hash: self.hash(&access),
            access_until: Time::now() + self.settings.access_lifetime,
            scopes,
        };
        let expected = (!spent.is_code).then(|| self.hash(&spent.secret));
        let window = GATHERING + self.settings.refresh_grace;
        let used = self.store.write(move |db| {
            let Some(now) = grants::find(db, By::Code, &grant.code_hash)? else { return Ok(None) };
            if now.refresh_hash == expected {
                return grants::issue(db, &now, &issued).map(|()| Some(Use::First));
            }
            let is_in_time = !spent.is_code && spent.arrived < now.renewed_at + window;
            let made_those_in_force = |salt: &String| {
                let [_, refresh] = spent.successors(salt);
                now.refresh_hash == Some(hash(&now.server, &refresh))
            };
            match now.salt.clone().filter(|salt| is_in_time && made_those_in_force(salt)) {
                Some(salt) => Ok(Some(Use::Joined(salt, now.renewed_at))),
                None => grants::end(db, &now).map(|()| Some(Use::Again)),
            }
        });
        used.await?.ok_or_else(|| Refusal::grant("The grant has ended. Sign in again."))
    }
}
