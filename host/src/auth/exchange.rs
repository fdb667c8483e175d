//! Exchanges a caller's token for a backend credential of their own (RFC 8693).

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcpgen_backend::oauth::{
    Addresses, Client, Connection, Fault, Grant, TokenError, Wanted, useful_life,
};
use mcpgen_config::{Config, ConfigError, Issuer};
use mcpgen_core::kept_credential::{Keeper, KeptCredential, Replacement};
use mcpgen_runtime::internal::{BoxFuture, with_kept_credential};
use mcpgen_runtime::{Caller, Error, ErrorCode, Server};
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::Denial;
use super::bearer::{self, Hash};
use super::own_credentials::{provider_connection, provider_url, resource, shared_headers};
use crate::flights::Flights;

const MAX_CACHED: usize = 4096;

/// How long a token is used whose life the provider does not state, and how long any is.
const USUAL_LIFE: Duration = Duration::from_secs(5 * 60);
const LONGEST_LIFE: Duration = Duration::from_secs(60 * 60);

/// A refusal is remembered, so that a client which insists does not reach the provider each time.
const REFUSAL_LIFE: Duration = Duration::from_secs(5);

const REFUSED: Denial =
    Denial::BadToken("The token was not accepted in exchange for the backend's.");
const UNWELL: Denial =
    Denial::Unavailable("The token cannot be exchanged for the backend's. Try again later.");

type Exchanged = Result<String, Denial>;

pub(super) struct Exchange {
    addresses: Addresses,
    client_id: String,
    client_secret: Option<String>,
    connection: Connection,
    client: OnceCell<Client>,
    wanted: Wanted,
    shared_headers: Arc<[String]>,
    /// By the hash of the caller's token, since two tokens of one subject may allow different things.
    cache: Mutex<HashMap<Hash, (Exchanged, Instant)>>,
    flights: Flights<Hash, Exchanged>,
}

/// Exchanges again after the backend's 401.
struct CallersKeeper {
    exchange: Arc<Exchange>,
    subject_token: String,
}

impl Exchange {
    pub(super) fn new(
        issuer: &Issuer,
        config: &Config,
        server: &Server,
    ) -> Result<Option<Arc<Self>>, ConfigError> {
        let Some(section) = &issuer.exchange else { return Ok(None) };
        let connection = provider_connection(config)?;
        let url = |text| provider_url(text, &connection, config).map(Some);
        let client_secret = config.optional(&section.client_secret)?;
        client_secret.iter().for_each(|secret| server.add_secret(secret));
        Ok(Some(Arc::new(Self {
            addresses: match &section.token_url {
                Some(stated) => Addresses { token_url: url(stated)?, ..Addresses::default() },
                None => Addresses { issuer: url(&issuer.issuer)?, ..Addresses::default() },
            },
            client_id: config.text(&section.client_id)?,
            client_secret,
            connection,
            client: OnceCell::new(),
            wanted: Wanted {
                scopes: section.scopes.clone(),
                audience: config.optional(&section.audience)?,
                resource: resource(&section.resource, config)?,
            },
            shared_headers: shared_headers(&section.shared_headers, config)?,
            cache: Mutex::default(),
            flights: Flights::default(),
        })))
    }

    /// The holder of a token that has been verified, with the credential that it is exchanged for.
    pub(super) async fn equip(
        self: &Arc<Self>,
        caller: Caller,
        token: &str,
    ) -> Result<Caller, Denial> {
        let exchanged = self.token_for(token, None).await?;
        let keeper = CallersKeeper { exchange: self.clone(), subject_token: token.to_owned() };
        let kept = KeptCredential::new(Some(Box::new(keeper)), self.shared_headers.clone());
        Ok(with_kept_credential(caller, exchanged, kept))
    }

    async fn token_for(self: &Arc<Self>, subject_token: &str, refused: Option<&str>) -> Exchanged {
        let hash = bearer::hash(subject_token);
        if let Some(cached) = self.cached(&hash, refused) {
            return cached;
        }
        let (this, subject_token) = (self.clone(), subject_token.to_owned());
        let refused = refused.map(str::to_owned);
        let work = async move {
            // A flight may have landed since the cache was asked.
            if let Some(cached) = this.cached(&hash, refused.as_deref()) {
                return cached;
            }
            let (exchanged, life) = match this.ask(&subject_token).await {
                Ok((token, life)) => (Ok(token), life),
                Err(failure) => {
                    tracing::warn!(reason = %failure.error, "a caller's token was not exchanged");
                    if !is_about_the_caller(&failure) {
                        return Err(UNWELL);
                    }
                    (Err(REFUSED), REFUSAL_LIFE)
                }
            };
            this.remember(hash, exchanged.clone(), Instant::now() + life);
            exchanged
        };
        self.flights.join(hash, work).await.unwrap_or(Err(UNWELL))
    }

    async fn ask(&self, subject_token: &str) -> Result<(String, Duration), TokenError> {
        let grant = Grant::Exchange { subject_token, subject_token_type: None };
        let tokens = self.client().await?.tokens(grant, &self.wanted).await?;
        if tokens.access_token == subject_token {
            let message = "The provider returned the caller's own token, which is never passed on.";
            return Err(Error::new(ErrorCode::BackendError, message).into());
        }
        Ok((tokens.access_token, tokens.life.map_or(USUAL_LIFE, useful_life).min(LONGEST_LIFE)))
    }

    async fn client(&self) -> Result<&Client, Error> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let provider = self.addresses.provider(&self.connection).await?;
        let provider = provider.ok_or_else(|| Error::internal("The issuer has no address."))?;
        let (id, secret) = (self.client_id.clone(), self.client_secret.clone());
        let client = Client::new(self.connection.clone(), provider, id, secret);
        Ok(self.client.get_or_init(async || client).await)
    }

    fn cached(&self, hash: &Hash, refused: Option<&str>) -> Option<Exchanged> {
        let cache = self.cache();
        let (exchanged, until) = cache.get(hash)?;
        let is_refused = refused.is_some() && exchanged.as_deref().ok() == refused;
        (*until > Instant::now() && !is_refused).then(|| exchanged.clone())
    }

    fn remember(&self, hash: Hash, exchanged: Exchanged, until: Instant) {
        let mut cache = self.cache();
        if cache.len() >= MAX_CACHED
            && let Some(soonest) = cache.iter().min_by_key(|(_, (_, until))| until).map(|it| *it.0)
        {
            cache.remove(&soonest);
        }
        cache.insert(hash, (exchanged, until));
    }

    fn cache(&self) -> MutexGuard<'_, HashMap<Hash, (Exchanged, Instant)>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// RFC 8693 says `invalid_request` for a token that is not acceptable. `unauthorized_client` means
/// that we may not exchange at all, which no new token of the caller's would mend.
fn is_about_the_caller(failure: &TokenError) -> bool {
    match failure.code.as_deref() {
        Some("unauthorized_client") => false,
        Some("invalid_request") => failure.fault != Fault::Provider,
        _ => failure.fault == Fault::DeadGrant,
    }
}

impl Keeper for CallersKeeper {
    fn replace<'a>(&'a self, refused: &'a str) -> BoxFuture<'a, Replacement> {
        Box::pin(async move {
            match self.exchange.token_for(&self.subject_token, Some(refused)).await {
                Ok(token) if token == refused => Replacement::None,
                Ok(token) => Replacement::Token(token),
                Err(Denial::BadToken(_)) => Replacement::Revoked,
                Err(_) => Replacement::Unavailable,
            }
        })
    }
}
