//! Other backends, whose tools join a server while it runs.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::{Catalog, Operation};
use serde_json::{Map, Value};
use tokio::time::Instant;

use super::Server;
use super::registry::MAX_NAME_CHARS;
use super::remote::Remote;
use crate::tool::BoxFuture;
use crate::{BackendOptions, Context, Output, Result, SetupError};

/// Calls operations that are not reached over plain HTTP, such as another MCP server's tools.
pub trait Connector: Send + Sync {
    /// It must end by the deadline. Dropping the future cancels the call.
    fn call<'a>(
        &'a self,
        operation: &'a Operation,
        arguments: &'a Map<String, Value>,
        deadline: Instant,
        cx: &'a Context,
    ) -> BoxFuture<'a, Result<Output>>;
}

/// A backend whose tools are served as `NAME_tool`.
#[derive(Default)]
pub struct Mount {
    /// Of `[a-z0-9_]`.
    pub name: String,
    /// What it offers.
    pub catalog: Catalog,
    /// How it is reached, and the secrets to hide from results.
    pub backend: BackendOptions,
    /// In place of HTTP.
    pub connector: Option<Arc<dyn Connector>>,
    /// Labels for selectors.
    pub roles: Vec<String>,
    /// For each call, in place of the server's.
    pub timeout: Option<Duration>,
}

#[doc(hidden)]
impl Server {
    /// Serves a mount's tools in place of any it had, and returns what its operator should know.
    pub fn mount(&self, mut mount: Mount) -> Result<Vec<String>, SetupError> {
        let remote = Arc::new(Remote {
            connector: mount.connector,
            mount: Some(mount.name.clone()),
            roles: mount.roles,
            timeout: mount.timeout,
            ..Remote::new(&mut mount.catalog, mount.backend)?
        });
        self.change_registry(|registry| {
            registry.remove_mount(&mount.name);
            registry.add_mount(&mount.name, &remote, mount.catalog.operations, &self.0.curation)
        })?;
        Ok(remote.backend.notices())
    }

    /// Stops serving a mount's tools. Calls in flight go on.
    pub fn unmount(&self, name: &str) {
        let _ = self.change_registry(|registry| {
            registry.remove_mount(name);
            Ok(())
        });
    }
}

/// `MOUNT_tool`; or, where that is too long or taken, its start and a hash that never changes.
pub(super) fn tool_name(mount: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let name = format!("{mount}_{tool}");
    if name.len() <= MAX_NAME_CHARS && !is_taken(&name) {
        return name;
    }
    let fnv = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let hash = format!("{mount}.{tool}").bytes().fold(0x811c_9dc5, fnv);
    let start: String = name.chars().take(MAX_NAME_CHARS - 9).collect();
    format!("{start}_{hash:08x}")
}

impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mount").field("name", &self.name).finish_non_exhaustive()
    }
}
