//! A schema read together with what it refers to and its `allOf`.

use std::collections::HashMap;
use std::{mem, ptr, slice};

use mcpgen_catalog::Types;
use serde_json::{Map, Value};

use crate::document::{Document, Reference};

/// Bounds on the work for one node. Reading less of a schema only widens it.
const MAX_PARTS: usize = 64;
const MAX_VARIANTS: usize = 512;

/// A field's name, and the schemas that all hold for it.
pub(crate) type Field<'d> = (&'d str, Vec<&'d Value>);

/// Where an object's fields are declared, and which of them it requires.
pub(crate) type Identity<'d> = (Vec<*const Map<String, Value>>, Option<*const Value>, Vec<&'d str>);

/// The keywords of several schemas that all hold. Where two state the same one, the first counts.
#[derive(Clone, Default)]
pub(crate) struct View<'d> {
    /// The references that were followed to gather the keywords.
    pub references: Vec<Reference<'d>>,
    pub values: Option<&'d [Value]>,
    pub alternatives: Option<&'d [Value]>,
    pub required: Vec<&'d str>,
    pub prefix: &'d [Value],
    pub items: Option<&'d Value>,
    /// The remaining keywords, such as `minimum` and `description`.
    pub plain: Vec<(&'d str, &'d Value)>,
    properties: Vec<&'d Map<String, Value>>,
    others: Option<&'d Value>,
    has_patterns: bool,
    types: Option<Types>,
    parts: usize,
}

impl<'d> View<'d> {
    pub(crate) fn of(document: &'d Document, schemas: &[&'d Value]) -> Self {
        let mut view = Self::default();
        view.absorb(document, schemas);
        view
    }

    pub(crate) fn types(&self) -> Types {
        let stated = self.types.unwrap_or(Types::ANY);
        self.values.map_or(stated, |values| stated & values.iter().map(Types::of).collect())
    }

    pub(crate) fn get(&self, keyword: &str) -> Option<&'d Value> {
        self.plain.iter().find(|(known, _)| *known == keyword).map(|(_, value)| *value)
    }

    pub(crate) fn text(&self, keyword: &str) -> Option<&'d str> {
        self.get(keyword)?.as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    pub(crate) fn is(&self, keyword: &str) -> bool {
        self.get(keyword).is_some_and(|value| value == true)
    }

    pub(crate) fn has_fields(&self) -> bool {
        self.properties.iter().any(|properties| !properties.is_empty())
    }

    pub(crate) fn is_file(&self) -> bool {
        self.text("format") == Some("file")
            && self.properties.iter().any(|all| all.contains_key("base64"))
    }

    pub(crate) fn fields(&self) -> Vec<Field<'d>> {
        let all = self.properties.iter().copied().flatten();
        if self.properties.len() == 1 {
            return all.map(|(name, schema)| (name.as_str(), vec![schema])).collect();
        }
        group(all.map(|(name, schema)| (name.as_str(), schema)))
    }

    /// The declared fields that have a fixed value, by which a union tells its variants apart.
    pub(crate) fn tags(&self, document: &'d Document) -> Vec<(&'d str, &'d Value)> {
        let tag = |(name, schemas): Field<'d>| match Self::of(document, &schemas).values {
            Some([only]) => Some((name, only)),
            _ => None,
        };
        self.fields().into_iter().filter_map(tag).collect()
    }

    /// Equal for two views of the same object.
    pub(crate) fn identity(&self) -> Identity<'d> {
        let properties = self.properties.iter().map(|&all| ptr::from_ref(all)).collect();
        (properties, self.others().map(ptr::from_ref), self.required.clone())
    }

    /// The schema of every field that is not among [the declared ones](Self::fields).
    pub(crate) fn others(&self) -> Option<&'d Value> {
        self.others.filter(|_| !self.has_patterns)
    }

    /// One view for each alternative, with the keywords around it. Nested unions are flattened.
    pub(crate) fn variants(&self, document: &'d Document) -> Vec<Self> {
        let mut variants = Vec::new();
        let mut pending = vec![self.clone()];
        let mut fuel = MAX_VARIANTS;
        while let Some(mut view) = pending.pop() {
            let Some(alternatives) = view.alternatives.take().filter(|all| all.len() <= fuel)
            else {
                variants.push(view);
                continue;
            };
            fuel -= alternatives.len();
            pending.extend(alternatives.iter().rev().map(|alternative| {
                let mut variant = view.clone();
                variant.absorb(document, &[alternative]);
                variant
            }));
        }
        variants
    }

    fn absorb(&mut self, document: &'d Document, schemas: &[&'d Value]) {
        let mut parts = document.forms(schemas, &["allOf"]);
        parts.followed = mem::take(&mut self.references);
        for part in parts.by_ref().take(MAX_PARTS - self.parts) {
            self.parts += 1;
            if part == false {
                self.types = Some(Types::NONE);
            }
            // `prefixItems` and `items` only mean something as a pair, so one part gives both.
            let takes_items = self.prefix.is_empty() && self.items.is_none();
            for (keyword, value) in part.as_object().into_iter().flatten() {
                match (keyword.as_str(), value) {
                    ("prefixItems" | "items", Value::Array(all)) if takes_items => {
                        self.prefix = all
                    }
                    ("items", _) if takes_items => self.items = Some(value),
                    (keyword, _) => self.read(keyword, value),
                }
            }
        }
        self.references = parts.followed;
    }

    fn read(&mut self, keyword: &'d str, value: &'d Value) {
        match (keyword, value) {
            ("type", _) => {
                self.types = Some(self.types.unwrap_or(Types::ANY) & Types::from_keyword(value))
            }
            ("enum", Value::Array(values)) => self.values = self.values.or(Some(values)),
            ("const", _) => self.values = Some(slice::from_ref(value)),
            ("anyOf" | "oneOf", Value::Array(all)) if !all.is_empty() => {
                self.alternatives = self.alternatives.or(Some(all));
            }
            ("required", Value::Array(names)) => {
                for name in names.iter().filter_map(Value::as_str) {
                    if !self.required.contains(&name) {
                        self.required.push(name);
                    }
                }
            }
            ("properties", Value::Object(properties)) => self.properties.push(properties),
            ("additionalProperties", _) => self.others = self.others.or(Some(value)),
            ("patternProperties", _) => self.has_patterns = true,
            _ if self.get(keyword).is_none() => self.plain.push((keyword, value)),
            _ => {}
        }
    }
}

/// Gathers what has the same name, in the order in which names first appear.
pub(crate) fn group<'d, T>(named: impl Iterator<Item = (&'d str, T)>) -> Vec<(&'d str, Vec<T>)> {
    let mut groups: Vec<(&str, Vec<T>)> = Vec::new();
    let mut positions = HashMap::new();
    for (name, member) in named {
        let position = *positions.entry(name).or_insert_with(|| {
            groups.push((name, Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(member);
    }
    groups
}
