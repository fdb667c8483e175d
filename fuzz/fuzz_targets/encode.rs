//! Any arguments give a request that decodes to them, or are refused.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| mcpgen_backend::check_encoding(bytes));
