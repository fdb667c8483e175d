//! A generated crate on disk. Each of its files is either ours to rewrite or the user's.

mod changes;
mod name;
mod scaffold;
mod vendor;

use std::fs;
use std::path::{Path, PathBuf};

use mcpgen_catalog::{Catalog, LOCK_FILE};
use mcpgen_codegen::{Warning, emit};
use mcpgen_config::CONFIG_FILE;
use mcpgen_host::internal::Failure;

use self::changes::Changes;
pub(crate) use self::name::CrateName;
pub(crate) use self::scaffold::{Scaffold, Source};
pub(crate) use self::vendor::checkout;

const GENERATED: &str = "src/generated";

/// What generated files say in their first line.
const MARK: &str = "@generated";

/// A folder with only these is as good as empty.
const HARMLESS: &[&str] = &[".git", ".DS_Store", "Thumbs.db"];

pub(crate) struct Project {
    folder: PathBuf,
}

pub(crate) struct Written {
    pub is_new: bool,
    pub changed_files: usize,
    pub warnings: Vec<Warning>,
    pub typed_fields: usize,
    pub described_fields: usize,
}

pub(crate) fn is_ours(folder: &Path) -> bool {
    folder.join(LOCK_FILE).is_file()
        || folder.join(CONFIG_FILE).is_file()
        || has_build_script(folder)
}

fn has_build_script(folder: &Path) -> bool {
    fs::read_to_string(folder.join("build.rs")).is_ok_and(|text| text.contains("mcpgen_codegen"))
}

impl Project {
    /// Refuses a folder that holds something else.
    pub(crate) fn open(folder: PathBuf) -> Result<Self, Failure> {
        let refuse = |reason: String| {
            Err(Failure::usage(format!("{} {reason}; choose another with --out", folder.display())))
        };
        if folder.exists() && !is_ours(&folder) {
            let entries = match fs::read_dir(&folder) {
                Ok(entries) => entries,
                Err(cause) => return refuse(format!("cannot be used as a folder: {cause}")),
            };
            let mut names = entries.flatten().map(|entry| entry.file_name());
            if names.any(|name| !HARMLESS.iter().any(|harmless| name == *harmless)) {
                return refuse(format!("is not empty, and has no {LOCK_FILE} that makes it ours"));
            }
        }
        Ok(Self { folder })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Brings our files in step with the catalog, and starts the user's if there is no crate yet.
    pub(crate) fn write(
        &self,
        catalog: &Catalog,
        scaffold: &Scaffold,
        with_lock: bool,
    ) -> Result<Written, Failure> {
        let is_new = !self.folder.join("Cargo.toml").exists();
        let build_script =
            if is_new { scaffold.build_script } else { has_build_script(&self.folder) };
        let mut changes = Changes::new(&self.folder);

        let generated = emit::generate(catalog);
        if !build_script {
            self.refuse_to_overwrite(generated.files.iter().map(|(path, _)| path))?;
            changes.replace_folder(GENERATED, generated.files, is_generated);
        }
        if with_lock {
            changes.write(LOCK_FILE, catalog.to_lock().map_err(Failure::failed)?);
        }
        if is_new {
            for (path, text) in scaffold.files(&self.folder) {
                changes.write_once(path, text);
            }
        }
        if if is_new { scaffold.checkout.is_none() } else { self.uses_vendored_libraries() } {
            changes.replace_folder(vendor::FOLDER, vendor::files(build_script), vendor::is_source);
        }
        Ok(Written {
            is_new,
            changed_files: changes.apply()?,
            warnings: generated.warnings,
            typed_fields: generated.typed_fields,
            described_fields: generated.described_fields,
        })
    }

    fn uses_vendored_libraries(&self) -> bool {
        let manifest = fs::read_to_string(self.folder.join("Cargo.toml")).unwrap_or_default();
        manifest.contains(&format!("\"{}/", vendor::FOLDER))
    }

    fn refuse_to_overwrite<'a>(
        &self,
        names: impl Iterator<Item = &'a String>,
    ) -> Result<(), Failure> {
        let mut paths = names.map(|name| self.folder.join(GENERATED).join(name));
        // With a lock beside it the folder is ours, whatever was done to its files.
        if !self.folder.join(LOCK_FILE).exists()
            && let Some(path) = paths.find(|path| path.exists() && !is_generated(path))
        {
            let path = path.display();
            return Err(Failure::usage(format!("{path} was not written by mcpgen; move it away")));
        }
        Ok(())
    }
}

fn is_generated(path: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|text| text.lines().take(2).any(|line| line.contains(MARK)))
}
