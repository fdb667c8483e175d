//! Takes `allOf` and `$ref` apart into the places that constrain a value.

use std::collections::HashSet;

use serde_json::Value;

use super::{Normalizer, Siblings, VISIT_BYTES};
use crate::source::documents::MAX_CHAIN;
use crate::source::node::{Node, NodeId};

/// One place whose own keywords apply.
#[derive(Clone, Copy)]
pub(super) struct Part<'d> {
    pub(super) node: Node<'d>,
    pub(super) provenance: Provenance,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Provenance {
    /// Written where the schema is.
    Own,
    /// Reached through a reference, so its title is another schema's.
    Inherited,
    /// Stands around the alternative being lowered, which takes its constraints but not its prose.
    Shared,
}

#[derive(Clone, Default)]
pub(super) struct Conjunction<'d> {
    /// The most general first, so that where two disagree the later one wins.
    pub(super) parts: Vec<Part<'d>>,
    /// The lists of alternatives among which no choice has been made.
    pub(super) unions: Vec<AlternativeList<'d>>,
    pub(super) visited: HashSet<NodeId>,
    pub(super) follows_references: bool,
    /// How many alternatives the choices made so far multiply to. Zero before the first.
    pub(super) breadth: usize,
}

#[derive(Clone, Copy)]
pub(super) struct AlternativeList<'d> {
    pub(super) owner: Node<'d>,
    pub(super) list: Node<'d>,
}

impl Conjunction<'_> {
    /// Whether lowering it in place repeats schemas that are lowered elsewhere too.
    pub(super) fn makes_copies(&self) -> bool {
        let has_properties = || self.parts.iter().any(|part| part.node.has("properties"));
        self.follows_references || (!self.unions.is_empty() && has_properties())
    }
}

/// A conjunction that is one referenced schema, with nothing added but prose or null.
pub(super) struct Alias<'d> {
    pub(super) target: Node<'d>,
    pub(super) reference: &'d str,
    pub(super) wrappers: Vec<Part<'d>>,
}

enum Visit<'d> {
    Enter(Part<'d>),
    Leave(Part<'d>),
}

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn flatten(&self, nodes: &[Node<'d>]) -> Conjunction<'d> {
        let mut conjunction = Conjunction::default();
        nodes.iter().for_each(|&node| self.add(&mut conjunction, node));
        conjunction
    }

    /// Adds a place and all that it includes, with a stack of its own since chains may be long.
    pub(super) fn add(&self, conjunction: &mut Conjunction<'d>, node: Node<'d>) {
        let mut steps = vec![Visit::Enter(Part { node, provenance: Provenance::Own })];
        while let Some(step) = steps.pop() {
            match step {
                Visit::Enter(part) if !self.visit(part.node) => return,
                Visit::Enter(part) if conjunction.visited.insert(part.node.id()) => {
                    self.check_shape(part.node);
                    steps.push(Visit::Leave(part));
                    if !self.ignores_siblings(part.node) {
                        let members = included(part.node).rev();
                        steps.extend(members.map(|node| Visit::Enter(Part { node, ..part })));
                    }
                    if let Some((_, node)) = self.target(part.node) {
                        conjunction.follows_references = true;
                        steps.push(Visit::Enter(Part { node, provenance: Provenance::Inherited }));
                    }
                }
                Visit::Enter(_) => {}
                Visit::Leave(part) if self.ignores_siblings(part.node) => {}
                Visit::Leave(part) => {
                    let lists = union_lists(part.node).filter(|list| list.items().nth(1).is_some());
                    conjunction
                        .unions
                        .extend(lists.map(|list| AlternativeList { owner: part.node, list }));
                    conjunction.parts.push(part);
                }
            }
        }
    }

    pub(super) fn alias(&self, nodes: &[Node<'d>]) -> Option<Alias<'d>> {
        let mut wrappers = Vec::new();
        let (mut reference, mut target) =
            self.sole_reference(nodes, Provenance::Own, &mut wrappers)?;
        for _ in 0..MAX_CHAIN {
            let mut inner = Vec::new();
            let Some(next) = self.sole_reference(&[target], Provenance::Inherited, &mut inner)
            else {
                return Some(Alias { target, reference, wrappers });
            };
            (reference, target) = next;
            wrappers.splice(..0, inner);
        }
        self.documents.warn(target, "the references here form a loop, and are ignored");
        None
    }

    /// The one schema that these places refer to, if they add no constraint to it.
    fn sole_reference(
        &self,
        nodes: &[Node<'d>],
        provenance: Provenance,
        wrappers: &mut Vec<Part<'d>>,
    ) -> Option<(&'d str, Node<'d>)> {
        let mut found: Option<(&str, Node)> = None;
        let mut pending = nodes.to_vec();
        while let Some(node) = pending.pop() {
            if !self.visit(node) {
                return None;
            }
            if !self.ignores_siblings(node) {
                if constrains(node) || union_lists(node).any(|list| list.items().nth(1).is_some()) {
                    return None;
                }
                pending.extend(included(node));
            }
            if let Some(next) = self.target(node) {
                if found.is_some_and(|(_, target)| target.id() != next.1.id()) {
                    return None;
                }
                found = Some(next);
            }
            wrappers.push(Part { node, provenance });
        }
        wrappers.reverse();
        found
    }

    /// Counts the reading of a place, and says whether the pull goes on.
    fn visit(&self, node: Node<'d>) -> bool {
        let keywords = node.value.as_object().map_or(0, |keywords| keywords.len());
        let reference = node.str("$ref").map_or(0, str::len);
        self.documents.spend(VISIT_BYTES / 2 + 2 * keywords + reference / 2);
        !self.documents.has_failed()
    }

    fn target(&self, node: Node<'d>) -> Option<(&'d str, Node<'d>)> {
        let reference = node.str("$ref").or_else(|| node.str("$dynamicRef"))?;
        Some((reference, self.documents.follow(node, reference)?))
    }

    fn ignores_siblings(&self, node: Node<'d>) -> bool {
        let ignores =
            self.siblings == Siblings::Annotate && node.str("$ref").is_some() && constrains(node);
        if ignores {
            self.documents.warn(node, "constraints beside `$ref` are ignored, as they are before JSON Schema 2019 and OpenAPI 3.1");
        }
        ignores
    }

    fn check_shape(&self, node: Node<'d>) {
        if !matches!(node.value, Value::Object(_) | Value::Bool(_)) {
            self.documents.warn(node, "this is not a schema; any value is accepted");
        }
    }
}

/// The places that do not merely stand around an alternative, the most specific first.
pub(super) fn unshared<'d>(parts: &[Part<'d>]) -> impl Iterator<Item = Node<'d>> {
    parts.iter().rev().filter(|part| part.provenance != Provenance::Shared).map(|part| part.node)
}

fn union_lists(node: Node<'_>) -> impl DoubleEndedIterator<Item = Node<'_>> {
    ["oneOf", "anyOf"].into_iter().filter_map(move |keyword| node.get(keyword))
}

/// The members of `allOf`, and any alternative that is the only one.
fn included(node: Node<'_>) -> impl DoubleEndedIterator<Item = Node<'_>> {
    let single = union_lists(node).filter(|list| list.items().nth(1).is_none());
    node.list("allOf").chain(single.flat_map(Node::items))
}

/// Whether a place says more about a value than its type, leaving aside what it includes.
pub(super) fn constrains(node: Node<'_>) -> bool {
    *node.value == false
        || node.members().any(|(keyword, value)| match keyword {
            "properties" | "patternProperties" => value.members().next().is_some(),
            "required" => value.items().next().is_some(),
            "additionalProperties" | "unevaluatedProperties" => *value.value != true,
            "enum" | "const" | "items" | "prefixItems" | "pattern" | "minimum" | "maximum"
            | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" | "minLength"
            | "maxLength" | "minItems" | "maxItems" | "uniqueItems" | "contains"
            | "minProperties" | "maxProperties" | "propertyNames" | "dependentRequired"
            | "dependentSchemas" | "dependencies" | "not" | "if" => true,
            _ => false,
        })
}
