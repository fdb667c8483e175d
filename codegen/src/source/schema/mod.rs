//! Any dialect of JSON Schema to the one spelling that [`Schema`] documents.
//!
//! What is lowered is always a *conjunction*: places in the description that must all hold. `allOf`
//! and `$ref` add places to it, a property's conjunction is that property in each place, and an
//! alternative's is the shared places plus its own. So merging never waits for another schema to be
//! finished, and recursion is only a conjunction met again, which becomes a definition.

mod annotations;
mod conditions;
mod definitions;
mod loosen;
mod parts;
mod pattern;
mod scalars;
mod structure;
mod types;
mod unions;
mod xml;

use std::collections::HashMap;

use mcpgen_catalog::{Schema, Types};
use serde_json::{Map, Value, json};

use self::definitions::Definitions;
use self::loosen::Loosened;
pub(super) use self::loosen::Optional;
use self::parts::{Conjunction, Part};
use self::pattern::Patterns;
use super::documents::Documents;
use super::node::{Node, NodeId};

type Object = Map<String, Value>;

/// Deeper schemas move to definitions, which bounds the stack and the nesting of the lock.
const MAX_INLINE_DEPTH: usize = 20;
/// The nodes that one schema may grow to before the rest of it is left unchecked.
const MAX_NODES: usize = 100_000;
/// What visiting one place counts for against the limit on expansion.
const VISIT_BYTES: usize = 32;

/// What keywords beside a `$ref` mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Siblings {
    /// They add to the target, as in JSON Schema 2020-12.
    Apply,
    /// They only annotate it, as in the drafts that Swagger 2 and OpenAPI 3.0 build on.
    Annotate,
}

/// Lowers the schemas of one description, and collects the definitions that they share.
pub(super) struct Normalizer<'a, 'd> {
    documents: &'a Documents<'d>,
    siblings: Siblings,
    definitions: Definitions<'d>,
    loosened: Loosened,
    patterns: Patterns,
    /// The named schemas that extend each schema through `allOf`.
    subtypes: HashMap<NodeId, Vec<(&'d str, Node<'d>)>>,
    /// The start of the names of definitions that are hoisted out of the current schema.
    owner: String,
    nodes_left: usize,
}

/// Where in the current schema lowering is.
#[derive(Clone, Copy, Default)]
struct Position<'d> {
    depth: usize,
    /// Whether this is inside a copy of a schema that is also lowered elsewhere. There, further
    /// copies become definitions, since copies within copies would grow exponentially.
    in_copy: bool,
    /// The nearest property's name.
    property: &'d str,
}

impl Position<'_> {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

impl<'a, 'd> Normalizer<'a, 'd> {
    /// `named` holds the description's named schemas, among which discriminators find subtypes.
    pub(super) fn new(
        documents: &'a Documents<'d>,
        siblings: Siblings,
        named: Option<Node<'d>>,
    ) -> Self {
        Self {
            documents,
            siblings,
            definitions: Definitions::new(named),
            loosened: Loosened::default(),
            patterns: Patterns::default(),
            subtypes: unions::subtypes(named),
            owner: String::new(),
            nodes_left: 0,
        }
    }

    /// Lowers a schema, always to an object, along with the definitions that it needs.
    pub(super) fn lower(&mut self, node: Node<'d>, owner: &str) -> Value {
        self.begin(owner);
        let schema = self.schema(&[node], Position::default());
        while let Some((name, nodes)) = self.definitions.pending.pop_front() {
            self.begin(&name);
            let conjunction = self.flatten(&nodes);
            let body = self.expand(&conjunction, Position::default());
            let stored = self.definitions.define(name, nodes[0], &body.into());
            self.documents.spend(stored);
        }
        schema.into()
    }

    /// If a lowered schema is a reference, its definition with the reference's annotations added.
    pub(super) fn inline(&self, schema: &Value) -> Value {
        let Some(mut target) = Schema::referent(schema).and_then(|n| self.definitions.get(n))
        else {
            return schema.clone();
        };
        for (key, value) in schema.as_object().into_iter().flatten().filter(|(k, _)| *k != "$ref") {
            target[key] = value.clone();
        }
        self.documents.spend(target.to_string().len());
        target
    }

    /// Stores a lowered schema for the catalog, which keeps the definitions that it reaches.
    pub(super) fn keep(&mut self, schema: &Value) -> Schema {
        let stored = self.definitions.keep(schema);
        self.documents.spend(stored.text().len());
        stored
    }

    pub(super) fn finish(self) -> std::collections::BTreeMap<String, Schema> {
        self.definitions.finish(self.documents)
    }

    fn begin(&mut self, owner: &str) {
        owner.clone_into(&mut self.owner);
        self.nodes_left = MAX_NODES;
    }

    /// Lowers a conjunction to a reference where one will do, and else in place.
    fn schema(&mut self, nodes: &[Node<'d>], at: Position<'d>) -> Object {
        let Some(&first) = nodes.first() else { return Object::new() };
        if !self.admit(first) {
            return Object::new();
        }
        if let Some(alias) = self.alias(nodes) {
            let name = self.definitions.name_target(alias.target, alias.reference);
            let mut schema = reference(&name);
            if alias.wrappers.iter().any(|part| types::declares_null(part.node)) {
                schema = only("anyOf", json!([schema, { "type": "null" }]));
            }
            self.annotate_reference(&mut schema, &alias.wrappers, alias.target);
            if structure::is_marked_open(&alias.wrappers) {
                schema.insert(Schema::OPEN_MARKS[0].into(), true.into());
            }
            return schema;
        }
        let conjunction = self.flatten(nodes);
        if at.depth > MAX_INLINE_DEPTH || (at.in_copy && conjunction.makes_copies()) {
            return reference(&self.definitions.name_merge(nodes, &self.owner, at.property));
        }
        self.expand(&conjunction, at)
    }

    /// Counts a node, and says whether there is room for it.
    fn admit(&mut self, node: Node<'d>) -> bool {
        if self.nodes_left == 1 {
            let message = format!("the schema grows past {MAX_NODES} nodes; the rest is unchecked");
            self.documents.warn(node, message);
        }
        self.documents.spend(VISIT_BYTES);
        self.nodes_left = self.nodes_left.saturating_sub(1);
        self.nodes_left > 0 && !self.documents.has_failed()
    }

    /// Lowers a conjunction in place. The result is never a bare reference.
    fn expand(&mut self, conjunction: &Conjunction<'d>, at: Position<'d>) -> Object {
        let at = Position { in_copy: at.in_copy || conjunction.follows_references, ..at };
        let mut schema = match self.choice(conjunction, at) {
            Some(choice) => self.union(conjunction, &choice, at),
            None => self.merge(conjunction, at),
        };
        self.annotate(&mut schema, &conjunction.parts);
        schema
    }

    /// Merges parts keyword by keyword, leaving out the keywords that do not apply to their type.
    fn merge(&mut self, conjunction: &Conjunction<'d>, at: Position<'d>) -> Object {
        let parts = conjunction.parts.as_slice();
        // Each part is searched for every keyword.
        self.documents.spend(parts.len().saturating_sub(1) * 4 * VISIT_BYTES);
        if parts.iter().any(|part| *part.node.value == false) {
            return only("not", json!({}));
        }
        let (types, values) = self.types_and_values(parts);
        let mut schema = types::schema_of(types);
        schema.extend(self.scalar_keywords(parts, types));
        if types.overlaps(Types::OBJECT) {
            schema.extend(self.object_keywords(conjunction, at.deeper()));
        }
        if types.overlaps(Types::ARRAY) {
            schema.extend(self.array_keywords(parts, at.deeper()));
        }
        if let Some(values) = values {
            types::place_values(&mut schema, types, values);
        }
        self.conditions(&mut schema, conjunction, at.deeper());
        schema
    }
}

/// The value of a keyword in each part that has it.
fn each<'d>(parts: &[Part<'d>], keyword: &str) -> impl DoubleEndedIterator<Item = Node<'d>> {
    parts.iter().filter_map(move |part| part.node.get(keyword))
}

/// Whether any part has one of these keywords.
fn has_any(parts: &[Part<'_>], keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| each(parts, keyword).next().is_some())
}

fn reference(name: &str) -> Object {
    Schema::reference(name).as_object().cloned().unwrap_or_default()
}

/// The schema that has this one keyword.
fn only(keyword: &str, value: Value) -> Object {
    Object::from_iter([(keyword.to_owned(), value)])
}
