//! Letting a person in.

use std::fmt;
use std::sync::Arc;

use mcpgen_backend::oauth::{Client, Fault, Tokens};
use mcpgen_records::sign_in::people::{self, Account};
use mcpgen_records::store::{Db, DbError, Time};
use mcpgen_runtime::Result;
use url::Url;

use super::check::{Holder, Unknown};
use super::provider::{Provider, claims_of};
use super::vault::{Contents, Opened};
use super::{People, Person};
pub(crate) use crate::login::authorization::Authorization as Pending;

/// Servers refuse a header that is much longer.
const MAX_KEY_BYTES: usize = 8 << 10;

const MAX_KEYS_OF_PERSON: usize = 16;

/// What a provider sends a browser back with if it is unwell, or if our settings are wrong.
const NOT_THE_PERSONS_FAULT: [&str; 8] = [
    "invalid_client",
    "invalid_request",
    "invalid_scope",
    "invalid_target",
    "server_error",
    "temporarily_unavailable",
    "unauthorized_client",
    "unsupported_response_type",
];

/// Why somebody was not let in. Each text is a sentence for them, and may hold a backend's text.
#[derive(Debug)]
pub(crate) enum Refusal {
    /// The key or the code is wrong.
    Credential(String),
    /// They said no at the provider.
    Declined,
    NotAllowed(String),
    Unavailable(String),
}

impl People {
    /// Checks a key that a person has pasted.
    pub(crate) async fn admit_key(self: &Arc<Self>, pasted: &str) -> Result<Person, Refusal> {
        // Copying from a page or a file picks these up too.
        let key =
            pasted.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{200b}".contains(c));
        let fault = if self.provider.is_some() {
            "This server takes no keys."
        } else if key.is_empty() {
            "Paste your key."
        } else if key.len() > MAX_KEY_BYTES {
            "That is over 8 KiB, which is too long for a key."
        } else if !key.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
            "That has a line break or another character that no key has. Copy it again."
        } else {
            return self.admit(Contents { token: key.to_owned(), ..Contents::default() }).await;
        };
        Err(Refusal::Credential(fault.to_owned()))
    }

    /// Where to send the browser, and what to remember until it is back.
    pub(crate) async fn begin(&self, state: &str) -> Result<(Url, Pending), Refusal> {
        let (provider, client) = self.reach_provider().await?;
        Pending::begin(client, &provider.wanted, self.callback_url.as_str(), Some(state))
            .map_err(unavailable)
    }

    /// Redeems the code in the query that the browser brought back.
    pub(crate) async fn admit_callback(
        self: &Arc<Self>,
        pending: Pending,
        query: &str,
    ) -> Result<Person, Refusal> {
        let (this, query) = (self.clone(), query.to_owned());
        // A new grant may end the one that the person's other clients use, so it must be kept even
        // if the browser leaves.
        let admitting = tokio::spawn(async move {
            let (provider, client) = this.reach_provider().await?;
            let tokens = pending.finish(client, &provider.wanted, &query).await;
            let tokens =
                tokens.map_err(|failure| match (failure.fault, failure.code.as_deref()) {
                    (_, Some("access_denied")) => Refusal::Declined,
                    (_, Some(code)) if NOT_THE_PERSONS_FAULT.contains(&code) => {
                        unavailable(failure.error)
                    }
                    (Fault::DeadGrant, _) => {
                        refused(failure.error, "The provider did not sign you in.")
                    }
                    _ => unavailable(failure.error),
                })?;
            let mut contents = Contents::default();
            let adopted = this.adopt(&mut contents, &tokens, client);
            adopted.map_err(|error| refused(error, "The provider did not say who you are."))?;
            this.admit(contents).await
        });
        admitting.await.map_err(unavailable)?
    }

    /// Takes over a provider's tokens. They are kept even if this fails, since the old ones are spent.
    pub(super) fn adopt(
        &self,
        contents: &mut Contents,
        tokens: &Tokens,
        client: &Client,
    ) -> Result<()> {
        contents.adopt(tokens);
        let is_checkable = client.provider.issuer.is_some();
        if let Some(token) =
            tokens.id_token.as_ref().filter(|_| self.check.reads_claims && is_checkable)
        {
            contents.facts.id_token = claims_of(token, client)?;
        }
        Ok(())
    }

    async fn reach_provider(&self) -> Result<(&Provider, &Client), Refusal> {
        let provider =
            self.provider.as_ref().ok_or_else(|| unavailable("There is no provider."))?;
        Ok((provider, provider.client().await.map_err(unavailable)?))
    }

    async fn admit(self: &Arc<Self>, contents: Contents) -> Result<Person, Refusal> {
        let Holder { id, name, facts } = match self.holder_of(&contents).await {
            Ok(holder) => holder,
            Err(Unknown::Unwell(why)) => return Err(unavailable(why)),
            Err(Unknown::Refused(why) | Unknown::Unclear(why)) => {
                return Err(refused(why, "The service does not accept this key or account."));
            }
        };
        self.rule_out_anybody(&id).await.map_err(unavailable)?;
        let Some(roles) = self.rules.roles_of(&id, &facts) else {
            tracing::info!(caller = id, name, "sign-in refused by the rules");
            return Err(Refusal::NotAllowed(format!(
                "You are signed in as {name} ({id}), and this server does not admit that account. \
                 Ask its operator."
            )));
        };
        self.rules.warn_if_denied_by_name(&id, &name);
        let account = Account {
            id: people::new_id().map_err(unavailable)?,
            server: self.server.clone(),
            source: self.source.clone(),
            person: id.clone(),
            name: name.clone(),
            sealed: String::new(),
            version: 0,
            signed_in_at: Time::now(),
            checked_at: Time::now(),
        };
        let new = Opened { account, contents: Contents { facts, ..contents } };
        let (this, held) = (self.clone(), roles.clone());
        let kept = self.store.write(move |db| this.keep(db, new, &held)).await;
        let key = kept.map_err(unavailable)?.map_err(unavailable)?;
        tracing::info!(caller = id, name, roles = roles.join(" "), "signed in");
        Ok(Person { key, id, name, roles })
    }

    /// With OAuth a person has one account, since some providers end the earlier grant. Each pasted
    /// key has its own, or whoever holds a weak or leaked key would come to act with the next one.
    /// An account that our keys do not open is left alone: ours may be the wrong keys.
    fn keep(
        &self,
        db: &mut Db<'_>,
        mut new: Opened,
        roles: &[String],
    ) -> Result<Result<String>, DbError> {
        people::end_unused(db)?;
        let mut others = Vec::new();
        for account in people::of_person(db, &self.source, &new.account.person)? {
            let same = self
                .vault
                .open(account.clone())
                .filter(|old| self.provider.is_some() || old.contents.token == new.contents.token);
            match same.filter(|_| new.account.version == 0) {
                Some(Opened { account, contents }) => {
                    (new.account.id, new.account.version) = (account.id, account.version);
                    // Some providers give a refresh token only at the first consent.
                    new.contents.refresh_token =
                        new.contents.refresh_token.or(contents.refresh_token);
                }
                None => others.push(account),
            }
        }
        let account = match self.vault.close(&new) {
            Ok(account) => account,
            Err(error) => return Ok(Err(error)),
        };
        for oldest in others.iter().skip(MAX_KEYS_OF_PERSON - 1) {
            people::end(db, oldest, "the person has too many newer keys")?;
        }
        people::sign_in(db, &account, roles)?;
        Ok(Ok(account.id))
    }
}

fn refused(cause: impl fmt::Display, sentence: &str) -> Refusal {
    tracing::info!(reason = %cause, "sign-in refused");
    Refusal::Credential(format!(
        "{sentence} Try again, or tell the server's operator, whose log has the cause."
    ))
}

/// The cause may name addresses that are not for strangers, so it goes to the log alone.
fn unavailable(cause: impl fmt::Display) -> Refusal {
    tracing::warn!(reason = %cause, "a sign-in could not be finished");
    let sentence = "Signing in does not work right now. Try again later, or tell the server's \
                    operator, whose log has the cause.";
    Refusal::Unavailable(sentence.to_owned())
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Declined => "You declined at the provider.",
            Self::Credential(text) | Self::NotAllowed(text) | Self::Unavailable(text) => text,
        })
    }
}
