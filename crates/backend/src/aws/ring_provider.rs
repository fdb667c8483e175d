//! The hashes that `reqsign` asks for, from the library that TLS needs anyway.

use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{Error, Result};
use ring::{digest, hmac};

#[derive(Debug)]
pub(super) struct Ring;

impl CryptoProvider for Ring {
    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input).as_ref())
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input).as_ref())
    }

    fn sha1(&self, _input: &[u8]) -> Result<[u8; 20]> {
        Err(no_sha1())
    }

    fn hmac_sha1(&self, _key: &[u8], _input: &[u8]) -> Result<[u8; 20]> {
        Err(no_sha1())
    }
}

fn sized(hash: &[u8]) -> Result<[u8; 32]> {
    hash.try_into().map_err(|_| Error::unexpected("a SHA-256 hash has 32 bytes"))
}

fn no_sha1() -> Error {
    Error::config_invalid("Signature Version 4 uses no SHA-1")
}
