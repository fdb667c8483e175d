//! Tokens that the `token` command makes, of which the server knows only the hashes.

use std::collections::HashMap;
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hex::FromHex;
use mcpgen_config::{Config, ConfigError};
use mcpgen_runtime::{Caller, Server};
use ring::digest::{SHA256, digest};

use super::{Denial, Roles, backend_token};

pub(super) type Hash = [u8; 32];

/// The prefix lets secret scanners recognise one.
pub(crate) fn new_token() -> Result<String, getrandom::Error> {
    random_token("mcpgen_")
}

/// Whether a token's holder can be called this. Records show it, so it has nothing that misleads.
pub(crate) fn is_holders_name(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_-.@+".contains(c));
    is_plain && (1..=128).contains(&name.len())
}

/// The prefix, and 256 random bits in 43 characters.
pub(crate) fn random_token(prefix: &str) -> Result<String, getrandom::Error> {
    let mut random = [0; 32];
    getrandom::fill(&mut random)?;
    Ok(format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(random)))
}

/// A token has 256 random bits, so a slow or salted hash would add nothing; and since it is hashes
/// that are compared, the time that takes tells nothing about a token.
pub(super) fn hash(token: &str) -> Hash {
    let mut hash = Hash::default();
    hash.copy_from_slice(digest(&SHA256, token.as_bytes()).as_ref());
    hash
}

/// The hash as the file has it.
pub(crate) fn hash_text(token: &str) -> String {
    format!("sha256:{}", hex::encode(hash(token)))
}

/// Stands for the holder of a backend credential. Records are kept under it, so it cannot change.
pub(super) fn fingerprint(credential: &str) -> String {
    let length = (credential.len() as u64).to_be_bytes();
    hex::encode(&digest(&SHA256, &[&length, credential.as_bytes()].concat()).as_ref()[..12])
}

fn parse_hash(text: &str) -> Option<Hash> {
    Hash::from_hex(text.strip_prefix("sha256:")?).ok()
}

#[derive(Default)]
pub(super) struct Tokens(HashMap<Hash, Holder>);

struct Holder {
    caller: Caller,
    expires: Option<SystemTime>,
}

impl Tokens {
    pub(super) fn new(
        config: &Config,
        roles: &Roles,
        server: &Server,
    ) -> Result<Self, ConfigError> {
        let mut holders = HashMap::new();
        for (name, token) in &config.auth.tokens {
            let hash = parse_hash(&config.text(&token.hash)?).ok_or_else(|| {
                let message = "expected `sha256:` and 64 hex digits, as the `token` command writes";
                config.error_at(&token.hash, message)
            })?;
            let mut caller = (roles
                .caller(format!("token:{name}"), roles.named(&token.roles, config)?))
            .ok_or_else(|| config.error_at(&token.hash, "this token needs at least one role"))?;
            if let Some(own) = &token.backend_token {
                caller = caller.with_backend_token(backend_token(own, config, server)?);
            }
            let expires = token.expires.as_ref().map(|text| {
                humantime::parse_rfc3339_weak(&config.text(text)?).map_err(|_| {
                    config.error_at(text, "expected a time such as 2030-01-31T00:00:00Z")
                })
            });
            if holders.insert(hash, Holder { caller, expires: expires.transpose()? }).is_some() {
                return Err(config.error_at(&token.hash, "another token has the same hash"));
            }
        }
        Ok(Self(holders))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn holder_of(&self, hash: &Hash) -> Option<Result<Caller, Denial>> {
        let Holder { caller, expires } = self.0.get(hash)?;
        Some(match expires {
            Some(end) if *end <= SystemTime::now() => {
                Err(Denial::BadToken("The token has expired."))
            }
            _ => Ok(caller.clone()),
        })
    }
}
