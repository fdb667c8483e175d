//! What a link serves, and on which server. A reload moves it to another one while it runs.

use std::sync::{MutexGuard, PoisonError};

use mcpgen_backend::without_description;
use mcpgen_catalog::Catalog;
use mcpgen_runtime::internal::Mount;
use mcpgen_runtime::{Server, SetupError};

use super::Mounts;
use super::library::Library;
use super::link::Link;
use super::settings::ToolSource;

#[derive(Default)]
pub(super) struct Served {
    /// Present from the start of the mounts until the link is stopped for good.
    pub host: Option<Host>,
    /// The servers that have this link and may still have calls.
    pub users: usize,
    catalog: Catalog,
    library: Library,
}

#[derive(Clone)]
pub(super) struct Host {
    pub server: Server,
    pub mounts: Mounts,
}

impl Link {
    pub(super) fn served(&self) -> MutexGuard<'_, Served> {
        self.served.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn host(&self) -> Result<Host, SetupError> {
        self.served().host.clone().ok_or_else(not_running)
    }

    /// Gives what the operator should know.
    pub(super) fn serve(&self, catalog: Catalog) -> Result<Vec<String>, SetupError> {
        let mut served = self.served();
        let notices = self.join(served.server()?, catalog.clone(), None)?;
        served.catalog = catalog;
        Ok(notices)
    }

    pub(super) fn serve_library(&self, library: Library) -> Result<(), SetupError> {
        let mut served = self.served();
        self.join_library(served.server()?, &library)?;
        served.library = library;
        Ok(())
    }

    /// Serves none of its tools, prompts and resources. Its secrets stay hidden.
    pub(super) fn withdraw(&self) -> Result<(), SetupError> {
        self.state.send_modify(|state| (state.has_tools, state.status.tools) = (false, 0));
        self.serve_library(Library::default())?;
        self.serve(Catalog::default()).map(drop)
    }

    /// Gives one more server what the link serves now.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP reloads"))]
    pub(super) fn copy_to(&self, server: &Server, served: &Served) -> Result<(), SetupError> {
        if let ToolSource::Own(_) = self.settings.tools {
            return Ok(());
        }
        self.join_library(server, &served.library)?;
        self.join(server, served.catalog.clone(), Some(served.server()?.clone())).map(drop)
    }

    fn join(
        &self,
        server: &Server,
        catalog: Catalog,
        predecessor: Option<Server>,
    ) -> Result<Vec<String>, SetupError> {
        let settings = &self.settings;
        let (name, options) = (settings.name.clone(), settings.backend.clone());
        let is_withdrawn = catalog == Catalog::default();
        let options = if is_withdrawn { without_description(options) } else { options };
        let (roles, timeout) = (settings.table.roles.clone(), settings.timeout());
        Mount { name, catalog, options, roles, timeout, predecessor }
            .join(server, settings.upstream.as_ref().map(|_| self.backend()))
    }

    fn join_library(&self, server: &Server, library: &Library) -> Result<(), SetupError> {
        let settings = &self.settings;
        if !settings.passes_library() {
            return Ok(());
        }
        library.served(settings, self.backend()).join(server, &settings.name, &settings.table.roles)
    }
}

impl Served {
    fn server(&self) -> Result<&Server, SetupError> {
        self.host.as_ref().map(|host| &host.server).ok_or_else(not_running)
    }
}

fn not_running() -> SetupError {
    SetupError::new("The mounts are not running.")
}
