//! What the operations of one backend share.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::{Catalog, Operation};
use tokio::time::Instant;

use super::mount::Connector;
use crate::backend::{Backend, CallScope};
use crate::schema::Definitions;
use crate::tool::Arguments;
use crate::{BackendOptions, Context, Error, ErrorCode, Output, Result, SetupError};

pub(crate) struct Remote {
    pub backend: Backend,
    pub(super) connector: Option<Arc<dyn Connector>>,
    pub(super) definitions: Arc<Definitions>,
    pub(super) output_schemas: bool,
    /// Its name, unless it is the server's own backend.
    pub(super) mount: Option<String>,
    pub(super) roles: Vec<String>,
    pub(super) timeout: Option<Duration>,
}

impl Remote {
    /// Takes the definitions out of the catalog.
    pub(super) fn new(catalog: &mut Catalog, options: BackendOptions) -> Result<Self, SetupError> {
        Ok(Self {
            backend: Backend::new(catalog, options)?,
            connector: None,
            definitions: Arc::new(Definitions::new(std::mem::take(&mut catalog.definitions))),
            output_schemas: false,
            mount: None,
            roles: Vec::new(),
            timeout: None,
        })
    }

    pub(super) async fn call(
        &self,
        operation: &Operation,
        arguments: &Arguments,
        deadline: Instant,
        cx: &Context,
    ) -> Result<Output> {
        match &self.connector {
            // One connection serves all callers, so it would act with the operator's rights.
            Some(_) if self.scope(deadline, cx).token.is_some() => Err(Error::new(
                ErrorCode::Blocked,
                "A caller's own credential cannot be passed to an MCP server. Call without one.",
            )),
            Some(connector) => connector.call(operation, arguments, deadline, cx).await,
            // Boxed, since this future is large and every step above would carry and move it.
            None => {
                Box::pin(self.backend.call(operation, arguments, self.scope(deadline, cx))).await
            }
        }
    }

    pub(crate) fn scope<'a>(&self, deadline: Instant, cx: &'a Context) -> CallScope<'a> {
        CallScope {
            deadline,
            progress: &cx.progress,
            // A caller's credential is for the server's own backend, and no mount may see it.
            token: cx.caller.backend_token().filter(|_| self.mount.is_none()),
            trace: &cx.exchange.trace,
            timing: &cx.exchange.timing,
        }
    }
}
