//! Generating from a build script.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use mcpgen_catalog::{Catalog, Edition, LOCK_FILE};
use mcpgen_config::{CONFIG_FILE, Config};

use crate::configured::{TOKEN_VARIABLES, configured_origin, configured_pull, read_lock};
use crate::emit;
use crate::filter::OperationFilter;
use crate::source::{Origin, Pulled};
use crate::warning::Printable;

/// Generates `mcpgen.rs` into `OUT_DIR`, and writes nowhere else.
///
/// It reads the package's `mcpgen.lock.json`, unless a pull is asked for: by [`url`](Self::url),
/// by [`spec`](Self::spec), or by setting `MCPGEN_PULL`, which pulls the `[source]` of
/// `mcpgen.toml`. `MCPGEN_OFFLINE` rules out any request. Either way the file's `include` and
/// `exclude` hold, and a pull applies its `overlays`.
///
/// ```no_run
/// fn main() -> Result<(), mcpgen_codegen::BuildError> {
///     mcpgen_codegen::Build::new().run()
/// }
/// ```
#[derive(Default)]
#[must_use]
pub struct Build {
    origin: Option<Origin>,
    folder: PathBuf,
    edition: Option<u32>,
}

/// Why a build script failed. It prints as plain text when `main` returns it.
#[derive(thiserror::Error)]
#[error("{0}")]
pub struct BuildError(String);

impl Build {
    /// Generates from the committed lock.
    pub fn new() -> Self {
        Self::default()
    }

    /// Pulls from a deployment each time the script runs. If it is unreachable, the build warns
    /// and uses the lock; if it refuses the credential or sends something unreadable, it fails.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.origin = Some(Origin::Url(url.into()));
        self
    }

    /// Reads a description on disk, again whenever it changes.
    pub fn spec(mut self, path: impl Into<PathBuf>) -> Self {
        self.origin = Some(Origin::File(path.into()));
        self
    }

    /// Where the lock and `mcpgen.toml` are, if not beside `Cargo.toml`.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = folder.into();
        self
    }

    /// The rules that shape the types, for a package with no lock to record them. The default is 1,
    /// the rules of mcpgen 0.1, so that a newer mcpgen changes no signature. A lock of another
    /// edition fails the build.
    pub fn edition(mut self, edition: u32) -> Self {
        self.edition = Some(edition);
        self
    }

    /// Generates the code, and tells Cargo what it depends on.
    pub fn run(self) -> Result<(), BuildError> {
        self.generate().map_err(|cause| BuildError(cause.to_string()))
    }

    fn generate(self) -> Result<(), Box<dyn Error>> {
        let out = env::var_os("OUT_DIR").ok_or("OUT_DIR is not set; call this from build.rs")?;
        let catalog = self.catalog()?;
        let files = emit::generate_single_file(&catalog).files;
        for (name, text) in files.into_iter().chain([(LOCK_FILE.to_owned(), catalog.to_lock()?)]) {
            let path = Path::new(&out).join(name);
            if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
                fs::write(&path, text)
                    .map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
            }
        }
        Ok(())
    }

    fn catalog(self) -> Result<Catalog, Box<dyn Error>> {
        watch_file(&self.folder.join(CONFIG_FILE));
        let config = Config::in_folder(&self.folder)?;
        let filter = OperationFilter::of(&config);
        let narrowed = |mut lock| {
            filter.narrow(&mut lock);
            lock
        };
        let lock = read_lock(&self.folder)?;
        let lock_path = self.folder.join(LOCK_FILE);
        watch_file(&lock_path);
        let edition = edition(self.edition, lock.as_ref())?;
        let no_lock = |reason: &dyn fmt::Display| {
            format!("{reason}, and there is no {}; `mcpgen pull` writes one", lock_path.display())
        };

        let (requested, offline) = (is_on("MCPGEN_PULL"), is_on("MCPGEN_OFFLINE"));
        if self.origin.is_none() && !requested {
            return Ok(narrowed(lock.ok_or_else(|| no_lock(&"no pull was asked for"))?));
        }
        let origin = match self.origin {
            Some(origin) => origin,
            None => configured_origin(&config)?
                .ok_or("MCPGEN_PULL is set, and mcpgen.toml has no [source] to pull")?,
        };
        if offline && matches!(origin, Origin::Url(_)) {
            return Ok(narrowed(lock.ok_or_else(|| no_lock(&"MCPGEN_OFFLINE is set"))?));
        }
        TOKEN_VARIABLES.into_iter().for_each(watch_variable);

        let mut pull = configured_pull(origin, &config)?;
        pull.allow_remote_refs &= !offline;
        (pull.previous, pull.edition) = (lock, Some(edition));
        match pull.run() {
            Ok(mut pulled) => {
                filter.apply(&mut pulled);
                if let Some(previous) = &pull.previous {
                    emit::keep_meanings(previous, &mut pulled.catalog);
                }
                pulled.files.iter().for_each(|file| watch_file(file));
                pulled.warnings.iter().for_each(warn);
                if self.edition.is_none() {
                    offer_upgrade(&pulled, pull.previous.is_some());
                }
                if pull.previous.is_some_and(|lock| lock != pulled.catalog) {
                    warn(format_args!(
                        "the backend differs from {LOCK_FILE}; `mcpgen pull` updates it"
                    ));
                }
                Ok(pulled.catalog)
            }
            Err(cause) if cause.is_unreachable() => {
                let lock = pull.previous.ok_or_else(|| no_lock(&cause))?;
                warn(format_args!("using {LOCK_FILE}, since the pull failed: {cause}"));
                Ok(narrowed(lock))
            }
            Err(cause) => Err(cause.into()),
        }
    }
}

fn edition(stated: Option<u32>, lock: Option<&Catalog>) -> Result<Edition, Box<dyn Error>> {
    match (stated.map(Edition::try_from).transpose()?, lock.map(|lock| lock.edition)) {
        (Some(stated), Some(locked)) if stated != locked => Err(format!(
            "build.rs asks for edition {stated}, and {LOCK_FILE} has {locked}; \
             remove `.edition({stated})`, and upgrade with `mcpgen pull --upgrade`"
        )
        .into()),
        (stated, locked) => Ok(stated.or(locked).unwrap_or(Edition::FIRST)),
    }
}

fn offer_upgrade(pulled: &Pulled, has_lock: bool) {
    let step = if has_lock {
        "`mcpgen pull --upgrade`".to_owned()
    } else {
        format!("`.edition({})` in build.rs", Edition::NEWEST)
    };
    for gain in pulled.gains() {
        warn(format_args!("{step} changes Rust signatures so that {gain}"));
    }
}

fn is_on(variable: &str) -> bool {
    watch_variable(variable);
    env::var(variable).is_ok_and(|value| {
        !matches!(value.trim().to_lowercase().as_str(), "" | "0" | "false" | "no" | "off")
    })
}

fn watch_variable(name: &str) {
    println!("cargo::rerun-if-env-changed={name}");
}

/// Cargo would run the script on every build for a file that is missing.
fn watch_file(path: &Path) {
    if path.exists() {
        println!("cargo::rerun-if-changed={}", Printable(&path.to_string_lossy()));
    }
}

fn warn(message: impl fmt::Display) {
    println!("cargo::warning={}", Printable(&message.to_string()));
}

impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Build {
    /// A URL may hold a credential.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Build").field("folder", &self.folder).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_that_pulls_keeps_the_constructors_of_its_lock() {
        let folder = tempfile::tempdir().unwrap();
        let spec = folder.path().join("api.yaml");
        let pull = |names: [&str; 2]| {
            let [a, b] = names.map(|name| format!("{{name: {name}, in: query, required: true}}"));
            let paths = format!("{{/a: {{get: {{parameters: [{a}, {b}]}}}}}}");
            fs::write(&spec, format!("openapi: 3.1.0\npaths: {paths}")).unwrap();
            Build::new().folder(folder.path()).spec(&spec).catalog().unwrap()
        };
        fs::write(folder.path().join(LOCK_FILE), pull(["x", "y"]).to_lock().unwrap()).unwrap();
        let code = emit::generate_single_file(&pull(["y", "x"])).files.remove(0).1;
        assert!(code.contains("fn new(x: Value, y: Value)"), "{code}");
    }

    #[test]
    fn a_script_has_the_edition_of_its_lock_or_the_one_that_it_states_or_the_first() {
        let folder = tempfile::tempdir().unwrap();
        let spec = folder.path().join("api.yaml");
        fs::write(&spec, "openapi: 3.1.0\npaths: {/a: {get: {operationId: a}}}").unwrap();
        let script = || Build::new().folder(folder.path()).spec(&spec);
        let edition =
            |build: Build| build.catalog().map(|it| it.edition).map_err(|it| it.to_string());
        assert_eq!(edition(script()), Ok(Edition::FIRST));
        assert_eq!(edition(script().edition(2)), Ok(Edition::SECOND));
        assert!(edition(script().edition(99)).unwrap_err().contains("99 is not among them"));

        let lock = script().edition(2).catalog().unwrap().to_lock().unwrap();
        fs::write(folder.path().join(LOCK_FILE), lock).unwrap();
        assert_eq!(edition(script()), Ok(Edition::SECOND));
        assert!(edition(script().edition(1)).unwrap_err().contains("asks for edition 1"));
    }
}
