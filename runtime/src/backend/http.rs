//! The HTTP backend, behind the trait.

use std::any::Any;
use std::sync::Arc;

use mcpgen_backend::{BackendOptions, CallScope, GraphqlSchema, HttpBackend};
use mcpgen_catalog::{Catalog, Operation};
use mcpgen_core::pins::Pin;
use mcpgen_core::{Error, Output, Result, SetupError};
use serde_json::Value;
use tokio::time::Instant;

use super::remote::Remote;
use super::selections::Selections;
use super::{AnyBackend, Backend, BackendCall};
use crate::context::caller::kept_credential;
use crate::context::{Arguments, Context};

impl Backend for HttpBackend {
    const TAKES_LONG_NUMBERS: bool = true;
    const TAKES_TEXT_FILES: bool = true;
    const KEEPS_DEADLINE: bool = true;

    fn call(&self, call: BackendCall<'_>) -> impl Future<Output = Result<Output>> + Send {
        let BackendCall { pins, timing, .. } = call;
        let scope = CallScope { pins, timing, ..scope(call.deadline, call.token, call.cx) };
        self.call(call.operation, call.arguments, scope)
    }

    fn supplied(&self, operation: &Operation, has_own_token: bool) -> Vec<String> {
        self.supplied(operation, has_own_token)
    }
}

impl Selections for GraphqlSchema {
    fn schema(&self, operation: &Operation, is_allowed: Option<bool>) -> Option<Value> {
        self.select_schema(operation, is_allowed)
    }

    fn check(&self, operation: &Operation, arguments: &Arguments, pins: &[Pin]) -> Result<()> {
        self.check(operation, arguments, pins)
    }

    fn masked_paths(
        &self,
        operation: &Operation,
        arguments: &Arguments,
        masks: &[String],
    ) -> Result<Vec<String>> {
        self.masked_paths(operation, arguments, masks)
    }

    fn look_up(&self, operation: &Operation, question: &str, budget: usize) -> Result<Output> {
        self.look_up(operation, question, budget)
    }

    fn has_argument(&self, name: &str) -> bool {
        self.has_argument(name)
    }
}

impl Remote {
    /// A backend that is reached over HTTP, unless `custom` takes its place. The options name its
    /// secrets and its address either way. An `earlier` one, which had the same catalog and
    /// options, lends its connections, tokens and cookies.
    pub(crate) fn with_options(
        catalog: &mut Catalog,
        options: BackendOptions,
        custom: Option<Arc<dyn AnyBackend>>,
        earlier: Option<&Self>,
    ) -> Result<Self, SetupError> {
        let earlier = earlier.map(|it| it.backend.clone() as Arc<dyn Any + Send + Sync>);
        let http = match earlier.and_then(|backend| backend.downcast().ok()) {
            Some(http) => http,
            None => Arc::new(HttpBackend::new(catalog, options)?),
        };
        let has_selections = catalog.operations.iter().any(|it| it.binding.graphql().is_some());
        Ok(Self {
            selections: has_selections.then(|| http.graphql_schema() as _),
            logins: Some(http.login_ids()),
            secrets: http.secrets().clone(),
            destination: http.destination(),
            notices: if custom.is_none() { http.notices() } else { Vec::new() },
            accepts_paths: http.accepts_paths(),
            ..Self::new(catalog, custom.unwrap_or(http))
        })
    }

    /// For requests that are no operation of the catalog, such as a look at a job's status.
    pub(crate) fn http<'a>(
        &self,
        deadline: Instant,
        cx: &'a Context,
    ) -> Result<(Arc<HttpBackend>, CallScope<'a>)> {
        let backend = (self.backend.clone() as Arc<dyn Any + Send + Sync>).downcast();
        let backend = backend.map_err(|_| Error::internal("The backend does not speak HTTP."))?;
        Ok((backend, scope(deadline, self.caller_token(cx)?, cx)))
    }
}

fn scope<'a>(deadline: Instant, token: Option<&'a str>, cx: &'a Context) -> CallScope<'a> {
    let (trace, timing) = (&cx.request.trace, &cx.request.timing);
    CallScope {
        deadline,
        progress: &cx.progress,
        token,
        caller: Some(cx),
        kept: token.and(kept_credential(&cx.caller)).map(Arc::as_ref),
        pins: &[],
        trace,
        timing,
        share: cx.share(),
        wants_all_headers: cx.wants_all_headers,
    }
}
