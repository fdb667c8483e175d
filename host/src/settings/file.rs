//! Which settings a generated binary runs with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcpgen_config::{CONFIG_FILE, Config, ConfigError};

use crate::failure::Failure;
use crate::flags::ServerFlags;

/// The crate's `mcpgen.toml`, as it was when the binary was built.
#[derive(Clone)]
pub(crate) struct BuiltIn {
    pub bytes: &'static [u8],
    pub folder: PathBuf,
}

/// Where a binary's settings may come from.
pub(crate) struct SettingsFiles<'a> {
    pub built_in: Option<&'a BuiltIn>,
    /// The file of `--config`.
    pub replacement: Option<&'a Path>,
    /// The file of `--add-config`.
    pub addition: Option<&'a Path>,
}

impl<'a> SettingsFiles<'a> {
    pub(crate) fn new(
        built_in: Option<&'a BuiltIn>,
        flags: &'a ServerFlags,
        addition: Option<&'a Path>,
    ) -> Self {
        Self { built_in, replacement: flags.config.as_deref(), addition }
    }

    /// The settings, and a notice for each `mcpgen.toml` that is passed over.
    pub(crate) fn load(&self) -> Result<(Config, Vec<String>), ConfigError> {
        let config = match self.addition {
            Some(path) => self.base()?.with_file(path)?,
            None => self.base()?,
        };
        let notice = |path: PathBuf| {
            format!(
                "{} is not read by this binary; pass it with --add-config to add its settings, \
                 or with --config to use only them",
                path.display()
            )
        };
        let unread = self.replacement.is_none().then(|| passed_over(&config));
        Ok((config, unread.into_iter().flatten().map(notice).collect()))
    }

    /// Does as [`load`](Self::load), but never falls back to what is built in for a file that is gone.
    pub(crate) fn rereader(
        &self,
    ) -> Arc<impl Fn() -> Result<(Config, Vec<String>), Failure> + use<>> {
        let built_in = self.built_in.cloned();
        let crate_file = self.crate_file().filter(|_| self.replacement.is_none());
        let [replacement, addition] =
            [self.replacement, self.addition].map(|it| it.map(Path::to_owned));
        Arc::new(move || {
            if let Some(file) = crate_file.as_ref().filter(|file| !file.exists()) {
                return Err(Failure::usage(format!("{} is gone; put it back", file.display())));
            }
            let (replacement, addition) = (replacement.as_deref(), addition.as_deref());
            Ok(SettingsFiles { built_in: built_in.as_ref(), replacement, addition }.load()?)
        })
    }

    /// The settings without the addition. A file that merely lies in the working folder is never
    /// read: clients start servers inside whatever project is open, and its file could send our
    /// credential elsewhere or run a command.
    pub(crate) fn base(&self) -> Result<Config, ConfigError> {
        match (self.replacement.map(Path::to_owned).or_else(|| self.crate_file()), self.built_in) {
            (Some(path), _) => Config::load(&path),
            (None, Some(BuiltIn { bytes, folder })) => {
                Config::from_bytes(bytes, &folder.join(CONFIG_FILE))
            }
            (None, None) => Ok(Config::default()),
        }
    }

    /// The crate's own file, if the binary runs from inside the crate.
    pub(crate) fn crate_file(&self) -> Option<PathBuf> {
        let folder = &self.built_in?.folder;
        let mut places = [std::env::current_dir(), std::env::current_exe()].into_iter().flatten();
        let is_inside = places.any(|place| place.starts_with(folder));
        Some(folder.join(CONFIG_FILE)).filter(|path| is_inside && path.exists())
    }
}

/// The files that an operator may take to be in use, and that say something else: the one in the
/// working folder, and the crate's if it has changed since the build.
pub(crate) fn passed_over(config: &Config) -> Vec<PathBuf> {
    let in_use = [Some(config.as_written()), config.addition()];
    let differs = |path: &&Path| {
        let Ok(other) = Config::text_of(path) else { return true };
        in_use.iter().flatten().all(|(_, text)| *text != other)
    };
    let paths = [Path::new(CONFIG_FILE), config.as_written().0].into_iter();
    paths.filter(|path| path.is_file()).filter(differs).map(Path::to_owned).collect()
}

impl std::fmt::Debug for BuiltIn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BuiltIn").field("folder", &self.folder).finish_non_exhaustive()
    }
}
