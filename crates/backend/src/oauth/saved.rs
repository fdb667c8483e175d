//! Tokens that outlive a process: a private file for each login, beside a file to lock.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcpgen_core::{Error, ErrorCode, Result};
use ring::digest::{SHA256, digest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep};

/// The newest format that this version reads and writes.
const FORMAT_VERSION: u64 = 1;
const VERSION_KEY: &str = "mcpgen_login";

const MAX_BYTES: u64 = 1 << 20;

/// Longer than a request to a provider may take.
const LOCK_TIME: Duration = Duration::from_secs(45);
const LOCK_PAUSE: Duration = Duration::from_millis(20);

/// By the file's path. One process holds several servers while it reloads or pulls, and they must
/// share a renewal even where nothing can be written.
static MEMORIES: Mutex<BTreeMap<PathBuf, Arc<Memory>>> = Mutex::new(BTreeMap::new());

/// The place of one login.
pub(crate) struct Slot {
    path: Option<PathBuf>,
    memory: Arc<Memory>,
    warn: Option<fn(&str)>,
}

#[derive(Default)]
struct Memory {
    turn: tokio::sync::Mutex<()>,
    unsaved: Mutex<Option<Unsaved>>,
}

/// What could not be written. It counts until somebody changes the file.
struct Unsaved {
    text: Vec<u8>,
    on_disk: Option<Vec<u8>>,
}

/// The right to change a slot. The system frees it if the process dies.
pub(crate) struct Locked<'a> {
    slot: &'a Slot,
    file: io::Result<File>,
    _turn: tokio::sync::MutexGuard<'a, ()>,
}

impl Slot {
    /// The name is a hash of the `key`, so only settings that agree in all of it find the login.
    pub(crate) fn new(folder: Option<&Path>, key: &Value, warn: Option<fn(&str)>) -> Self {
        let name = format!("{}.json", hash(key));
        let path = folder.map(|folder| folder.join(&name));
        let memory =
            lock(&MEMORIES).entry(path.clone().unwrap_or(name.into())).or_default().clone();
        Self { path, memory, warn }
    }

    /// It needs no lock, since a file is replaced in one step.
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let on_disk = self.on_disk();
        let unsaved = lock(&self.memory.unsaved);
        let seen = on_disk.as_ref().ok().and_then(Option::as_ref);
        let text = match unsaved.as_ref().filter(|it| it.on_disk.as_ref() == seen) {
            Some(unsaved) => Some(unsaved.text.clone()),
            None => on_disk.map_err(|cause| self.fault(&format!("cannot be read: {cause}")))?,
        };
        let Some(text) = text else { return Ok(None) };
        // The parser's words are not quoted, since they may hold a token.
        let document: Value = serde_json::from_slice(&text).unwrap_or_default();
        if document[VERSION_KEY].as_u64().is_some_and(|version| version > FORMAT_VERSION) {
            return Err(self.fault("was written by a later mcpgen, which is needed to read it"));
        }
        serde_json::from_value(document).map(Some).map_err(|_| self.fault("is damaged"))
    }

    /// [`read`](Self::read) finds nothing in a folder that cannot be entered, though a login may be there.
    pub(crate) fn check_reachable(&self) -> Result<(), String> {
        match self.path.as_deref().map(Path::try_exists) {
            Some(Err(cause)) if cause.kind() != ErrorKind::NotADirectory => {
                Err(format!("cannot look for {}: {cause}; check its folder", self.place()))
            }
            _ => Ok(()),
        }
    }

    /// Waits for the renewals of this process and of others. Where no lock can be made, as on a
    /// read-only disk, it still gives the turn within this process.
    pub(crate) async fn lock(&self) -> Result<Locked<'_>> {
        let turn = self.memory.turn.lock().await;
        let (mut file, began) = (self.open_lock(), Instant::now());
        while let Ok(opened) = &file {
            match opened.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => file = Err(cause),
                Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_TIME => {
                    sleep(LOCK_PAUSE).await;
                }
                Err(TryLockError::WouldBlock) => {
                    let message = format!(
                        "Another process has been renewing the login for {LOCK_TIME:?}. Try again \
                         later."
                    );
                    return Err(Error::new(ErrorCode::Timeout, message));
                }
            }
        }
        Ok(Locked { slot: self, file, _turn: turn })
    }

    fn open_lock(&self) -> io::Result<File> {
        let path = self.path()?;
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        path.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
        private().create(true).truncate(false).open(path.with_extension("lock"))
    }

    fn on_disk(&self) -> io::Result<Option<Vec<u8>>> {
        let Some(path) = &self.path else { return Ok(None) };
        let mut text = Vec::new();
        match File::open(path) {
            Ok(file) => file.take(MAX_BYTES).read_to_end(&mut text).map(|_| Some(text)),
            // A folder that we may not enter holds no login of ours.
            Err(_) if !path.exists() => Ok(None),
            Err(cause) => Err(cause),
        }
    }

    fn path(&self) -> io::Result<&Path> {
        self.path.as_deref().ok_or_else(|| io::Error::other("there is no home folder"))
    }

    fn place(&self) -> String {
        self.path.as_ref().map_or("the state folder".into(), |path| path.display().to_string())
    }

    fn fault(&self, what: &str) -> Error {
        let message = format!(
            "The saved login in {} {what}. Ask the user to mend that, or to delete the file.",
            self.place()
        );
        Error::new(ErrorCode::Unauthenticated, message)
    }
}

impl Locked<'_> {
    /// The error names the file and the cause.
    pub(crate) fn write(&self, login: &impl Serialize) -> Result<(), String> {
        let written = encode(login).and_then(|text| self.replace(&text));
        written.map_err(|cause| format!("cannot write {}: {cause}", self.slot.place()))?;
        *lock(&self.slot.memory.unsaved) = None;
        Ok(())
    }

    /// As [`write`](Self::write), but what cannot be written is kept in memory, with a warning.
    pub(crate) fn keep(&self, login: &impl Serialize) {
        let (Err(cause), Ok(text)) = (self.write(login), encode(login)) else { return };
        let unsaved = Unsaved { text, on_disk: self.slot.on_disk().ok().flatten() };
        if lock(&self.slot.memory.unsaved).replace(unsaved).is_none()
            && let Some(warn) = self.slot.warn
        {
            warn(&format!(
                "{cause}; the new refresh token is kept in memory, and is lost at a restart; \
                 set XDG_STATE_HOME to a folder that can be written"
            ));
        }
    }

    /// Says whether there was a file. The lock's file stays, since others may be waiting on it.
    pub(crate) fn remove(&self) -> Result<bool, String> {
        *lock(&self.slot.memory.unsaved) = None;
        let Some(path) = self.slot.path.as_ref().filter(|path| path.exists()) else {
            return Ok(false);
        };
        let failed = |cause| format!("cannot delete {}: {cause}", path.display());
        fs::remove_file(path).map(|()| true).map_err(failed)
    }

    /// Fails where [`write`](Self::write) surely would.
    pub(crate) fn check(&self) -> Result<(), String> {
        let failed = |cause| format!("cannot write {}: {cause}", self.slot.place());
        self.create_aside().and_then(|(_, aside)| fs::remove_file(aside)).map_err(failed)
    }

    /// An empty file that can take the login's place.
    fn create_aside(&self) -> io::Result<(File, PathBuf)> {
        self.file.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?;
        let aside = self.slot.path()?.with_extension("new");
        match fs::remove_file(&aside) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
            _ => {}
        }
        Ok((private().create_new(true).open(&aside)?, aside))
    }

    fn replace(&self, text: &[u8]) -> io::Result<()> {
        let (path, (mut file, aside)) = (self.slot.path()?, self.create_aside()?);
        let written = file.write_all(text).and_then(|()| file.sync_all());
        drop(file);
        written
            .and_then(|()| fs::rename(&aside, path))
            .inspect_err(|_| drop(fs::remove_file(aside)))
    }
}

/// Completes once the renewals that this process has begun are saved. A process that ended sooner
/// would lose a refresh token that the provider has already replaced.
pub async fn renewals_saved() {
    let memories = Vec::from_iter(lock(&MEMORIES).values().cloned());
    for memory in memories {
        drop(memory.turn.lock().await);
    }
}

pub(crate) fn hash(key: &Value) -> String {
    let digest = digest(&SHA256, key.to_string().as_bytes());
    hex::encode(&digest.as_ref()[..16])
}

fn encode(login: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut document = serde_json::to_value(login)?;
    document[VERSION_KEY] = FORMAT_VERSION.into();
    Ok(format!("{document:#}\n").into_bytes())
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
