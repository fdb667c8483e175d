//! Which workspace a crate's folder belongs to.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mcpgen_host::internal::Failure;
use toml_edit::DocumentMut;

use super::paths::resolved;
use super::workspace;

pub(super) struct Place {
    /// The root of the workspace, which may be the crate's own folder. Nothing outside it is written.
    pub root: PathBuf,
    /// The way from there to the crate.
    pub within: PathBuf,
}

impl Place {
    /// Looks upwards for a workspace, as Cargo does.
    pub(super) fn of(folder: &Path) -> Result<Self, Failure> {
        let full = resolved(folder);
        let is_new = !full.join("Cargo.toml").exists();
        for root in full.ancestors() {
            if is_new && is_build_output(root) {
                break;
            }
            let Some(manifest) = read_manifest(root)? else { continue };
            let within = full.strip_prefix(root).unwrap_or(&full);
            if !manifest.contains_key("workspace") || workspace::excludes(&manifest, within) {
                continue;
            }
            // What is not committed must not be named by a manifest that is.
            if root == full || (is_new && is_ignored(&full, root) && !is_ignored(root, root)) {
                break;
            }
            return Ok(Self { root: root.to_owned(), within: within.to_owned() });
        }
        Ok(Self { root: folder.to_owned(), within: PathBuf::new() })
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.root.join(&self.within)
    }

    /// Whether the workspace is larger than the crate.
    pub(super) fn is_member(&self) -> bool {
        !self.within.as_os_str().is_empty()
    }
}

pub(super) fn read_manifest(folder: &Path) -> Result<Option<DocumentMut>, Failure> {
    let path = folder.join("Cargo.toml");
    if !path.is_file() {
        return Ok(None);
    }
    let text = fs::read_to_string(&path).map_err(|cause| unreadable(&path, cause))?;
    text.parse().map(Some).map_err(|cause| unreadable(&path, cause))
}

pub(super) fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::failed(format!("cannot read {}, so no file was changed: {cause}", path.display()))
}

/// Cargo tags a target folder only if it made that folder itself.
fn is_build_output(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").is_file()
        || (folder.ends_with("target") && folder.with_file_name("Cargo.toml").is_file())
}

/// Whether Git ignores a manifest in this folder. Without Git or a repository, nothing is ignored.
pub(super) fn is_ignored(folder: &Path, root: &Path) -> bool {
    let mut git = Command::new("git");
    git.args(["check-ignore", "--quiet", "--"]).arg(folder.join("Cargo.toml"));
    git.current_dir(root).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
}
