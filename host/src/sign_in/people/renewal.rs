//! What the process does whose turn it is: renew the token, and ask who holds it.

use std::time::Duration;

use mcpgen_backend::oauth::{Fault, Grant, TokenError, Wanted};
use mcpgen_records::sign_in::people;
use mcpgen_records::store::Time;
use tokio::time::sleep;

use super::People;
use super::check::Unknown;
use super::provider::Provider;
use super::upkeep::Outcome;
use super::vault::Opened;

/// After a failure, how long what still works is used before the next try.
const PAUSE: Duration = Duration::from_secs(10);

/// A sign-in that has just ended our grant at the provider gets this long to store the new one.
const TIME_FOR_SIGN_IN: Duration = Duration::from_secs(1);

/// New tokens exist nowhere else, so a database that is down is tried for some minutes.
const SAVE_TRIES: usize = 120;
const SAVE_PAUSE: Duration = Duration::from_secs(1);

/// Why a renewal stopped short.
enum Stop {
    /// With the reason for the journal.
    Revoked(&'static str),
    Unwell(String),
    With(Outcome),
}

impl People {
    pub(super) async fn renew(&self, mut opened: Opened, is_refused: bool) -> Outcome {
        match self.bring_up_to_date(&mut opened, is_refused).await {
            Ok(()) => Outcome::Done,
            Err(Stop::With(outcome)) => outcome,
            Err(Stop::Revoked(reason)) => self.end(opened, reason).await,
            Err(Stop::Unwell(reason)) => {
                let (caller, name) = (&opened.account.person, &opened.account.name);
                tracing::warn!(caller, name, reason, "a credential cannot be renewed or checked");
                opened.contents.retry_at = Time::now() + PAUSE;
                let _ = self.save(&mut opened).await;
                Outcome::Failed
            }
        }
    }

    async fn bring_up_to_date(&self, opened: &mut Opened, is_refused: bool) -> Result<(), Stop> {
        let contents = &opened.contents;
        let provider = self.provider.as_ref().filter(|_| contents.refresh_token.is_some());
        if provider.is_none() && contents.has_expired() {
            return Err(Stop::Revoked("the token expired, and there is no refresh token"));
        }
        // Only a renewal brings an ID token, and with it fresh claims.
        let needs_claims = self.check.reads_claims && self.is_due_for_check(opened);
        let mut must_refresh = is_refused || contents.is_due_for_renewal() || needs_claims;
        let holder = loop {
            if let Some(provider) = provider.filter(|_| must_refresh) {
                self.refresh(provider, opened).await?;
            }
            match self.holder_of(&opened.contents).await {
                Ok(holder) => break holder,
                Err(Unknown::Unwell(why) | Unknown::Unclear(why)) => return Err(Stop::Unwell(why)),
                // The token may just have expired sooner than we were told.
                Err(Unknown::Refused(_)) if provider.is_some() && !must_refresh => {
                    must_refresh = true;
                }
                Err(Unknown::Refused(_)) => {
                    return Err(Stop::Revoked("the credential no longer passes the check"));
                }
            }
        };
        if holder.id != opened.account.person {
            return Err(Stop::Revoked("the credential now names somebody else"));
        }
        (opened.account.name, opened.account.checked_at) = (holder.name, Time::now());
        (opened.contents.facts, opened.contents.retry_at) = (holder.facts, Time::default());
        self.save(opened).await
    }

    /// The new tokens are stored before anything else is tried with them.
    async fn refresh(&self, provider: &Provider, opened: &mut Opened) -> Result<(), Stop> {
        let client = provider.client().await.map_err(|error| Stop::Unwell(error.to_string()))?;
        let refresh_token = opened.contents.refresh_token.as_deref().unwrap_or_default();
        let wanted = Wanted { scopes: Vec::new(), ..provider.wanted.clone() };
        let tokens = match client.tokens(Grant::Refresh(refresh_token), &wanted).await {
            Ok(tokens) => tokens,
            Err(failure) if is_dead(&failure) => {
                sleep(TIME_FOR_SIGN_IN).await;
                return Err(Stop::Revoked("the provider refused the refresh token"));
            }
            Err(failure) => return Err(Stop::Unwell(failure.error.to_string())),
        };
        let adopted = self.adopt(&mut opened.contents, &tokens, client);
        self.save(opened).await?;
        adopted.map_err(|error| Stop::Unwell(error.to_string()))
    }

    async fn save(&self, opened: &mut Opened) -> Result<(), Stop> {
        let next = self.vault.close(opened).or(Err(Stop::With(Outcome::Failed)))?;
        for _ in 0..SAVE_TRIES {
            let row = next.clone();
            match self.store.write(move |db| people::update(db, &row)).await {
                Ok(true) => {
                    opened.account = next;
                    return Ok(());
                }
                Ok(false) => return Err(Stop::With(Outcome::Outdated)),
                Err(_) => sleep(SAVE_PAUSE).await,
            }
        }
        Err(Stop::With(Outcome::Failed))
    }

    /// Unless the person has signed in again meanwhile.
    async fn end(&self, Opened { account, .. }: Opened, reason: &'static str) -> Outcome {
        let (caller, name) = (account.person.clone(), account.name.clone());
        let ended = self.store.write(move |db| {
            let found = people::find(db, &account.id)?;
            let is_same = found.is_some_and(|it| it.version == account.version);
            is_same.then(|| people::end(db, &account, reason)).transpose()
        });
        match ended.await {
            Ok(Some(())) => {
                tracing::info!(caller, name, reason, "signed out");
                Outcome::Done
            }
            Ok(None) => Outcome::Outdated,
            Err(_) => Outcome::Failed,
        }
    }
}

/// Some providers call a revoked refresh token an invalid request. Nothing else in ours varies, and
/// to wait for them would keep the person from the 401 that starts a new sign-in.
fn is_dead(failure: &TokenError) -> bool {
    let is_invalid = failure.code.as_deref() == Some("invalid_request");
    failure.fault == Fault::DeadGrant || (failure.fault == Fault::Settings && is_invalid)
}
