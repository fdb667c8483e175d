//! How large a description may be. The limits hold for all of its files together.

use std::cell::Cell;

use serde_json::Value;

const MIB: usize = 1 << 20;

pub(super) const MAX_BYTES: usize = 160 * MIB;
pub(super) const MAX_DEPTH: usize = 250;
/// The members of one object or array, which take twice their memory while it is parsed.
pub(super) const MAX_MEMBERS: usize = 1_000_000;
pub(super) const MAX_FILES: usize = 10_000;
pub(super) const MAX_OPERATIONS: usize = 100_000;
const MAX_PARSED: usize = 600 * MIB;
const MAX_ALIASED: usize = 128 * MIB;
const MAX_EXPANDED: usize = 256 * MIB;

/// What a parsed value takes besides its text: its slot in a map, and the allocator's share.
pub(super) const VALUE_BYTES: usize = 176;

/// A limit that was passed.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(super) enum Limit {
    #[error("larger than the limit of {} MiB; split the description", MAX_BYTES / MIB)]
    Bytes,
    #[error("nested deeper than the limit of {MAX_DEPTH} levels; move inner schemas behind `$ref`")]
    Depth,
    #[error("an object or array passes the limit of {MAX_MEMBERS} members; split it")]
    Members,
    #[error("refers to more than the limit of {MAX_FILES} files; bundle them")]
    Files,
    #[error("has more than the limit of {MAX_OPERATIONS} operations; split the description")]
    Operations,
    #[error("takes more than the limit of {} MiB once parsed; split the description", MAX_PARSED / MIB)]
    Parsed,
    #[error("its YAML aliases expand past the limit of {} MiB; use `$ref` instead", MAX_ALIASED / MIB)]
    Aliases,
    #[error("its references expand past the limit of {} MiB; split the description", MAX_EXPANDED / MIB)]
    Expansion,
}

/// What is left of one limit.
pub(super) struct Allowance {
    left: Cell<usize>,
    limit: Limit,
}

impl Allowance {
    fn new(amount: usize, limit: Limit) -> Self {
        Self { left: Cell::new(amount), limit }
    }

    /// The allowance for lowering, in which references can multiply a small description.
    pub(super) fn expansion() -> Self {
        Self::new(MAX_EXPANDED, Limit::Expansion)
    }

    pub(super) fn left(&self) -> usize {
        self.left.get()
    }

    pub(super) fn spend(&self, amount: usize) -> Result<(), Limit> {
        let left = self.left().checked_sub(amount);
        self.left.set(left.unwrap_or(0));
        left.map(drop).ok_or(self.limit)
    }
}

/// What is left for reading and parsing.
pub(super) struct Budget {
    pub(super) bytes: Allowance,
    pub(super) parsed: Allowance,
    pub(super) aliased: Allowance,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            bytes: Allowance::new(MAX_BYTES, Limit::Bytes),
            parsed: Allowance::new(MAX_PARSED, Limit::Parsed),
            aliased: Allowance::new(MAX_ALIASED, Limit::Aliases),
        }
    }
}

/// The memory that a copy of a value takes, and how deep it is.
pub(super) fn measure(value: &Value) -> (usize, usize) {
    let items = value.as_array().into_iter().flatten().map(|item| (0, item));
    let members = value.as_object().into_iter().flatten().map(|(key, it)| (key.len(), it));
    let own = VALUE_BYTES + value.as_str().map_or(0, str::len);
    items.chain(members).fold((own, 0), |(bytes, depth), (key, inner)| {
        let (inner_bytes, inner_depth) = measure(inner);
        (bytes + key + inner_bytes, depth.max(inner_depth + 1))
    })
}
