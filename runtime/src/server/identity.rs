//! Asking the backend whose a credential is, for a host that signs people in.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::{Effect, Operation};
use mcpgen_core::timing::Timing;
use mcpgen_core::{Error, Output, Result};
use tokio::time::Instant;

use super::Server;
use crate::context::caller::Caller;
use crate::context::{Arguments, secrets_of};
use crate::directory::entry::{Entry, Implementation};

/// An operation of the server's own backend that reads, and needs no arguments. It is called past
/// the pipeline: the rules say what callers see of a tool, and no caller sees this reply.
pub struct IdentityCheck {
    server: Server,
    entry: Arc<Entry>,
}

impl IdentityCheck {
    /// One for each operation that `is_meant` picks, or else why that operation cannot be one.
    /// `is_meant` also gets the name that clients know it by.
    pub fn among(
        server: &Server,
        is_meant: impl Fn(&Operation, &str) -> bool,
    ) -> Vec<Result<Self, &'static str>> {
        let registry = server.directory().registry();
        let mut found = Vec::<&Arc<Entry>>::new();
        for entry in registry.all().filter(|it| it.mount().is_none() && it.written().is_none()) {
            let is_known = found.iter().any(|known| known.name == entry.name);
            if !is_known && entry.operation().is_some_and(|it| is_meant(it, &entry.name)) {
                found.push(entry);
            }
        }
        found.sort_by_key(|entry| &entry.name);
        let check = |entry: &Arc<Entry>| match fault(entry) {
            Some(fault) => Err(fault),
            None => Ok(Self { server: server.clone(), entry: entry.clone() }),
        };
        found.into_iter().map(check).collect()
    }

    /// The operation's name in the lock.
    pub fn name(&self) -> &str {
        self.entry.operation().map_or(&self.entry.name, |operation| &operation.name)
    }

    /// Its reply as the backend gave it. An error holds no secret.
    pub async fn run(&self, caller: Caller, time: Duration) -> Result<Output> {
        let Implementation::Operation { remote, operation, .. } = &self.entry.implementation else {
            return Err(Error::internal("The check is no operation."));
        };
        let cx = self.server.context().with_caller(caller);
        let (arguments, timing) = (Arguments::new(), Timing::default());
        let reply = remote.call(operation, &arguments, &[], Instant::now() + time, &timing, &cx);
        reply.await.map_err(|mut error| {
            secrets_of(&cx).redact_error(&mut error);
            error
        })
    }
}

fn fault(entry: &Entry) -> Option<&'static str> {
    let (operation, remote) = (entry.operation()?, entry.remote()?);
    let supplied = remote.backend.supplied_arguments(operation, true);
    let needs_arguments = entry.input().map_or(true, |input| {
        let mut required = input.root()["required"].as_array().into_iter().flatten();
        required.any(|name| !supplied.iter().any(|it| name == it))
    });
    let security = operation.binding.http().and_then(|http| http.security.as_ref());
    if entry.effect != Effect::Read {
        Some("does not count as a read; if it is one, give it `effect = \"read\"` under [tools]")
    } else if needs_arguments {
        Some("has required arguments; name one that returns the current user and needs none")
    } else if security.is_some_and(|ways| ways.iter().all(|way| way.is_empty())) {
        Some("is sent without a credential, so it cannot check one; name one that needs it")
    } else {
        None
    }
}

/// What a server has that may act with the operator's credentials, whoever calls it.
pub fn uses_operators_means(server: &Server) -> Option<String> {
    if server.directory().startup.is_some() {
        return Some("a mount".to_owned());
    }
    let registry = server.directory().registry();
    let is_own_code =
        |entry: &&Arc<Entry>| entry.written().is_some() && !entry.kind().is_built_in();
    registry.all().find(is_own_code).map(|entry| format!("`{}`", entry.name))
}
