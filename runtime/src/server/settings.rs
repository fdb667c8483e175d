//! What a server is made from, and the making.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::Catalog;
use mcpgen_core::SetupError;
use mcpgen_core::text::abridge;
use mcpgen_rules::Rules;
use tokio::sync::watch;

use super::builder::ServerBuilder;
use super::{Server, Shared};
use crate::backend::AnyBackend;
use crate::backend::api::Api;
use crate::backend::remote::Remote;
use crate::context::State;
use crate::directory::Directory;
use crate::directory::library::Library;
use crate::directory::mounts::Startup;
use crate::directory::policy::Policy;
use crate::directory::registry::Registry;
use crate::hooks::{CallHooks, Observer, PaymentProvider};
use crate::pipeline::Pipeline;
use crate::pipeline::limits::Limiter;
use crate::tool::Tool;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The backend's own introduction is cut to this, since it is part of every conversation.
const MAX_INTRODUCTION_CHARS: usize = 600;

/// The inside of a [`ServerBuilder`](crate::ServerBuilder), with what only mcpgen-host sets.
#[derive(Default)]
pub struct Settings {
    /// The name that clients are told.
    pub name: String,
    /// The version that clients are told.
    pub version: String,
    /// How the server's own backend is reached.
    #[cfg(feature = "backend")]
    pub backend: mcpgen_backend::BackendOptions,
    /// The operator's choices about tools.
    pub rules: Rules,
    /// Approvals, works and the journal.
    pub hooks: Option<Arc<dyn CallHooks>>,
    /// Needed if any tool has a price.
    pub payments: Option<Arc<dyn PaymentProvider>>,
    /// Gives the secret that lets replicas continue each other's long operations.
    #[cfg(feature = "backend")]
    pub key_source: Option<mcpgen_backend::jobs::KeySource>,
    /// Earlier such secrets, which still open what they sealed.
    pub old_keys: Vec<String>,
    /// Whether mounts will add tools while the server runs.
    pub has_mounts: bool,
    /// Whether any of them is an MCP server, which may add prompts and resources too.
    pub has_mcp_mounts: bool,
    /// Whether each request is a span of its own, which the backend's spans follow.
    pub is_traced: bool,
    /// Whether a reload may put another server in this one's place.
    pub may_be_replaced: bool,
    /// The server whose place this one is to take. They count calls against the limits together.
    pub predecessor: Option<Server>,
    /// Whether the predecessor's backend has the same options, and so goes on with its
    /// connections, tokens and cookies.
    pub keeps_backend: bool,
    pub(super) instructions: Option<String>,
    pub(super) api: Option<Api>,
    pub(super) custom_backend: Option<Arc<dyn AnyBackend>>,
    pub(super) tools: Vec<Tool>,
    /// The prompts and resources.
    pub(super) library: Vec<Tool>,
    pub(super) allow_writes: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) output_schemas: bool,
    pub(super) observers: Vec<Observer>,
    pub(super) state: State,
    /// The builder's methods cannot fail, so their first mistake waits here for `build`.
    pub(super) mistake: Option<String>,
}

impl Settings {
    /// The operations of the server's own backend, if it has one.
    pub fn catalog(&self) -> Result<Option<&Catalog>, SetupError> {
        self.api.as_ref().map(|api| api.catalog.as_ref().map_err(SetupError::clone)).transpose()
    }

    /// Whether the catalog comes from a lock, and not straight from a description.
    pub fn is_locked(&self) -> bool {
        self.api.as_ref().is_some_and(|api| api.is_locked)
    }

    /// Another builder with what a program can set. Tools and their state are the same objects.
    pub fn copy(&self) -> ServerBuilder {
        let copy_api = |api: &Api| Api {
            catalog: api.catalog.clone(),
            is_locked: api.is_locked,
            generated: api.generated.clone(),
        };
        ServerBuilder(Self {
            name: self.name.clone(),
            version: self.version.clone(),
            #[cfg(feature = "backend")]
            backend: self.backend.clone(),
            rules: self.rules.clone(),
            instructions: self.instructions.clone(),
            api: self.api.as_ref().map(copy_api),
            custom_backend: self.custom_backend.clone(),
            tools: self.tools.clone(),
            library: self.library.clone(),
            allow_writes: self.allow_writes,
            timeout: self.timeout,
            output_schemas: self.output_schemas,
            observers: self.observers.clone(),
            state: self.state.copy(),
            mistake: self.mistake.clone(),
            ..Self::default()
        })
    }

    pub(super) fn build(mut self) -> Result<Server, SetupError> {
        self.check().map_err(SetupError::new)?;
        let (is_locked, mut title, mut introduction) =
            (self.is_locked(), String::new(), String::new());
        let policy = Policy {
            rules: std::mem::take(&mut self.rules),
            allow_writes: self.allow_writes,
            offers_work: self.hooks.as_ref().is_some_and(|hooks| hooks.offers_work()),
            payments: self.payments.take(),
        };
        let mut registry = Registry::default();
        if let Some(Api { catalog, generated, .. }) = self.api.take() {
            let mut catalog = catalog?;
            title.clone_from(&catalog.title);
            introduction = introduce(&catalog.title, &catalog.description);
            let remote =
                Remote { output_schemas: self.output_schemas, ..self.remote(&mut catalog)? };
            registry.add_operations(Arc::new(remote), catalog.operations, generated, &policy)?;
        }
        for tool in self.tools {
            registry.add_written(tool, &policy)?;
        }
        registry.library = Library::new(self.library, self.has_mcp_mounts, &policy)?.into();
        let registry = watch::Sender::new(Arc::new(registry));
        let earlier = self.predecessor.as_ref().map(|server| &server.0.pipeline);
        let in_force = match earlier {
            Some(earlier) => earlier.directory.in_force.clone(),
            None => self.may_be_replaced.then(|| watch::Sender::new(registry.subscribe())),
        };
        let directory = Directory {
            registry,
            in_force,
            search_tools: Vec::new(),
            wait_tool: None,
            policy,
            startup: self.has_mounts.then(Startup::new),
            is_locked,
            title,
        };
        #[cfg(feature = "search")]
        let directory = super::search_tools::add_to(directory);
        #[cfg(feature = "backend")]
        let directory = super::wait_tool::add_to(directory);
        if !self.has_mounts {
            directory.check_rules()?;
        }
        let limits = directory.policy.rules.limits;
        let pipeline = Pipeline {
            limiter: earlier
                .map_or_else(|| Limiter::new(limits), |it| it.limiter.successor(limits)),
            directory,
            timeout: self.timeout.unwrap_or(DEFAULT_TIMEOUT),
            hooks: self.hooks,
            observers: self.observers,
            secrets: Default::default(),
            #[cfg(feature = "backend")]
            seal: mcpgen_backend::jobs::Seal::new(self.key_source).with_old_keys(&self.old_keys),
        };
        let Self { name, version, state, is_traced, .. } = self;
        let introduction = self.instructions.unwrap_or(introduction);
        Ok(Server(Arc::new(Shared { name, version, introduction, state, is_traced, pipeline })))
    }

    fn check(&self) -> Result<(), &str> {
        if !self.rules.approve.is_empty() && self.hooks.is_none() {
            Err("some tools need approval, and nothing keeps approvals")
        } else if self.custom_backend.is_some() && self.api.is_none() {
            Err("`.custom_backend(...)` has no operations to carry out; add them with `.api(...)`")
        } else {
            self.mistake.as_deref().map_or(Ok(()), Err)
        }
    }

    #[cfg(feature = "backend")]
    fn remote(&mut self, catalog: &mut Catalog) -> Result<Remote, SetupError> {
        let earlier = self.predecessor.as_ref().filter(|_| self.keeps_backend);
        let earlier = earlier.and_then(|server| server.directory().registry().main().cloned());
        let (options, custom) = (std::mem::take(&mut self.backend), self.custom_backend.take());
        Remote::with_options(catalog, options, custom, earlier.as_deref())
    }

    #[cfg(not(feature = "backend"))]
    fn remote(&mut self, catalog: &mut Catalog) -> Result<Remote, SetupError> {
        let advice = "`.api(...)` needs the feature `backend` of mcpgen-runtime, \
                      or a `.custom_backend(...)`";
        Ok(Remote::new(catalog, self.custom_backend.take().ok_or(SetupError::new(advice))?))
    }
}

fn introduce(title: &str, description: &str) -> String {
    let description = abridge(description, MAX_INTRODUCTION_CHARS);
    match abridge(title, MAX_INTRODUCTION_CHARS).as_ref() {
        "" => description.into_owned(),
        title => format!("Tools for {title}. {description}").trim_end().to_owned(),
    }
}
