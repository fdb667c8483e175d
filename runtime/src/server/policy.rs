//! Who may use which tool.

use mcpgen_catalog::Effect;

use super::Server;
use super::entry::{Entry, Standing};
use crate::tool::Kind;
use crate::{Caller, Error, ErrorCode};

/// Why a tool is withheld. It has no message yet, since listing asks about every tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The configuration excludes or denies it.
    Forbidden,
    /// It writes, and the server is read-only.
    ReadOnly,
    /// None of the caller's scopes covers it.
    OutOfScope,
}

impl Server {
    /// The one predicate behind listing, search and dispatch.
    pub(crate) fn refusal(&self, entry: &Entry, caller: &Caller) -> Option<Refusal> {
        let kind = entry.kind();
        if matches!(entry.standing, Standing::Excluded | Standing::Denied) {
            Some(Refusal::Forbidden)
        } else if kind == Kind::Plumbing {
            None
        } else if !caller.may_use(|| entry.subject()) {
            Some(Refusal::OutOfScope)
        } else if entry.effect != Effect::Read && kind != Kind::Ungated && !self.0.allow_writes {
            Some(Refusal::ReadOnly)
        } else {
            None
        }
    }

    /// Why a caller may not call the tool of this name, if it exists and they may not.
    #[doc(hidden)]
    pub fn refusal_of(&self, tool: &str, caller: &Caller) -> Option<Refusal> {
        self.refusal(self.registry().get(tool)?, caller)
    }
}

impl Refusal {
    pub(crate) fn explain(self, tool: &str) -> Error {
        let reason = match self {
            Self::Forbidden => "is ruled out by this server's configuration. Do without it.",
            Self::ReadOnly => {
                "writes data and this server is read-only. \
                 Its operator can restart it with --allow-writes."
            }
            Self::OutOfScope => "is outside your token's scopes. Ask the operator for access.",
        };
        Error::new(ErrorCode::Blocked, format!("`{tool}` {reason}"))
    }
}
