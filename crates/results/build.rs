//! Tells the command line's build where these sources are, so that it can carry a copy.
//!
//! It prints no `rerun-if-changed`, on purpose: the build script of `mcpgen` says why.

fn main() {
    println!("cargo::metadata=source={}", std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default());
}
