//! Who decided on a call, or answered a question.

use crate::journal::cut;

const MAX_NAME_CHARS: usize = 1000;

/// A person, as the records name them.
#[derive(Debug, Clone, PartialEq)]
pub struct Decider {
    pub(crate) name: String,
    pub(crate) is_verified: bool,
}

impl Decider {
    /// A name is verified if the server knows it from a credential, and was not merely told it.
    pub fn new(name: &str, is_verified: bool) -> Self {
        Self { name: cut(name, MAX_NAME_CHARS).into_owned(), is_verified }
    }

    /// From the two columns in which the database keeps one.
    pub(crate) fn stored(name: Option<&str>, verified: u8) -> Option<Self> {
        name.map(|name| Self { name: name.to_owned(), is_verified: verified != 0 })
    }
}
