//! Which database is meant.

use std::fmt;
use std::path::{Path, PathBuf};

use mcpgen_config::Config;

use super::Fault;
use super::db::Connection;
use crate::failure::Failure;
use crate::state_folder;

/// A database that this binary can speak to. It is displayed without its password.
pub(crate) struct Location {
    name: String,
    file: Option<PathBuf>,
    connect: Connect,
}

/// Its argument says whether a missing database may be created.
type Connect = Box<dyn Fn(bool) -> Result<Box<dyn Connection>, Fault> + Send + Sync>;

impl Location {
    /// The flag's database, or the file's, or the one in the user's state folder.
    pub(super) fn find(flag: Option<&str>, config: &Config) -> Result<Self, Failure> {
        match (flag, &config.state.url) {
            (Some(url), _) => Self::parse(url, Path::new(""))
                .map_err(|cause| Failure::usage(format!("--state {cause}"))),
            (None, Some(url)) => Self::parse(&config.text(url)?, config.folder())
                .map_err(|cause| config.error_at(url, format!("`url` {cause}")).into()),
            (None, None) => {
                let folder = state_folder::path().ok_or_else(|| {
                    Failure::usage("there is no home folder to keep state in; give --state")
                })?;
                Self::sqlite(folder.join("state.db"))
                    .map_err(|cause| Failure::usage(format!("the default database {cause}")))
            }
        }
    }

    /// Whether it is a file that no server has made yet.
    pub(crate) fn is_missing(&self) -> bool {
        self.file.as_ref().is_some_and(|file| !file.exists())
    }

    pub(super) fn connect(&self, may_create: bool) -> Result<Box<dyn Connection>, Fault> {
        (self.connect)(may_create)
    }

    fn parse(url: &str, folder: &Path) -> Result<Self, String> {
        match url.trim().split_once("://") {
            Some(("sqlite", "" | ":memory:")) => Err("needs a file: sqlite://state.db".into()),
            Some(("sqlite", path)) => Self::sqlite(folder.join(path)),
            Some(("postgres" | "postgresql", _)) => Self::postgres(url.trim()),
            _ => Err("must be sqlite://FILE or postgres://USER:PASSWORD@HOST/DATABASE".into()),
        }
    }

    #[cfg(feature = "sqlite")]
    fn sqlite(path: PathBuf) -> Result<Self, String> {
        let path = std::path::absolute(&path).unwrap_or(path);
        Ok(Self {
            name: path.display().to_string(),
            file: Some(path.clone()),
            connect: Box::new(move |may_create| super::sqlite::connect(&path, may_create)),
        })
    }

    #[cfg(not(feature = "sqlite"))]
    fn sqlite(_: PathBuf) -> Result<Self, String> {
        Err(crate::failure::lacks("sqlite"))
    }

    #[cfg(feature = "postgres")]
    fn postgres(url: &str) -> Result<Self, String> {
        let address = super::postgres::Address::parse(url)?;
        Ok(Self { name: address.name(), file: None, connect: Box::new(move |_| address.connect()) })
    }

    #[cfg(not(feature = "postgres"))]
    fn postgres(_: &str) -> Result<Self, String> {
        Err(crate::failure::lacks("postgres"))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
