//! Who makes a call.

use std::fmt;
use std::sync::{Arc, LazyLock};

use mcpgen_catalog::{Effect, Selector, Subject};
use mcpgen_core::kept_credential::KeptCredential;
use mcpgen_core::{Error, ErrorCode, Result};

use super::forwarded::ForwardedHeader;

/// The party on whose behalf a tool runs.
#[derive(Clone)]
pub struct Caller(Arc<Identity>);

#[derive(Clone, Default)]
struct Identity {
    id: String,
    roles: Vec<String>,
    /// Absent for a caller that may use whatever the server offers.
    grants: Option<Vec<Grant>>,
    backend_token: Option<String>,
    /// Present if the server keeps and renews that token.
    kept: Option<Arc<KeptCredential>>,
    needs_own_credential: bool,
    forwarded: Vec<ForwardedHeader>,
}

/// Some tools that a caller may use.
#[derive(Debug, Clone, Default)]
pub struct Grant {
    /// The tools that it covers.
    pub tools: Vec<Selector>,
    /// Whether those among them that write are included.
    pub write: bool,
}

impl Grant {
    /// The same caller, confined to what at least one of the grants allows.
    pub fn confine(mut caller: Caller, grants: Vec<Self>) -> Caller {
        Arc::make_mut(&mut caller.0).grants = Some(grants);
        caller
    }
}

/// The same caller, who reaches the server's backend only with a credential of its own.
pub fn require_own_credential(mut caller: Caller) -> Caller {
    Arc::make_mut(&mut caller.0).needs_own_credential = true;
    caller
}

/// The same caller, with headers of its request for the server's backend.
pub fn with_forwarded(mut caller: Caller, headers: Vec<ForwardedHeader>) -> Caller {
    Arc::make_mut(&mut caller.0).forwarded = headers;
    caller
}

/// The same caller, with a backend credential that the server keeps for it. For one request.
pub fn with_kept_credential(caller: Caller, token: String, kept: KeptCredential) -> Caller {
    let mut caller = caller.with_backend_token(token);
    Arc::make_mut(&mut caller.0).kept = Some(Arc::new(kept));
    caller
}

/// The backend credential that the server keeps for a caller, if it does.
pub fn kept_credential(caller: &Caller) -> Option<&Arc<KeptCredential>> {
    caller.0.kept.as_ref()
}

impl Caller {
    /// A caller that may use whatever the server offers.
    pub fn new(id: impl Into<String>) -> Self {
        Self(Arc::new(Identity { id: id.into(), ..Identity::default() }))
    }

    /// Tells callers apart. Whoever started the process is `local`.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The scopes or roles that its token carries.
    pub fn roles(&self) -> &[String] {
        &self.0.roles
    }

    /// The same caller with these scopes or roles, for tools to read.
    #[must_use]
    pub fn with_roles(mut self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Arc::make_mut(&mut self.0).roles = roles.into_iter().map(Into::into).collect();
        self
    }

    /// The same caller with a backend credential of its own, in place of the server's.
    #[must_use]
    pub fn with_backend_token(mut self, token: impl Into<String>) -> Self {
        let identity = Arc::make_mut(&mut self.0);
        (identity.backend_token, identity.kept) = (Some(token.into()), None);
        self
    }

    pub(crate) fn backend_token(&self) -> Option<&str> {
        self.0.backend_token.as_deref()
    }

    /// What it presents to the server's backend: its own credential, or `None` for the operator's.
    pub(crate) fn credential(&self) -> Result<Option<&str>> {
        if self.0.needs_own_credential && self.0.backend_token.is_none() {
            let message = "This server calls its backend only with the caller's own credential, \
                           and you have none. Nothing was sent. Ask the operator how to give yours.";
            return Err(Error::new(ErrorCode::Unauthenticated, message));
        }
        Ok(self.backend_token())
    }

    pub(crate) fn forwarded(&self) -> &[ForwardedHeader] {
        &self.0.forwarded
    }

    pub(crate) fn may_use<'a>(&self, tool: impl FnOnce() -> Subject<'a>) -> bool {
        let Some(grants) = &self.0.grants else { return true };
        let tool = tool();
        let covers = |grant: &Grant| grant.write || tool.effect == Effect::Read;
        grants.iter().any(|grant| covers(grant) && tool.is_in(&grant.tools))
    }
}

impl Default for Caller {
    /// Whoever started the process.
    fn default() -> Self {
        static LOCAL: LazyLock<Caller> = LazyLock::new(|| Caller::new("local"));
        LOCAL.clone()
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller").field("id", &self.0.id).finish_non_exhaustive()
    }
}
