//! Putting a server together.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::limits::Limiter;
use super::listing::shorten;
use super::mount::{Connector, Startup};
use super::oversight::{Cashier, Finished, Oversight};
use super::registry::{Curation, Registry};
use super::remote::Remote;
use super::rules::Rules;
use super::waiting::{self, KeySource, Seal};
use super::{Observer, Parts, Server, search};
use crate::context::State;
use crate::{Api, BackendOptions, SetupError, Tool};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Of the backend's own introduction, since it is part of every conversation.
const MAX_INTRODUCTION_CHARS: usize = 600;

/// The tools and settings of a [`Server`].
#[must_use]
pub struct ServerBuilder {
    name: String,
    version: String,
    instructions: Option<String>,
    apis: Vec<Api>,
    backend: BackendOptions,
    tools: Vec<Tool>,
    allow_writes: bool,
    timeout: Duration,
    output_schemas: bool,
    state: State,
    hosted: Hosted,
}

/// What mcpgen-host adds.
#[derive(Default)]
struct Hosted {
    rules: Rules,
    connector: Option<Arc<dyn Connector>>,
    oversight: Option<Arc<dyn Oversight>>,
    cashier: Option<Arc<dyn Cashier>>,
    observers: Vec<Observer>,
    key_source: Option<KeySource>,
}

impl ServerBuilder {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            instructions: None,
            apis: Vec::new(),
            backend: BackendOptions::default(),
            tools: Vec::new(),
            allow_writes: false,
            timeout: DEFAULT_TIMEOUT,
            output_schemas: false,
            state: State::default(),
            hosted: Hosted::default(),
        }
    }

    /// The version that clients are told.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = version.into();
        self
    }

    /// What the model is told about the server, in place of the backend's introduction.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// Serves a backend's operations.
    pub fn api(mut self, api: Api) -> Self {
        self.apis.push(api);
        self
    }

    /// Changes how the backend is reached: its address, credentials and limits.
    pub fn backend(mut self, change: impl FnOnce(BackendOptions) -> BackendOptions) -> Self {
        self.backend = change(self.backend);
        self
    }

    /// Serves a hand-written tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Shares a value with every tool, through [`Context::state`](crate::Context::state).
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.state.insert(value);
        self
    }

    /// Lists and runs the tools that write. A server is read-only without this.
    pub fn allow_writes(mut self, allow: bool) -> Self {
        self.allow_writes = allow;
        self
    }

    /// How long a call may take in all: 30 seconds unless set.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Lists an `outputSchema` for each operation whose result is described.
    pub fn output_schemas(mut self, list: bool) -> Self {
        self.output_schemas = list;
        self
    }

    /// Checks the tools and settings. Nothing is sent or opened yet.
    pub fn build(mut self) -> Result<Server, SetupError> {
        let Hosted { rules, connector, oversight, cashier, observers, key_source } = self.hosted;
        if self.apis.len() > 1 {
            return Err(SetupError::new(
                "`.api(...)` was called twice, and both backends would get the same credentials; \
                 mount the second in mcpgen.toml",
            ));
        }
        if !rules.approve.is_empty() && oversight.is_none() {
            return Err(SetupError::new("some tools need approval, and nothing keeps approvals"));
        }
        let offers_work = oversight.as_ref().is_some_and(|oversight| oversight.offers_work());
        let curation = Curation { rules, offers_work, cashier };

        let (mut registry, mut introduction) = (Registry::default(), String::new());
        let is_locked = self.apis.iter().any(Api::is_locked);
        if let Some(api) = self.apis.pop() {
            let (mut catalog, generated) = api.open()?;
            introduction = introduce(&catalog.title, &catalog.description);
            let output_schemas = self.output_schemas;
            let remote =
                Remote { connector, output_schemas, ..Remote::new(&mut catalog, self.backend)? };
            registry.add_operations(Arc::new(remote), catalog.operations, generated, &curation)?;
        }
        for tool in self.tools {
            registry.add_written(tool, &curation)?;
        }
        let (search, wait) = (search::tools(), waiting::tool());
        let server = Server(Arc::new(Parts {
            name: self.name,
            version: self.version,
            introduction: self.instructions.unwrap_or(introduction),
            registry: watch::Sender::new(Arc::new(registry)),
            search: search.map(|tool| curation.plumbing(tool)),
            wait: curation.plumbing(wait),
            seal: Seal::new(key_source),
            startup: Startup::new(),
            limiter: Limiter::new(curation.rules.limits),
            curation,
            is_locked,
            allow_writes: self.allow_writes,
            timeout: self.timeout,
            oversight,
            observers,
            secrets: Default::default(),
            state: self.state,
        }));
        if !server.0.curation.rules.has_mounts {
            server.check_arguments()?;
        }
        Ok(server)
    }
}

/// For mcpgen-host.
#[doc(hidden)]
impl ServerBuilder {
    pub fn identity(&self) -> (&str, &str) {
        (&self.name, &self.version)
    }

    pub fn own_api(&self) -> Option<&Api> {
        self.apis.first()
    }

    pub fn rules_mut(&mut self) -> &mut Rules {
        &mut self.hosted.rules
    }

    /// Reaches the server's own backend in place of HTTP.
    pub fn connector(mut self, connector: Arc<dyn Connector>) -> Self {
        self.hosted.connector = Some(connector);
        self
    }

    pub fn oversight(mut self, oversight: Arc<dyn Oversight>) -> Self {
        self.hosted.oversight = Some(oversight);
        self
    }

    pub fn cashier(mut self, cashier: Arc<dyn Cashier>) -> Self {
        self.hosted.cashier = Some(cashier);
        self
    }

    /// Where the key comes from that lets replicas continue each other's long operations.
    pub fn secret_key(
        mut self,
        source: impl Fn() -> Option<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        self.hosted.key_source = Some(Box::new(source));
        self
    }

    pub fn observer(mut self, observe: impl Fn(&Finished<'_>) + Send + Sync + 'static) -> Self {
        self.hosted.observers.push(Box::new(observe));
        self
    }
}

fn introduce(title: &str, description: &str) -> String {
    let description = shorten(description, MAX_INTRODUCTION_CHARS);
    match shorten(title, MAX_INTRODUCTION_CHARS).as_ref() {
        "" => description.into_owned(),
        title => format!("Tools for {title}. {description}").trim_end().to_owned(),
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("name", &self.name).finish_non_exhaustive()
    }
}
