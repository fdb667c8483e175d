//! File arguments: bytes in base64, a text, or a path inside the upload folder.

use std::fs;
use std::io::Read as _;
use std::path::{Component, Path, PathBuf, Prefix};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use mcpgen_core::{Error, ErrorCode, Result, SetupError};
use serde_json::Value;

/// The most that one call reads from the upload folder.
const MAX_UPLOAD_BYTES: u64 = 100 << 20;

/// The one folder whose files a caller may send.
pub(crate) struct UploadFolder(PathBuf);

/// Reads the file arguments of one call.
pub(crate) struct Files<'a> {
    folder: Option<&'a UploadFolder>,
    bytes_left: u64,
}

pub(crate) struct FileArgument {
    pub name: Option<String>,
    pub media_type: Option<String>,
    pub bytes: Vec<u8>,
}

impl UploadFolder {
    pub(crate) fn new(path: &Path) -> Result<Self, SetupError> {
        existing_folder(path, "upload").map(Self)
    }

    /// Opens a regular file whose real place, after every link, is inside the folder.
    fn open(&self, path: &str) -> Option<fs::File> {
        let path = Some(Path::new(path)).filter(|path| self.may_look_up(path))?;
        let real = self.0.join(path).canonicalize().ok()?;
        (real.starts_with(&self.0) && real.is_file()).then(|| fs::File::open(real).ok())?
    }

    /// Merely to look up `\\host\share`, Windows logs in to that host as the server's user.
    fn may_look_up(&self, path: &Path) -> bool {
        let Some(Component::Prefix(prefix)) = path.components().next() else { return true };
        match (prefix.kind(), self.0.components().next()) {
            (Prefix::Disk(_) | Prefix::VerbatimDisk(_), _) => true,
            (Prefix::UNC(host, share), Some(Component::Prefix(ours))) => {
                ours.kind() == Prefix::VerbatimUNC(host, share)
            }
            _ => false,
        }
    }
}

impl<'a> Files<'a> {
    pub(crate) fn new(folder: Option<&'a UploadFolder>) -> Self {
        Self { folder, bytes_left: MAX_UPLOAD_BYTES }
    }

    /// Reads the argument `file`, which is at `place` among the arguments.
    pub(crate) fn read(&mut self, file: &Value, place: &str) -> Result<FileArgument> {
        let filled = |key: &str| file[key].as_str().filter(|text| !text.is_empty());
        let refusal = |key: &str, why: &str| Error::invalid_argument(format!("{place}.{key}"), why);
        // Some models fill in every field, so an empty one gives way to another.
        let bytes = match (filled("base64"), filled("text"), filled("path")) {
            (Some(digits), None, None) => {
                decode_base64(digits).ok_or_else(|| refusal("base64", "is not valid base64"))?
            }
            (None, Some(text), None) => text.into(),
            (None, None, Some(path)) => self.load(path, &|why| refusal("path", why))?,
            (None, None, None) if file["base64"] == "" || file["text"] == "" => Vec::new(),
            (None, None, None) => {
                return Err(refusal("base64", "is required, or `text` in its place"));
            }
            (Some(_), Some(_), _) => {
                return Err(refusal("text", "cannot be given along with `base64`"));
            }
            (_, _, Some(_)) => {
                return Err(refusal("path", "cannot be given along with `base64` or `text`"));
            }
        };
        let media_type = filled("content_type");
        if media_type.is_some_and(|text| !text.contains('/') || text.contains(char::is_control)) {
            return Err(refusal("content_type", "must be a media type, such as `image/png`"));
        }
        let name = filled("filename").or_else(|| Path::new(filled("path")?).file_name()?.to_str());
        Ok(FileArgument {
            name: name.map(str::to_owned),
            media_type: media_type.map(str::to_owned),
            bytes,
        })
    }

    fn load(&mut self, path: &str, refusal: &dyn Fn(&str) -> Error) -> Result<Vec<u8>> {
        let folder = self.folder.ok_or_else(|| {
            refusal("this server has no upload folder; give `base64` or `text` instead")
        })?;
        // One answer for every cause, so that a caller cannot probe for files elsewhere.
        let unreadable = || refusal("is not a readable file inside the server's upload folder");
        let file = folder.open(path).ok_or_else(unreadable)?;
        let length = file.metadata().map_err(|_| unreadable())?.len();
        self.bytes_left = self.bytes_left.checked_sub(length).ok_or_else(|| {
            let limit = MAX_UPLOAD_BYTES >> 20;
            let message =
                format!("The files are over the limit of {limit} MiB for one call. Send less.");
            Error::new(ErrorCode::TooLarge, message)
        })?;
        let mut bytes = Vec::new();
        file.take(length).read_to_end(&mut bytes).map_err(|_| unreadable())?;
        Ok(bytes)
    }
}

/// The real place of a folder that the operator names for this purpose.
pub(crate) fn existing_folder(path: &Path, purpose: &str) -> Result<PathBuf, SetupError> {
    path.canonicalize().ok().filter(|path| path.is_dir()).ok_or_else(|| {
        let path = path.display();
        SetupError::new(format!(
            "the {purpose} folder {path} is not a folder; create it or name another"
        ))
    })
}

/// Takes base64 as people and models write it: either alphabet, wrapped, unpadded or as a data URL.
pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let data = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
    let standard = |digit| match digit {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    let digits = data.map_or(text, |(_, data)| data).bytes().filter(|it| !it.is_ascii_whitespace());
    STANDARD_PAD_INDIFFERENT.decode(Vec::from_iter(digits.map(standard))).ok()
}
