//! Where this user's servers keep what must outlive them.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const KEY_FILE: &str = "secret-key";

/// The platform's folder for a program's state. It may not exist yet.
pub(crate) fn path() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let usual =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    let folder = variable("XDG_STATE_HOME")
        .or_else(|| variable("LOCALAPPDATA"))
        .or_else(|| Some(variable("HOME")?.join(usual)))?;
    Some(folder.join("mcpgen"))
}

/// A key that this user's servers on this machine share, made by the first that needs it.
pub(crate) fn secret_key() -> Option<Vec<u8>> {
    let path = path()?.join(KEY_FILE);
    if !path.exists()
        && let Err(cause) = create_key(&path)
    {
        tracing::warn!("cannot write {}: {cause}; set MCPGEN_SECRET_KEY", path.display());
    }
    fs::read(path).ok()
}

/// That key, only if one was ever made.
#[cfg(feature = "sign-in")]
pub(crate) fn existing_secret_key() -> Option<Vec<u8>> {
    fs::read(path()?.join(KEY_FILE)).ok()
}

/// It is written aside and then linked into place, so that no process reads half a key.
fn create_key(path: &Path) -> io::Result<()> {
    let mut key = [0; 32];
    getrandom::fill(&mut key).map_err(|cause| io::Error::other(cause.to_string()))?;
    let aside = path.with_extension(format!("{:x}", getrandom::u64().unwrap_or_default()));
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(&aside)?.write_all(&key)?;
    let linked = fs::hard_link(&aside, path);
    fs::remove_file(aside)?;
    linked.or_else(|cause| if path.exists() { Ok(()) } else { Err(cause) })
}
