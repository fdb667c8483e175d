//! Files that a work says it made. Every function here that touches the disk blocks.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_PATH_BYTES: usize = 1024;
/// So many strings in one call's arguments are tried as paths.
const MAX_WATCHED: usize = 64;

/// The one folder whose files may be hashed.
#[derive(Clone)]
pub(super) struct ArtifactFolder {
    real: PathBuf,
    /// The path as the operator wrote it, which may lead through a link.
    given: PathBuf,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Artifact {
    /// Relative to the folder, with `/` on every system.
    pub path: String,
    pub sha256: String,
}

impl ArtifactFolder {
    pub(super) fn open(path: &Path) -> Result<Self, String> {
        let real = path.join(".").canonicalize().ok().filter(|real| real.is_dir());
        let real = real.ok_or_else(|| format!("{} is not a folder", path.display()))?;
        Ok(Self { given: std::path::absolute(path).unwrap_or(real.clone()), real })
    }

    pub(super) fn hash(&self, path: &str) -> Result<Artifact, String> {
        let file = self.resolve(path).ok_or("no such file lies in the works folder")?;
        let sha256 = sha256(&file).map_err(|cause| format!("it cannot be read: {cause}"))?;
        let path = file.strip_prefix(&self.real).unwrap_or(&file).to_string_lossy();
        Ok(Artifact { path: path.replace(std::path::MAIN_SEPARATOR, "/"), sha256 })
    }

    pub(super) fn watch(&self, arguments: &Map<String, Value>) -> FileWatch {
        let (mut files, mut unseen) = (Vec::new(), arguments.values().collect::<Vec<_>>());
        while let Some(value) = unseen.pop().filter(|_| files.len() < MAX_WATCHED) {
            match value {
                Value::String(text) if text.len() <= MAX_PATH_BYTES => {
                    files.push((text.clone(), None))
                }
                Value::Array(items) => unseen.extend(items),
                Value::Object(members) => unseen.extend(members.values()),
                _ => {}
            }
        }
        FileWatch { folder: self.clone(), files }
    }

    /// A path that is spelled to lead outside is not even looked up, and a link that does is
    /// answered like a missing file.
    fn resolve(&self, path: &str) -> Option<PathBuf> {
        let path = Path::new(path);
        let path = [&self.real, &self.given]
            .iter()
            .find_map(|top| path.strip_prefix(top).ok())
            .unwrap_or(path);
        let stays =
            path.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir));
        let file = stays.then(|| self.real.join(path))?.canonicalize().ok()?;
        (file.starts_with(&self.real) && file.is_file()).then_some(file)
    }

    fn stamp(&self, path: &str) -> Option<Stamp> {
        let file = self.resolve(path)?.metadata().ok()?;
        Some((file.modified().ok()?, file.len()))
    }
}

type Stamp = (SystemTime, u64);

/// A call wrote a file if its arguments name it, and it changed while the call ran.
pub(super) struct FileWatch {
    folder: ArtifactFolder,
    files: Vec<(String, Option<Stamp>)>,
}

impl FileWatch {
    pub(super) fn before(mut self) -> Self {
        self.files.iter_mut().for_each(|(path, stamp)| *stamp = self.folder.stamp(path));
        self
    }

    pub(super) fn written(self) -> Vec<Artifact> {
        let changed = self.files.iter().filter(|(path, before)| self.folder.stamp(path) != *before);
        changed.filter_map(|(path, _)| self.folder.hash(path).ok()).collect()
    }
}

fn sha256(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 1 GiB"));
    }
    let (mut file, mut digest) = (file.take(MAX_FILE_BYTES), Context::new(&SHA256));
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(digest.finish())),
            read => digest.update(&buffer[..read]),
        }
    }
}
