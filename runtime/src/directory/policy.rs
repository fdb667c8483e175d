//! Who may use which tool.

use std::sync::Arc;

use mcpgen_catalog::Effect;
use mcpgen_core::{Error, ErrorCode};
use mcpgen_rules::Rules;

use super::entry::{Access, Entry};
use crate::context::caller::Caller;
use crate::hooks::PaymentProvider;
use crate::tool::ToolKind;

/// What the operator has decided about the tools.
pub(crate) struct Policy {
    pub rules: Rules,
    pub allow_writes: bool,
    pub offers_work: bool,
    pub payments: Option<Arc<dyn PaymentProvider>>,
}

/// Why a tool is withheld. It has no message yet, since listing asks about every tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The configuration excludes, denies or hides it.
    Forbidden,
    /// It writes, and the server is read-only.
    ReadOnly,
    /// It is only guessed to read, and the server is read-only.
    LikelyRead,
    /// None of the caller's scopes covers it.
    OutOfScope,
}

/// Who asks for a tool, on a caller's behalf.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Asker {
    /// A client, or a model's script.
    Client,
    /// Hand-written code, which may be running `within` a tool of this effect.
    Program { within: Option<Effect> },
}

impl Policy {
    /// The entry of a tool that is part of the server, and stands outside the registry.
    #[cfg(any(feature = "backend", feature = "search"))]
    pub(crate) fn built_in(&self, tool: crate::tool::Tool) -> Option<Arc<Entry>> {
        let crate::tool::Declaration::Written(tool, handler) = tool.0 else { return None };
        let name = tool.name.clone();
        let written = super::entry::Implementation::Written { tool, handler, replaced: None };
        Some(Entry::new(name, written, self))
    }

    /// Why a client may not have the tool.
    pub(crate) fn refusal(&self, entry: &Entry, caller: &Caller) -> Option<Refusal> {
        self.refusal_for(Asker::Client, entry, caller)
    }

    /// The one predicate behind listing, search and dispatch.
    pub(crate) fn refusal_for(
        &self,
        asker: Asker,
        entry: &Entry,
        caller: &Caller,
    ) -> Option<Refusal> {
        let needs_writes =
            entry.effect != Effect::Read && entry.kind() != ToolKind::IgnoresReadOnly;
        // A role that has a tool has its hidden calls too, but a tool that reads brings no write.
        let is_granted_with_tool = entry.is_hidden()
            && matches!(asker, Asker::Program { within: Some(outer) }
                if outer != Effect::Read || entry.effect == Effect::Read);
        let is_hidden = entry.is_hidden() && matches!(asker, Asker::Client);
        if is_hidden || matches!(entry.access, Access::Excluded | Access::Denied) {
            Some(Refusal::Forbidden)
        } else if entry.kind().is_built_in() {
            None
        } else if !is_granted_with_tool && !caller.may_use(|| entry.subject()) {
            Some(Refusal::OutOfScope)
        } else if needs_writes && !self.allow_writes {
            Some(if entry.is_likely_read { Refusal::LikelyRead } else { Refusal::ReadOnly })
        } else {
            None
        }
    }
}

impl Refusal {
    pub(crate) fn explain(self, tool: &str) -> Error {
        let reason = match self {
            Self::LikelyRead => &format!(
                "seems only to read, but counts as a write, and this server is read-only. Its \
                 operator can restart it with --allow-likely-reads, or set `effect = \"read\"` \
                 under [tools.{tool}]."
            ),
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
