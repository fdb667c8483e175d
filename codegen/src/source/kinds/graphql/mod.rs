//! GraphQL: a schema as SDL, or as the answer to an introspection query.

#[cfg(feature = "graphql")]
mod lower;
mod probe;

use serde_json::Value;

#[cfg(feature = "graphql")]
pub(super) use self::lower::lower;
pub(super) use self::probe::{endpoint_of, probe};
use crate::source::parse::SDL;

pub(super) fn recognizes(document: &Value) -> bool {
    document[SDL].is_string() || introspected(document).is_some()
}

/// The `__schema` of an introspection result, which tools save with `data` around it or without.
fn introspected(document: &Value) -> Option<&Value> {
    let places = [&document["data"]["__schema"], &document["__schema"]];
    places.into_iter().find(|schema| schema["types"].is_array())
}

#[cfg(not(feature = "graphql"))]
pub(super) fn lower(
    _: &crate::source::documents::Documents<'_>,
    _: &mcpgen_catalog::names::Naming,
) -> Result<mcpgen_catalog::Catalog, crate::source::error::Problem> {
    Err(crate::source::error::Problem::Refused(
        "this is a GraphQL schema; to read it in a build script, add `features = [\"graphql\"]` \
         to mcpgen-codegen in Cargo.toml",
    ))
}
