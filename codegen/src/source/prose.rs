//! The titles and descriptions in a document.

use mcpgen_catalog::Catalog;

use super::documents::Documents;
use super::node::Node;

/// A longer summary is prose, and goes to the description.
const MAX_TITLE_CHARS: usize = 160;

/// A catalog that has only the title and the description under `info`.
pub(super) fn introduced(documents: &Documents<'_>) -> Catalog {
    let info = documents.root().get("info").and_then(|info| documents.resolve(info));
    let text = |key| info.map(|info| prose(documents, info, key)).unwrap_or_default();
    Catalog {
        title: one_line(&text("title")),
        description: text("description"),
        ..Catalog::default()
    }
}

/// An operation's title and description, from the first of the nodes that has either.
pub(super) fn title_and_description<'d>(
    documents: &Documents<'d>,
    nodes: &[Node<'d>],
) -> (String, String) {
    let stated = |node| (prose(documents, node, "summary"), prose(documents, node, "description"));
    let has_either =
        |(summary, description): &(String, String)| !summary.is_empty() || !description.is_empty();
    let (summary, description) =
        nodes.iter().copied().map(stated).find(has_either).unwrap_or_default();
    if summary.chars().nth(MAX_TITLE_CHARS).is_some() {
        let rest = if description == summary { "" } else { &description };
        return (String::new(), format!("{summary}\n\n{rest}").trim_end().to_owned());
    }
    (one_line(&summary), if description == summary { String::new() } else { description })
}

/// The text under a key. A description in many files may keep it behind a reference.
pub(super) fn prose<'d>(documents: &Documents<'d>, owner: Node<'d>, key: &str) -> String {
    let text =
        owner.get(key).and_then(|node| documents.resolve(node)?.as_text()).unwrap_or_default();
    documents.spend(text.len());
    text.trim().replace("\r\n", "\n")
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
