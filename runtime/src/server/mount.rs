//! Other backends, whose tools join a server while it runs.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::{Catalog, Operation};
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Server;
use super::registry::{MAX_NAME_CHARS, mount_of};
use super::remote::Remote;
use crate::tool::{BoxFuture, Kind};
use crate::{BackendOptions, Caller, Context, Listing, Output, Result, SetupError};

/// How long after the start a client's list waits for the mounts.
const GRACE: Duration = Duration::from_secs(3);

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

/// The time in which mounts make their first attempt to start.
pub(super) struct Startup {
    grace_end: Instant,
    settled: CancellationToken,
}

impl Startup {
    pub(super) fn new() -> Self {
        Self { grace_end: Instant::now() + GRACE, settled: CancellationToken::new() }
    }
}

impl Server {
    /// Gives mounts that start promptly the time to be in a client's first list.
    pub(crate) async fn await_list(&self) {
        let Startup { grace_end, settled } = &self.0.startup;
        if self.0.curation.rules.has_mounts {
            let _ = timeout_at(*grace_end, settled.cancelled()).await;
        }
    }

    /// While mounts start, holds a call until its tool is there and every pin is known to work.
    pub(crate) async fn await_tool(&self, name: &str) {
        let settled = &self.0.startup.settled;
        let Some(mut changes) = self.changes().filter(|_| !settled.is_cancelled()) else { return };
        if self.tool(name).is_some_and(|entry| entry.kind() == Kind::Plumbing) {
            self.await_list().await;
        }
        let ready = async {
            while self.tool(name).is_none() || !self.rules_work_so_far() {
                // The server holds the sender.
                let _ = changes.changed().await;
            }
        };
        settled.run_until_cancelled(ready).await;
    }
}

#[doc(hidden)]
impl Server {
    /// Says that every mount has started or failed, so that no request waits for one any more.
    pub fn mounts_settled(&self) {
        self.0.startup.settled.cancel();
    }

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

    /// The tools of a mount that a caller may use.
    pub fn mounted_tools(&self, name: &str, caller: &Caller) -> Vec<Listing> {
        let registry = self.registry();
        let entries = self.usable(&registry, caller).filter(|entry| mount_of(entry) == Some(name));
        entries.map(|entry| self.listing(entry)).collect()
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
