//! How many calls may run at once, and how fast they may come.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::{Caller, Error, ErrorCode, Result};

/// Past this many callers, those with nothing to remember are forgotten.
const CALLERS_BEFORE_SWEEP: usize = 1024;

/// The limits of a server.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Calls that run at once; further ones wait their turn.
    pub concurrency: usize,
    /// The same, for each caller.
    pub caller_concurrency: usize,
    /// Calls that may come; further ones are refused.
    pub rate: Rate,
    /// The same, for each caller.
    pub caller_rate: Rate,
}

/// So many calls in so much time, which may all come at once.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    /// How many.
    pub calls: u32,
    /// In what time.
    pub per: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let per = Duration::from_secs(60);
        let (rate, caller_rate) = (Rate { calls: 4_000_000, per }, Rate { calls: 2_000_000, per });
        Self { concurrency: 1024, caller_concurrency: 256, rate, caller_rate }
    }
}

pub(super) struct Limiter {
    limits: Limits,
    accounts: Mutex<Accounts>,
}

struct Accounts {
    everyone: Account,
    callers: HashMap<String, Account>,
    sweep_at: usize,
}

struct Account {
    slots: Arc<Semaphore>,
    /// When the calls so far would have ended had they come evenly.
    paced_until: Instant,
}

/// A running call's place, which is given up when this is dropped.
pub(super) struct Turn {
    _slots: [OwnedSemaphorePermit; 2],
}

/// The right to wait for a [`Turn`].
pub(super) struct Ticket([Arc<Semaphore>; 2]);

impl Limiter {
    pub(super) fn new(limits: Limits) -> Self {
        let everyone = Account::new(limits.concurrency);
        let accounts =
            Accounts { everyone, callers: HashMap::new(), sweep_at: CALLERS_BEFORE_SWEEP };
        Self { limits, accounts: Mutex::new(accounts) }
    }

    /// Counts a call against the rates. A refused call is not counted.
    pub(super) fn enter(&self, caller: &Caller, now: Instant) -> Result<Ticket> {
        let mut accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        let Accounts { everyone, callers, sweep_at } = &mut *accounts;
        if callers.len() >= *sweep_at {
            callers.retain(|_, account| account.is_in_use(now));
            *sweep_at = CALLERS_BEFORE_SWEEP.max(2 * callers.len());
        }
        let own = match callers.get_mut(caller.id()) {
            Some(own) => own,
            None => (callers.entry(caller.id().to_owned()))
                .or_insert(Account::new(self.limits.caller_concurrency)),
        };
        (own.paced_until, everyone.paced_until) =
            (own.pace(self.limits.caller_rate, now)?, everyone.pace(self.limits.rate, now)?);
        Ok(Ticket([own.slots.clone(), everyone.slots.clone()]))
    }
}

impl Ticket {
    /// The caller's own slot comes first, so that one caller's queue holds up nobody else.
    pub(super) async fn wait(self, deadline: Instant) -> Result<Turn> {
        let [own, shared] = self.0;
        let slots =
            async { Some([own.acquire_owned().await.ok()?, shared.acquire_owned().await.ok()?]) };
        let slots = timeout_at(deadline, slots).await.ok().flatten().ok_or_else(|| {
            let message = "Too many calls are running, so this one was not started. Try again.";
            Error::new(ErrorCode::RateLimited, message)
        })?;
        Ok(Turn { _slots: slots })
    }
}

impl Account {
    fn new(concurrency: usize) -> Self {
        let slots = Arc::new(Semaphore::new(concurrency.min(Semaphore::MAX_PERMITS)));
        Self { slots, paced_until: Instant::now() }
    }

    fn is_in_use(&self, now: Instant) -> bool {
        self.paced_until > now || Arc::strong_count(&self.slots) > 1
    }

    fn pace(&self, rate: Rate, now: Instant) -> Result<Instant> {
        let until = self.paced_until.max(now) + rate.per / rate.calls.max(1);
        // A new account starts a moment after `now`.
        match (until - now).checked_sub(rate.per + Duration::from_millis(1)) {
            None => Ok(until),
            Some(wait) => {
                let Rate { calls, per } = rate;
                let message =
                    format!("This server takes {calls} calls in {per:?}. Wait, then go on.");
                let wait = wait + Duration::from_millis(2);
                Err(Error::new(ErrorCode::RateLimited, message).with_retry_after(wait))
            }
        }
    }
}
