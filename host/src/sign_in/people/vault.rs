//! What is kept of a person, encrypted under the server's secret key.

use std::time::Duration;

use mcpgen_backend::jobs::Seal;
use mcpgen_backend::oauth::{Tokens, useful_life};
use mcpgen_config::Config;
use mcpgen_records::sign_in::people::{self, Account};
use mcpgen_records::store::{DbError, Location, Store, Time};
use mcpgen_runtime::Result;
use serde::{Deserialize, Serialize};

use super::facts::Facts;
use crate::failure::Failure;
use crate::settings::keys::SecretKeys;
use crate::state_folder;

pub(crate) struct Vault {
    pub(super) seal: Seal,
    is_key_stated: bool,
    has_old_keys: bool,
}

/// It is stored as JSON, so its fields are a format. It is not `Debug`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Contents {
    /// What the backend is sent.
    pub token: String,
    pub refresh_token: Option<String>,
    pub(super) renew_at: Option<Time>,
    pub(super) expires_at: Option<Time>,
    pub(super) facts: Facts,
    /// After a failure, what still works is used without another try until then.
    pub(super) retry_at: Time,
}

#[derive(Clone)]
pub(crate) struct Opened {
    pub account: Account,
    pub contents: Contents,
}

impl Vault {
    pub(crate) fn new(config: &Config) -> Result<Self, Failure> {
        let keys = SecretKeys::new(config)?;
        // The key from before any was stated is no text, so the operator could not give it.
        let unstated = keys.stated.as_ref().and_then(|_| state_folder::existing_secret_key());
        let old =
            Vec::from_iter(keys.old.iter().map(|key| key.clone().into_bytes()).chain(unstated));
        Ok(Self {
            seal: Seal::new(Some(keys.source())).with_old_keys(&old),
            is_key_stated: keys.stated.is_some(),
            has_old_keys: !keys.old.is_empty(),
        })
    }

    /// Refuses a key that another replica, or the next start, would not have.
    pub(super) fn check_key(&self, database: &Location) -> Result<(), Failure> {
        let why = match self.is_key_stated {
            true => return Ok(()),
            false if database.is_shared() => "that all replicas of one PostgreSQL share",
            false if state_folder::secret_key().is_none() => "and none can be kept on this machine",
            false => return Ok(()),
        };
        Err(Failure::usage(format!(
            "[auth.sign_in] needs a secret key {why}; set MCPGEN_SECRET_KEY to 32 or more random \
             characters"
        )))
    }

    /// Nothing, if no key fits, or if the contents were moved here from another account.
    pub(crate) fn open(&self, account: Account) -> Option<Opened> {
        let contents = self.seal.open(&account.sealed, &label(&account))?;
        Some(Opened { contents: serde_json::from_slice(&contents).ok()?, account })
    }

    /// The account with its contents sealed, as its next version.
    pub(super) fn close(&self, Opened { account, contents }: &Opened) -> Result<Account> {
        let sealed = self.seal.close(&serde_json::to_vec(contents)?, &label(account))?;
        Ok(Account { sealed, version: account.version + 1, ..account.clone() })
    }

    /// Whether it opens without any old key.
    pub(crate) fn is_current(&self, account: &Account) -> bool {
        self.seal.is_current(&account.sealed, &label(account))
    }

    /// Puts what an old key opens under the current one, and leaves alone what no key opens.
    pub(super) async fn reseal(&self, store: &Store, source: &str) -> Result<(), DbError> {
        if !self.is_key_stated {
            return Ok(());
        }
        let (mut resealed, mut unreadable) = (Vec::new(), 0);
        let accounts = store.read(people::all).await?;
        for account in accounts.into_iter().filter(|it| it.source == source && !self.is_current(it))
        {
            let contents = self.seal.open(&account.sealed, &label(&account));
            match contents.and_then(|it| self.seal.close(&it, &label(&account)).ok()) {
                Some(sealed) => resealed.push((account, sealed)),
                None => unreadable += 1,
            }
        }
        let count = resealed.len();
        if count == 0 && !self.has_old_keys {
            return Ok(());
        }
        store
            .write(move |db| resealed.iter().try_for_each(|(it, new)| people::reseal(db, it, new)))
            .await?;
        tracing::info!(
            resealed = count,
            unreadable,
            "people's credentials are now under the current secret key; \
             the old keys can go once `people list` shows none under them"
        );
        Ok(())
    }
}

impl Contents {
    /// Takes over what a provider has just issued.
    pub(super) fn adopt(&mut self, tokens: &Tokens) {
        let after = |life: Duration| Time::now() + life;
        self.token.clone_from(&tokens.access_token);
        self.refresh_token = tokens.refresh_token.clone().or(self.refresh_token.take());
        self.renew_at = tokens.life.map(useful_life).map(after);
        self.expires_at = tokens.life.map(after);
    }

    pub(super) fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|time| time <= Time::now())
    }

    pub(super) fn is_due_for_renewal(&self) -> bool {
        self.refresh_token.is_some() && self.renew_at.is_some_and(|time| time <= Time::now())
    }
}

/// Binds the contents to their row. No caller's id, under which operations are sealed, starts so.
fn label(Account { id, source, person, .. }: &Account) -> String {
    format!("account {id} {source} {person}")
}
