//! Reads backend descriptions and writes typed Rust for mcpgen, also from build scripts.
