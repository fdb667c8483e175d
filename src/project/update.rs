//! Changing many files so that either all change or none does, even if the process is killed.
//!
//! A list of the files is written first, and then each new text beside its file. Renaming the list
//! decides that the update will happen. After that only renames are left, which whoever finds the
//! list can finish. No file is ever missing or half written.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use mcpgen_host::internal::Failure;
use signal_hook::consts::TERM_SIGNALS;

/// The names of the list, before and after the decision.
const PREPARING: &str = ".mcpgen-preparing";
const DECIDED: &str = ".mcpgen-decided";

/// A path within the crate or its workspace, and the file's new text, or nothing to remove it.
pub(super) type Change = (PathBuf, Option<String>);

struct Update<'a> {
    root: &'a Path,
    /// Each path within the root, and whether its file is removed.
    steps: Vec<(PathBuf, bool)>,
}

/// Makes the changes in their order. The caller holds the folder's lock.
pub(super) fn apply(root: &Path, changes: &[Change]) -> Result<(), Failure> {
    if changes.is_empty() {
        return Ok(());
    }
    let update = Update::new(root, changes);
    let outcome = update.prepare(changes).and_then(|()| update.carry_out());
    update.clean_up();
    outcome
}

/// Whether an update of this folder was begun, and has not ended.
pub(crate) fn is_open(root: &Path) -> bool {
    [PREPARING, DECIDED].iter().any(|list| root.join(list).exists())
}

/// Finishes an update that was decided, and clears away one that was not. The caller holds the
/// folder's lock, so the process that began it is gone.
pub(super) fn recover(root: &Path) -> Result<(), Failure> {
    if !is_open(root) {
        return Ok(());
    }
    let list = fs::read(root.join(DECIDED)).or_else(|_| fs::read(root.join(PREPARING)));
    // Nothing was done yet for a list that is cut short.
    let mut steps: Vec<(PathBuf, bool)> =
        serde_json::from_slice(&list.unwrap_or_default()).unwrap_or_default();
    steps.retain(|(path, _)| path.components().all(|part| matches!(part, Component::Normal(_))));
    let update = Update { root, steps };
    if let Some(begun) = modified(&root.join(DECIDED)) {
        eprintln!("note: finishing an update of {} that was interrupted", root.display());
        for (path, removes) in update.paths() {
            let (new, was_edited) = (beside(&path, "new"), modified(&path) > Some(begun));
            if was_edited || !(removes || new.exists()) {
                continue;
            }
            // Cargo may have built since, and goes by the time of a file.
            let file = File::options().write(true).open(new);
            let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
            take_step(&path, removes).map_err(|cause| {
                Failure::failed(format!("cannot write {}: {cause}", path.display()))
            })?;
        }
    }
    update.clean_up();
    Ok(())
}

impl<'a> Update<'a> {
    fn new(root: &'a Path, changes: &[Change]) -> Self {
        let steps = changes.iter().map(|(path, text)| (path.clone(), text.is_none())).collect();
        Self { root, steps }
    }

    /// Does everything that needs room on the disk, without touching any present file.
    fn prepare(&self, changes: &[Change]) -> Result<(), Failure> {
        let list = serde_json::to_vec(&self.steps).map_err(io::Error::other);
        (list.and_then(|list| fs::write(self.root.join(PREPARING), list)))
            .map_err(failure(self.root))?;
        for (path, text) in changes {
            let path = self.root.join(path);
            stage(&path, text.as_deref()).map_err(failure(&path))?;
        }
        Ok(())
    }

    fn carry_out(&self) -> Result<(), Failure> {
        let (preparing, decided) = (self.root.join(PREPARING), self.root.join(DECIDED));
        fs::rename(&preparing, &decided).map_err(failure(self.root))?;
        for (done, (path, removes)) in self.paths().enumerate() {
            let Err(cause) = take_step(&path, removes) else { continue };
            // Nothing more can be done about a step that cannot be taken back.
            let _ = fs::rename(&decided, &preparing);
            for (path, _) in self.paths().take(done) {
                let _ = match beside(&path, "old") {
                    old if old.symlink_metadata().is_ok() => fs::rename(old, path),
                    _ => fs::remove_file(path),
                };
            }
            return Err(failure(&path)(cause));
        }
        Ok(())
    }

    /// The list goes last, so that this too can be finished by another.
    fn clean_up(&self) {
        for (within, _) in &self.steps {
            for ending in ["new", "old"] {
                let _ = fs::remove_file(beside(&self.root.join(within), ending));
            }
            // Only an empty folder can be removed.
            for folder in within.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty()) {
                let _ = fs::remove_dir(self.root.join(folder));
            }
        }
        for list in [PREPARING, DECIDED] {
            let _ = fs::remove_file(self.root.join(list));
        }
    }

    fn paths(&self) -> impl Iterator<Item = (PathBuf, bool)> {
        self.steps.iter().map(|(path, removes)| (self.root.join(path), *removes))
    }
}

/// Keeps the present file under a second name, and writes the new text beside it.
fn stage(path: &Path, text: Option<&str>) -> io::Result<()> {
    let old = beside(path, "old");
    let _ = fs::remove_file(&old);
    if path.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    if path.symlink_metadata().is_ok() {
        fs::hard_link(path, &old).or_else(|_| fs::copy(path, &old).map(drop))?;
    }
    let Some(text) = text else { return Ok(()) };
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let new = beside(path, "new");
    fs::write(&new, text)?;
    path.metadata().map_or(Ok(()), |present| fs::set_permissions(new, present.permissions()))
}

fn take_step(path: &Path, removes: bool) -> io::Result<()> {
    if !removes {
        return fs::rename(beside(path, "new"), path);
    }
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// Ctrl-C and its like do nothing during `work`. It is short, and the command ends after it.
pub(super) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let may_end = Arc::new(AtomicBool::new(false));
    for signal in TERM_SIGNALS {
        let _ = signal_hook::flag::register_conditional_default(*signal, may_end.clone());
    }
    let outcome = work();
    may_end.store(true, Ordering::SeqCst);
    outcome
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|file| file.modified()).ok()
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::changes::files_under;
    use super::*;

    const BEFORE: [&str; 2] = ["first: before", "gone/file: before"];
    const AFTER: [&str; 3] = ["first: after", "last: after", "new/deep/file: after"];

    fn set_up() -> (tempfile::TempDir, Vec<Change>) {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("gone")).unwrap();
        for path in ["first", "gone/file"] {
            fs::write(folder.path().join(path), "before").unwrap();
        }
        let change = |path: &str| (path.into(), (path != "gone/file").then(|| "after".into()));
        (folder, ["first", "new/deep/file", "gone/file", "last"].map(change).into())
    }

    fn contents(root: &Path) -> Vec<String> {
        let line = |path: PathBuf| {
            let name = path.strip_prefix(root).unwrap().to_string_lossy().replace('\\', "/");
            format!("{name}: {}", fs::read_to_string(&path).unwrap())
        };
        let mut lines: Vec<_> = files_under(root).into_iter().map(line).collect();
        lines.sort();
        lines
    }

    /// Stops after so many of the steps that follow the decision.
    fn decide(root: &Path, changes: &[Change], steps: usize) {
        let update = Update::new(root, changes);
        update.prepare(changes).unwrap();
        fs::rename(root.join(PREPARING), root.join(DECIDED)).unwrap();
        update.paths().take(steps).for_each(|(path, removes)| take_step(&path, removes).unwrap());
    }

    #[test]
    fn a_failure_half_way_takes_back_every_step() {
        let (folder, changes) = set_up();
        let update = Update::new(folder.path(), &changes);
        update.prepare(&changes).unwrap();
        fs::create_dir(folder.path().join("last")).unwrap();
        assert!(update.carry_out().is_err());
        update.clean_up();
        assert_eq!(contents(folder.path()), BEFORE);
        assert!(!folder.path().join("new").exists());
    }

    #[test]
    fn an_update_that_stops_after_any_step_is_cleared_away_or_finished() {
        for steps in 0..=4 {
            let (folder, changes) = set_up();
            let root = folder.path();
            Update::new(root, &changes).prepare(&changes[..steps]).unwrap();
            recover(root).unwrap();
            assert_eq!(contents(root), BEFORE);
            assert!(!root.join("new").exists());

            decide(root, &changes, steps);
            recover(root).unwrap();
            assert_eq!(contents(root), AFTER);
            assert!(!root.join("gone").exists());
        }
    }

    #[test]
    fn finishing_keeps_what_was_edited_since_and_stays_inside_the_crate() {
        let (folder, changes) = set_up();
        let root = folder.path();
        decide(root, &changes, 0);
        fs::write(root.join("last"), "edited").unwrap();
        let edited = File::options().write(true).open(root.join("last")).unwrap();
        edited.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
        recover(root).unwrap();
        let expected = [AFTER[0], "last: edited", AFTER[2]];
        assert_eq!(contents(root), expected);

        fs::write(root.join("new").join(DECIDED), r#"[["../first", true]]"#).unwrap();
        recover(&root.join("new")).unwrap();
        assert_eq!(contents(root), expected);
    }
}
