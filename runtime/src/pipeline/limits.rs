//! How many calls may run at once, and how fast they may come.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcpgen_core::capacity::Capacity;
use mcpgen_core::{Error, ErrorCode, Result};
use mcpgen_rules::{Limits, Rate};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::context::caller::Caller;

/// Past this many callers, those with nothing to remember are forgotten.
const CALLERS_BEFORE_SWEEP: usize = 1024;

const USUAL_CONCURRENCY: usize = 1024;
const USUAL_CALLER_CONCURRENCY: usize = 256;
const USUAL_RATE: Rate = Rate { calls: 4_000_000, per: Duration::from_secs(60) };
const USUAL_CALLER_RATE: Rate = Rate { calls: 2_000_000, ..USUAL_RATE };

pub(crate) struct Limiter {
    /// Shared with the servers that take this one's place.
    accounts: Arc<Mutex<Accounts>>,
    pub capacity: Arc<Capacity>,
}

/// What one account may do.
#[derive(Clone, Copy)]
struct Allowance {
    concurrency: usize,
    rate: Rate,
}

struct Accounts {
    limits: Limits,
    everyone: Account,
    callers: HashMap<String, Account>,
    sweep_at: usize,
}

struct Account {
    slots: Arc<Semaphore>,
    /// When the calls so far would have ended had they come evenly.
    paced_until: Instant,
}

/// Shows that a call is within the rates, and lets it wait for its turn to run.
pub(super) struct RatePass([Arc<Semaphore>; 2]);

impl Limiter {
    pub(crate) fn new(limits: Limits) -> Self {
        let everyone = Account::new(Allowance::in_all(&limits));
        let accounts =
            Accounts { limits, everyone, callers: HashMap::new(), sweep_at: CALLERS_BEFORE_SWEEP };
        Self { accounts: Arc::new(Mutex::new(accounts)), capacity: capacity(&limits) }
    }

    /// One that counts the same calls, under the present limits until [`Self::set_limits`].
    pub(crate) fn successor(&self, limits: Limits) -> Self {
        let bytes = |limits: &Limits| limits.body_memory.map(|size| size.0);
        let is_same = bytes(&self.accounts().limits) == bytes(&limits);
        let capacity = if is_same { self.capacity.clone() } else { capacity(&limits) };
        Self { accounts: self.accounts.clone(), capacity }
    }

    /// The calls that are running, and those that came lately, count against the new limits.
    pub(crate) fn set_limits(&self, new: Limits) {
        let (mut accounts, now) = (self.accounts(), Instant::now());
        let old = std::mem::replace(&mut accounts.limits, new);
        accounts.everyone.change(Allowance::in_all(&old), Allowance::in_all(&new), now);
        for account in accounts.callers.values_mut() {
            account.change(Allowance::per_caller(&old), Allowance::per_caller(&new), now);
        }
    }

    /// Counts a call against the rates. A refused call is not counted.
    pub(super) fn enter(&self, caller: &Caller, now: Instant) -> Result<RatePass> {
        let mut accounts = self.accounts();
        let Accounts { limits, everyone, callers, sweep_at } = &mut *accounts;
        if callers.len() >= *sweep_at {
            callers.retain(|_, account| account.is_in_use(now));
            *sweep_at = CALLERS_BEFORE_SWEEP.max(2 * callers.len());
        }
        let own = match callers.get_mut(caller.id()) {
            Some(own) => own,
            None => (callers.entry(caller.id().to_owned()))
                .or_insert(Account::new(Allowance::per_caller(limits))),
        };
        (own.paced_until, everyone.paced_until) = (
            own.pace(Allowance::per_caller(limits).rate, now)?,
            everyone.pace(Allowance::in_all(limits).rate, now)?,
        );
        Ok(RatePass([own.slots.clone(), everyone.slots.clone()]))
    }

    fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn capacity(limits: &Limits) -> Arc<Capacity> {
    Arc::new(Capacity::new(limits.body_memory.map(|size| size.0)))
}

impl Allowance {
    fn in_all(limits: &Limits) -> Self {
        Self::new(limits.concurrency, USUAL_CONCURRENCY, limits.rate.unwrap_or(USUAL_RATE))
    }

    fn per_caller(limits: &Limits) -> Self {
        let rate = limits.caller_rate.unwrap_or(USUAL_CALLER_RATE);
        Self::new(limits.caller_concurrency, USUAL_CALLER_CONCURRENCY, rate)
    }

    fn new(concurrency: Option<NonZero<usize>>, usual: usize, rate: Rate) -> Self {
        // Half, to leave room for the slots of running calls when a limit changes.
        let most = Semaphore::MAX_PERMITS / 2;
        Self { concurrency: concurrency.map_or(usual, NonZero::get).min(most), rate }
    }
}

impl RatePass {
    /// The caller's own slot comes first, so that one caller's queue holds up nobody else.
    pub(super) async fn wait(self, deadline: Instant) -> Result<[OwnedSemaphorePermit; 2]> {
        let [own, shared] = self.0;
        let slots =
            async { Some([own.acquire_owned().await.ok()?, shared.acquire_owned().await.ok()?]) };
        timeout_at(deadline, slots).await.ok().flatten().ok_or_else(|| {
            let message = "Too many calls are running, so this one was not started. Try again.";
            Error::new(ErrorCode::RateLimited, message)
        })
    }
}

impl Account {
    fn new(allowance: Allowance) -> Self {
        Self { slots: Arc::new(Semaphore::new(allowance.concurrency)), paced_until: Instant::now() }
    }

    fn change(&mut self, old: Allowance, new: Allowance, now: Instant) {
        self.slots.add_permits(new.concurrency.saturating_sub(old.concurrency));
        let surplus = old.concurrency.saturating_sub(new.concurrency);
        if let in_use @ 1.. = surplus - self.slots.forget_permits(surplus) {
            // These are taken away as their calls end.
            let freed = self.slots.clone().acquire_many_owned(in_use as u32);
            tokio::spawn(async { freed.await.map(OwnedSemaphorePermit::forget) });
        }
        let [was, is] = [old.rate, new.rate].map(|it| it.per.as_secs_f64() / f64::from(it.calls));
        let calls = self.paced_until.saturating_duration_since(now).as_secs_f64() / was;
        let paced = Duration::try_from_secs_f64(calls * is).unwrap_or(Duration::MAX);
        self.paced_until = now + paced.min(new.rate.per);
    }

    fn is_in_use(&self, now: Instant) -> bool {
        self.paced_until > now || Arc::strong_count(&self.slots) > 1
    }

    fn pace(&self, rate: Rate, now: Instant) -> Result<Instant> {
        rate.pace(self.paced_until.into_std(), now.into_std()).map(Instant::from).map_err(|wait| {
            let Rate { calls, per } = rate;
            let message = format!("This server takes {calls} calls in {per:?}. Wait, then go on.");
            Error::new(ErrorCode::RateLimited, message).with_retry_after(wait)
        })
    }
}
