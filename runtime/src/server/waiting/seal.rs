//! State that travels through a caller, who can neither read nor change it.

use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::{SHA256, digest};
use ring::rand::{SystemRandom, generate};

use crate::{Caller, Error, Result};

/// Gives the secret that replicas share. It is asked only when one is first needed.
pub(crate) type KeySource = Box<dyn Fn() -> Option<Vec<u8>> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Seal {
    source: Option<KeySource>,
    key: OnceLock<Option<Box<LessSafeKey>>>,
}

impl Seal {
    pub(crate) fn new(source: Option<KeySource>) -> Self {
        Self { source, key: OnceLock::new() }
    }

    pub(super) fn close(&self, state: &[u8], caller: &Caller) -> Result<String> {
        let close = || {
            let (nonce, mut bytes) = (random::<NONCE_LEN>()?, state.to_vec());
            let (unique, owner) = (Nonce::assume_unique_for_key(nonce), Aad::from(caller.id()));
            self.key()?.seal_in_place_append_tag(unique, owner, &mut bytes).ok()?;
            Some(BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &bytes].concat()))
        };
        close().ok_or_else(|| Error::internal("The system gives no random numbers."))
    }

    pub(super) fn open(&self, sealed: &str, caller: &Caller) -> Option<Vec<u8>> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed.trim()).ok()?;
        let (nonce, state) = bytes.split_first_chunk_mut()?;
        let (unique, owner) = (Nonce::assume_unique_for_key(*nonce), Aad::from(caller.id()));
        Some(self.key()?.open_in_place(unique, owner, state).ok()?.to_vec())
    }

    fn key(&self) -> Option<&LessSafeKey> {
        let derive = || {
            let shared = self.source.as_ref().and_then(|source| source());
            let secret = shared.or_else(|| Some(random::<32>()?.to_vec()))?;
            let key =
                UnboundKey::new(&CHACHA20_POLY1305, digest(&SHA256, &secret).as_ref()).ok()?;
            Some(Box::new(LessSafeKey::new(key)))
        };
        self.key.get_or_init(derive).as_deref()
    }
}

fn random<const N: usize>() -> Option<[u8; N]>
where
    [u8; N]: ring::rand::RandomlyConstructable,
{
    generate(&SystemRandom::new()).ok().map(ring::rand::Random::expose)
}
