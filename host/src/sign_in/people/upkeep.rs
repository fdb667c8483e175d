//! Keeping a person's credential fresh, and what is known of them true.
//!
//! Within a process, requests share one flight. Among processes, a flight waits for its turn in the
//! database, and gives up if the account changes meanwhile: the work is then done.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_core::kept_credential::{Keeper, Replacement};
use mcpgen_records::sign_in::people::{self, Turn};
use mcpgen_records::store::Time;
use mcpgen_runtime::internal::BoxFuture;
use tokio::time::{Instant, sleep, timeout};

use super::vault::Opened;
use super::{Lapse, People};
use crate::flights::Flights;

/// A turn is extended while its work goes on, so this is how long a dead process holds others up.
const TURN: Duration = Duration::from_secs(20);
const EXTEND_EVERY: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// How long a request waits if it can do without the outcome, and if it cannot.
const SHORT_WAIT: Duration = Duration::from_secs(5);
const LONG_WAIT: Duration = Duration::from_secs(30);

/// While the backend is down, what it said last holds for this long past its time.
const GRACE: Duration = Duration::from_secs(60 * 60);

/// How often an account may change under one request.
const MAX_ROUNDS: usize = 4;

const ENDED: Lapse = Lapse::Ended("Your sign-in has ended. Sign in again.");
const UNWELL: Lapse = Lapse::Unavailable(
    "Your credential for the backend cannot be renewed or checked right now. Try again later.",
);

/// By account, its version, and whether the backend has refused its token.
pub(super) type Renewals = Flights<(String, u64, bool), Outcome>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Done,
    /// Somebody else has changed the account.
    Outdated,
    Failed,
}

/// Renews one person's credential during a call.
pub(super) struct PersonsKeeper {
    pub people: Arc<People>,
    pub key: String,
}

impl People {
    /// The account, renewed and checked if that was due.
    pub(super) async fn current(self: &Arc<Self>, key: &str) -> Result<Opened, Lapse> {
        let mut opened = self.load(key).await?;
        for _ in 0..MAX_ROUNDS {
            let (contents, is_usable) = (&opened.contents, self.is_usable(&opened));
            let is_due = contents.is_due_for_renewal() || self.is_due_for_check(&opened);
            if is_usable && (!is_due || contents.retry_at > Time::now()) {
                return Ok(opened);
            }
            let wait = if is_usable { SHORT_WAIT } else { LONG_WAIT };
            let outcome = self.renewal(opened, false, wait).await;
            opened = self.load(key).await?;
            if outcome != Outcome::Outdated {
                break;
            }
        }
        if self.is_usable(&opened) { Ok(opened) } else { Err(UNWELL) }
    }

    async fn load(&self, key: &str) -> Result<Opened, Lapse> {
        let key = key.to_owned();
        let account = self.store.read(move |db| people::find(db, &key)).await.or(Err(UNWELL))?;
        let account = account.filter(|it| it.source == self.source);
        let account = account.ok_or(ENDED)?;
        let caller = account.person.clone();
        // Not a 401: the other replicas may well have the key, and the client would start anew.
        self.vault.open(account).ok_or_else(|| {
            tracing::error!(
                caller,
                "no secret key of this server opens this person's credential; give it the right \
                 one, also as one of `old_secret_keys`, or if that is lost run `people revoke --all`"
            );
            UNWELL
        })
    }

    pub(super) fn is_due_for_check(&self, Opened { account, contents }: &Opened) -> bool {
        account.checked_at + self.recheck <= Time::now() || contents.facts.asked != self.check.asked
    }

    fn is_usable(&self, Opened { account, contents }: &Opened) -> bool {
        !contents.has_expired()
            && contents.facts.asked == self.check.asked
            && account.checked_at + self.recheck + GRACE > Time::now()
    }

    async fn renewal(
        self: &Arc<Self>,
        opened: Opened,
        is_refused: bool,
        wait: Duration,
    ) -> Outcome {
        let key = (opened.account.id.clone(), opened.account.version, is_refused);
        let flight = self.renewals.join(key, self.clone().in_turn(opened, is_refused));
        timeout(wait, Box::pin(flight)).await.ok().flatten().unwrap_or(Outcome::Failed)
    }

    async fn in_turn(self: Arc<Self>, opened: Opened, is_refused: bool) -> Outcome {
        let Ok(holder) = people::new_id() else { return Outcome::Failed };
        let (id, version) = (opened.account.id.clone(), opened.account.version);
        let patience = Instant::now() + LONG_WAIT;
        loop {
            let (id, holder) = (id.clone(), holder.clone());
            let turn =
                self.store.write(move |db| people::take_turn(db, (&id, version), &holder, TURN));
            match turn.await {
                Ok(Turn::Taken) => break,
                Ok(Turn::Outdated) => return Outcome::Outdated,
                Ok(Turn::Busy) if Instant::now() < patience => sleep(LOOK_EVERY).await,
                _ => return Outcome::Failed,
            }
        }
        let hold_until = |until| {
            let (id, holder) = (id.clone(), holder.clone());
            self.store.write(move |db| people::hold_until(db, &id, &holder, until))
        };
        let mut work = Box::pin(self.renew(opened, is_refused));
        let outcome = loop {
            match timeout(EXTEND_EVERY, &mut work).await {
                Ok(outcome) => break outcome,
                // It is queued, and the work does not wait for it.
                Err(_) => drop(hold_until(Time::now() + TURN)),
            }
        };
        let _ = hold_until(Time::default()).await;
        outcome
    }

    async fn replace(self: &Arc<Self>, key: &str, refused: &str) -> Replacement {
        let mut outcome = Outcome::Outdated;
        for round in 0..=MAX_ROUNDS {
            let opened = match self.load(key).await {
                Ok(opened) => opened,
                Err(Lapse::Ended(_)) => return Replacement::Revoked,
                Err(_) => return Replacement::Unavailable,
            };
            let is_same = opened.contents.token == refused;
            if !is_same && (outcome == Outcome::Done || !opened.contents.has_expired()) {
                return Replacement::Token(opened.contents.token);
            }
            if outcome != Outcome::Outdated || round == MAX_ROUNDS {
                break;
            }
            outcome = self.renewal(opened, is_same, LONG_WAIT).await;
        }
        if outcome == Outcome::Failed { Replacement::Unavailable } else { Replacement::None }
    }
}

impl Keeper for PersonsKeeper {
    fn name(&self) -> &str {
        &self.key
    }

    fn replace<'a>(&'a self, refused: &'a str) -> BoxFuture<'a, Replacement> {
        Box::pin(self.people.replace(&self.key, refused))
    }
}
