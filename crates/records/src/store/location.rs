//! Which database is meant.

use std::fmt;
use std::path::{Path, PathBuf};

use mcpgen_config::DatabaseUrl;

use super::DbError;
use super::db::Connection;

/// A database that this binary can speak to. It is displayed without its password.
pub struct Location {
    name: String,
    file: Option<PathBuf>,
    pub(super) connect: Connect,
}

/// Its argument says whether a missing database may be created.
type Connect = Box<dyn Fn(bool) -> Result<Box<dyn Connection>, DbError> + Send + Sync>;

impl Location {
    /// Reads a database's URL. The path of a file starts from `folder`.
    #[cfg_attr(not(feature = "sqlite"), expect(unused_variables))]
    pub fn parse(url: &str, folder: &Path) -> Result<Self, String> {
        match DatabaseUrl::parse(url) {
            Some(DatabaseUrl::Sqlite("" | ":memory:")) => {
                Err("needs a file: sqlite://state.db".into())
            }
            #[cfg(feature = "sqlite")]
            Some(DatabaseUrl::Sqlite(path)) => {
                // As in a file URL, a slash may stand before a drive: `sqlite:///C:/state.db`.
                let has_drive = |rest: &&str| cfg!(windows) && rest.get(1..2) == Some(":");
                let path = folder.join(path.strip_prefix('/').filter(has_drive).unwrap_or(path));
                let path = std::path::absolute(&path).unwrap_or(path);
                Ok(Self {
                    name: path.display().to_string(),
                    file: Some(path.clone()),
                    connect: Box::new(move |may_create| super::sqlite::connect(&path, may_create)),
                })
            }
            #[cfg(feature = "postgres")]
            Some(DatabaseUrl::Postgres(text)) => {
                let address =
                    super::postgres::Address::parse(text, &|name| std::env::var(name).ok())?;
                let name = address.name();
                Ok(Self {
                    name,
                    file: None,
                    connect: Box::new(move |_| super::postgres::connect(&address)),
                })
            }
            _ => Err("names a kind of database that this binary cannot use".into()),
        }
    }

    /// Whether servers on other machines may use it too.
    pub fn is_shared(&self) -> bool {
        self.file.is_none()
    }

    /// Whether it is a file that no server has made yet.
    pub fn is_missing(&self) -> bool {
        self.file.as_ref().is_some_and(|file| !file.exists())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
