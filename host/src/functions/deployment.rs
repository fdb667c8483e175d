//! The server's own backend, for tools whose requests are not among its pulled functions.

use std::sync::Arc;

use mcpgen_backend::{CallScope, HttpBackend, internal_function};
use mcpgen_catalog::{Binding, FunctionBinding, FunctionKind};
use mcpgen_runtime::internal::own_http_backend;
use mcpgen_runtime::{Context, Error, ErrorCode, Result};
use serde_json::Value;

/// A Lunora or Convex deployment, as one tool's call reaches it.
pub(super) struct Deployment<'a> {
    pub backend: Arc<HttpBackend>,
    pub scope: CallScope<'a>,
}

impl<'a> Deployment<'a> {
    /// With the caller's own credential, if it brought one.
    pub(super) fn as_caller(cx: &'a Context) -> Result<Self> {
        own_http_backend(cx).map(|(backend, scope)| Self { backend, scope })
    }

    /// With this credential, or else the server's: never with the caller's own.
    pub(super) fn as_admin(cx: &'a Context, token: Option<&'a str>) -> Result<Self> {
        let (backend, scope) = own_http_backend(cx)?;
        Ok(Self { backend, scope: CallScope { token, kept: None, ..scope } })
    }

    /// Runs a function of the platform itself, with plain JSON.
    pub(super) async fn call(
        &self,
        protocol: fn(FunctionBinding) -> Binding,
        (kind, path): (FunctionKind, &str),
        arguments: Value,
    ) -> Result<Value> {
        let (function, arguments) =
            (internal_function(protocol, kind, path), serde_json::from_value(arguments)?);
        let output = self.backend.call(&function, &arguments, self.scope).await?;
        Ok(serde_json::from_str(output.as_json().unwrap_or("null"))?)
    }
}

pub(super) fn malformed(what: &str) -> Error {
    let message = format!(
        "The deployment's {what} is not in the form that it should have. \
         Ask the user to check its URL."
    );
    Error::new(ErrorCode::BackendError, message)
}
