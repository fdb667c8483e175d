//! Reads `mcpgen.toml`.

mod text;

pub use crate::text::decode_text;
