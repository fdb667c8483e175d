//! Generating from a build script.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use mcpgen_catalog::{Catalog, LOCK_FILE};
use mcpgen_config::{CONFIG_FILE, Config};

use crate::configured::{self, TOKEN_VARIABLES, read_lock};
use crate::source::Origin;
use crate::warning::Printable;
use crate::{Filter, emit};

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
}

/// Why a build script failed. It prints as plain text when `main` returns it.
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

    /// Generates the code, and tells Cargo what it depends on.
    pub fn run(self) -> Result<(), BuildError> {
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

    fn catalog(self) -> Result<Catalog, BuildError> {
        watch_file(&self.folder.join(CONFIG_FILE));
        let config = Config::in_folder(&self.folder)?.unwrap_or_default();
        let filter = Filter::of(&config);
        let narrowed = |mut lock| {
            filter.narrow(&mut lock);
            lock
        };
        let lock = read_lock(&self.folder)?;
        let lock_path = self.folder.join(LOCK_FILE);
        watch_file(&lock_path);
        let no_lock = |reason: &dyn fmt::Display| {
            format!("{reason}, and there is no {}; `mcpgen pull` writes one", lock_path.display())
        };

        let (requested, offline) = (is_on("MCPGEN_PULL"), is_on("MCPGEN_OFFLINE"));
        if self.origin.is_none() && !requested {
            return Ok(narrowed(lock.ok_or_else(|| no_lock(&"no pull was asked for"))?));
        }
        let origin = match self.origin {
            Some(origin) => origin,
            None => configured::origin(&config)?
                .ok_or("MCPGEN_PULL is set, and mcpgen.toml has no [source] to pull")?,
        };
        if offline && matches!(origin, Origin::Url(_)) {
            return Ok(narrowed(lock.ok_or_else(|| no_lock(&"MCPGEN_OFFLINE is set"))?));
        }
        TOKEN_VARIABLES.into_iter().for_each(watch_variable);

        let mut pull = configured::pull(origin, &config)?;
        pull.allow_remote_refs &= !offline;
        pull.previous = lock;
        match pull.run() {
            Ok(mut pulled) => {
                filter.apply(&mut pulled);
                pulled.files.iter().for_each(|file| watch_file(file));
                pulled.warnings.iter().for_each(warn);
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

macro_rules! build_error_from {
    ($($cause:ty),*) => {$(
        #[doc(hidden)]
        impl From<$cause> for BuildError {
            fn from(cause: $cause) -> Self {
                Self(cause.to_string())
            }
        }
    )*};
}

build_error_from!(
    &str,
    String,
    serde_json::Error,
    mcpgen_config::ConfigError,
    crate::source::PullError
);

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BuildError {}

impl fmt::Debug for Build {
    /// A URL may hold a credential.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Build").field("folder", &self.folder).finish_non_exhaustive()
    }
}
