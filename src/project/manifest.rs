//! What a crate's `Cargo.toml` says of its layout. The file is the user's, so it is only read.

use std::fs;
use std::path::{Path, PathBuf};

use mcpgen_host::internal::Failure;
use toml_edit::{DocumentMut, InlineTable, Item};

use super::name::snake_case;
use super::paths::{relative, resolved};
use super::place::{Place, read_manifest, unreadable};
use super::scaffold::{fill, quoted};
use super::{GENERATED, Libraries, vendor};

const RUNTIME: &str = "mcpgen-runtime";
const GENERATED_MANIFEST: &str = include_str!("../../templates/generated.toml.tmpl");

/// The keys of a dependency that say where it comes from.
const SOURCE_KEYS: &[&str] = &["git", "rev", "tag", "branch", "path", "version", "registry"];

pub(super) struct Manifest {
    pub text: String,
    dependencies: Vec<Dependency>,
}

struct Dependency {
    package: String,
    source: InlineTable,
    /// Where its `path` leads.
    folder: Option<PathBuf>,
}

impl Manifest {
    pub(super) fn read(place: &Place) -> Result<Self, Failure> {
        let path = place.folder().join("Cargo.toml");
        Self::parse(fs::read_to_string(&path).map_err(|cause| unreadable(&path, cause))?, place)
    }

    pub(super) fn parse(text: String, place: &Place) -> Result<Self, Failure> {
        let folder = place.folder();
        let own: DocumentMut =
            text.parse().map_err(|cause| unreadable(&folder.join("Cargo.toml"), cause))?;
        let root = read_manifest(&place.root)?;
        let inherited = |key| root.as_ref()?.get("workspace")?.get("dependencies")?.get(key);
        let listed = own.get("dependencies").and_then(Item::as_table_like);
        let dependencies = listed.into_iter().flat_map(|table| table.iter()).map(|(key, item)| {
            match item.get("workspace").and_then(|_| inherited(key)) {
                Some(item) => Dependency::new(key, item, &place.root),
                None => Dependency::new(key, item, &folder),
            }
        });
        Ok(Self { dependencies: dependencies.collect(), text })
    }

    /// The package of generated code. A crate of 0.1 has none: that code is its own library.
    pub(super) fn api_package(&self, place: &Place) -> Option<&str> {
        let api = [GENERATED, "api"].iter().find_map(|it| self.at(&place.folder().join(it)));
        api.map(|api| api.package.as_str())
    }

    pub(super) fn has_runtime_from_git(&self) -> bool {
        self.runtime().is_some_and(|runtime| runtime.source.contains_key("git"))
    }

    /// Where the crate gets the libraries, if a new crate can name the same.
    pub(super) fn libraries(&self) -> Option<Libraries> {
        let Dependency { source, folder, .. } = self.runtime()?;
        let text = |key| Some(source.get(key)?.as_str()?.to_owned());
        match folder {
            Some(folder) => Some(Libraries::Checkout(folder.parent()?.to_owned())),
            None => Some(Libraries::Git { url: text("git")?, revision: text("rev")? }),
        }
    }

    /// The manifest in `src/generated/`. It takes the runtime from wherever this one does.
    pub(super) fn of_generated_code(
        &self,
        place: &Place,
    ) -> Result<Option<(String, String)>, Failure> {
        let folder = place.folder().join(GENERATED);
        let Some(api) = self.at(&folder) else { return Ok(None) };
        let runtime = self.runtime().ok_or_else(|| {
            Failure::failed(format!(
                "{} must have {RUNTIME} under [dependencies], so that {GENERATED} can use the same",
                place.folder().join("Cargo.toml").display()
            ))
        })?;
        let mut source = runtime.source.clone();
        let is_relative = |path: &str| Path::new(path).is_relative();
        if let Some(target) = &runtime.folder
            && source.get("path").and_then(|path| path.as_str()).is_some_and(is_relative)
        {
            source.insert("path", relative(target, &folder).into());
        }
        let text = fill(GENERATED_MANIFEST, |key| match key {
            "package" => quoted(&api.package),
            "api" => snake_case(&api.package),
            _ => source.to_string(),
        });
        Ok(Some(("Cargo.toml".to_owned(), text)))
    }

    /// The copy that the crate uses, anywhere in its workspace, as a path from the root.
    pub(super) fn copy_of_libraries(&self, place: &Place) -> Option<PathBuf> {
        if let Some(Libraries::Checkout(folder)) = self.libraries()
            && let Ok(copy) = folder.strip_prefix(resolved(&place.root))
            && copy.ends_with(vendor::FOLDER)
        {
            return Some(copy.to_owned());
        }
        let has_own = self.text.contains(&format!("\"{}/", vendor::FOLDER));
        has_own.then(|| place.within.join(vendor::FOLDER))
    }

    fn runtime(&self) -> Option<&Dependency> {
        self.dependencies.iter().find(|dependency| dependency.package == RUNTIME)
    }

    fn at(&self, folder: &Path) -> Option<&Dependency> {
        let folder = Some(resolved(folder));
        self.dependencies.iter().find(|dependency| dependency.folder == folder)
    }
}

impl Dependency {
    /// `base` is the folder of the manifest that holds `item`.
    fn new(key: &str, item: &Item, base: &Path) -> Self {
        let text = |key: &str| item.get(key)?.as_str();
        let keys = SOURCE_KEYS.iter().filter_map(|&key| Some((key, text(key)?)));
        Self {
            package: text("package").unwrap_or(key).to_owned(),
            source: keys.chain(item.as_str().map(|version| ("version", version))).collect(),
            folder: text("path").map(|path| resolved(&base.join(path))),
        }
    }
}
