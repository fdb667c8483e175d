//! Reads backend descriptions and writes typed Rust for mcpgen, also from build scripts.

mod warning;

#[doc(hidden)]
pub use warning::Warning;
