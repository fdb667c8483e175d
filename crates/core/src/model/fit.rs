//! How well a value fitted the type it was decoded as, so that a union can compare its variants.
//!
//! The tally is kept in a thread-local, so that [`Model`](super::Model) has the signature that a
//! person would write. It is not the validator's score, since there is no schema here: it measures
//! what a type would lose of a value.

use std::cell::Cell;

thread_local! {
    static CURRENT: Cell<Fit> = const { Cell::new(Fit::START) };
}

/// Greater is better: losing nothing comes first, and then recognizing the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    exact: bool,
    recognized: usize,
}

impl Fit {
    const START: Self = Self { exact: true, recognized: 0 };

    /// Runs a decoding without adding to the tally of the one around it.
    pub(super) fn measure<T>(decode: impl FnOnce() -> T) -> (T, Self) {
        let outer = CURRENT.replace(Self::START);
        let decoded = decode();
        (decoded, CURRENT.replace(outer))
    }

    /// Adds a measured decoding to the one around it.
    pub(super) fn record(self) {
        let outer = CURRENT.get();
        CURRENT.set(Self {
            exact: outer.exact && self.exact,
            recognized: outer.recognized.saturating_add(self.recognized),
        });
    }
}

/// Notes a declared field or a listed value.
pub(super) fn recognized() {
    Fit { exact: true, recognized: 1 }.record();
}

/// Notes that encoding will not give back quite what was decoded.
pub(super) fn inexact() {
    Fit { exact: false, recognized: 0 }.record();
}
