//! Which rules shaped a catalog's Rust types.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A set of rules for turning a description into types. A rule that changes a signature holds only
/// from some edition on, so that a newer mcpgen leaves an existing crate's Rust as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub struct Edition(u32);

/// An edition that this version does not have.
#[derive(Debug, thiserror::Error)]
#[error("this mcpgen has editions 1 to {last}, and {0} is not among them", last = Edition::NEWEST)]
pub struct UnknownEdition(u32);

impl Edition {
    /// The rules of mcpgen 0.1, whose locks state no edition.
    pub const FIRST: Self = Self(1);
    /// The rules of mcpgen 0.2.
    pub const SECOND: Self = Self(2);
    /// What a new crate gets.
    pub const NEWEST: Self = Self::SECOND;
}

impl Default for Edition {
    fn default() -> Self {
        Self::FIRST
    }
}

impl TryFrom<u32> for Edition {
    type Error = UnknownEdition;

    fn try_from(number: u32) -> Result<Self, UnknownEdition> {
        let is_known = (Self::FIRST..=Self::NEWEST).contains(&Self(number));
        is_known.then_some(Self(number)).ok_or(UnknownEdition(number))
    }
}

impl fmt::Display for Edition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
