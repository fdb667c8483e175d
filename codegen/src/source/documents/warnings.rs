//! Collects warnings, and finds their JSON pointers in one pass at the end.

use std::collections::HashMap;

use indexmap::IndexMap;
use mcpgen_catalog::spelling::pointer_step;

use crate::source::node::{Document, Node, NodeId};
use crate::warning::Warning;

const MAX_WARNINGS: usize = 10_000;
/// Messages and locations quote the description, where a name may be of any length.
const MAX_CHARS: usize = 500;

#[derive(Default)]
pub(super) struct Warnings {
    /// The operation that is being lowered.
    pub(super) operation: Option<String>,
    /// The operation of each place and message. A shared schema is read many times, and is
    /// reported for the first operation that uses it.
    found: IndexMap<(NodeId, String), Option<String>>,
    overflowed: bool,
}

impl Warnings {
    pub(super) fn add(&mut self, node: Node<'_>, message: &str) {
        if self.found.len() >= MAX_WARNINGS {
            self.overflowed = true;
        } else {
            self.found.entry((node.id(), shortened(message))).or_insert(self.operation.clone());
        }
    }

    pub(super) fn locate<'d>(
        self,
        root: &'d Document,
        others: impl Iterator<Item = &'d Document>,
    ) -> Vec<Warning> {
        let mut locations: HashMap<_, _> =
            self.found.keys().map(|(node, _)| (*node, String::new())).collect();
        if !locations.is_empty() {
            find(root.root(), &mut "#".to_owned(), &mut locations);
            for other in others {
                find(other.root(), &mut format!("{}#", relative_name(other, root)), &mut locations);
            }
        }
        let located = self.found.into_iter().map(|((node, message), operation)| {
            let location = locations.get(&node).cloned().unwrap_or_default();
            Warning { operation, location, message }
        });
        let rest = format!("only the first {MAX_WARNINGS} warnings are shown");
        let rest = self.overflowed.then(|| Warning::general(rest));
        located.chain(rest).collect()
    }
}

fn relative_name(document: &Document, root: &Document) -> String {
    let relative = || root.url.as_ref()?.make_relative(document.url.as_ref()?);
    relative().filter(|name| !name.contains('?')).unwrap_or_else(|| document.name.clone())
}

fn find(node: Node<'_>, pointer: &mut String, locations: &mut HashMap<NodeId, String>) {
    if let Some(location) = locations.get_mut(&node.id()) {
        *location = shortened(pointer);
    }
    let length = pointer.len();
    let members = node.members().map(|(key, it)| (pointer_step(key), it));
    let items = node.items().enumerate().map(|(index, item)| (index.to_string().into(), item));
    for (step, child) in members.chain(items) {
        pointer.extend(["/", &step]);
        find(child, pointer, locations);
        pointer.truncate(length);
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
