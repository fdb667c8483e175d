//! Whether a backend's settings are the same as before a reload.

use std::path::Path;

use mcpgen_config::{Backend, Config, Written};
use ring::digest::{SHA256, digest};

/// Some tables as they are written, and what else went into a backend, such as the files that they name.
#[derive(PartialEq)]
pub(crate) struct Fingerprint {
    tables: Vec<Written>,
    digests: Vec<Vec<u8>>,
}

impl Fingerprint {
    pub(crate) fn new(tables: Vec<Written>, backend: &Backend, config: &Config) -> Self {
        // A file that cannot be read is reported by whoever needs it.
        let files = [backend.ca_pem(config), backend.identity_pem(config)];
        let files = files.into_iter().map(|file| file.ok().flatten().unwrap_or_default());
        files.fold(Self { tables, digests: Vec::new() }, Self::and)
    }

    pub(crate) fn and(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.digests.push(digest(&SHA256, bytes.as_ref()).as_ref().to_vec());
        self
    }

    #[cfg_attr(not(feature = "mounts"), expect(dead_code, reason = "only mounts name such files"))]
    pub(crate) fn and_file(self, path: &Path) -> Self {
        self.and(std::fs::read(path).unwrap_or_default())
    }
}
