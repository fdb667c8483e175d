//! The schemas that others refer to: their names, their bodies, and which of them are needed.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use mcpgen_catalog::Schema;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::source::documents::Documents;
use crate::source::node::{Node, NodeId};

const MAX_NAME_LENGTH: usize = 120;
/// How many references may follow one another with no property or item between them. Whoever
/// reads the catalog recurses that deep for a single value.
const MAX_UNGUARDED_CHAIN: usize = 32;
/// How many definitions a single value may have to be checked against, counting repeats.
const MAX_UNGUARDED_VISITS: usize = 100_000;

/// The keywords whose subschemas apply to the same value as the schema itself.
const IN_PLACE: [&str; 7] = ["anyOf", "allOf", "not", "if", "then", "else", "dependentSchemas"];

#[derive(Default)]
pub(super) struct Definitions<'d> {
    /// The description's named schemas, which have the first claim to their names.
    named: Option<Node<'d>>,
    names: HashMap<Vec<NodeId>, String>,
    /// Each name in use, with the last number that was put after it to make another.
    taken: HashMap<String, usize>,
    /// The definitions that have a name and are not lowered yet.
    pub(super) pending: VecDeque<(String, Vec<Node<'d>>)>,
    defined: BTreeMap<String, Definition<'d>>,
    used: Vec<String>,
}

struct Definition<'d> {
    node: Node<'d>,
    /// As text, which takes a tenth of the memory.
    schema: Schema,
    references: Vec<String>,
    /// The references that apply to the same value.
    unguarded: Vec<String>,
}

impl<'d> Definitions<'d> {
    pub(super) fn new(named: Option<Node<'d>>) -> Self {
        Self { named, ..Self::default() }
    }

    pub(super) fn named(&self, name: &str) -> Option<Node<'d>> {
        self.named?.get(name)
    }

    /// The name for a reference's target, which is queued to be lowered if it is new.
    pub(super) fn name_target(&mut self, target: Node<'d>, reference: &str) -> String {
        self.name(&[target], || name_in(reference))
    }

    /// The name for a merged schema that becomes a definition, which is queued if it is new.
    pub(super) fn name_merge(&mut self, nodes: &[Node<'d>], owner: &str, property: &str) -> String {
        self.name(nodes, || cleaned(&format!("{owner}_{property}")))
    }

    fn name(&mut self, nodes: &[Node<'d>], wanted: impl FnOnce() -> String) -> String {
        let key: Vec<NodeId> = nodes.iter().map(|node| node.id()).collect();
        if let Some(name) = self.names.get(&key) {
            return name.clone();
        }
        let name = self.take_name(wanted(), &key);
        self.names.insert(key, name.clone());
        self.pending.push_back((name.clone(), nodes.to_vec()));
        name
    }

    /// A new name for a changed copy of a definition.
    pub(super) fn name_copy(&mut self, original: &str, suffix: &str) -> String {
        self.take_name(format!("{original}_{suffix}"), &[])
    }

    fn take_name(&mut self, wanted: String, key: &[NodeId]) -> String {
        let mut name = wanted.clone();
        while self.taken.contains_key(&name) || self.is_reserved(&name, key) {
            let number = self.taken.entry(wanted.clone()).or_insert(1);
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }

    fn is_reserved(&self, name: &str, key: &[NodeId]) -> bool {
        self.named(name).is_some_and(|node| key != [node.id()] && !node.has("$ref"))
    }

    /// Stores a body, and returns its size.
    pub(super) fn define(&mut self, name: String, node: Node<'d>, body: &Value) -> usize {
        let definition = Definition::new(node, body);
        let size = definition.schema.text().len();
        self.defined.insert(name, definition);
        size
    }

    pub(super) fn define_copy(&mut self, name: String, original: &str, body: &Value) -> usize {
        let node = self.defined.get(original).map(|original| original.node);
        node.map_or(0, |node| self.define(name, node, body))
    }

    pub(super) fn get(&self, name: &str) -> Option<Value> {
        self.defined.get(name)?.schema.parse().ok()
    }

    pub(super) fn keep(&mut self, schema: &Value) -> Schema {
        self.used.extend(Schema::referents(schema, |_| true));
        Schema::new(schema)
    }

    pub(super) fn finish(mut self, documents: &Documents<'d>) -> BTreeMap<String, Schema> {
        for name in self.endless() {
            let Some(definition) = self.defined.get_mut(&name) else { continue };
            let message =
                "the alternatives here lead back to it, or too far; any value is accepted";
            documents.warn(definition.node, message);
            *definition = Definition::new(definition.node, &json!({}));
        }
        let mut kept = BTreeMap::new();
        while let Some(name) = self.used.pop() {
            if let Some(definition) = self.defined.remove(&name) {
                self.used.extend(definition.references);
                kept.insert(name, definition.schema);
            }
        }
        kept
    }

    /// The definitions to cut so that validating one value always ends, and soon.
    fn endless(&self) -> Vec<String> {
        let mut costs: HashMap<&str, (usize, usize)> = HashMap::new();
        let (mut cut, mut open) = (Vec::new(), HashSet::new());
        let mut steps: Vec<(&str, bool)> =
            self.defined.keys().map(|n| (n.as_str(), false)).collect();
        while let Some((name, is_leaving)) = steps.pop() {
            let next = self.defined.get(name).into_iter().flat_map(|found| &found.unguarded);
            if is_leaving {
                // A target with no cost yet is still open, so it is further up this path.
                let cost =
                    |name: &String| *costs.get(name.as_str()).unwrap_or(&(MAX_UNGUARDED_CHAIN, 0));
                let (chain, visits) = next.map(cost).fold((0, 1), |(chain, visits), below| {
                    (chain.max(below.0 + 1), visits + below.1)
                });
                let is_cut = chain > MAX_UNGUARDED_CHAIN || visits > MAX_UNGUARDED_VISITS;
                cut.extend(is_cut.then(|| name.to_owned()));
                costs.insert(name, if is_cut { (0, 1) } else { (chain, visits) });
            } else if open.insert(name) {
                steps.push((name, true));
                steps.extend(next.map(|name| (name.as_str(), false)));
            }
        }
        cut
    }
}

impl<'d> Definition<'d> {
    fn new(node: Node<'d>, body: &Value) -> Self {
        let references = Schema::referents(body, |_| true);
        let unguarded = Schema::referents(body, |keyword| IN_PLACE.contains(&keyword));
        Self { node, schema: Schema::new(body), references, unguarded }
    }
}

/// What a reference calls its target: the last steps of its pointer, or else its file.
pub(super) fn name_in(reference: &str) -> String {
    let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
    let steps: Vec<&str> = pointer.split('/').filter(|step| !step.is_empty()).collect();
    let name = match steps[..] {
        [] => {
            let file = file.split('?').next().unwrap_or(file).rsplit('/').next().unwrap_or(file);
            let stem = [".json", ".yaml", ".yml"].iter().find_map(|end| file.strip_suffix(end));
            stem.unwrap_or(file).to_owned()
        }
        [.., "schemas" | "definitions" | "$defs", name] => name.to_owned(),
        _ => {
            let is_filler = |step: &&str| {
                matches!(*step, "components" | "schemas" | "definitions" | "properties" | "paths")
                    || matches!(*step, "schema" | "content" | "application~1json")
            };
            let telling: Vec<&str> = steps.into_iter().filter(|step| !is_filler(step)).collect();
            telling[telling.len().saturating_sub(3)..].join("_")
        }
    };
    cleaned(&percent_decode_str(&name).decode_utf8_lossy().replace("~1", "/"))
}

fn cleaned(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-'));
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    name.truncate(MAX_NAME_LENGTH);
    if name.is_empty() { "Schema".into() } else { name }
}
