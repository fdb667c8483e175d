//! Tools that speak to a Lunora or Convex deployment as a whole, beside those of its functions.

mod agents;
mod convex;
mod generic;
mod list;

use std::sync::Arc;

use tokio::time::Instant;

pub use self::agents::{Agent, agent_tools};
pub use self::convex::convex_tables_tool;
pub use self::generic::lunora_tools;
use crate::backend::{Backend, CallScope};
use crate::server::remote::Remote;
use crate::{Context, Error, ErrorCode, Result};

/// The server's own backend, as one tool's call reaches it.
struct Deployment<'a> {
    remote: Arc<Remote>,
    cx: &'a Context,
}

impl<'a> Deployment<'a> {
    fn of(cx: &'a Context) -> Result<Self> {
        let remote = cx.server()?.registry().main().cloned();
        Ok(Self { remote: remote.ok_or_else(|| Error::internal("There is no deployment."))?, cx })
    }

    fn backend(&self) -> &Backend {
        &self.remote.backend
    }

    /// Every running tool has one.
    fn deadline(&self) -> Instant {
        self.cx.deadline.unwrap_or_else(Instant::now)
    }

    fn as_caller(&self) -> CallScope<'_> {
        self.remote.scope(self.deadline(), self.cx)
    }

    /// With this credential, or else the server's: never with the caller's own.
    fn as_admin<'s>(&'s self, token: Option<&'s str>) -> CallScope<'s> {
        CallScope { token, ..self.as_caller() }
    }
}

fn malformed(what: &str) -> Error {
    let message = format!(
        "The deployment's {what} is not in the form that it should have. \
         Ask the user to check its URL."
    );
    Error::new(ErrorCode::BackendError, message)
}
