//! Access tokens of an OAuth authorization server, to which we are a resource server.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use mcpgen_config::{Config, ConfigError, Issuer, Text};
use mcpgen_runtime::{Caller, Server};

use super::bearer::Hash;
use super::jwt::{Jwt, now};
use super::key_ring::{KeyRing, KeySet};
use super::{Denial, Roles, backend_token};
use crate::outbound;

const REFRESH: Duration = Duration::from_secs(5 * 60);

/// A signature costs as much as the rest of a call, so this many tokens are remembered.
const MAX_VERIFIED: usize = 4096;

pub(super) struct OAuth {
    issuer: String,
    audience: String,
    roles_claim: Option<String>,
    common_roles: Vec<String>,
    backend_tokens: HashMap<String, String>,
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
        let refresh = section.jwks_refresh.map_or(REFRESH, |seconds| seconds.0);
        Ok(Self {
            audience: filled(&section.audience)?,
            roles_claim: config.optional(&section.roles_claim)?,
            common_roles: roles.named(&section.roles, config)?,
            backend_tokens: backend_tokens.collect::<Result<_, ConfigError>>()?,
            ring: KeyRing::new(issuer.clone(), jwks_url, refresh),
            issuer,
        })
    }

    pub(super) fn issuer(&self) -> &str {
        &self.issuer
    }

    pub(super) fn reads_scopes(&self) -> bool {
        self.roles_claim.is_none()
    }

    pub(super) async fn holder_of(
        &self,
        token: &str,
        hash: Hash,
        roles: &Roles,
    ) -> Result<Caller, Denial> {
        let fresh = self.ring.fresh();
        if let Some(caller) = fresh.as_ref().and_then(|set| remembered(set, &hash)) {
            return Ok(caller);
        }
        let jwt = Jwt::parse(token).ok_or(Denial::BadToken("The token is not known."))?;
        let expires = jwt.check(&self.issuer, &self.audience).map_err(Denial::BadToken)?;
        let set = self.signers(&jwt, fresh).await?;
        let caller = self.caller(&jwt, roles)?;

        let mut verified = set.verified.lock().unwrap_or_else(PoisonError::into_inner);
        if verified.len() >= MAX_VERIFIED {
            verified.clear();
        }
        verified.insert(hash, (caller.clone(), expires));
        Ok(caller)
    }

    /// The keys among which one signed the token. One that we lack may be newer than ours.
    async fn signers(
        &self,
        jwt: &Jwt<'_>,
        fresh: Option<Arc<KeySet>>,
    ) -> Result<Arc<KeySet>, Denial> {
        let forged = Denial::BadToken("The token is not signed by its issuer.");
        let signed = |set: &KeySet| set.keys.iter().any(|key| key.signed(jwt));
        match fresh {
            Some(set) if signed(&set) => Ok(set),
            Some(set) if set.keys.iter().any(|key| key.is_named_by(jwt)) => Err(forged),
            _ => {
                let set = self.ring.refreshed().await.ok_or(Denial::NoKeys)?;
                if signed(&set) { Ok(set) } else { Err(forged) }
            }
        }
    }

    fn caller(&self, jwt: &Jwt<'_>, roles: &Roles) -> Result<Caller, Denial> {
        let subject = jwt.subject().ok_or(Denial::BadToken("The token has no subject."))?;
        let mut names = match &self.roles_claim {
            Some(claim) => jwt.names(claim),
            None => [jwt.names("scope"), jwt.names("scp")].concat(),
        };
        names.extend(self.common_roles.iter().cloned());
        names.sort();
        names.dedup();
        let caller = roles.caller(format!("oauth:{subject}"), names).ok_or(Denial::NoRole)?;
        Ok(match self.backend_tokens.get(subject) {
            Some(own) => caller.with_backend_token(own),
            None => caller,
        })
    }
}

fn remembered(set: &KeySet, hash: &Hash) -> Option<Caller> {
    let verified = set.verified.lock().unwrap_or_else(PoisonError::into_inner);
    verified.get(hash).filter(|(_, expires)| *expires > now()).map(|(caller, _)| caller.clone())
}
