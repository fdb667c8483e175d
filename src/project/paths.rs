//! Paths as a crate's files spell them.

use std::path::{Component, Path, PathBuf};

/// A file's path relative to a folder that may not exist yet, so that the two can be moved together.
pub(super) fn relative(file: &Path, folder: &Path) -> String {
    let (file, folder) = (resolved(file), resolved(folder));
    let shared = file.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    // A root or a drive is not moved.
    if !file.components().take(shared).any(|step| matches!(step, Component::Normal(_))) {
        return file.to_string_lossy().into_owned();
    }
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let steps = up.chain(file.components().skip(shared));
    steps.map(|step| step.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// The full path without links, also of what does not exist yet. On Windows it does not start with
/// `\\?\`, which Cargo, Git and patterns cannot read.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    dunce::canonicalize(&path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolved(parent).join(name),
        // The path ends in `..`, after a folder that does not exist.
        (Some(parent), None) => resolved(parent).ancestors().take(2).last().unwrap_or(&path).into(),
        (None, _) => path.clone(),
    })
}
