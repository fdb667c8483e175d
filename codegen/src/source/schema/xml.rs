//! The `xml` hints of a body's schemas, which lowered schemas do not keep.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use mcpgen_catalog::{XmlKind, XmlNode};

use super::definitions::name_in;
use super::parts::{Conjunction, Part};
use super::structure::Tuple;
use super::{Normalizer, VISIT_BYTES, each};
use crate::source::node::{Node, NodeId};

const MAX_NODES: usize = 10_000;

/// The conjunctions met so far. The place of each is that of its node in the layout.
#[derive(Default)]
struct Places<'d> {
    known: IndexMap<Vec<NodeId>, Vec<Node<'d>>>,
    /// The names of components that stand inside an element of another name.
    components: HashMap<usize, String>,
}

impl<'d> Places<'d> {
    fn of(&mut self, nodes: Vec<Node<'d>>) -> usize {
        self.known.insert_full(nodes.iter().map(|node| node.id()).collect(), nodes).0
    }
}

impl<'d> Normalizer<'_, 'd> {
    /// The layout of a body, or why the description does not settle it.
    pub(in crate::source) fn xml_layout(
        &self,
        root: Node<'d>,
    ) -> Result<Vec<XmlNode>, &'static str> {
        let (mut layout, mut places) = (Vec::new(), Places::default());
        places.of(vec![root]);
        while let Some(nodes) = places.known.get_index(layout.len()).map(|(_, nodes)| nodes.clone())
        {
            if places.known.len() > MAX_NODES || self.documents.has_failed() {
                return Err("its schema is too large");
            }
            layout.push(self.xml_node(&nodes, layout.is_empty(), &mut places)?);
        }
        for (place, component) in places.components {
            layout[place].name.get_or_insert(component);
        }
        let root = &mut layout[0];
        root.kind = Some(match (&root.name, root.kind) {
            (Some(_), None | Some(XmlKind::Element)) => XmlKind::Element,
            // The only field is the root element, as in descriptions converted from Amazon's.
            (_, None | Some(XmlKind::None)) if root.fields.len() == 1 => XmlKind::None,
            _ => return Err("its root element has no `xml.name`"),
        });
        Ok(layout)
    }

    fn xml_node(
        &self,
        nodes: &[Node<'d>],
        is_root: bool,
        places: &mut Places<'d>,
    ) -> Result<XmlNode, &'static str> {
        if let Some((wrapper, target)) = self.element_around_reference(nodes) {
            let inner = places.of(vec![target]);
            places.components.extend(wrapper.str("$ref").map(|it| (inner, name_in(it))));
            return Ok(XmlNode { inner: Some(inner), ..hints(wrapper.get("xml").into_iter()) });
        }
        let parts = self.with_alternatives(self.flatten(nodes), is_root)?;
        let mut node = self.named_hints(&parts, is_root);
        for (name, nodes) in self.by_name(&parts, "properties") {
            node.fields.push((name.to_owned(), places.of(nodes)));
        }
        let tuples: Vec<Tuple> = parts.iter().map(|part| Tuple::of(part.node)).collect();
        let first_items = tuples.iter().rfind(|tuple| !tuple.prefix.is_empty());
        for item in first_items.into_iter().flat_map(|tuple| &tuple.prefix) {
            node.first_items.push(places.of(vec![*item]));
        }
        let rest = tuples.iter().filter_map(|tuple| tuple.rest);
        let rest = rest.chain(each(&parts, "additionalProperties"));
        let rest: Vec<Node> = rest.filter(|schema| schema.value.is_object()).collect();
        node.rest = (!rest.is_empty()).then(|| places.of(rest));
        let texts = [&node.name, &node.prefix, &node.namespace].into_iter().flatten();
        let members = node.fields.len() + node.first_items.len();
        self.documents.spend(texts.map(String::len).sum::<usize>() + members * VISIT_BYTES);
        Ok(node)
    }

    /// The root, and from OpenAPI 3.2 on any element, is named after its component by default.
    fn named_hints(&self, parts: &[Part<'d>], is_root: bool) -> XmlNode {
        let mut node = hints(each(parts, "xml"));
        if node.name.is_none() && (is_root || self.has_node_types()) {
            let candidates = parts.iter().rev().take(if is_root { parts.len() } else { 1 });
            node.name = candidates.filter_map(|part| part.node.str("$ref")).next().map(name_in);
        }
        node
    }

    fn has_node_types(&self) -> bool {
        let version = self.documents.root().text("openapi").unwrap_or_default();
        version.split('.').nth(1).is_some_and(|minor| !matches!(minor, "0" | "1"))
    }

    /// A schema that calls itself an element, and refers to one that is an element too.
    fn element_around_reference(&self, nodes: &[Node<'d>]) -> Option<(Node<'d>, Node<'d>)> {
        let wrapper = *nodes.last()?;
        wrapper.get("xml")?.str("nodeType").filter(|kind| *kind == "element")?;
        let target = self.documents.follow(wrapper, wrapper.str("$ref")?)?;
        let parts = self.flatten(&[target]).parts;
        let kind = hints(each(&parts, "xml")).kind;
        let is_element = kind == Some(XmlKind::Element)
            || (kind.is_none() && each(&parts, "properties").next().is_some());
        is_element.then_some((wrapper, target))
    }

    /// The parts of all alternatives, before the schema's own. A value is written with no schema at
    /// hand, so the alternatives must agree on what it is called.
    fn with_alternatives(
        &self,
        mut all: Conjunction<'d>,
        is_root: bool,
    ) -> Result<Vec<Part<'d>>, &'static str> {
        let (own, is_named) =
            (all.parts.len(), self.named_hints(&all.parts, is_root).name.is_some());
        let mut names = HashSet::new();
        while let Some(union) = all.unions.pop() {
            for member in union.list.items().filter(|it| it.str("type") != Some("null")) {
                names.insert(self.named_hints(&self.flatten(&[member]).parts, is_root).name);
                self.add(&mut all, member);
            }
        }
        if names.len() > 1 && !is_named {
            return Err("alternatives in it have different element names");
        }
        all.parts.rotate_left(own);
        Ok(all.parts)
    }
}

/// XML Objects as one, where a later one wins.
fn hints<'d>(objects: impl Iterator<Item = Node<'d>>) -> XmlNode {
    objects.fold(XmlNode::default(), |node, xml| {
        let text = |key| xml.str(key).filter(|text| !text.is_empty()).map(str::to_owned);
        let stated =
            xml.get("nodeType").and_then(|it| serde_json::from_value(it.value.clone()).ok());
        let kind = stated
            .or(xml.is("attribute").then_some(XmlKind::Attribute))
            .or(xml.is("wrapped").then_some(XmlKind::Element));
        XmlNode {
            kind: kind.or(node.kind),
            name: text("name").or(node.name),
            prefix: text("prefix").or(node.prefix),
            namespace: text("namespace").or(node.namespace),
            ..node
        }
    })
}
