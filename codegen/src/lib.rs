//! Reads backend descriptions and writes typed Rust for mcpgen, also from build scripts.

#[doc(hidden)]
pub mod emit;
#[doc(hidden)]
pub mod source;
mod warning;

#[doc(hidden)]
pub use warning::Warning;
