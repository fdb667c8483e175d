//! Writes several files, so that a failure changes none of them.

use std::path::{Path, PathBuf};
use std::{fs, io, process};

use mcpgen_host::internal::Failure;

pub(super) fn write_all(files: &[(PathBuf, Vec<u8>)]) -> Result<(), Failure> {
    let folders = files.iter().flat_map(|(path, _)| path.ancestors().skip(1));
    let mut new_folders = Vec::from_iter(folders.filter(|folder| !folder.exists()));
    // The innermost come first.
    new_folders.sort_by(|a, b| b.cmp(a));

    let failure =
        |path: &Path, cause| Failure::failed(format!("cannot write {}: {cause}", path.display()));
    let mut drafts = files.iter();
    let drafted =
        drafts.try_for_each(|(path, bytes)| draft(path, bytes).map_err(|it| failure(path, it)));
    let written = drafted.and_then(|()| {
        let mut paths = files.iter().map(|(path, _)| path);
        paths.try_for_each(|path| fs::rename(aside(path), path).map_err(|it| failure(path, it)))
    });
    if written.is_err() {
        files.iter().for_each(|(path, _)| drop(fs::remove_file(aside(path))));
        new_folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
    written
}

fn draft(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(aside(path), bytes)
}

fn aside(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".mcpgen-{}", process::id()));
    name.into()
}
