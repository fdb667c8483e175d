//! One command at a time works in a crate's folder.

use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

/// The system releases it however the process ends, so there is never a stale one to remove.
pub(super) struct FolderLock {
    _file: File,
    /// The folders that were made for it, innermost first.
    created: Vec<PathBuf>,
}

impl FolderLock {
    /// Waits for its turn, and makes the folder if there is none.
    pub(super) fn take(folder: &Path) -> io::Result<Self> {
        loop {
            let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
            let created = folder.ancestors().take_while(is_missing).map(Path::to_owned).collect();
            fs::create_dir_all(folder)?;
            let file = (File::open(folder).and_then(|file| lock(file, folder)))
                .or_else(|_| lock(stand_in(folder)?, folder))?;
            // The command before us may have failed, and taken its new folder away.
            if folder.exists() {
                return Ok(Self { _file: file, created });
            }
        }
    }
}

impl Drop for FolderLock {
    /// Takes away a new folder into which nothing was written.
    fn drop(&mut self) {
        let _ = self.created.iter().try_for_each(fs::remove_dir);
    }
}

fn lock(file: File, folder: &Path) -> io::Result<File> {
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(cause)) => Err(cause),
        Err(TryLockError::WouldBlock) => {
            eprintln!("note: waiting for another mcpgen to finish in {}", folder.display());
            file.lock().map(|()| file)
        }
    }
}

/// Windows and NFS lock no folder, so a temporary file that is named after it takes its place.
fn stand_in(folder: &Path) -> io::Result<File> {
    let mut hasher = DefaultHasher::new();
    folder.canonicalize()?.hash(&mut hasher);
    let path = std::env::temp_dir().join(format!("mcpgen-{:x}.lock", hasher.finish()));
    File::options().create(true).append(true).read(true).open(path)
}
