//! Where in the arguments a value stands.

use std::fmt;

use mcpgen_catalog::spelling::pointer_step;
use mcpgen_core::text::{Length, head};

const MAX_NAME_BYTES: usize = 64;

/// A path that lives on the stack, so that it costs nothing until something is wrong.
#[derive(Debug, Clone, Copy)]
pub(super) enum Place<'a> {
    Root,
    Field(&'a Self, &'a str),
    Item(&'a Self, usize),
}

impl Place<'_> {
    /// The JSON Pointer.
    pub(super) fn pointer(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Field(parent, name) => format!("{}/{}", parent.pointer(), pointer_step(name)),
            Self::Item(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |name: &str| {
            (1..=MAX_NAME_BYTES).contains(&name.len())
                && name.chars().all(|c| c.is_alphanumeric() || "_-$@.".contains(c))
        };
        match *self {
            Self::Root => Ok(()),
            Self::Field(Self::Root, name) if plain(name) => f.write_str(name),
            Self::Field(parent, name) if plain(name) && !name.contains('.') => {
                write!(f, "{parent}.{name}")
            }
            Self::Field(parent, name) => {
                write!(f, "{parent}[{:?}]", head(name, Length::Bytes(MAX_NAME_BYTES)))
            }
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}
