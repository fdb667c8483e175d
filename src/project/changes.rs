//! Which of a crate's files have to change.

use std::fs;
use std::path::{Path, PathBuf};

use mcpgen_host::internal::Failure;

use super::update::{self, Change};

pub(super) struct Changes<'a> {
    root: &'a Path,
    files: Vec<Change>,
}

impl<'a> Changes<'a> {
    pub(super) fn new(root: &'a Path) -> Self {
        Self { root, files: Vec::new() }
    }

    /// A file that would not change is left alone, so that Cargo does not rebuild. Line ends do
    /// not count, since Git may have converted them.
    pub(super) fn write(&mut self, path: impl AsRef<Path>, text: String) {
        let (present, path) = (fs::read_to_string(self.root.join(&path)), path.as_ref().to_owned());
        if !present.is_ok_and(|present| present.lines().eq(text.lines())) {
            self.files.push((path, Some(text)));
        }
    }

    pub(super) fn write_once(&mut self, path: PathBuf, text: String) {
        if self.root.join(&path).symlink_metadata().is_err() {
            self.write(path, text);
        }
    }

    /// Writes these files, and removes every other file in the folder for which `is_ours` holds.
    pub(super) fn replace_folder(
        &mut self,
        folder: &Path,
        files: &[(String, String)],
        is_ours: fn(&Path) -> bool,
    ) {
        let mut stale = files_under(&self.root.join(folder));
        for (name, text) in files {
            stale.retain(|path| *path != self.root.join(folder).join(name));
            self.write(folder.join(name), text.clone());
        }
        let stale = stale.iter().filter(|path| is_ours(path));
        let within = stale.filter_map(|path| path.strip_prefix(self.root).ok());
        self.files.extend(within.map(|path| (path.to_owned(), None)));
    }

    pub(super) fn len(&self) -> usize {
        self.files.len()
    }

    pub(super) fn touches_a_manifest(&self) -> bool {
        self.files.iter().any(|(path, _)| path.ends_with("Cargo.toml"))
    }

    /// A line for each file that is not as it should be.
    pub(super) fn in_words(&self) -> Vec<String> {
        let line = |(path, text): &Change| {
            let path = self.root.join(path);
            let state = match text {
                None => "extra",
                Some(_) if path.exists() => "differs",
                Some(_) => "missing",
            };
            format!("{state:7}  {}", path.display())
        };
        self.files.iter().map(line).collect()
    }

    /// Makes the changes in the order in which they were given, and returns how many there were.
    pub(super) fn apply(self) -> Result<usize, Failure> {
        update::apply(self.root, &self.files).map(|()| self.files.len())
    }
}

/// Links are not followed, so nothing outside the folder is ever removed.
pub(super) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .flat_map(|entry| match entry.file_type() {
            Ok(kind) if kind.is_dir() => files_under(&entry.path()),
            Ok(kind) if kind.is_file() => vec![entry.path()],
            _ => Vec::new(),
        })
        .collect()
}
