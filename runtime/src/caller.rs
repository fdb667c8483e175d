//! Who makes a call.

use std::sync::Arc;

/// The party on whose behalf a tool runs.
#[derive(Debug, Clone)]
pub struct Caller(Arc<Identity>);

#[derive(Debug, Clone)]
struct Identity {
    id: String,
}

impl Caller {
    /// A caller that the server knows by this id.
    pub fn new(id: impl Into<String>) -> Self {
        Self(Arc::new(Identity { id: id.into() }))
    }

    /// Tells callers apart. Whoever started the process is `local`.
    pub fn id(&self) -> &str {
        &self.0.id
    }
}

impl Default for Caller {
    /// Whoever started the process.
    fn default() -> Self {
        Self::new("local")
    }
}
