//! Tells what a document is, and lowers it as that.

use mcpgen_catalog::Catalog;
use mcpgen_config::SourceKind;
use serde_json::Value;

use super::documents::Documents;
use super::error::Problem;
use super::names::Naming;
use super::{convex, lunora, mcp, openapi, openrpc};

/// The kinds of document that can be lowered.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Lock,
    Source(SourceKind),
}

type Recognizer = fn(&Value) -> bool;

/// Lunora goes first, since it writes both OpenAPI and OpenRPC, and is called by the rules of neither.
const RECOGNIZERS: [(SourceKind, Recognizer); 5] = [
    (SourceKind::Lunora, lunora::recognizes),
    (SourceKind::OpenApi, openapi::recognizes),
    (SourceKind::OpenRpc, openrpc::recognizes),
    (SourceKind::Convex, convex::recognizes),
    (SourceKind::Mcp, mcp::recognizes),
];

impl Kind {
    /// A kind that the user has stated rules the others out.
    pub(super) fn of(document: &Value, stated: Option<SourceKind>) -> Result<Self, Problem> {
        if document.get("mcpgen_lock").is_some() {
            return Ok(Self::Lock);
        }
        let mut possible =
            RECOGNIZERS.iter().filter(|(kind, _)| stated.is_none_or(|it| it == *kind));
        match (possible.find(|(_, recognizes)| recognizes(document)), stated) {
            (Some((kind, _)), _) => Ok(Self::Source(*kind)),
            (None, None | Some(SourceKind::OpenApi)) => Err(Problem::NotADescription),
            (None, Some(stated)) => Err(Problem::NotOfKind(stated.as_str())),
        }
    }

    pub(super) fn lower(
        self,
        documents: &Documents<'_>,
        naming: &Naming,
    ) -> Result<Catalog, Problem> {
        match self {
            Self::Lock => {
                Catalog::from_lock(&documents.root().value.to_string()).map_err(Problem::Lock)
            }
            Self::Source(SourceKind::OpenApi) => openapi::lower(documents, naming),
            Self::Source(SourceKind::Lunora) => lunora::lower(documents, naming),
            Self::Source(SourceKind::Convex) => convex::lower(documents, naming),
            Self::Source(SourceKind::OpenRpc) => openrpc::lower(documents, naming),
            Self::Source(SourceKind::Mcp) => mcp::lower(documents, naming),
        }
    }
}
