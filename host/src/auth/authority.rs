//! What authentication asks of a server that issues tokens itself.

use mcpgen_core::BoxFuture;
use mcpgen_runtime::Caller;

use super::Denial;

/// How its access tokens start, by which they are told from others without asking the database.
pub(crate) const ACCESS_TOKEN_PREFIX: &str = "mcpgen_at_";

/// How the ids of its callers start.
pub(crate) const PERSON_PREFIX: &str = "person:";

/// It is a trait since sign-in is a feature, which builds on this module and on the listener.
pub(crate) trait Authority: Send + Sync {
    fn issuer(&self) -> &str;

    fn holder_of<'a>(&'a self, token: &'a str) -> BoxFuture<'a, Result<Caller, Denial>>;

    /// Whether a token's person could get all these scopes by signing in again.
    fn could_grant<'a>(&'a self, token: &'a str, scopes: &'a str) -> BoxFuture<'a, bool>;
}
