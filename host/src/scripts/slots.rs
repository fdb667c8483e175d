//! How many scripts run at once.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mcpgen_runtime::{Error, ErrorCode, Result};

use crate::kept::Kept;

pub(super) struct Slots {
    count: usize,
    /// The caller of each running script, also of those from before a reload.
    taken: Arc<Mutex<Vec<String>>>,
}

/// Is given back when it is dropped.
pub(super) struct Slot<'a> {
    slots: &'a Slots,
    caller: &'a str,
}

impl Slots {
    pub(super) fn new(count: usize, kept: &Kept) -> Self {
        Self { count, taken: kept.value("scripts", Arc::default) }
    }

    /// One caller may take half of them, and so cannot shut the others out.
    pub(super) fn take<'a>(&'a self, caller: &'a str) -> Result<Slot<'a>> {
        let mut taken = self.taken();
        let own = taken.iter().filter(|id| *id == caller).count();
        if taken.len() >= self.count || own >= self.count.div_ceil(2) {
            let message = "Too many scripts are running, so this one was not started. Try again.";
            return Err(Error::new(ErrorCode::RateLimited, message));
        }
        taken.push(caller.to_owned());
        Ok(Slot { slots: self, caller })
    }

    fn taken(&self) -> MutexGuard<'_, Vec<String>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut taken = self.slots.taken();
        if let Some(at) = taken.iter().position(|id| id == self.caller) {
            taken.swap_remove(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_caller_takes_half_and_a_slot_comes_back() {
        let slots = Slots::new(3, &Kept::default());
        let held = ["a", "a", "a", "b", "c"].map(|caller| slots.take(caller).ok());
        assert_eq!(held.each_ref().map(Option::is_some), [true, true, false, true, false]);
        drop(held);
        assert!(slots.taken().is_empty());
    }
}
