//! The time that one validation may take, over all its walks.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::compiled::Pattern;

/// The time is looked up once in so many steps, and so never for a small value.
const STEPS_BETWEEN_LOOKS: usize = 512;

/// Past this, patterns that backtrack give no more verdicts.
const MAX_BACKTRACKING: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Clock {
    end: Option<Instant>,
    steps: Cell<usize>,
    backtracking: Cell<Duration>,
}

/// The time has run out.
pub(super) struct Late;

impl Clock {
    pub(super) fn with(time: Duration) -> Self {
        Self { end: Instant::now().checked_add(time), ..Self::default() }
    }

    pub(super) fn count(&self, steps: usize) -> Result<(), Late> {
        let steps = self.steps.get().saturating_add(steps);
        self.steps.set(steps % STEPS_BETWEEN_LOOKS);
        if steps < STEPS_BETWEEN_LOOKS { Ok(()) } else { self.allow(Duration::ZERO) }
    }

    /// A match cannot be interrupted, so one that might overrun is not begun.
    pub(super) fn matches(&self, pattern: &Pattern, text: &str) -> Result<Option<bool>, Late> {
        let Some(worst) = pattern.worst_time(text) else {
            return self.count(text.len() / 16).map(|()| pattern.matches(text));
        };
        if self.backtracking.get() > MAX_BACKTRACKING {
            return Ok(pattern.too_costly());
        }
        self.allow(worst)?;
        let began = Instant::now();
        let verdict = pattern.matches(text);
        self.backtracking.set(self.backtracking.get() + began.elapsed());
        Ok(verdict)
    }

    fn allow(&self, time: Duration) -> Result<(), Late> {
        if self.end.is_some_and(|end| Instant::now() + time >= end) { Err(Late) } else { Ok(()) }
    }
}
