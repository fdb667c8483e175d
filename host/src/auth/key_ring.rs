//! The issuer's current keys, fetched when they are needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mcpgen_runtime::Caller;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::bearer::Hash;
use super::jwt::Key;
use crate::kept::Kept;
use crate::outbound;

/// However many tokens name an unknown key, the issuer is asked no more often than this.
const FETCH_INTERVAL: Duration = Duration::from_secs(1);

/// While the issuer is down, its last keys are trusted for this long past their refresh.
const GRACE: Duration = Duration::from_secs(6 * 60 * 60);

const MAX_KEYS: usize = 100;

type LastFetch = Mutex<Option<(Arc<[Key]>, Instant)>>;

pub(super) struct KeyRing {
    issuer: String,
    jwks_url: Option<Url>,
    refresh: Duration,
    current: Mutex<Option<Arc<KeySet>>>,
    /// The same for the ring of the next reload, which must not know callers by their old roles.
    handed_on: Arc<LastFetch>,
    /// When the last fetch began. It is held during a fetch.
    fetching: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

pub(super) struct KeySet {
    pub keys: Arc<[Key]>,
    /// Tokens that these keys signed, each with its expiry. They are forgotten with the keys.
    pub verified: Mutex<HashMap<Hash, (Caller, f64)>>,
    fetched: Instant,
}

impl KeySet {
    fn new(keys: Arc<[Key]>, fetched: Instant) -> Arc<Self> {
        Arc::new(Self { keys, verified: Mutex::default(), fetched })
    }
}

impl KeyRing {
    pub(super) fn new(
        issuer: String,
        jwks_url: Option<Url>,
        refresh: Duration,
        kept: &Kept,
    ) -> Arc<Self> {
        let handed_on = kept.value((issuer.clone(), jwks_url.clone()), Arc::<LastFetch>::default);
        let last = handed_on.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let current = Mutex::new(last.map(|(keys, fetched)| KeySet::new(keys, fetched)));
        Arc::new(Self { issuer, jwks_url, refresh, current, handed_on, fetching: Arc::default() })
    }

    /// The keys, unless they are due to be fetched again and nobody has tried. While the issuer is
    /// down, no request waits for it.
    pub(super) fn fresh(self: &Arc<Self>) -> Option<Arc<KeySet>> {
        let set = self.held()?;
        if set.fetched.elapsed() >= self.refresh
            && let Ok(began) = self.fetching.try_lock().map(|began| *began)
        {
            began.filter(|&began| began > set.fetched)?;
            let ring = self.clone();
            tokio::spawn(async move { ring.refreshed().await });
        }
        Some(set)
    }

    /// The keys after an attempt to fetch them that began no earlier than this call.
    pub(super) async fn refreshed(self: &Arc<Self>) -> Option<Arc<KeySet>> {
        let asked = Instant::now();
        let mut began = self.fetching.clone().lock_owned().await;
        if began.is_none_or(|began| began < asked) {
            let ring = self.clone();
            // A task of its own, so that a client that leaves does not abort it for the others.
            let fetch = tokio::spawn(async move {
                sleep_until(began.map_or(asked, |began| began + FETCH_INTERVAL)).await;
                *began = Some(Instant::now());
                match ring.fetch().await {
                    Ok(keys) => ring.replace(keys),
                    Err(reason) => tracing::warn!("cannot fetch the issuer's keys: {reason}"),
                }
            });
            let _ = fetch.await;
        }
        self.held()
    }

    fn held(&self) -> Option<Arc<KeySet>> {
        let current = self.current.lock().unwrap_or_else(PoisonError::into_inner).clone();
        current.filter(|set| set.fetched.elapsed() < self.refresh + GRACE)
    }

    fn replace(&self, keys: Vec<Key>) {
        let set = KeySet::new(keys.into(), Instant::now());
        *self.handed_on.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((set.keys.clone(), set.fetched));
        *self.current.lock().unwrap_or_else(PoisonError::into_inner) = Some(set);
    }

    async fn fetch(&self) -> Result<Vec<Key>, String> {
        let url = match &self.jwks_url {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        let document = get(url).await?;
        let listed = document["keys"].as_array().ok_or("the document has no `keys`")?;
        let keys: Vec<_> = listed.iter().filter_map(Key::parse).collect();
        if keys.len() > MAX_KEYS {
            return Err(format!("there are more than {MAX_KEYS}"));
        } else if keys.is_empty() {
            tracing::warn!("the issuer has no RSA, P-256, P-384 or Ed25519 key for signatures");
        }
        Ok(keys)
    }

    /// Asks the issuer's metadata, by OpenID Connect and then by RFC 8414.
    async fn discover(&self) -> Result<Url, String> {
        let issuer = Url::parse(&self.issuer).map_err(|cause| cause.to_string())?;
        let path = issuer.path().trim_end_matches('/');
        let at = |path: String| {
            let mut url = issuer.clone();
            url.set_path(&path);
            get(url)
        };
        let metadata = match at(format!("{path}/.well-known/openid-configuration")).await {
            Ok(metadata) => metadata,
            Err(_) => at(format!("/.well-known/oauth-authorization-server{path}")).await?,
        };
        if metadata["issuer"] != self.issuer {
            return Err(format!(
                "the issuer calls itself {}; set `issuer` to that",
                metadata["issuer"]
            ));
        }
        let url = metadata["jwks_uri"].as_str().and_then(outbound::private_url);
        url.ok_or_else(|| "its metadata has no https `jwks_uri`; set `jwks_url`".to_owned())
    }
}

async fn get(url: Url) -> Result<Value, String> {
    let client = outbound::client(&url)?;
    let response = client.get(url.clone()).send().await.map_err(outbound::explain)?;
    outbound::json(response.error_for_status().map_err(outbound::explain)?).await
}
