//! The bound on memory for bodies in flight.
//!
//! Three rules keep it from a deadlock:
//!
//! - Requests and replies have a pool each, since a request is kept while its reply is awaited.
//! - Bodies of unknown length could fill a pool and all wait for more. So one body at a time may
//!   overdraw the pool, and that one never waits for it again.
//! - A result that waits for its reader is counted without waiting, since it exists already.

use std::collections::TryReserveError;
use std::sync::Arc;

use tokio::sync::{Mutex, watch};

use super::{Account, Share};
use crate::heavy::SMALL_BYTES;

/// The positions of a body's two accounts.
const OWN: usize = 0;
const SHARED: usize = 1;

/// glibc keeps freed blocks for reuse, and learns to keep ever larger ones, up to 32 MiB. A block
/// over that size always goes back to the system, and its pages cost nothing until they are written.
const ALWAYS_RETURNED_BYTES: usize = 33 << 20;
const WORTH_RETURNING_BYTES: usize = 1 << 20;

/// The way that a body travels.
#[derive(Debug, Clone, Copy, Default)]
pub enum Body {
    /// From a client.
    Request,
    /// From a backend, or to a client.
    #[default]
    Reply,
}

/// The memory that is counted for one body, until this is dropped.
#[derive(Default)]
pub struct Room {
    body: Body,
    /// Absent while the body is small.
    accounts: Option<[Arc<Account>; 2]>,
    held: [Use; 2],
}

pub(super) struct Pool {
    limit: usize,
    used: watch::Sender<Use>,
    /// First come, first served.
    queue: Mutex<()>,
}

#[derive(Clone, Copy, Default)]
struct Use {
    bytes: usize,
    has_overdraft: bool,
}

impl Room {
    /// For a body that is still to come.
    pub fn new(body: Body) -> Self {
        Self { body, accounts: None, held: Default::default() }
    }

    /// Counts a result until its client has read it.
    pub fn for_result(share: Share<'_>, bytes: usize) -> Self {
        let mut room = Self::new(Body::Reply);
        room.accounts = (bytes > SMALL_BYTES).then(|| share.accounts()).flatten();
        for (account, held) in room.accounts.iter().flatten().zip(&mut room.held) {
            account.memory[room.body as usize].force(held, bytes);
        }
        room
    }

    /// Waits until the body may have `total` bytes, and makes its buffer ready for them.
    pub async fn reserve(
        &mut self,
        share: Share<'_>,
        buffer: &mut Vec<u8>,
        total: usize,
    ) -> Result<(), TryReserveError> {
        if total > SMALL_BYTES.max(self.held[SHARED].bytes) {
            Box::pin(self.grow(share, total)).await;
        }
        let is_glibc =
            cfg!(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"));
        if is_glibc && (WORTH_RETURNING_BYTES..ALWAYS_RETURNED_BYTES).contains(&total) {
            // Where address space is rationed this fails, and an ordinary block will do.
            let _ = buffer.try_reserve_exact(ALWAYS_RETURNED_BYTES.saturating_sub(buffer.len()));
        }
        buffer.try_reserve(total.saturating_sub(buffer.len()))
    }

    /// Waits until the body may have `total` bytes.
    pub async fn grow(&mut self, share: Share<'_>, total: usize) {
        if self.accounts.is_none() {
            self.accounts = share.accounts();
        }
        let Some(accounts) = &self.accounts else { return };
        for at in [OWN, SHARED] {
            let pool = &accounts[at].memory[self.body as usize];
            // With the shared overdraft it must not wait for its own, whose holder may wait for it.
            if self.held[at].has_overdraft || self.held[SHARED].has_overdraft {
                pool.force(&mut self.held[at], total);
            } else {
                pool.take(&mut self.held[at], total).await;
            }
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        for (account, held) in self.accounts.iter().flatten().zip(self.held) {
            account.memory[self.body as usize].used.send_modify(|used| {
                used.bytes -= held.bytes;
                used.has_overdraft &= !held.has_overdraft;
            });
        }
    }
}

impl Pool {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, used: watch::Sender::default(), queue: Mutex::default() }
    }

    pub(super) fn is_overdrawn(&self) -> bool {
        let used = self.used.borrow();
        used.has_overdraft || used.bytes > self.limit
    }

    async fn take(&self, held: &mut Use, total: usize) {
        let more = total.saturating_sub(held.bytes);
        let _first = self.queue.lock().await;
        let mut changes = self.used.subscribe();
        let mut try_take = |used: &mut Use| {
            if used.bytes.saturating_add(more) > self.limit {
                // A pool can be over its limit by unread results, which must not pile up.
                if used.has_overdraft || used.bytes > self.limit {
                    return false;
                }
                (used.has_overdraft, held.has_overdraft) = (true, true);
            }
            used.bytes += more;
            held.bytes += more;
            true
        };
        while !self.used.send_if_modified(&mut try_take) {
            let _ = changes.changed().await;
        }
    }

    fn force(&self, held: &mut Use, total: usize) {
        let more = total.saturating_sub(held.bytes);
        self.used.send_modify(|used| used.bytes += more);
        held.bytes += more;
    }
}
