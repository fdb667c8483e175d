//! The grants that need no person: client credentials, a password, and a configured refresh token.

use std::time::{Duration, Instant};

use mcpgen_core::error::ErrorExt as _;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::oauth::held::HeldTokens;
use crate::oauth::saved::Slot;
use crate::oauth::{Addresses, Client, Connection, Fault, Grant, TokenError, Wanted};
use crate::options::OAuth;

const CHECK_PASSWORD: &str =
    "Ask the user to check `username` and `password`, and the other OAuth settings.";

const KEEP_BASIC: &str = "The description has a password flow for this scheme, so the password is \
    exchanged for a token. To send it as Basic instead, add `prefix = 'Basic'` beside it.";

const REPLACE_TOKEN: &str = "The refresh token has expired, is revoked or belongs to another \
    client. Ask the user to put a new `refresh_token` in the settings.";

/// Providers lock an account after a few wrong passwords, so calls must not keep trying one.
const PAUSE_AFTER_WRONG_PASSWORD: Duration = Duration::from_secs(5 * 60);

pub(super) struct OAuthSource {
    pub settings: OAuth,
    pub addresses: Addresses,
    pub connection: Connection,
    /// Made on first use, since that may take a discovery.
    pub client: Option<Client>,
    /// Present with a refresh token.
    pub successors: Option<Successors>,
    /// When the provider last refused the password, and how.
    pub wrong_password: Option<(Instant, Error)>,
}

/// Where the tokens are kept that have replaced the configured refresh token.
pub(super) struct Successors {
    pub slot: Slot,
    /// A hash of the backend and the scopes. Others may share the refresh token, and must not
    /// share the access token.
    pub purpose: String,
}

#[derive(Serialize, Deserialize)]
struct Successor {
    purpose: String,
    tokens: HeldTokens,
}

impl OAuthSource {
    /// Whether each operation's scopes are asked for. Those of a refresh token are fixed already.
    pub(super) fn follows_scopes(&self) -> bool {
        self.settings.scopes.is_none() && self.settings.refresh_token.is_none()
    }

    /// A token other than the `refused` one, and how long it is valid if the provider says.
    pub(super) async fn fetch(
        &mut self,
        scopes: &[String],
        refused: Option<&str>,
        label: &str,
        secrets: &Secrets,
    ) -> Result<(String, Option<Duration>)> {
        if let Some((when, refusal)) = &self.wrong_password
            && when.elapsed() < PAUSE_AFTER_WRONG_PASSWORD
        {
            return Err(refusal.clone());
        }
        let settings = &self.settings;
        let client = match &mut self.client {
            Some(client) => client,
            unmade => {
                let provider = self.addresses.provider(&self.connection).await?;
                let provider = provider.ok_or_else(|| Error::internal("No provider is named."))?;
                let (id, secret) = (settings.client_id.clone(), settings.client_secret.clone());
                unmade.insert(Client::new(self.connection.clone(), provider, id, secret))
            }
        };
        let wanted = Wanted {
            scopes: settings.scopes.as_deref().unwrap_or(scopes).to_vec(),
            audience: settings.audience.clone(),
            resource: settings.extras.resource.clone(),
        };
        if let Some((successors, first)) =
            self.successors.as_ref().zip(settings.refresh_token.as_ref())
        {
            let tokens = successors.renew(client, first, &wanted, refused).await?;
            return Ok(tokens.take_up(label, secrets));
        }
        let grant = match &settings.extras.user {
            Some([username, password]) => Grant::Password { username, password },
            None => Grant::ClientCredentials,
        };
        let tokens = client.tokens(grant, &wanted).await.map_err(|failure| {
            let is_wrong_password =
                settings.extras.user.is_some() && failure.fault != Fault::Provider;
            let error = explained(failure, settings);
            self.wrong_password = is_wrong_password.then(|| (Instant::now(), error.clone()));
            error
        })?;
        Ok((tokens.access_token, tokens.life))
    }
}

fn explained(failure: TokenError, settings: &OAuth) -> Error {
    match (&settings.extras.user, settings.extras.is_implied) {
        (None, _) => failure.error,
        (Some(_), false) => failure.advising(CHECK_PASSWORD),
        (Some(_), true) => failure
            .advising("Ask the user to check `username` and `password`.")
            .with_advice(KEEP_BASIC),
    }
}

impl Successors {
    async fn renew(
        &self,
        client: &Client,
        first: &str,
        wanted: &Wanted,
        refused: Option<&str>,
    ) -> Result<HeldTokens> {
        let locked = self.slot.lock().await?;
        let saved = match self.slot.read::<Successor>()? {
            Some(saved) if saved.purpose == self.purpose && saved.tokens.is_good(refused) => {
                return Ok(saved.tokens);
            }
            saved => saved.and_then(|saved| saved.tokens.refresh_token),
        };
        let current = saved.as_deref().unwrap_or(first);
        let tokens = client.tokens(Grant::Refresh(current), wanted).await;
        let tokens = tokens.map_err(|failure| match failure.fault {
            Fault::DeadGrant => failure.advising(REPLACE_TOKEN),
            Fault::Provider | Fault::Settings => failure.error,
        })?;
        let tokens = HeldTokens::new(tokens, Some(current));
        // Nothing is written for a provider that never replaces a refresh token.
        if saved.is_some() || tokens.refresh_token.as_deref() != Some(first) {
            locked.keep(&Successor { purpose: self.purpose.clone(), tokens: tokens.clone() });
        }
        Ok(tokens)
    }
}
