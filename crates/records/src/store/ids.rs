//! Names for records.

use mcpgen_runtime::{Error, Result};
use ring::digest::{Context, SHA256};

/// Crockford's digits, which leave out the letters that look like others.
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// A random id of so many digits, each of five bits.
pub(crate) fn random(digits: usize) -> Result<String> {
    let mut bytes = vec![0; digits];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(bytes.iter().map(|byte| char::from(DIGITS[usize::from(byte % 32)])).collect())
}

/// An id such as `call_8x1k...`, long enough never to come twice.
pub(crate) fn unique(prefix: &str) -> Result<String> {
    Ok(format!("{prefix}_{}", random(16)?))
}

/// An id as it was issued, from what a person typed.
pub(crate) fn as_issued(typed: &str) -> String {
    let read = |c: char| match c.to_ascii_lowercase() {
        'o' => Some('0'),
        'i' | 'l' => Some('1'),
        '-' | ' ' => None,
        c => Some(c),
    };
    typed.trim().chars().filter_map(read).collect()
}

/// A hash that differs for any two lists of texts.
pub fn hash(parts: &[&str]) -> String {
    let mut digest = Context::new(&SHA256);
    for part in parts {
        digest.update(&(part.len() as u64).to_be_bytes());
        digest.update(part.as_bytes());
    }
    hex::encode(digest.finish())
}
