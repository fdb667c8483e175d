//! Large files, which go to the operator's folder and not into a result.
//!
//! A file arrives under a hidden name, and is removed when its [`Download`] is dropped. Only
//! [`Download::keep`] gives it a name that stays, after the guards have read it.

pub(crate) mod name;

use std::fs::{self, File};
use std::io::{self, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use mcpgen_core::{Error, ErrorCode, Result, SetupError};

pub use self::name::safe_name;
use crate::files::existing_folder;

/// A smaller file stays in the result.
pub(crate) const LARGE_BYTES: usize = 1 << 20;

/// A file is searched in windows of this size.
const WINDOW_BYTES: u64 = 1 << 20;

/// What two windows share. It holds the longest secret, with every byte escaped.
const OVERLAP_BYTES: usize = 64 << 10;

/// After this many files of one name, the next gets a random suffix.
const MAX_NUMBER: u32 = 100;

/// Where downloads go.
pub(crate) struct DownloadFolder {
    path: PathBuf,
    /// For one file, after decompression.
    limit: u64,
}

/// A file that has no name of its own yet.
#[derive(Debug)]
pub struct Download {
    path: PathBuf,
    bytes: u64,
}

/// A download that is still arriving.
pub(crate) struct Arrival {
    // It is dropped first, since Windows removes no open file.
    file: File,
    download: Download,
    limit: u64,
}

/// Hands a download to the first who asks, however often the output that carries it was cloned.
#[derive(Debug, Default)]
pub struct PendingDownload(Mutex<Option<Download>>);

impl DownloadFolder {
    pub(crate) fn new(path: &Path, limit: u64) -> Result<Self, SetupError> {
        Ok(Self { path: existing_folder(path, "download")?, limit })
    }

    /// `announced` is the length that the reply states.
    pub(crate) fn begin(&self, announced: u64) -> Result<Arrival> {
        check_size(announced, self.limit)?;
        let path = self.path.join(format!(".mcpgen-{:x}.part", fastrand::u128(..)));
        let file = File::create_new(&path).map_err(unwritable)?;
        Ok(Arrival { file, download: Download { path, bytes: 0 }, limit: self.limit })
    }
}

impl Arrival {
    pub(crate) fn write(&mut self, chunk: &[u8]) -> Result<()> {
        self.download.bytes += chunk.len() as u64;
        check_size(self.download.bytes, self.limit)?;
        self.file.write_all(chunk).map_err(unwritable)
    }

    pub(crate) fn finish(self) -> Download {
        self.download
    }
}

impl Download {
    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether the test holds for any of the file's overlapping windows. It is also told whether
    /// the window is the first.
    pub fn any_window(&self, test: impl Fn(&[u8], bool) -> bool) -> io::Result<bool> {
        let (mut file, mut window) = (File::open(&self.path)?, Vec::new());
        let mut is_first = true;
        while (&mut file).take(WINDOW_BYTES).read_to_end(&mut window)? > 0 {
            // Text in UTF-16 has a NUL beside each letter. Nothing has decoded it here.
            let is_wide = || memchr::memchr_iter(0, &window).count() > window.len() / 4;
            let narrow = || Vec::from_iter(window.iter().copied().filter(|&byte| byte != 0));
            if test(&window, is_first) || (is_wide() && test(&narrow(), is_first)) {
                return Ok(true);
            }
            window.drain(..window.len().saturating_sub(OVERLAP_BYTES));
            is_first = false;
        }
        Ok(false)
    }

    /// Gives it this name, made safe, or a numbered one where that is taken.
    pub fn keep(self, name: &str) -> io::Result<PathBuf> {
        let name = name::safe_name(name).unwrap_or_else(|| "download".into());
        let (stem, extension) = name::split(&name);
        let numbered = (2..=MAX_NUMBER).map(|number| format!("-{number}"));
        let random = std::iter::once_with(|| format!("-{:x}", fastrand::u64(..)));
        for suffix in std::iter::once(String::new()).chain(numbered).chain(random) {
            let path = self.path.with_file_name(format!("{stem}{suffix}{extension}"));
            // A rename would replace what is there. This fails on anything, even a broken link.
            match File::create_new(&path).map(drop) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => continue,
                claimed => claimed?,
            }
            fs::rename(&self.path, &path).inspect_err(|_| _ = fs::remove_file(&path))?;
            // A caller is shown it, and few programs take a Windows path that starts with `\\?\`.
            return Ok(dunce::simplified(&path).to_owned());
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        // After `keep` there is nothing under this name.
        let _ = fs::remove_file(&self.path);
    }
}

impl PendingDownload {
    pub(crate) fn new(download: Option<Download>) -> Self {
        Self(Mutex::new(download))
    }

    /// The download, if there is one and nobody has taken it.
    pub fn take(&self) -> Option<Download> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

fn check_size(bytes: u64, limit: u64) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    let message = format!(
        "The file is over the limit of {limit} bytes (`max_download_size`), and was not saved."
    );
    Err(Error::new(ErrorCode::TooLarge, message))
}

fn unwritable(cause: io::Error) -> Error {
    Error::internal(format!(
        "The file cannot be saved: {cause}. Ask the operator to check `download_folder`."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn download(folder: &Path, bytes: &[u8]) -> Download {
        let mut arrival = DownloadFolder::new(folder, u64::MAX).unwrap().begin(0).unwrap();
        arrival.write(bytes).unwrap();
        arrival.finish()
    }

    #[test]
    fn a_word_is_found_across_windows_and_in_wide_text() {
        let folder = tempfile::tempdir().unwrap();
        let has_word = |bytes: &[u8]| {
            let test = |window: &[u8], _| memchr::memmem::find(window, b"celadon").is_some();
            download(folder.path(), bytes).any_window(test).unwrap()
        };
        let filler = vec![b'x'; WINDOW_BYTES as usize - 3];
        assert!(has_word(&[&filler[..], b"celadon"].concat()));
        assert!(has_word(b"\xff\xfec\0e\0l\0a\0d\0o\0n\0"));
        assert!(!has_word(&[&filler[..], b"celad on"].concat()));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }

    #[cfg(unix)]
    #[test]
    fn a_download_replaces_nothing_and_follows_no_link() {
        let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(folder.path().join("a.tar.gz"), "mine").unwrap();
        let link = folder.path().join("a-2.tar.gz");
        std::os::unix::fs::symlink(outside.path().join("a"), link).unwrap();
        let kept = download(folder.path(), b"new").keep("../a.tar.gz").unwrap();
        assert_eq!(kept, folder.path().canonicalize().unwrap().join("a-3.tar.gz"));
        assert_eq!(fs::read(kept).unwrap(), b"new");
        assert_eq!(fs::read(folder.path().join("a.tar.gz")).unwrap(), b"mine");
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
    }
}
