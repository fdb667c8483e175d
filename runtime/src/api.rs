//! A backend's operations, ready to be served.

use std::fmt;

use mcpgen_catalog::{Catalog, LOCK_FILE};

use crate::{SetupError, Tool};

/// The operations of one backend. A generated crate provides its own as `api()`.
pub struct Api {
    source: Source,
    tools: Vec<Tool>,
}

enum Source {
    Lock(&'static str),
    Catalog(Box<Catalog>),
}

impl Api {
    /// Joins a lock's text with the functions generated from it, given module by module.
    pub fn new(lock: &'static str, modules: impl IntoIterator<Item = Vec<Tool>>) -> Self {
        Self { source: Source::Lock(lock), tools: modules.into_iter().flatten().collect() }
    }

    /// Serves a catalog without generated code.
    #[doc(hidden)]
    pub fn from_catalog(catalog: Catalog) -> Self {
        Self { source: Source::Catalog(Box::new(catalog)), tools: Vec::new() }
    }

    pub(crate) fn open(self) -> Result<(Catalog, Vec<Tool>), SetupError> {
        let catalog = match self.source {
            Source::Catalog(catalog) => *catalog,
            Source::Lock(lock) => Catalog::from_lock(lock)
                .map_err(|cause| SetupError::new(format!("{LOCK_FILE}: {cause}")))?,
        };
        Ok((catalog, self.tools))
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").field("tools", &self.tools).finish_non_exhaustive()
    }
}
