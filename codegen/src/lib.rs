//! Reads backend descriptions and writes typed Rust for mcpgen, also from build scripts.

mod build_script;
#[doc(hidden)]
pub mod configured;
#[doc(hidden)]
pub mod emit;
mod filter;
#[doc(hidden)]
pub mod source;
mod warning;

pub use build_script::{Build, BuildError};
#[doc(hidden)]
pub use filter::Filter;
#[doc(hidden)]
pub use warning::Warning;

#[cfg(doctest)]
#[doc = include_str!("../../docs/build-scripts.md")]
mod manual {}
