//! A backend's operations, ready to be served.

use std::fmt;

use mcpgen_catalog::{Catalog, LOCK_FILE};

use crate::{SetupError, Tool};

/// The operations of one backend. A generated crate provides its own as `api()`.
pub struct Api {
    /// Or why the lock is unreadable, which is reported when a server is built.
    catalog: Result<Catalog, SetupError>,
    is_locked: bool,
    tools: Vec<Tool>,
}

impl Api {
    /// Joins a lock's text with the functions generated from it, given module by module.
    pub fn new(lock: &'static str, modules: impl IntoIterator<Item = Vec<Tool>>) -> Self {
        let catalog = Catalog::from_static_lock(lock)
            .map_err(|cause| SetupError::new(format!("{LOCK_FILE}: {cause}")));
        Self { catalog, is_locked: true, tools: modules.into_iter().flatten().collect() }
    }

    /// Serves a catalog without generated code.
    #[doc(hidden)]
    pub fn from_catalog(catalog: Catalog, is_locked: bool) -> Self {
        Self { catalog: Ok(catalog), is_locked, tools: Vec::new() }
    }

    #[doc(hidden)]
    pub fn catalog(&self) -> Result<&Catalog, SetupError> {
        self.catalog.as_ref().map_err(SetupError::clone)
    }

    #[doc(hidden)]
    pub fn is_locked(&self) -> bool {
        self.is_locked
    }

    pub(crate) fn open(self) -> Result<(Catalog, Vec<Tool>), SetupError> {
        Ok((self.catalog?, self.tools))
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").field("tools", &self.tools).finish_non_exhaustive()
    }
}
