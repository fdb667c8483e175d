//! One tool as a server holds it.

use std::sync::{Arc, OnceLock};

use mcpgen_catalog::{Catalog, Effect, Operation};
use serde_json::Value;

use crate::backend::Backend;
use crate::schema::{Checker, Definitions, Document, OutputShape};
use crate::tool::{Typed, Written};
use crate::{BackendOptions, Error, Result, SetupError};

pub(crate) struct Entry {
    pub name: String,
    pub effect: Effect,
    pub action: Action,
    // Built on first use, so that a server with thousands of tools starts at once.
    checker: OnceLock<Result<Box<Checker>>>,
    output_shape: OnceLock<Option<Box<OutputShape>>>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every entry is the large one")]
pub(crate) enum Action {
    Operation { remote: Arc<Remote>, operation: Operation, typed: Option<Typed> },
    Written { tool: Box<Written>, definitions: Arc<Definitions>, accepts_paths: bool },
}

/// What the operations of one backend share.
pub(crate) struct Remote {
    pub backend: Backend,
    pub definitions: Arc<Definitions>,
    output_schemas: bool,
}

impl Remote {
    /// Takes the definitions out of the catalog.
    pub(super) fn new(
        catalog: &mut Catalog,
        options: BackendOptions,
        output_schemas: bool,
    ) -> Result<Arc<Self>, SetupError> {
        let backend = Backend::new(catalog, options)?;
        let definitions = Arc::new(Definitions::new(std::mem::take(&mut catalog.definitions)));
        Ok(Arc::new(Self { backend, definitions, output_schemas }))
    }
}

impl Entry {
    pub(super) fn new(action: Action) -> Self {
        let (name, effect) = match &action {
            Action::Operation { operation, .. } => (operation.name.clone(), operation.effect),
            Action::Written { tool, .. } => (tool.name.clone(), tool.effect),
        };
        Self { name, effect, action, checker: OnceLock::new(), output_shape: OnceLock::new() }
    }

    /// The full schema of the arguments.
    pub(crate) fn input(&self) -> Result<Document> {
        match &self.action {
            Action::Operation { remote, operation, .. } => {
                let schema = operation.input.parse().map_err(|cause| {
                    Error::internal(format!("The schema of `{}` is unreadable: {cause}", self.name))
                })?;
                Ok(Document::new(schema, remote.definitions.clone()))
            }
            Action::Written { tool, definitions, .. } => {
                Ok(Document::new(tool.input.clone().unwrap_or(Value::Null), definitions.clone()))
            }
        }
    }

    pub(crate) fn checker(&self) -> Result<&Checker> {
        let checker = self.checker.get_or_init(|| Checker::new(&self.input()?).map(Box::new));
        checker.as_deref().map_err(Error::clone)
    }

    /// What every success must look like, if the tool lists an `outputSchema`.
    pub(crate) fn output_shape(&self) -> Option<&OutputShape> {
        let shape = || Some(Box::new(OutputShape::new(&self.output()?)));
        self.output_shape.get_or_init(shape).as_deref()
    }

    fn output(&self) -> Option<Document> {
        match &self.action {
            Action::Operation { remote, operation, .. } => {
                let schema = operation.result.as_ref().filter(|_| remote.output_schemas)?;
                Some(Document::new(schema.parse().ok()?, remote.definitions.clone()))
            }
            Action::Written { tool, definitions, .. } => {
                Some(Document::new(tool.output.clone()?, definitions.clone()))
            }
        }
    }
}
