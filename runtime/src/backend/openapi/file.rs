//! File arguments: bytes in base64, or a path inside the upload folder.

use std::fs;
use std::io::Read as _;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};
use serde_json::Value;

use crate::{Error, ErrorCode, Result, SetupError};

/// The most that one call reads from the upload folder.
const MAX_UPLOAD_BYTES: u64 = 100 << 20;

/// The one folder whose files a caller may send.
pub(in crate::backend) struct UploadFolder(PathBuf);

/// Reads the file arguments of one call.
pub(super) struct Files<'a> {
    folder: Option<&'a UploadFolder>,
    bytes_left: u64,
}

pub(super) struct File {
    pub name: Option<String>,
    pub media_type: Option<String>,
    pub bytes: Vec<u8>,
}

impl UploadFolder {
    pub(in crate::backend) fn new(path: &Path) -> Result<Self, SetupError> {
        path.canonicalize().ok().filter(|path| path.is_dir()).map(Self).ok_or_else(|| {
            let path = path.display();
            SetupError::new(format!(
                "the upload folder {path} is not a folder; create it or name another"
            ))
        })
    }

    /// Opens a regular file whose real place, after every link, is inside the folder.
    fn open(&self, path: &str) -> Option<fs::File> {
        let real = self.0.join(path).canonicalize().ok()?;
        (real.starts_with(&self.0) && real.is_file()).then(|| fs::File::open(real).ok())?
    }
}

impl<'a> Files<'a> {
    pub(super) fn new(folder: Option<&'a UploadFolder>) -> Self {
        Self { folder, bytes_left: MAX_UPLOAD_BYTES }
    }

    /// Reads the argument `file`, which is at `place` among the arguments.
    pub(super) fn read(&mut self, file: &Value, place: &str) -> Result<File> {
        let filled = |key: &str| file[key].as_str().filter(|text| !text.is_empty());
        let refusal = |key: &str, why: &str| Error::invalid_argument(format!("{place}.{key}"), why);
        let bytes = match (file["base64"].as_str(), filled("path")) {
            (None | Some(""), Some(path)) => self.load(path, &|why| refusal("path", why))?,
            (Some(text), None) => {
                decode_base64(text).ok_or_else(|| refusal("base64", "is not valid base64"))?
            }
            (Some(_), Some(_)) => {
                return Err(refusal("path", "cannot be given along with `base64`"));
            }
            (None, None) => return Err(refusal("base64", "is required: the file's bytes")),
        };
        let media_type = filled("content_type");
        if media_type.is_some_and(|text| !text.contains('/') || text.contains(char::is_control)) {
            return Err(refusal("content_type", "must be a media type, such as `image/png`"));
        }
        let name = filled("filename").or_else(|| Path::new(filled("path")?).file_name()?.to_str());
        Ok(File { name: name.map(str::to_owned), media_type: media_type.map(str::to_owned), bytes })
    }

    fn load(&mut self, path: &str, refusal: &dyn Fn(&str) -> Error) -> Result<Vec<u8>> {
        let folder = self
            .folder
            .ok_or_else(|| refusal("this server has no upload folder; give `base64` instead"))?;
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

/// Takes base64 as people and models write it: either alphabet, wrapped, unpadded or as a data URL.
pub(in crate::backend) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let data = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
    let mut digits = data.map_or(text, |(_, data)| data).as_bytes().to_vec();
    digits.retain(|byte| !byte.is_ascii_whitespace());
    STANDARD_PAD_INDIFFERENT
        .decode(&digits)
        .or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(&digits))
        .ok()
}
