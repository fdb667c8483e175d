//! Putting a server together.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::entry::Remote;
use super::listing::shorten;
use super::policy::Policy;
use super::registry::Registry;
use super::{Parts, Server};
use crate::context::State;
use crate::{Api, BackendOptions, SetupError, Tool};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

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
    policy: Policy,
    timeout: Duration,
    output_schemas: bool,
    state: State,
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
            policy: Policy::default(),
            timeout: DEFAULT_TIMEOUT,
            output_schemas: false,
            state: State::default(),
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
        self.policy.allow_writes = allow;
        self
    }

    /// How long a call may take in all: 30 seconds unless set.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(MAX_TIMEOUT);
        self
    }

    /// Lists an `outputSchema` for each operation whose result is described.
    pub fn output_schemas(mut self, list: bool) -> Self {
        self.output_schemas = list;
        self
    }

    /// The name and the version.
    #[doc(hidden)]
    pub fn identity(&self) -> (&str, &str) {
        (&self.name, &self.version)
    }

    /// Checks the tools and settings. Nothing is sent or opened yet.
    pub fn build(mut self) -> Result<Server, SetupError> {
        if self.apis.len() > 1 {
            return Err(SetupError::new(
                "`.api(...)` was called twice, and both backends would get the same credentials; \
                 give each its own server",
            ));
        }
        let mut registry = Registry::default();
        let mut introduction = String::new();
        if let Some(api) = self.apis.pop() {
            let (mut catalog, generated) = api.open()?;
            introduction = introduce(&catalog.title, &catalog.description);
            let remote = Remote::new(&mut catalog, self.backend, self.output_schemas)?;
            registry.add_operations(remote, catalog.operations, generated)?;
        }
        for tool in self.tools {
            registry.add_written(tool)?;
        }
        Ok(Server(Arc::new(Parts {
            name: self.name,
            version: self.version,
            introduction: self.instructions.unwrap_or(introduction),
            registry,
            policy: self.policy,
            timeout: self.timeout,
            state: self.state,
        })))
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
