//! Who makes a call.

use std::fmt;
use std::sync::{Arc, LazyLock};

use mcpgen_catalog::{Effect, Selector, Subject};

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
}

/// Some tools that a caller may use.
#[derive(Debug, Clone, Default)]
pub struct Grant {
    /// Which.
    pub tools: Vec<Selector>,
    /// Whether those among them that write are included.
    pub write: bool,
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
        Arc::make_mut(&mut self.0).backend_token = Some(token.into());
        self
    }

    /// The same caller, confined to what at least one grant allows.
    #[doc(hidden)]
    #[must_use]
    pub fn with_grants(mut self, grants: Vec<Grant>) -> Self {
        Arc::make_mut(&mut self.0).grants = Some(grants);
        self
    }

    pub(crate) fn backend_token(&self) -> Option<&str> {
        self.0.backend_token.as_deref()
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
