//! State that travels through a caller, who can neither read nor change it.

use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use mcpgen_core::{Error, Result};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::{SHA256, digest};

/// Gives the secret that replicas share. It is asked only when one is first needed.
pub type KeySource = Box<dyn Fn() -> Option<Vec<u8>> + Send + Sync>;

/// Encrypts a state for one caller.
pub struct Seal {
    source: Option<KeySource>,
    key: OnceLock<Option<Box<LessSafeKey>>>,
    /// These only open.
    old_keys: Vec<LessSafeKey>,
}

impl Seal {
    /// Without a source, the key is random and ends with the process.
    pub fn new(source: Option<KeySource>) -> Self {
        Self { source, key: OnceLock::new(), old_keys: Vec::new() }
    }

    /// The same seal, which also opens what was sealed with these earlier secrets.
    #[must_use]
    pub fn with_old_keys(self, secrets: &[impl AsRef<[u8]>]) -> Self {
        Self { old_keys: secrets.iter().filter_map(|it| key_of(it.as_ref())).collect(), ..self }
    }

    /// The state as a text that only this caller can hand back.
    pub fn close(&self, state: &[u8], caller: &str) -> Result<String> {
        let close = || {
            let (nonce, mut bytes) = (random::<NONCE_LEN>()?, state.to_vec());
            let (unique, owner) = (Nonce::assume_unique_for_key(nonce), Aad::from(caller));
            self.key()?.seal_in_place_append_tag(unique, owner, &mut bytes).ok()?;
            Some(BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &bytes].concat()))
        };
        close().ok_or_else(|| Error::internal("The system gives no random numbers."))
    }

    /// Nothing, if the text was changed, or was sealed for another caller or with another key.
    pub fn open(&self, sealed: &str, caller: &str) -> Option<Vec<u8>> {
        self.key().into_iter().chain(&self.old_keys).find_map(|key| open(key, sealed, caller))
    }

    /// Whether the text opens without any old key.
    pub fn is_current(&self, sealed: &str, caller: &str) -> bool {
        self.key().and_then(|key| open(key, sealed, caller)).is_some()
    }

    fn key(&self) -> Option<&LessSafeKey> {
        let derive = || {
            // A reload makes a new seal, which must open what the last one closed.
            static OF_PROCESS: OnceLock<Option<[u8; 32]>> = OnceLock::new();
            let of_process = || OF_PROCESS.get_or_init(random).map(Vec::from);
            let shared = self.source.as_ref().and_then(|source| source().or_else(of_process));
            let secret = shared.or_else(|| Some(random::<32>()?.to_vec()))?;
            key_of(&secret).map(Box::new)
        };
        self.key.get_or_init(derive).as_deref()
    }
}

fn key_of(secret: &[u8]) -> Option<LessSafeKey> {
    UnboundKey::new(&CHACHA20_POLY1305, digest(&SHA256, secret).as_ref()).ok().map(LessSafeKey::new)
}

fn open(key: &LessSafeKey, sealed: &str, caller: &str) -> Option<Vec<u8>> {
    let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed.trim()).ok()?;
    let (nonce, state) = bytes.split_first_chunk_mut()?;
    let (unique, owner) = (Nonce::assume_unique_for_key(*nonce), Aad::from(caller));
    Some(key.open_in_place(unique, owner, state).ok()?.to_vec())
}

/// A short text that stands for a long one inside a sealed state.
pub fn fingerprint(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, text.as_bytes()))
}

fn random<const N: usize>() -> Option<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).ok().map(|()| bytes)
}
