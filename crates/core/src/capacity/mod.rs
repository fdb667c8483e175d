//! What a server can spare for large calls: turns at [heavy] work, and memory for bodies in flight.
//!
//! One caller may use half of each, so it cannot keep the others waiting. Small calls use neither.

mod memory;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, Weak};
use std::thread::available_parallelism;

use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use self::memory::Pool;
pub use self::memory::{Body, Room};
use crate::error::ErrorExt;
use crate::heavy::{self, SMALL_BYTES};
use crate::{Error, ErrorCode, Result};

const USUAL_BODY_BYTES: usize = 256 << 20;

/// The turns and the memory of one server.
pub struct Capacity {
    body_bytes: usize,
    everyone: OnceLock<Arc<Account>>,
    /// Only those who hold something or wait for it.
    callers: Mutex<HashMap<String, Weak<Account>>>,
}

struct Account {
    turns: Arc<Semaphore>,
    /// By [`Body`].
    memory: [Pool; 2],
}

/// One caller's part of a [`Capacity`]. The default belongs to no server, and has no bound.
#[derive(Clone, Copy, Default)]
pub struct Share<'a>(Option<(&'a Capacity, &'a str)>);

impl Capacity {
    /// With so much memory for bodies, or else the usual amount.
    pub fn new(body_bytes: Option<usize>) -> Self {
        let body_bytes = body_bytes.unwrap_or(USUAL_BODY_BYTES);
        Self { body_bytes, everyone: OnceLock::new(), callers: Mutex::default() }
    }

    /// The part of the caller who has this id.
    pub fn share<'a>(&'a self, caller: &'a str) -> Share<'a> {
        Share(Some((self, caller)))
    }
}

impl Share<'_> {
    /// Says that what the call does from here until it next waits is heavy. The call gets its turn
    /// and [leaves](heavy::leave) the serving thread, or fails at the deadline.
    pub async fn turn(self, deadline: Instant) -> Result<()> {
        if heavy::has_turn() {
            return Ok(());
        }
        let Some(accounts) = self.accounts() else { return Ok(()) };
        let take = |account: &Account| account.turns.clone().acquire_owned();
        let permits = async { [take(&accounts[0]).await, take(&accounts[1]).await] };
        let permits = timeout_at(deadline, permits).await.map_err(|_| {
            Error::new(
                ErrorCode::Timeout,
                "The server was busy with other large calls for too long.",
            )
        })?;
        heavy::leave().await;
        heavy::hold_until_next_wait((permits, accounts));
        Ok(())
    }

    /// Takes a [turn](Self::turn) if a reply is large.
    pub async fn turn_for_reply(
        self,
        bytes: usize,
        is_read: bool,
        deadline: Instant,
    ) -> Result<()> {
        if bytes <= SMALL_BYTES {
            return Ok(());
        }
        Box::pin(self.turn(deadline)).await.map_err(|error| match is_read {
            true => error.with_advice("Try again, or ask for less."),
            false => error.with_advice("The request was answered, so do not repeat it.").in_doubt(),
        })
    }

    /// Whether a large reply would have to wait for memory now.
    pub fn is_out_of_memory(self) -> bool {
        self.accounts().iter().flatten().any(|it| it.memory[Body::Reply as usize].is_overdrawn())
    }

    /// The caller's own comes first, so that its queue holds up nobody else.
    fn accounts(self) -> Option<[Arc<Account>; 2]> {
        let (capacity, caller) = self.0?;
        let mut callers = capacity.callers.lock().unwrap_or_else(PoisonError::into_inner);
        let own = callers.get(caller).and_then(Weak::upgrade).unwrap_or_else(|| {
            let own = Account::new(cores(), capacity.body_bytes / 2);
            callers.retain(|_, account| account.strong_count() > 0);
            callers.insert(caller.to_owned(), Arc::downgrade(&own));
            own
        });
        let everyone = || Account::new(2 * cores(), capacity.body_bytes);
        Some([own, capacity.everyone.get_or_init(everyone).clone()])
    }
}

impl Account {
    fn new(turns: usize, body_bytes: usize) -> Arc<Self> {
        let memory = [(); 2].map(|()| Pool::new(body_bytes / 2));
        Arc::new(Self { turns: Arc::new(Semaphore::new(turns)), memory })
    }
}

/// How many cores the process may use.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| available_parallelism().map_or(1, NonZero::get));
    *CORES
}
