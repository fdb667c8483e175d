//! Tokens that are fetched: kept until they expire, and renewed one at a time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::{command, oauth};
use crate::secrets::Secrets;
use crate::{Error, ErrorCode, Result};

const FETCH_TIME: Duration = Duration::from_secs(30);

/// A failure is remembered this long, so that the calls which waited for it share it.
const FAILURE_LIFE: Duration = Duration::from_secs(1);

/// A token is renewed this long before it expires, or halfway through a short life.
const EXPIRY_MARGIN: Duration = Duration::from_secs(30);

const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Issuer {
    label: String,
    /// Locked for the whole of a renewal.
    origin: tokio::sync::Mutex<Origin>,
    /// Whether a token is asked for with the scopes of the operation that needs it.
    follows_scopes: bool,
    /// By the scopes that were asked for.
    cache: Mutex<HashMap<Vec<String>, Cached>>,
    secrets: Secrets,
}

pub(super) enum Origin {
    Command { program: String, arguments: Vec<String> },
    OAuth(Box<oauth::Client>),
}

pub(super) struct Grant {
    pub token: String,
    pub life: Option<Duration>,
}

struct Cached {
    outcome: Result<Arc<str>>,
    until: Instant,
}

impl Issuer {
    pub(super) fn new(label: &str, origin: Origin, secrets: Secrets) -> Self {
        Self {
            label: label.to_owned(),
            follows_scopes: matches!(&origin, Origin::OAuth(client) if client.follows_scopes()),
            origin: origin.into(),
            cache: Mutex::default(),
            secrets,
        }
    }

    /// A current token that is not the `stale` one.
    pub(super) async fn token(
        self: &Arc<Self>,
        scopes: &[String],
        stale: Option<Arc<str>>,
    ) -> Result<Arc<str>> {
        let scopes = if self.follows_scopes { scopes } else { &[] };
        if let Some(outcome) = self.cached(scopes, stale.as_ref()) {
            return outcome;
        }
        // The renewal outlives a cancelled call, which would otherwise lose a refresh token that
        // the server has already replaced.
        let (issuer, scopes) = (self.clone(), scopes.to_vec());
        tokio::spawn(async move { issuer.renew(scopes, stale).await })
            .await
            .map_err(Error::internal)?
    }

    fn cached(&self, scopes: &[String], stale: Option<&Arc<str>>) -> Option<Result<Arc<str>>> {
        let cache = self.cache();
        let cached = cache.get(scopes).filter(|cached| Instant::now() < cached.until)?;
        // Compared by identity, since a renewal may well bring the same text again.
        let is_stale = matches!((&cached.outcome, stale), (Ok(token), Some(stale)) if Arc::ptr_eq(token, stale));
        (!is_stale).then(|| cached.outcome.clone())
    }

    async fn renew(&self, scopes: Vec<String>, stale: Option<Arc<str>>) -> Result<Arc<str>> {
        let mut origin = self.origin.lock().await;
        if let Some(outcome) = self.cached(&scopes, stale.as_ref()) {
            return outcome;
        }
        let grant =
            timeout(FETCH_TIME, self.fetch(&mut origin, &scopes)).await.unwrap_or_else(|_| {
                let message = format!(
                    "No token came for {} within {FETCH_TIME:?}. Try again later.",
                    self.label
                );
                Err(Error::new(ErrorCode::Timeout, message))
            });
        let life = grant.as_ref().map_or(FAILURE_LIFE, |grant| {
            let life = grant.life.unwrap_or(LONGEST_LIFE).min(LONGEST_LIFE);
            life - EXPIRY_MARGIN.min(life / 2)
        });
        let outcome = grant.map(|grant| {
            self.secrets.add_fetched(&format!("{} {scopes:?}", self.label), &grant.token);
            Arc::from(grant.token)
        });
        self.cache()
            .insert(scopes, Cached { outcome: outcome.clone(), until: Instant::now() + life });
        outcome
    }

    async fn fetch(&self, origin: &mut Origin, scopes: &[String]) -> Result<Grant> {
        match origin {
            Origin::Command { program, arguments } => command::run(program, arguments).await,
            Origin::OAuth(client) => client.fetch(scopes, &self.label, &self.secrets).await,
        }
    }

    fn cache(&self) -> MutexGuard<'_, HashMap<Vec<String>, Cached>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
