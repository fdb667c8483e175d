//! A tool that is made at run time.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::Effect;
use mcpgen_core::{Output, Result};
use serde_json::{Map, Value};

use super::{Declaration, Tool, Written};
use crate::context::Context;

/// A [`Tool`] that still lacks its function. It is served under the same rules as any other.
#[derive(Debug)]
#[must_use]
pub struct ToolBuilder(pub(super) Box<Written>);

impl ToolBuilder {
    /// What the model is told about it.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.0.description = description.into();
        self
    }

    /// What it does to data. It counts as a write unless this says otherwise.
    pub fn effect(mut self, effect: Effect) -> Self {
        self.0.effect = effect;
        self
    }

    /// The JSON Schema of its arguments. It takes none unless this is set.
    pub fn input_schema(mut self, schema: Value) -> Self {
        self.0.input = Some(schema);
        self
    }

    /// How long a call may take, in place of the server's timeout.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = Some(timeout);
        self
    }

    #[doc(hidden)]
    pub fn alias(mut self, alias: Option<String>) -> Self {
        self.0.alias = alias;
        self
    }

    #[doc(hidden)]
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.0.title = title.into();
        self
    }

    /// The tool that runs this function, with arguments that fit the schema.
    pub fn handler<F>(
        self,
        handler: impl Fn(Context, Map<String, Value>) -> F + Send + Sync + 'static,
    ) -> Tool
    where
        F: Future<Output = Result<Output>> + Send + 'static,
    {
        Tool(Declaration::Written(self.0, Arc::new(move |cx, it| Box::pin(handler(cx, it)))))
    }
}
