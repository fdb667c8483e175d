//! Access tokens of an OAuth authorization server, to which we are a resource server.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use mcpgen_config::{Config, ConfigError, Issuer, Text};
use mcpgen_runtime::{Caller, Server};
use serde_json::Value;

use super::bearer::Hash;
use super::exchange::Exchange;
use super::jwt::{FORGED, Jwt};
use super::key_ring::{KeyRing, KeySet};
use super::{Denial, Roles, backend_token, ring_provider};
use crate::kept::Kept;
use crate::outbound;

const PREFIX: &str = "oauth:";

const REFRESH: Duration = Duration::from_secs(5 * 60);

/// A signature costs as much as the rest of a call, so this many tokens are remembered.
const MAX_VERIFIED: usize = 4096;

pub(super) struct OAuth {
    pub issuer: String,
    audience: String,
    pub roles_claim: Option<String>,
    common_roles: Vec<String>,
    backend_tokens: HashMap<String, String>,
    exchange: Option<Arc<Exchange>>,
    ring: Arc<KeyRing>,
}

impl OAuth {
    pub(super) fn new(
        section: &Issuer,
        config: &Config,
        roles: &Roles,
        server: &Server,
    ) -> Result<Self, ConfigError> {
        let url = |text: &Text| {
            outbound::private_url(&config.text(text)?)
                .ok_or_else(|| config.error_at(text, "expected an https URL, or http on loopback"))
        };
        let jwks_url = section.jwks_url.as_ref().map(url).transpose()?;
        if jwks_url.is_none() {
            url(&section.issuer)?;
        }
        let filled = |text: &Text| match config.text(text)? {
            value if value.trim().is_empty() => Err(config.error_at(text, "this cannot be empty")),
            value => Ok(value),
        };
        let issuer = filled(&section.issuer)?;
        let backend_tokens = (section.backend_tokens.iter())
            .map(|(subject, token)| Ok((subject.clone(), backend_token(token, config, server)?)));
        ring_provider::install();
        let refresh = section.jwks_refresh.map_or(REFRESH, |seconds| seconds.0);
        Ok(Self {
            audience: filled(&section.audience)?,
            roles_claim: config.optional(&section.roles_claim)?,
            common_roles: roles.named(&section.roles, config)?,
            backend_tokens: backend_tokens.collect::<Result<_, ConfigError>>()?,
            exchange: Exchange::new(section, config, server)?,
            ring: KeyRing::new(issuer.clone(), jwks_url, refresh, &Kept::of(server)),
            issuer,
        })
    }

    pub(super) async fn holder_of(
        &self,
        token: &str,
        hash: Hash,
        roles: &Roles,
    ) -> Result<Caller, Denial> {
        let caller = self.verified_holder_of(token, hash, roles).await?;
        let subject = caller.id().strip_prefix(PREFIX).unwrap_or_default();
        match self.exchange.as_ref().filter(|_| !self.backend_tokens.contains_key(subject)) {
            Some(exchange) => Box::pin(exchange.equip(caller, token)).await,
            None => Ok(caller),
        }
    }

    async fn verified_holder_of(
        &self,
        token: &str,
        hash: Hash,
        roles: &Roles,
    ) -> Result<Caller, Denial> {
        let fresh = self.ring.fresh();
        if let Some(caller) = fresh.as_ref().and_then(|set| remembered(set, &hash)) {
            return Ok(caller);
        }
        let jwt = Jwt::parse(token, &self.issuer, &self.audience).map_err(Denial::BadToken)?;
        let (claims, set) = self.verify(&jwt, fresh).await?;
        let caller = self.caller(&claims, roles)?;
        let expires = claims["exp"].as_f64().unwrap_or_default();

        let mut verified = set.verified.lock().unwrap_or_else(PoisonError::into_inner);
        if verified.len() >= MAX_VERIFIED {
            verified.clear();
        }
        verified.insert(hash, (caller.clone(), expires));
        Ok(caller)
    }

    /// The token's claims, and the keys among which one signed it. If we lack its key, that may be
    /// newer than ours, so they are fetched again.
    async fn verify(
        &self,
        jwt: &Jwt<'_>,
        fresh: Option<Arc<KeySet>>,
    ) -> Result<(Value, Arc<KeySet>), Denial> {
        let verify = |set: Arc<KeySet>| match set.keys.iter().find_map(|key| jwt.verify(key)) {
            Some(claims) => Some(claims.map(|claims| (claims, set))),
            None => set.keys.iter().any(|key| jwt.names(key)).then_some(Err(FORGED)),
        };
        let verified = match fresh.and_then(verify) {
            Some(verified) => verified,
            None => {
                verify(self.ring.refreshed().await.ok_or(Denial::NoKeys)?).unwrap_or(Err(FORGED))
            }
        };
        verified.map_err(Denial::BadToken)
    }

    fn caller(&self, claims: &Value, roles: &Roles) -> Result<Caller, Denial> {
        let subject = claims["sub"].as_str().filter(|subject| !subject.is_empty());
        let subject = subject.ok_or(Denial::BadToken("The token has no subject."))?;
        let mut names = match &self.roles_claim {
            Some(claim) => listed(claims, claim),
            None => [listed(claims, "scope"), listed(claims, "scp")].concat(),
        };
        names.extend(self.common_roles.iter().cloned());
        names.sort();
        names.dedup();
        let caller = roles.caller(format!("{PREFIX}{subject}"), names).ok_or(Denial::NoRole)?;
        Ok(match self.backend_tokens.get(subject) {
            Some(own) => caller.with_backend_token(own),
            None => caller,
        })
    }
}

/// The names in a claim, which is an array or has spaces between them. Dots lead into objects.
fn listed(claims: &Value, claim: &str) -> Vec<String> {
    let nested = || claim.split('.').fold(claims, |object, key| &object[key]);
    match claims.get(claim).unwrap_or_else(nested) {
        Value::String(names) => names.split_whitespace().map(str::to_owned).collect(),
        Value::Array(names) => names.iter().filter_map(Value::as_str).map(Into::into).collect(),
        _ => Vec::new(),
    }
}

fn remembered(set: &KeySet, hash: &Hash) -> Option<Caller> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let verified = set.verified.lock().unwrap_or_else(PoisonError::into_inner);
    verified.get(hash).filter(|(_, expires)| *expires > now).map(|(caller, _)| caller.clone())
}
