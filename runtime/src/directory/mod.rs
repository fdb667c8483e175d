//! Which tools a server has, which of them a caller may use, and how they are listed.

pub(crate) mod entry;
pub(crate) mod library;
mod library_listing;
pub(crate) mod listing;
pub(crate) mod mounts;
mod nearest;
pub(crate) mod own_arguments;
mod pins;
pub(crate) mod policy;
pub(crate) mod registry;
mod review;
#[cfg(feature = "search")]
mod search;
mod supplied;
pub(crate) mod view;

use std::sync::Arc;

use tokio::sync::watch;

use self::entry::Entry;
use self::mounts::Startup;
use self::policy::Policy;
use self::registry::Registry;
use self::view::View;
use crate::context::caller::Caller;

pub(crate) type RegistryWatch = watch::Receiver<Arc<Registry>>;

/// A server's tools, and the rules that say who may use them.
pub struct Directory {
    pub(crate) policy: Policy,
    pub(crate) registry: watch::Sender<Arc<Registry>>,
    /// `find_tools` and `call_tool`, which stand outside the registry that they search.
    pub(crate) search_tools: Vec<Arc<Entry>>,
    /// `operation_wait`, which any reply may turn out to need.
    pub(crate) wait_tool: Option<Arc<Entry>>,
    /// Present if mounts will add tools while the server runs.
    pub(crate) startup: Option<Startup>,
    /// Present if a reload may replace this server. It has the tools of the one that is in force.
    pub(crate) in_force: Option<watch::Sender<RegistryWatch>>,
    /// Whether the catalog comes from a lock, and not straight from a description.
    pub is_locked: bool,
    /// What the catalog calls the backend. It may be empty.
    pub title: String,
}

impl Directory {
    /// The tools as they are now, for one caller.
    pub fn view<'a>(&'a self, caller: &'a Caller) -> View<'a> {
        View { directory: self, registry: self.registry(), caller }
    }

    /// The address of a tool's backend, or else of the server's own.
    pub fn destination(&self, tool: Option<&str>) -> Option<String> {
        let registry = self.registry();
        let of_tool = tool.and_then(|tool| registry.get(tool)?.remote());
        of_tool.or(registry.main())?.destination.clone()
    }

    /// The ids of the logins at that backend, which tell one person's account from another's.
    pub fn logins(&self, tool: &str) -> Vec<String> {
        let registry = self.registry();
        let remote = registry.get(tool).and_then(|entry| entry.remote()).or(registry.main());
        remote.and_then(|remote| remote.logins.as_ref()).map(|ids| ids()).unwrap_or_default()
    }

    pub(crate) fn registry(&self) -> Arc<Registry> {
        self.registry.borrow().clone()
    }

    /// Wakes when the tools change, on a server where they can.
    pub(crate) fn changes(&self) -> Option<RegistryWatch> {
        (self.startup.is_some() || self.in_force.is_some()).then(|| self.registry.subscribe())
    }
}
