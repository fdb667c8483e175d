//! What the operations of one backend share.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::{Catalog, Effect, Operation};
use mcpgen_core::pins::Pin;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::timing::Timing;
use mcpgen_core::{Error, ErrorCode, Output, Result};
use mcpgen_schema::Definitions;
use tokio::time::{Instant, timeout_at};

use super::selections::Selections;
use super::{AnyBackend, BackendCall};
use crate::context::{Arguments, Context};

/// A backend gets this long past the deadline to say, in its own words, how far the call came.
const GRACE: Duration = Duration::from_millis(500);

/// A backend as a server holds it.
pub(crate) struct Remote {
    pub backend: Arc<dyn AnyBackend>,
    pub definitions: Arc<Definitions>,
    /// Present if callers can choose the fields of its results.
    pub selections: Option<Arc<dyn Selections>>,
    pub secrets: Secrets,
    /// Its address, without any part that could hold a credential.
    pub destination: Option<String>,
    /// Gives the ids of the logins with which it is called now.
    pub logins: Option<Arc<dyn Fn() -> Vec<String> + Send + Sync + RefUnwindSafe>>,
    /// What the operator should know at start-up.
    pub notices: Vec<String>,
    /// Whether a file argument may be given as a path.
    pub accepts_paths: bool,
    pub output_schemas: bool,
    /// The name of its mount, unless it is the server's own backend.
    pub mount: Option<String>,
    pub roles: Vec<String>,
    pub timeout: Option<Duration>,
}

impl Remote {
    /// Takes the definitions out of the catalog.
    pub(crate) fn new(catalog: &mut Catalog, backend: Arc<dyn AnyBackend>) -> Self {
        Self {
            backend,
            definitions: Arc::new(Definitions::new(std::mem::take(&mut catalog.definitions))),
            selections: None,
            secrets: Secrets::default(),
            destination: None,
            logins: None,
            notices: Vec::new(),
            accepts_paths: false,
            output_schemas: false,
            mount: None,
            roles: Vec::new(),
            timeout: None,
        }
    }

    /// Holds any backend to the deadline.
    pub(crate) async fn call(
        &self,
        operation: &Operation,
        arguments: &Arguments,
        pins: &[Pin],
        deadline: Instant,
        timing: &Timing,
        cx: &Context,
    ) -> Result<Output> {
        let token = self.caller_token(cx)?;
        let call = BackendCall { operation, arguments, deadline, token, timing, pins, cx };
        let call = self.backend.call_boxed(call);
        let outcome = match self.backend.keeps_deadline() {
            true => Ok(call.await),
            false => timeout_at(deadline + GRACE, call).await,
        };
        cx.request.timing.add(timing);
        outcome.map_err(|_| timed_out(&operation.name, operation.effect))?
    }

    /// A caller's credential is for the server's own backend, and no mount may see it.
    pub(crate) fn caller_token<'a>(&self, cx: &'a Context) -> Result<Option<&'a str>> {
        if self.mount.is_some() { Ok(None) } else { cx.caller.credential() }
    }
}

pub(crate) fn timed_out(tool: &str, effect: Effect) -> Error {
    let error = |advice| {
        Error::new(ErrorCode::Timeout, format!("`{tool}` did not finish in time. {advice}"))
    };
    match effect {
        Effect::Read => error("Try again, or ask for less."),
        _ => error("Its outcome is unknown: check before calling it again.").in_doubt(),
    }
}
