//! What the journal, the approvals and the works of one server share.

use mcpgen_runtime::internal::{Attempt, Directory};
use mcpgen_runtime::{Context, Result, Server};

use crate::journal::{EventScope, Redacted, Redactor};
use crate::store::{Store, ids};

/// Where one server's records go, and under what name.
pub struct Recorder {
    /// The database.
    pub store: Store,
    pub(crate) redactor: Redactor,
    /// The operator's name for the server. Without one, records have the backend's address.
    pub(crate) name: Option<String>,
    /// Whether calls go into the journal. Decisions always do.
    pub(crate) records_calls: bool,
}

impl Recorder {
    /// What the records call a server. Replicas agree on it, and servers of other backends do not.
    pub fn name(&self, server: &Server) -> String {
        (self.name.clone().or_else(|| Directory::of(server).destination(None)))
            .unwrap_or_else(|| server.name().to_owned())
    }

    pub(crate) fn scope(&self, cx: &Context) -> Result<EventScope> {
        let (server, caller) = (self.name(cx.server()?), cx.caller().id().to_owned());
        Ok(EventScope { server, caller, ..EventScope::default() })
    }

    pub(crate) fn call_scope(&self, attempt: &Attempt<'_>) -> Result<EventScope> {
        Ok(EventScope {
            tool: Some(attempt.tool.to_owned()),
            call_id: Some(ids::unique("call")?),
            work_id: attempt.work.clone(),
            ..self.scope(attempt.cx)?
        })
    }

    pub(crate) fn input(&self, attempt: &Attempt<'_>) -> Redacted {
        self.redactor.redact(attempt.cx, attempt.arguments.clone().into())
    }
}
