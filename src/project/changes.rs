//! Changing many files so that either all change or none does.

use std::path::{Path, PathBuf};
use std::{fs, io};

use mcpgen_host::internal::Failure;

pub(super) struct Changes<'a> {
    root: &'a Path,
    /// A file's new text, or nothing to remove it.
    files: Vec<(PathBuf, Option<String>)>,
}

/// How to take back one step.
enum Undo {
    RemoveFolder(PathBuf),
    RemoveFile(PathBuf),
    Restore { kept: PathBuf, path: PathBuf },
}

impl<'a> Changes<'a> {
    pub(super) fn new(root: &'a Path) -> Self {
        Self { root, files: Vec::new() }
    }

    /// A file that would not change is left alone, so that Cargo does not rebuild. Line ends do
    /// not count, since Git may have converted them.
    pub(super) fn write(&mut self, path: impl AsRef<Path>, text: String) {
        let path = self.root.join(path);
        if !fs::read_to_string(&path).is_ok_and(|present| present.lines().eq(text.lines())) {
            self.files.push((path, Some(text)));
        }
    }

    pub(super) fn write_once(&mut self, path: &str, text: String) {
        if self.root.join(path).symlink_metadata().is_err() {
            self.write(path, text);
        }
    }

    /// Writes these files, and removes the folder's others that are ours.
    pub(super) fn replace_folder(
        &mut self,
        folder: &str,
        files: Vec<(String, String)>,
        is_ours: fn(&Path) -> bool,
    ) {
        let folder = Path::new(folder);
        let mut stale = files_under(&self.root.join(folder));
        for (name, text) in files {
            stale.retain(|path| *path != self.root.join(folder).join(&name));
            self.write(folder.join(name), text);
        }
        self.files.extend(stale.into_iter().filter(|path| is_ours(path)).map(|path| (path, None)));
    }

    /// Returns how many files changed.
    pub(super) fn apply(self) -> Result<usize, Failure> {
        let mut steps = Vec::new();
        let outcome = self.stage(&mut steps).and_then(|()| self.swap(&mut steps));
        for step in steps.into_iter().rev() {
            // Nothing more can be done about a step that cannot be cleaned up.
            let _ = match (step, outcome.is_ok()) {
                (Undo::Restore { kept, .. }, true) => fs::remove_file(kept),
                (_, true) => Ok(()),
                (Undo::Restore { kept, path }, false) => fs::rename(kept, path),
                (Undo::RemoveFile(path), false) => fs::remove_file(path),
                (Undo::RemoveFolder(path), false) => fs::remove_dir(path),
            };
        }
        outcome.map(|()| self.files.len())
    }

    /// Does everything that needs room on the disk, without touching any present file.
    fn stage(&self, steps: &mut Vec<Undo>) -> Result<(), Failure> {
        for (path, text) in &self.files {
            let Some(text) = text else { continue };
            let missing = path
                .ancestors()
                .skip(1)
                .take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
            for folder in missing.collect::<Vec<_>>().into_iter().rev() {
                // `a/../b` names a folder that exists as soon as `a` does.
                if !folder.exists() {
                    fs::create_dir(folder).map_err(failure(folder))?;
                    steps.push(Undo::RemoveFolder(folder.to_owned()));
                }
            }
            steps.push(Undo::RemoveFile(beside(path, "new")));
            fs::write(beside(path, "new"), text).map_err(failure(path))?;
        }
        Ok(())
    }

    fn swap(&self, steps: &mut Vec<Undo>) -> Result<(), Failure> {
        for (path, text) in &self.files {
            if path.is_dir() {
                return Err(failure(path)(io::ErrorKind::IsADirectory.into()));
            }
            if path.exists() {
                fs::rename(path, beside(path, "old")).map_err(failure(path))?;
                steps.push(Undo::Restore { kept: beside(path, "old"), path: path.clone() });
            }
            if text.is_some() {
                fs::rename(beside(path, "new"), path).map_err(failure(path))?;
                steps.push(Undo::RemoveFile(path.clone()));
            }
        }
        Ok(())
    }
}

fn beside(path: &Path, ending: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.mcpgen-{ending}"))
}

fn failure(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |cause| {
        Failure::failed(format!("cannot write {}: {cause}; no file was changed", path.display()))
    }
}

/// Links are not followed, so nothing outside the folder is ever removed.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .flat_map(|entry| match entry.file_type() {
            Ok(kind) if kind.is_dir() => files_under(&entry.path()),
            Ok(kind) if kind.is_file() => vec![entry.path()],
            _ => Vec::new(),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_half_way_takes_back_every_step() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        fs::write(root.join("first"), "before").unwrap();
        fs::create_dir(root.join("last")).unwrap();

        let mut changes = Changes::new(root);
        for path in ["first", "new/deep/file", "last"] {
            changes.write(path, "after".into());
        }
        assert!(changes.apply().is_err());
        assert_eq!(files_under(root), [root.join("first")]);
        assert_eq!(fs::read_to_string(root.join("first")).unwrap(), "before");
        assert!(!root.join("new").exists());
    }
}
