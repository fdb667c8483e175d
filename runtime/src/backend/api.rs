//! A backend's operations, ready to be served.

use std::fmt;

use mcpgen_catalog::{Catalog, LOCK_FILE};
use mcpgen_core::SetupError;

use crate::tool::Tool;

/// The operations of one backend. A generated crate provides its own as `api()`.
pub struct Api {
    /// An unreadable lock is reported when a server is built.
    pub(crate) catalog: Result<Catalog, SetupError>,
    /// Whether the catalog comes from a lock, and not straight from a description.
    pub(crate) is_locked: bool,
    pub(crate) generated: Vec<Tool>,
}

impl Api {
    /// Joins a lock's text with the functions generated from it, given module by module.
    pub fn new(lock: &'static str, modules: impl IntoIterator<Item = Vec<Tool>>) -> Self {
        let catalog = Catalog::from_static_lock(lock)
            .map_err(|cause| SetupError::new(format!("{LOCK_FILE}: {cause}")));
        Self { catalog, is_locked: true, generated: modules.into_iter().flatten().collect() }
    }
}

/// Serves a catalog without generated code.
pub fn api_of(catalog: Catalog, is_locked: bool) -> Api {
    Api { catalog: Ok(catalog), is_locked, generated: Vec::new() }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").field("tools", &self.generated).finish_non_exhaustive()
    }
}
