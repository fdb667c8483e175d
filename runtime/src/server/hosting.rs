//! What mcpgen-host does with a running server, and a tool of a user cannot: adding mounts, and
//! reaching operations that the lock does not have.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_backend::{BackendOptions, CallScope, HttpBackend};
use mcpgen_catalog::{Catalog, Operation};
use mcpgen_core::{Error, ErrorCode, Output, Result, SetupError};
use serde_json::Value;

use super::Server;
use crate::backend::Backend;
use crate::backend::remote::Remote;
use crate::context::call::{Call, Target};
use crate::context::{Context, deadline_of};
use crate::directory::entry::Entry;
use crate::directory::policy::{Policy, Refusal};
use crate::directory::registry::Registry;
use crate::pipeline::dry_run::DryRun;
use crate::tool::library::LibraryItem;
use crate::tool::uri_template::mounted_uri_prefix;
use crate::tool::{Tool, ToolKind};

/// A backend whose tools are served as `NAME_tool`.
#[derive(Debug)]
pub struct Mount {
    /// What the names of its tools start with.
    pub name: String,
    /// Its operations.
    pub catalog: Catalog,
    /// How it is reached, and the secrets to hide from results.
    pub options: BackendOptions,
    /// Labels for selectors.
    pub roles: Vec<String>,
    /// For each call, in place of the server's timeout.
    pub timeout: Option<Duration>,
    /// A server that has the very same mount, whose connections, tokens and cookies go on.
    pub predecessor: Option<Server>,
}

impl Mount {
    /// Serves its tools in place of any that it had, and returns what its operator should know.
    /// It is reached over HTTP, unless there is a `custom` backend.
    pub fn join(
        mut self,
        server: &Server,
        custom: Option<impl Backend>,
    ) -> Result<Vec<String>, SetupError> {
        let custom = custom.map(|backend| Arc::new(backend) as _);
        let earlier = self.predecessor.map(|server| server.directory().registry());
        let mut earlier = earlier.iter().flat_map(|registry| &registry.remotes);
        let earlier = earlier.find(|it| it.mount.as_ref() == Some(&self.name)).map(Arc::as_ref);
        let remote = Arc::new(Remote {
            mount: Some(self.name.clone()),
            roles: self.roles,
            timeout: self.timeout,
            ..Remote::with_options(&mut self.catalog, self.options, custom, earlier)?
        });
        change(server, |registry, policy| {
            registry.replace_mount(&self.name, &remote, self.catalog.operations, policy)
        })?;
        Ok(remote.notices.clone())
    }
}

/// The prompts and resources of a mounted MCP server.
#[derive(Debug, Default)]
pub struct MountedLibrary {
    /// Under their names without the mount's.
    pub prompts: Vec<Tool>,
    /// The one function that reads any of its resources, by the argument `uri`. Only that server
    /// knows which URIs mean the same, so the rules hold for all of them or for none.
    pub reader: Option<Tool>,
    /// Its resources and templates, as clients are shown them.
    pub listed: Vec<Value>,
}

impl MountedLibrary {
    /// Serves them in place of any that the mount had.
    pub fn join(self, server: &Server, mount: &str, roles: &[String]) -> Result<(), SetupError> {
        let (uri, listed) = (mounted_uri_prefix(mount), self.listed);
        let item =
            LibraryItem { mount: Some(mount.into()), roles: roles.into(), ..Default::default() };
        let prompts = self.prompts.into_iter().map(|it| it.shelved(ToolKind::Prompt, item.clone()));
        let of_reader = LibraryItem { uri, listed, ..item.clone() };
        let reader = self.reader.map(|reader| reader.shelved(ToolKind::Resource, of_reader));
        change(server, |registry, policy| {
            let library = Arc::make_mut(&mut registry.library);
            library.replace_mount(mount, prompts.chain(reader).collect(), policy)
        })
    }
}

/// Changes a copy of the registry, which takes its place if that succeeds.
fn change(
    server: &Server,
    change: impl FnOnce(&mut Registry, &Policy) -> Result<(), SetupError>,
) -> Result<(), SetupError> {
    let (directory, mut outcome) = (server.directory(), Ok(()));
    directory.registry.send_if_modified(|current| {
        let mut next = Registry::clone(current);
        outcome = change(&mut next, &directory.policy).map(|()| *current = Arc::new(next));
        outcome.is_ok()
    });
    outcome
}

/// The server's own backend, for a running tool whose requests are no operations of the catalog.
pub fn own_http_backend(cx: &Context) -> Result<(Arc<HttpBackend>, CallScope<'_>)> {
    let registry = cx.server()?.directory().registry();
    let remote = registry.main().ok_or_else(|| Error::internal("The server has no backend."))?;
    remote.http(deadline_of(cx), cx)
}

/// What [`Server::call`] would send. Nothing is sent, asked, paid or recorded.
pub async fn dry_run(server: &Server, tool: &str, arguments: Value) -> Result<DryRun> {
    server.0.pipeline.dry_run(tool, arguments, &server.context()).await
}

/// An operation that the backend lists now, under the rules for a tool like it.
pub struct LiveOperation {
    operation: Operation,
    entry: Arc<Entry>,
    pulled: Option<Arc<Entry>>,
}

impl LiveOperation {
    /// Fails if the rules keep it from this caller; a write is found on a read-only server too.
    /// If the catalog has it, `refine` gets the pulled operation and gives the one to use.
    pub fn find(
        cx: &Context,
        listed: &Operation,
        refine: impl FnOnce(&Operation) -> Operation,
    ) -> Result<Self> {
        let view = cx.server()?.directory().view(&cx.caller);
        let pulled = view.registry.pulled(listed).cloned();
        let operation = pulled.as_ref().and_then(|entry| entry.operation()).map(refine);
        let operation = operation.unwrap_or_else(|| listed.clone());
        let entry = view.find(&Target::Live(operation.clone().into()), cx.depth);
        let entry = entry.ok_or_else(|| view.unknown(&operation.name))?;
        match view.refusal(&entry) {
            None | Some(Refusal::ReadOnly) => Ok(Self { operation, entry, pulled }),
            Some(refusal) => Err(refusal.explain(operation.binding.route().1)),
        }
    }

    /// The operation that will be called, or that a hand-written tool replaces.
    pub fn operation(&self) -> &Operation {
        self.entry.operation().unwrap_or(&self.operation)
    }

    /// Calls it through the pipeline.
    pub async fn call(self, cx: &Context, arguments: Value) -> Result<Output> {
        let was_reachable = self.pulled.is_none_or(|pulled| !pulled.has_unreachable_pin());
        if was_reachable && self.entry.has_unreachable_pin() {
            let message = "The operator fixes a field inside an argument of this function, and \
                           its full schema is not known yet. Ask them to pull again or restart.";
            return Err(Error::new(ErrorCode::Blocked, message));
        }
        Call::<Output>::new(cx, Target::Live(self.operation.into()), arguments).await
    }
}
