//! A schema, and what its references name. No other module resolves a reference.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Arc, OnceLock};

use mcpgen_catalog::Schema;
use mcpgen_catalog::spelling::pointer_step;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::compiled::{Node, Target};

const DEFINITION_PREFIX: &str = "#/definitions/";

// The keywords that hold schemas. Any other holds data, in which a `$ref` is not a reference.
const FOR_THE_VALUE: &[&str] = &["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const FOR_ITEMS: &[&str] =
    &["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"];
const FOR_FIELDS: &[&str] = &["additionalProperties", "unevaluatedProperties", "propertyNames"];
const BY_NAME: &[&str] = &[
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
];

/// The catalog's named schemas. Each is parsed and compiled once, when a tool first reaches it.
#[derive(Debug, Default)]
pub struct Definitions(Vec<Definition>);

#[derive(Debug)]
struct Definition {
    name: String,
    text: Schema,
    parsed: OnceLock<Option<Value>>,
    compiled: OnceLock<Result<Node, String>>,
}

/// A schema whose references name the catalog's definitions, or places in the schema itself.
#[derive(Debug, Clone)]
pub struct Document {
    pub(crate) root: Value,
    pub(crate) definitions: Arc<Definitions>,
}

/// A `$ref` as it is written, and the schema that it names.
#[derive(Clone, Copy)]
pub(crate) struct Reference<'d> {
    pub text: &'d str,
    pub target: &'d Value,
}

/// The iterator of [`Document::forms`].
pub struct Forms<'d> {
    document: &'d Document,
    through: &'d [&'d str],
    /// Apart from the others, so that the usual single schema needs no allocation.
    first: Option<&'d Value>,
    pending: Vec<&'d Value>,
    /// No reference to one of these targets is followed again, which ends every cycle.
    pub(crate) followed: Vec<Reference<'d>>,
}

impl Definitions {
    /// Takes the schemas by name. None is parsed yet.
    pub fn new(schemas: BTreeMap<String, Schema>) -> Self {
        let unread = |(name, text)| Definition {
            name,
            text,
            parsed: OnceLock::new(),
            compiled: OnceLock::new(),
        };
        Self(schemas.into_iter().map(unread).collect())
    }

    /// The index of the definition that a reference names.
    fn find(&self, reference: &str) -> Option<usize> {
        let name = reference.strip_prefix(DEFINITION_PREFIX)?;
        self.0.binary_search_by(|definition| definition.name.as_str().cmp(name)).ok()
    }

    /// Definitions are shared among tools, so they can refer only to one another.
    pub(crate) fn compiled(&self, index: usize) -> Result<&Node, &str> {
        let definition = &self.0[index];
        let compiled = definition.compiled.get_or_init(|| {
            let schema = definition.text.parse().map_err(|cause| cause.to_string())?;
            Node::compile(&schema, &mut |reference| self.find(reference).map(Target::Definition))
        });
        compiled.as_ref().map_err(String::as_str)
    }

    pub(crate) fn text(&self, reference: &str) -> Option<&str> {
        Some(self.0[self.find(reference)?].text.text())
    }

    fn parsed(&self, reference: &str) -> Option<&Value> {
        let definition = &self.0[self.find(reference)?];
        definition.parsed.get_or_init(|| definition.text.parse().ok()).as_ref()
    }
}

impl Document {
    /// Nothing is checked or compiled yet.
    pub fn new(root: Value, definitions: Arc<Definitions>) -> Self {
        Self { root, definitions }
    }

    /// The schema itself, with its references as they are written.
    pub fn root(&self) -> &Value {
        &self.root
    }

    /// The unabridged schema, with the definitions that it reaches under `$defs`.
    pub fn standalone(&self) -> Value {
        let mut reached = Map::new();
        let mut root = self.embed(&mut reached, "$defs", "");
        if let Some(root) = root.as_object_mut().filter(|_| !reached.is_empty()) {
            reached.sort_keys();
            if let Value::Object(own) = root.entry("$defs").or_insert_with(|| Map::new().into()) {
                own.extend(reached);
            }
        }
        root
    }

    /// The schema as a part of a larger one, which has its definitions at `path`. Those that it
    /// reaches are added to them, with `prefix` before their names.
    pub fn embed(&self, definitions: &mut Map<String, Value>, path: &str, prefix: &str) -> Value {
        let mut root = self.root.clone();
        let mut pending = Vec::new();
        self.relink(&mut root, (path, prefix), &mut pending);
        while let Some((name, definition)) = pending.pop() {
            if !definitions.contains_key(&name) {
                let mut definition = definition.clone();
                self.relink(&mut definition, (path, prefix), &mut pending);
                definitions.insert(name, definition);
            }
        }
        root
    }

    /// These schemas, and all that their references and the keywords in `through` (such as `anyOf`)
    /// lead to, depth first.
    pub fn forms<'d>(&'d self, schemas: &[&'d Value], through: &'d [&'d str]) -> Forms<'d> {
        let (first, pending) = (schemas.first().copied(), schemas.iter().skip(1).rev().copied());
        Forms { document: self, through, first, pending: pending.collect(), followed: Vec::new() }
    }

    /// The schema's `$ref`, if it has one that names something. Nothing is ever fetched.
    pub(crate) fn reference<'a>(&'a self, schema: &'a Value) -> Option<Reference<'a>> {
        let text = schema["$ref"].as_str()?;
        let target = self.definitions.parsed(text).or_else(|| self.resolve_in_root(text))?;
        Some(Reference { text, target })
    }

    /// Compiles the root, followed by the targets of its [local](Target::Local) references.
    pub(crate) fn compile(&self) -> Result<Vec<Node>, String> {
        let (mut locals, mut nodes) = (vec![&self.root], Vec::new());
        while let Some(&schema) = locals.get(nodes.len()) {
            nodes.push(Node::compile(schema, &mut |reference| {
                if let Some(index) = self.definitions.find(reference) {
                    return Some(Target::Definition(index));
                }
                let target = self.resolve_in_root(reference)?;
                let known = locals.iter().position(|local| ptr::eq(*local, target));
                locals.extend(known.is_none().then_some(target));
                Some(Target::Local(known.unwrap_or(locals.len() - 1)))
            })?);
        }
        Ok(nodes)
    }

    fn resolve_in_root(&self, reference: &str) -> Option<&Value> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let resource = match address {
            "" => &self.root,
            _ => find_schema(&self.root, &|schema| schema["$id"] == address)?,
        };
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        if fragment.is_empty() || fragment.starts_with('/') {
            return resource.pointer(&fragment);
        }
        find_schema(resource, &|schema| {
            schema["$anchor"] == *fragment || schema["$dynamicAnchor"] == *fragment
        })
    }

    /// Points references to definitions at their new place, and reports those definitions.
    fn relink<'d>(
        &'d self,
        schema: &mut Value,
        (path, prefix): (&str, &str),
        reached: &mut Vec<(String, &'d Value)>,
    ) {
        visit_schemas(schema, &mut |schema| {
            if let Some(Value::String(reference)) = schema.get_mut("$ref")
                && let Some(definition) = self.definitions.parsed(reference)
            {
                let name = [prefix, &reference[DEFINITION_PREFIX.len()..]].concat();
                *reference = format!("#/{path}/{}", pointer_step(&name));
                reached.push((name, definition));
            }
        });
    }
}

impl<'d> Iterator for Forms<'d> {
    type Item = &'d Value;

    fn next(&mut self) -> Option<&'d Value> {
        let schema = self.first.take().or_else(|| self.pending.pop())?;
        // Most schemas lead nowhere, and reading their few keys is quicker than hashing these.
        let leads_on = |keyword: &String| keyword == "$ref" || self.through.contains(&&**keyword);
        if !schema.as_object().is_some_and(|keywords| keywords.keys().any(leads_on)) {
            return Some(schema);
        }
        for inner in self.through.iter().rev().filter_map(|keyword| schema.get(keyword)) {
            match inner {
                Value::Array(members) => self.pending.extend(members.iter().rev()),
                single => self.pending.push(single),
            }
        }
        if let Some(reference) = self.document.reference(schema)
            && !self.followed.iter().any(|known| ptr::eq(known.target, reference.target))
        {
            self.followed.push(reference);
            self.pending.push(reference.target);
        }
        Some(schema)
    }
}

/// Calls `visit` with a schema, and with each schema that is written inside it.
pub(crate) fn visit_schemas(schema: &mut Value, visit: &mut dyn FnMut(&mut Map<String, Value>)) {
    let Value::Object(schema) = schema else { return };
    visit(schema);
    for (keyword, value) in schema {
        match value {
            Value::Object(named) if BY_NAME.contains(&keyword.as_str()) => {
                named.values_mut().for_each(|schema| visit_schemas(schema, visit));
            }
            Value::Array(list) if holds_schemas(keyword) => {
                list.iter_mut().for_each(|schema| visit_schemas(schema, visit));
            }
            schema if holds_schemas(keyword) => visit_schemas(schema, visit),
            _ => {}
        }
    }
}

/// Whether a keyword holds one schema or a list of them.
fn holds_schemas(keyword: &str) -> bool {
    let groups = [FOR_THE_VALUE, FOR_ITEMS, FOR_FIELDS, &["contentSchema"]];
    groups.iter().any(|group| group.contains(&keyword))
}

fn find_schema<'s>(schema: &'s Value, wanted: &dyn Fn(&Value) -> bool) -> Option<&'s Value> {
    if wanted(schema) {
        return Some(schema);
    }
    let search = |schema| find_schema(schema, wanted);
    schema.as_object()?.iter().find_map(|(keyword, value)| match value {
        Value::Object(named) if BY_NAME.contains(&keyword.as_str()) => {
            named.values().find_map(search)
        }
        Value::Array(list) if holds_schemas(keyword) => list.iter().find_map(search),
        schema if holds_schemas(keyword) => search(schema),
        _ => None,
    })
}
