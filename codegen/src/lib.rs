//! Reads backend descriptions and writes typed Rust for mcpgen, also from build scripts.

mod build_script;
mod configured;
mod emit;
mod filter;
mod source;
mod upgrade;
mod warning;

pub use build_script::{Build, BuildError};

/// What the `mcpgen` command needs of this crate, and `lower_text` for the fuzzer.
#[doc(hidden)]
pub mod internal {
    pub use crate::configured::{TOKEN_VARIABLES, configured_origin, configured_pull, read_lock};
    pub use crate::emit::{Generated, generate, keep_meanings};
    pub use crate::filter::OperationFilter;
    pub use crate::source::{Origin, Pull, PullError, Pulled, lower_text, public_address};
    pub use crate::upgrade::Upgrade;
    pub use crate::warning::Warning;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/guides/repository.md")]
mod manual {}
