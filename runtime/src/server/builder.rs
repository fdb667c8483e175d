//! Putting a server together.

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::Selector;
use mcpgen_core::SetupError;
use mcpgen_rules::{Rate, Rules, ToolRule};
use serde_json::Value;

use super::Server;
use super::settings::Settings;
use crate::backend::Backend;
use crate::backend::api::Api;
use crate::hooks::FinishedCall;
use crate::tool::Tool;
use crate::tool::library::{Prompt, Resource};

/// The tools and settings of a [`Server`].
///
/// A rule names its tools by a selector, as `mcpgen.toml` does: a name, a pattern such as
/// `*delete*`, or a `tag:`, `path:`, `method:`, `effect:` or `role:`. A selector that picks no tool
/// is among the server's [notices](Server::notices), and for a pin it makes the build fail.
#[must_use]
pub struct ServerBuilder(pub(super) Settings);

impl ServerBuilder {
    /// The version that clients are told.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.0.version = version.into();
        self
    }

    /// What the model is told about the server, in place of the backend's introduction.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.0.instructions = Some(instructions.into());
        self
    }

    /// Serves a backend's operations.
    pub fn api(mut self, api: Api) -> Self {
        let is_second = self.0.api.replace(api).is_some();
        let mistake = "`.api(...)` was called twice, and both backends would get the same \
                       credentials; mount the second in mcpgen.toml";
        self.mistaken_if(is_second, mistake)
    }

    /// Changes how the backend is reached: its address, credentials and limits.
    #[cfg(feature = "backend")]
    pub fn backend(
        mut self,
        change: impl FnOnce(crate::BackendOptions) -> crate::BackendOptions,
    ) -> Self {
        self.0.backend = change(self.0.backend);
        self
    }

    /// Has this carry out the operations of the [`api`](Self::api), in place of HTTP.
    pub fn custom_backend(mut self, backend: impl Backend) -> Self {
        self.0.custom_backend = Some(Arc::new(backend));
        self
    }

    /// Serves a hand-written tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.0.tools.push(tool);
        self
    }

    /// Serves a prompt, under the rules for a tool that reads.
    pub fn prompt(mut self, prompt: Prompt) -> Self {
        self.0.library.push(prompt.0);
        self
    }

    /// Serves a resource, under the rules for a tool that reads.
    pub fn resource(mut self, resource: Resource) -> Self {
        self.0.library.push(resource.0);
        self
    }

    /// Shares a value with every tool, through [`Context::state`](crate::Context::state).
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.0.state.insert(value);
        self
    }

    /// Lists and runs the tools that write. A server is read-only without this.
    pub fn allow_writes(mut self, allow: bool) -> Self {
        self.0.allow_writes = allow;
        self
    }

    /// How long a call may take in all: 30 seconds unless set.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = Some(timeout);
        self
    }

    /// Lists an `outputSchema` for each operation whose result is described.
    pub fn output_schemas(mut self, list: bool) -> Self {
        self.0.output_schemas = list;
        self
    }

    /// Hides these tools, and refuses every call to them, be it a client's or another tool's.
    pub fn deny(self, tools: &str) -> Self {
        self.rule(tools, |rules, selector| rules.deny.push(selector))
    }

    /// Keeps these tools from clients, who can neither see nor call them. Hand-written tools still can.
    pub fn hide(self, tools: &str) -> Self {
        let rule = ToolRule { hidden: Some(true), ..ToolRule::default() };
        self.rule(tools, |rules, selector| rules.tools.push((selector, rule)))
    }

    /// Fixes an argument of these tools, such as `owner` or `body.tenant`. The model is not shown
    /// it, and a call that gives another value is refused.
    pub fn pin(self, tools: &str, argument: &str, value: impl Into<Value>) -> Self {
        let pins = vec![(vec![argument.to_owned()], value.into())];
        let rule = ToolRule { pins, ..ToolRule::default() };
        self.rule(tools, |rules, selector| rules.tools.push((selector, rule)))
    }

    /// Takes a field out of the results of these tools: the one at a dotted path such as
    /// `user.email`, or a name without a dot at any depth.
    pub fn mask(self, tools: &str, field: &str) -> Self {
        let rule = ToolRule { mask: vec![field.to_owned()], ..ToolRule::default() };
        self.rule(tools, |rules, selector| rules.tools.push((selector, rule)))
    }

    /// How many calls may run at once, `in_all` and for each caller. Further ones wait their turn.
    pub fn max_concurrency(mut self, in_all: usize, per_caller: usize) -> Self {
        let limits = &mut self.0.rules.limits;
        (limits.concurrency, limits.caller_concurrency) =
            (NonZero::new(in_all), NonZero::new(per_caller));
        self.mistaken_if(in_all.min(per_caller) == 0, "`.max_concurrency(...)` takes no zero")
    }

    /// How many calls may come in each `period`, `in_all` and from each caller. Further ones are
    /// refused.
    pub fn max_rate(mut self, in_all: u32, per_caller: u32, period: Duration) -> Self {
        let limits = &mut self.0.rules.limits;
        [limits.rate, limits.caller_rate] = [in_all, per_caller].map(|it| Rate::new(it, period));
        let is_unusable = limits.rate.and(limits.caller_rate).is_none();
        self.mistaken_if(
            is_unusable,
            "`.max_rate(...)` takes no zero, and no period over ten years",
        )
    }

    /// Tells a function of each call to a tool when it has ended, refused calls included. It runs
    /// before the client is answered, so it should be quick.
    pub fn observer(mut self, observe: impl Fn(&FinishedCall<'_>) + Send + Sync + 'static) -> Self {
        self.0.observers.push(Arc::new(observe));
        self
    }

    /// Checks the tools and settings. Nothing is sent or opened yet.
    pub fn build(self) -> Result<Server, SetupError> {
        self.0.build()
    }

    fn rule(mut self, tools: &str, add: impl FnOnce(&mut Rules, Selector)) -> Self {
        match tools.parse() {
            Ok(selector) => add(&mut self.0.rules, selector),
            Err(cause) => {
                self.0.mistake.get_or_insert(format!("`{tools}` picks no tools: {cause}"));
            }
        }
        self
    }

    fn mistaken_if(mut self, is_wrong: bool, mistake: &str) -> Self {
        if is_wrong {
            self.0.mistake.get_or_insert_with(|| mistake.to_owned());
        }
        self
    }
}

impl Settings {
    /// Looks inside a builder.
    pub fn of(builder: &ServerBuilder) -> &Self {
        &builder.0
    }

    /// Reaches inside a builder.
    pub fn of_mut(builder: &mut ServerBuilder) -> &mut Self {
        &mut builder.0
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("name", &self.0.name).finish_non_exhaustive()
    }
}
