//! Where a call's time went.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Where a call's time went, summed over its requests.
#[derive(Debug, Default)]
pub struct Timing {
    backend_micros: AtomicU64,
    retries: AtomicU32,
}

impl Timing {
    /// The time spent waiting for the backend, pauses between attempts included.
    pub fn backend(&self) -> Duration {
        Duration::from_micros(self.backend_micros.load(Relaxed))
    }

    /// How often a request was sent again.
    pub fn retries(&self) -> u32 {
        self.retries.load(Relaxed)
    }

    /// Counts the time of one exchange with the backend.
    pub fn add_backend(&self, time: Duration) {
        self.backend_micros.fetch_add(time.as_micros().try_into().unwrap_or(u64::MAX), Relaxed);
    }

    /// Counts all that another has counted.
    pub fn add(&self, other: &Self) {
        self.add_backend(other.backend());
        self.retries.fetch_add(other.retries(), Relaxed);
    }

    /// Counts a request that is sent again.
    pub fn add_retry(&self) {
        self.retries.fetch_add(1, Relaxed);
    }
}
