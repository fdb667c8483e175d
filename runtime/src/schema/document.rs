//! A schema, and what its references name.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use mcpgen_catalog::Schema;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::check::Node;
use super::types::Types;

const DEFINITION_PREFIX: &str = "#/definitions/";

/// The catalog's named schemas. Each is parsed and compiled once, when a tool first reaches it.
#[derive(Debug, Default)]
pub(crate) struct Definitions(Vec<Definition>);

#[derive(Debug)]
struct Definition {
    name: String,
    text: Schema,
    parsed: OnceLock<Option<Value>>,
    compiled: OnceLock<Result<Node, String>>,
}

/// A schema whose references name the catalog's definitions, or places in the schema itself.
#[derive(Debug, Clone)]
pub(crate) struct Document {
    root: Value,
    definitions: Arc<Definitions>,
}

impl Definitions {
    pub(crate) fn new(schemas: BTreeMap<String, Schema>) -> Self {
        let unread = |(name, text)| Definition {
            name,
            text,
            parsed: OnceLock::new(),
            compiled: OnceLock::new(),
        };
        Self(schemas.into_iter().map(unread).collect())
    }

    /// The index of the definition that a reference names.
    pub(super) fn find(&self, reference: &str) -> Option<usize> {
        let name = reference.strip_prefix(DEFINITION_PREFIX)?;
        self.0.binary_search_by(|definition| definition.name.as_str().cmp(name)).ok()
    }

    pub(super) fn compiled(&self, index: usize) -> Result<&Node, &str> {
        let definition = &self.0[index];
        let compiled = definition.compiled.get_or_init(|| {
            let schema = definition.text.parse().map_err(|cause| cause.to_string())?;
            Node::from_definition(&schema, self)
        });
        compiled.as_ref().map_err(String::as_str)
    }

    fn parsed(&self, reference: &str) -> Option<&Value> {
        let definition = &self.0[self.find(reference)?];
        definition.parsed.get_or_init(|| definition.text.parse().ok()).as_ref()
    }
}

impl Document {
    pub(crate) fn new(root: Value, definitions: Arc<Definitions>) -> Self {
        Self { root, definitions }
    }

    pub(crate) fn root(&self) -> &Value {
        &self.root
    }

    /// The unabridged schema, with the definitions that it reaches under `$defs`.
    pub(crate) fn standalone(&self) -> Value {
        let mut root = self.root.clone();
        let mut reached = Map::new();
        let mut pending = Vec::new();
        self.relink(&mut root, &mut pending);
        while let Some((name, definition)) = pending.pop() {
            if !reached.contains_key(&name) {
                let mut definition = definition.clone();
                self.relink(&mut definition, &mut pending);
                reached.insert(name, definition);
            }
        }
        if let Some(root) = root.as_object_mut().filter(|_| !reached.is_empty()) {
            reached.sort_keys();
            if let Value::Object(own) = root.entry("$defs").or_insert_with(|| Map::new().into()) {
                own.extend(reached);
            }
        }
        root
    }

    /// Whether the schema can describe an object of arguments.
    pub(crate) fn is_object(&self) -> bool {
        super::list::types_of(self).overlaps(Types::OBJECT)
    }

    pub(super) fn into_parts(self) -> (Value, Arc<Definitions>) {
        (self.root, self.definitions)
    }

    pub(super) fn definitions(&self) -> &Arc<Definitions> {
        &self.definitions
    }

    /// What a reference names. Nothing is ever fetched.
    pub(crate) fn resolve(&self, reference: &str) -> Option<&Value> {
        self.definitions.parsed(reference).or_else(|| self.resolve_in_root(reference))
    }

    pub(super) fn resolve_in_root(&self, reference: &str) -> Option<&Value> {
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

    /// Points references to definitions at `$defs`, and reports those definitions.
    fn relink<'d>(&'d self, schema: &mut Value, reached: &mut Vec<(String, &'d Value)>) {
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            match (Holds::of(keyword), value) {
                (_, Value::String(reference)) if keyword == "$ref" => {
                    if let Some(definition) = self.definitions.parsed(reference) {
                        let name = reference.split_off(DEFINITION_PREFIX.len());
                        *reference =
                            format!("#/$defs/{}", name.replace('~', "~0").replace('/', "~1"));
                        reached.push((name, definition));
                    }
                }
                (Holds::Named, Value::Object(named)) => {
                    named.values_mut().for_each(|schema| self.relink(schema, reached));
                }
                (Holds::Schemas, Value::Array(list)) => {
                    list.iter_mut().for_each(|schema| self.relink(schema, reached));
                }
                (Holds::Schemas, schema) => self.relink(schema, reached),
                _ => {}
            }
        }
    }
}

/// What stands under a keyword. A `$ref` inside data, such as an example, is not a reference.
enum Holds {
    Data,
    Named,
    Schemas,
}

impl Holds {
    fn of(keyword: &str) -> Self {
        match keyword {
            "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
            | "definitions" => Self::Named,
            "allOf"
            | "anyOf"
            | "oneOf"
            | "not"
            | "if"
            | "then"
            | "else"
            | "items"
            | "prefixItems"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "propertyNames"
            | "contentSchema" => Self::Schemas,
            _ => Self::Data,
        }
    }
}

fn find_schema<'s>(schema: &'s Value, wanted: &dyn Fn(&Value) -> bool) -> Option<&'s Value> {
    if wanted(schema) {
        return Some(schema);
    }
    let search = |schema| find_schema(schema, wanted);
    schema.as_object()?.iter().find_map(|(keyword, value)| match (Holds::of(keyword), value) {
        (Holds::Named, Value::Object(named)) => named.values().find_map(search),
        (Holds::Schemas, Value::Array(list)) => list.iter().find_map(search),
        (Holds::Schemas, schema) => search(schema),
        _ => None,
    })
}
