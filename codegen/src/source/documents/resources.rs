//! Schemas that are addressed by `$id` or `$anchor`, or that carry definitions of their own.

use std::collections::HashMap;
use std::rc::Rc;

use url::Url;

use super::at_pointer;
use crate::source::node::{Node, NodeId};

/// An index of one document, built when a plain pointer does not settle a reference.
#[derive(Default)]
pub(super) struct Resources<'d> {
    by_id: HashMap<Url, Node<'d>>,
    by_anchor: HashMap<&'d str, Node<'d>>,
    /// The embedded schema that each reference stands in, if it stands in one.
    scopes: HashMap<NodeId, Scope<'d>>,
    base: Option<Rc<Url>>,
}

#[derive(Clone)]
struct Scope<'d> {
    root: Option<Node<'d>>,
    base: Option<Rc<Url>>,
}

impl<'d> Resources<'d> {
    pub(super) fn of(root: Node<'d>) -> Self {
        let base = root.document.url.clone().or_else(|| Url::parse("text:/").ok()).map(Rc::new);
        let mut resources = Self { base: base.clone(), ..Self::default() };
        resources.index(root, &Scope { root: None, base });
        resources
    }

    fn index(&mut self, node: Node<'d>, outer: &Scope<'d>) {
        if !node.value.is_object() {
            return node.items().for_each(|item| self.index(item, outer));
        }
        let mut scope = outer.clone();
        let id = node.str("$id").or_else(|| node.str("$self"));
        if let Some(mut id) = id.and_then(|id| outer.base.as_ref()?.join(id).ok()) {
            id.set_fragment(None);
            self.by_id.entry(id.clone()).or_insert(node);
            scope = Scope { root: Some(node), base: Some(id.into()) };
        } else if node.has("$defs") || node.has("definitions") {
            scope.root = Some(node);
        }
        for anchor in ["$anchor", "$dynamicAnchor"].into_iter().filter_map(|key| node.str(key)) {
            self.by_anchor.entry(anchor).or_insert(node);
        }
        if scope.root.is_some() && node.has("$ref") {
            self.scopes.insert(node.id(), scope.clone());
        }
        node.members().for_each(|(_, member)| self.index(member, &scope));
    }

    /// What a fragment names as an anchor, or as a pointer into the schema around the reference.
    pub(super) fn near(&self, from: Node<'d>, fragment: &str) -> Option<Node<'d>> {
        let anchored = self.by_anchor.get(fragment).copied();
        anchored.or_else(|| at_pointer(self.scopes.get(&from.id())?.root?, fragment))
    }

    pub(super) fn by_id(&self, from: Node<'d>, address: &str) -> Option<Node<'d>> {
        if self.by_id.is_empty() {
            return None;
        }
        let base = self.scopes.get(&from.id()).map_or(&self.base, |scope| &scope.base);
        self.by_id.get(&base.as_ref()?.join(address).ok()?).copied()
    }
}
