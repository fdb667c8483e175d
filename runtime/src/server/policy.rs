//! Who may use which tool.

use mcpgen_catalog::Effect;

use super::entry::Entry;
use crate::{Caller, Error, ErrorCode, Result};

#[derive(Debug, Default)]
pub(crate) struct Policy {
    pub allow_writes: bool,
}

impl Policy {
    /// The one predicate behind listing and dispatch.
    pub(crate) fn admit(&self, entry: &Entry, _caller: &Caller) -> Result<(), Refusal> {
        if self.hides_write(entry) { Err(Refusal::ReadOnly) } else { Ok(()) }
    }

    pub(crate) fn hides_write(&self, entry: &Entry) -> bool {
        entry.effect != Effect::Read && !self.allow_writes
    }
}

/// Why a tool is withheld. It has no message yet, since listing asks about every tool.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Refusal {
    ReadOnly,
}

impl Refusal {
    pub(crate) fn explain(self, tool: &str) -> Error {
        match self {
            Self::ReadOnly => Error::new(
                ErrorCode::Blocked,
                format!(
                    "`{tool}` writes data and this server is read-only. \
                     Its operator can restart it with --allow-writes."
                ),
            ),
        }
    }
}
