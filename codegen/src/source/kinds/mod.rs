//! The kinds of description. Each is a row of [`SOURCES`], and all but the lock have a module here.

mod convex;
mod graphql;
mod lunora;
mod mcp;
mod openapi;
mod openrpc;

use mcpgen_catalog::Catalog;
use mcpgen_catalog::names::Naming;
use mcpgen_config::SourceKind;
use serde_json::Value;
use url::Url;

use super::documents::Documents;
use super::error::{Problem, PullError};
use super::load::Loader;
use super::node::Document;

/// The first that recognizes a document reads it. Lunora stands before OpenAPI and OpenRPC, since
/// it writes documents in both formats and is called by the rules of neither.
const SOURCES: &[Source] = &[
    Source {
        kind: None,
        expected: "a lock",
        recognizes: is_lock,
        probe: None,
        prepare: None,
        lower: |documents, _| {
            Catalog::from_lock(&documents.root().value.to_string()).map_err(Problem::Lock)
        },
    },
    Source {
        kind: Some(SourceKind::Lunora),
        expected: "a Lunora function list",
        recognizes: lunora::recognizes,
        probe: Some(Probe { ask: lunora::probe, posts: false, backend_of: lunora::deployment_of }),
        prepare: None,
        lower: lunora::lower,
    },
    Source {
        kind: Some(SourceKind::OpenApi),
        expected: "an OpenAPI or Swagger document, with `openapi` or `swagger` at its top",
        recognizes: openapi::recognizes,
        probe: None,
        prepare: None,
        lower: openapi::lower,
    },
    Source {
        kind: Some(SourceKind::OpenRpc),
        expected: "an OpenRPC document, with `openrpc` at its top",
        recognizes: openrpc::recognizes,
        probe: Some(Probe { ask: openrpc::probe, posts: true, backend_of: |_| None }),
        prepare: None,
        lower: openrpc::lower,
    },
    Source {
        kind: Some(SourceKind::Convex),
        expected: "a Convex function list",
        recognizes: convex::recognizes,
        probe: Some(Probe { ask: convex::probe, posts: true, backend_of: |_| None }),
        prepare: None,
        lower: convex::lower,
    },
    Source {
        kind: Some(SourceKind::Graphql),
        expected: "a GraphQL schema, as SDL or an introspection result",
        recognizes: graphql::recognizes,
        probe: Some(Probe { ask: graphql::probe, posts: true, backend_of: graphql::endpoint_of }),
        prepare: None,
        lower: graphql::lower,
    },
    Source {
        kind: Some(SourceKind::Mcp),
        expected: "an MCP server's list of tools",
        recognizes: mcp::recognizes,
        probe: None,
        prepare: Some(mcp::anchor_references),
        lower: mcp::lower,
    },
];

/// How one kind of description is found and read.
pub(super) struct Source {
    /// What `--kind` calls it. A source without one is accepted whichever kind is stated.
    kind: Option<SourceKind>,
    /// What to give, for the message about a document that no source recognizes.
    expected: &'static str,
    recognizes: fn(&Value) -> bool,
    /// Absent where a backend cannot be asked for its description.
    pub(super) probe: Option<Probe>,
    /// Edits the document before any reference in it is followed.
    pub(super) prepare: Option<fn(&mut Value)>,
    pub(super) lower: fn(&Documents<'_>, &Naming) -> Result<Catalog, Problem>,
}

/// How a running backend is asked to describe itself.
pub(super) struct Probe {
    pub(super) ask: fn(&Loader<'_>, &Url) -> Result<Document, PullError>,
    /// Whether `ask` sends a POST. An unknown site gets those only after every GET has failed.
    pub(super) posts: bool,
    /// The backend's URL, if the given one is a route that only this kind of backend has.
    pub(super) backend_of: fn(&Url) -> Option<Url>,
}

/// A lock is lowered already, by the rules of its own edition.
pub(super) fn is_lock(document: &Value) -> bool {
    document.get("mcpgen_lock").is_some()
}

/// The sources to consider. A kind that the user has stated rules the others out.
pub(super) fn possible(stated: Option<SourceKind>) -> impl Iterator<Item = &'static Source> {
    SOURCES.iter().filter(move |source| source.kind.zip(stated).is_none_or(|(own, it)| own == it))
}

/// The source that reads a document.
pub(super) fn of(
    root: &Document,
    stated: Option<SourceKind>,
) -> Result<&'static Source, PullError> {
    let problem = || match stated {
        Some(kind) => Problem::NotOfKind(kind.as_str()),
        None => Problem::NotADescription(SOURCES.iter().map(|source| source.expected).collect()),
    };
    let source = possible(stated).find(|source| (source.recognizes)(&root.value));
    source.ok_or_else(|| problem().at(&root.name))
}
