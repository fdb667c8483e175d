//! A client's settings file. It is replaced in one step, and keeps its line ends and permissions.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use mcpgen_config::decode_text;

use crate::failure::Failure;

const MAX_BYTES: u64 = 64 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Default)]
pub(super) struct SettingsFile {
    /// With symbolic links resolved, so that replacing the file does not replace a link to it.
    path: PathBuf,
    /// With line feeds, and without a byte order mark.
    pub text: String,
    has_mark: bool,
    has_crlf: bool,
    permissions: Option<Permissions>,
}

impl SettingsFile {
    /// A missing file reads as empty.
    pub(super) fn read(path: &Path) -> Result<Self, Failure> {
        let linked = || Some(path.parent()?.join(path.read_link().ok()?));
        let path = path.canonicalize().ok().or_else(linked).unwrap_or_else(|| path.to_owned());
        let (bytes, permissions) = match read(&path) {
            Ok(found) => found,
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                return Ok(Self { path, ..Self::default() });
            }
            Err(cause) => {
                let path = path.display();
                return Err(Failure::failed(format!("cannot read {path}: {cause}; use --print")));
            }
        };
        let has_mark = bytes.starts_with(BYTE_ORDER_MARK.as_bytes());
        let saved = decode_text(&bytes, None)
            .map_err(|cause| Failure::failed(format!("{}: {cause}", path.display())))?;
        let (text, has_crlf) = (saved.replace("\r\n", "\n"), saved.contains("\r\n"));
        Ok(Self { path, text, has_mark, has_crlf, permissions: Some(permissions) })
    }

    /// Returns whether anything changed.
    pub(super) fn replace(&self, text: &str) -> Result<bool, Failure> {
        if text == self.text {
            return Ok(false);
        }
        let mark = if self.has_mark { BYTE_ORDER_MARK } else { "" };
        let saved =
            mark.to_owned() + &text.replace('\n', if self.has_crlf { "\r\n" } else { "\n" });
        let draft = self.path.with_extension(format!("mcpgen-{}", std::process::id()));
        self.write_through(&draft, &saved).map(|()| true).map_err(|cause| {
            let _ = fs::remove_file(&draft);
            let path = self.path.display();
            Failure::failed(format!(
                "cannot write {path}: {cause}; it is unchanged, so use --print"
            ))
        })
    }

    fn write_through(&self, draft: &Path, text: &str) -> io::Result<()> {
        if self.permissions.as_ref().is_some_and(Permissions::readonly) {
            return Err(io::Error::other("it is read-only"));
        }
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = File::options();
        // The file may hold other servers' secrets, so not even its draft is open to others.
        #[cfg(unix)]
        if self.permissions.is_some() {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let mut file = options.write(true).create_new(true).open(draft)?;
        file.write_all(text.as_bytes())?;
        self.permissions.clone().map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
        file.sync_all()?;
        fs::rename(draft, &self.path)
    }
}

fn read(path: &Path) -> io::Result<(Vec<u8>, Permissions)> {
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is not a file of up to {} MiB", MAX_BYTES >> 20)));
    }
    Ok((fs::read(path)?, metadata.permissions()))
}
