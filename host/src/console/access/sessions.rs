//! What the page asks of sign-in.

use axum::http::HeaderMap;
use mcpgen_core::BoxFuture;

/// The browsers that are signed in. It is a trait since sign-in is a feature.
///
/// An error is a sentence that says why the answer cannot be known right now.
pub(crate) trait Sessions: Send + Sync {
    /// Where a browser signs in. It comes back to the page, with the query that it brought.
    fn entrance(&self) -> String;

    /// The page's origin, as browsers name it.
    fn origin(&self) -> &str;

    fn visitor<'a>(
        &'a self,
        headers: &'a HeaderMap,
    ) -> BoxFuture<'a, Result<Option<Visitor>, &'static str>>;

    fn end<'a>(&'a self, headers: &'a HeaderMap) -> BoxFuture<'a, Result<(), &'static str>>;
}

/// Who is signed in at a browser.
pub(crate) struct Visitor {
    /// Such as `person:7`.
    pub id: String,
    /// Text from the backend, which its owner may have chosen.
    pub name: String,
    pub roles: Vec<String>,
    /// Whether they signed in with a credential of the settings, which an agent may hold too.
    pub has_servers_key: bool,
}
