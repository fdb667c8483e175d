//! Reads backend descriptions and writes typed Rust for mcpgen, also from build scripts.

#[doc(hidden)]
pub mod emit;
mod warning;

#[doc(hidden)]
pub use warning::Warning;
