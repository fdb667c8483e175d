//! The members of objects and the items of arrays.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use mcpgen_catalog::Schema;
use serde_json::{Value, json};

use super::parts::{Conjunction, Part};
use super::{Normalizer, Object, Position, VISIT_BYTES, each, has_any};
use crate::source::node::Node;

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn object_keywords(&mut self, all: &Conjunction<'d>, at: Position<'d>) -> Object {
        let parts = all.parts.as_slice();
        let (mut properties, mut read_only) = (Object::new(), HashSet::new());
        let names = each(parts, "required").flat_map(Node::items).filter_map(Node::as_text);
        let mut required: IndexSet<String> = names.map(Into::into).collect();
        self.documents.spend(required.iter().map(|name| name.len() + VISIT_BYTES).sum());
        for (name, nodes) in self.by_name(parts, "properties") {
            if let Some(misplaced) = nodes.iter().find(|node| node.is("required")) {
                let message = "`required: true` is ignored; it belongs in the parent's list";
                self.documents.warn(*misplaced, message);
            }
            if required.contains(name) && self.is_read_only(&nodes) {
                read_only.insert(name);
            }
            let property = self.subschema(&nodes, Position { property: name, ..at });
            properties.insert(name.into(), property);
        }
        let (patterns, has_all_patterns) = self.pattern_properties(parts, at);
        // What conditions and unmerged alternatives declare is not listed here, yet is allowed.
        let is_complete = has_all_patterns
            && all.unions.is_empty()
            && !has_any(parts, &["then", "else", "dependentSchemas"]);
        let stated = self.additional_properties(parts, at);
        let is_invited = !has_all_patterns
            || stated.as_ref().is_some_and(|others| *others != false)
            || is_marked_open(parts);
        let additional = stated.filter(|_| is_complete);

        let is_closed = additional == Some(false.into()) && patterns.is_empty();
        required.retain(|name| !read_only.contains(name.as_str()));
        if let Some(list) = each(parts, "required").next_back().filter(|_| is_closed) {
            for name in &required {
                properties.entry(name).or_insert_with(|| {
                    let message =
                        format!("`{name}` is required but not declared; it takes any value");
                    self.documents.warn(list, message);
                    Object::new().into()
                });
            }
        }
        let names: Vec<Node> = each(parts, "propertyNames").collect();
        let mut schema = Object::from_iter([
            ("properties".into(), properties.into()),
            ("required".into(), Value::from_iter(required)),
            ("patternProperties".into(), patterns.into()),
            ("additionalProperties".into(), additional.unwrap_or_default()),
            ("propertyNames".into(), self.schema(&names, at).into()),
        ]);
        // An empty keyword says nothing.
        schema.retain(|_, value| *value != json!({}) && *value != json!([]) && !value.is_null());
        let says_so =
            ["additionalProperties", "patternProperties"].map(|it| schema.contains_key(it));
        if is_invited && schema.contains_key("properties") && !says_so.contains(&true) {
            schema.insert(Schema::OPEN_MARKS[0].into(), true.into());
        }
        schema
    }

    /// The members of a map in all parts, in the order of their first mention.
    pub(super) fn by_name(
        &self,
        parts: &[Part<'d>],
        keyword: &str,
    ) -> IndexMap<&'d str, Vec<Node<'d>>> {
        let mut members: IndexMap<_, Vec<_>> = IndexMap::new();
        // Files that are meant to be bundled may keep the whole map elsewhere.
        let maps = each(parts, keyword).filter_map(|map| self.documents.resolve(map));
        for (name, node) in maps.flat_map(Node::members) {
            self.documents.spend(name.len());
            members.entry(name).or_default().push(node);
        }
        members
    }

    fn is_read_only(&self, nodes: &[Node<'d>]) -> bool {
        let parts = self.flatten(nodes).parts;
        let inner = parts.iter().rev().find_map(|part| part.node.flag("readOnly"));
        nodes.iter().rev().find_map(|node| node.flag("readOnly")).or(inner) == Some(true)
    }

    /// The schemas by pattern, and whether every pattern could be kept.
    fn pattern_properties(&mut self, parts: &[Part<'d>], at: Position<'d>) -> (Object, bool) {
        let stated = self.by_name(parts, "patternProperties");
        let mut kept = Object::new();
        for (pattern, nodes) in &stated {
            if let Some(pattern) = self.pattern(nodes[0], pattern) {
                kept.insert(pattern, self.schema(nodes, at).into());
            }
        }
        let is_complete = kept.len() == stated.len();
        (kept, is_complete)
    }

    /// A closed part closes the whole, around the properties of all parts. Read strictly it would
    /// refuse the others' properties, which no author means.
    fn additional_properties(&mut self, parts: &[Part<'d>], at: Position<'d>) -> Option<Value> {
        let stated = |part: &Part<'d>| {
            part.node.get("additionalProperties").or_else(|| part.node.get("unevaluatedProperties"))
        };
        let nodes: Vec<Node> = parts.iter().filter_map(stated).collect();
        (!nodes.is_empty()).then(|| self.subschema(&nodes, at))
    }

    pub(super) fn array_keywords(&mut self, parts: &[Part<'d>], at: Position<'d>) -> Object {
        let mut schema = Object::new();
        let tuples: Vec<Tuple> = parts.iter().map(|part| Tuple::of(part.node)).collect();
        let length = tuples.iter().map(|tuple| tuple.prefix.len()).max().unwrap_or(0);
        let mut prefix = Vec::new();
        for index in 0..length {
            let at_index = |tuple: &Tuple<'d>| tuple.prefix.get(index).copied().or(tuple.rest);
            let nodes: Vec<Node> = tuples.iter().filter_map(at_index).collect();
            prefix.push(Value::from(self.schema(&nodes, at)));
        }
        schema.extend((length > 0).then(|| ("prefixItems".into(), prefix.into())));
        let rest: Vec<Node> = tuples.iter().filter_map(|tuple| tuple.rest).collect();
        match self.subschema(&rest, at) {
            Value::Bool(false) if length == 0 => drop(schema.insert("maxItems".into(), 0.into())),
            items if !rest.is_empty() => drop(schema.insert("items".into(), items)),
            _ => {}
        }
        if parts.iter().any(|part| part.node.is("uniqueItems")) {
            schema.insert("uniqueItems".into(), true.into());
        }
        schema
    }

    /// A schema in one of the places where `false` may stand.
    fn subschema(&mut self, nodes: &[Node<'d>], at: Position<'d>) -> Value {
        if nodes.iter().any(|node| *node.value == false) {
            return false.into();
        }
        self.schema(nodes, at).into()
    }
}

/// Whether a part invites more keys in a way that puts no demand on them.
pub(super) fn is_marked_open(parts: &[Part<'_>]) -> bool {
    let mut keywords =
        ["additionalProperties", "unevaluatedProperties"].iter().chain(&Schema::OPEN_MARKS);
    keywords.any(|keyword| parts.iter().any(|part| part.node.is(keyword)))
}

/// An array's items, in the spelling of any draft.
pub(super) struct Tuple<'d> {
    pub(super) prefix: Vec<Node<'d>>,
    pub(super) rest: Option<Node<'d>>,
}

impl<'d> Tuple<'d> {
    pub(super) fn of(node: Node<'d>) -> Self {
        let (listed, rest) = (Vec::from_iter(node.list("items")), node.get("additionalItems"));
        match (node.get("items"), &listed[..]) {
            // One schema in brackets is a slip far more often than a tuple.
            (_, &[only]) if rest.is_none() => Self { prefix: Vec::new(), rest: Some(only) },
            (Some(items), _) if items.value.is_array() => Self { prefix: listed, rest },
            (items, _) => Self { prefix: node.list("prefixItems").collect(), rest: items },
        }
    }
}
