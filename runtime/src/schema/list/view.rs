//! A schema read together with what it refers to and its `allOf`.

use std::collections::HashMap;
use std::{ptr, slice};

use serde_json::{Map, Value};

use crate::schema::Document;
use crate::schema::types::Types;

/// Bounds on the work for one node. Reading less of a schema only widens it.
const MAX_PARTS: usize = 64;
const MAX_VARIANTS: usize = 512;

/// A field's name, and the schemas that all hold for it.
pub(super) type Field<'d> = (&'d str, Vec<&'d Value>);

/// The keywords of several schemas that all hold. Where two state the same one, the first counts.
#[derive(Clone, Default)]
pub(super) struct View<'d> {
    /// What references led to, with those references.
    pub targets: Vec<(&'d Value, &'d str)>,
    pub values: Option<&'d [Value]>,
    pub alternatives: Option<&'d [Value]>,
    pub required: Vec<&'d str>,
    pub prefix: &'d [Value],
    pub items: Option<&'d Value>,
    /// The keywords that hold plain data.
    pub plain: Vec<(&'d str, &'d Value)>,
    properties: Vec<&'d Map<String, Value>>,
    others: Option<&'d Value>,
    has_patterns: bool,
    types: Option<Types>,
    parts: usize,
}

impl<'d> View<'d> {
    pub(super) fn of(document: &'d Document, schemas: &[&'d Value]) -> Self {
        let mut view = Self::default();
        schemas.iter().for_each(|schema| view.absorb(document, schema));
        view
    }

    pub(super) fn types(&self) -> Types {
        let stated = self.types.unwrap_or(Types::ANY);
        self.values.map_or(stated, |values| stated & values.iter().map(Types::of).collect())
    }

    pub(super) fn get(&self, keyword: &str) -> Option<&'d Value> {
        self.plain.iter().find(|(known, _)| *known == keyword).map(|(_, value)| *value)
    }

    pub(super) fn text(&self, keyword: &str) -> Option<&'d str> {
        self.get(keyword)?.as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    pub(super) fn is(&self, keyword: &str) -> bool {
        self.get(keyword).is_some_and(|value| value == true)
    }

    pub(super) fn has_fields(&self) -> bool {
        self.properties.iter().any(|properties| !properties.is_empty())
    }

    pub(super) fn is_file(&self) -> bool {
        self.text("format") == Some("file")
            && self.properties.iter().any(|all| all.contains_key("base64"))
    }

    pub(super) fn fields(&self) -> Vec<Field<'d>> {
        let all = self.properties.iter().copied().flatten();
        if self.properties.len() == 1 {
            return all.map(|(name, schema)| (name.as_str(), vec![schema])).collect();
        }
        group(all.map(|(name, schema)| (name.as_str(), schema)))
    }

    /// The schema of every field that is not among [the declared ones](Self::fields).
    pub(super) fn others(&self) -> Option<&'d Value> {
        self.others.filter(|_| !self.has_patterns)
    }

    /// The view once for each alternative, through nested unions.
    pub(super) fn variants(&self, document: &'d Document) -> Vec<Self> {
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
                variant.absorb(document, alternative);
                variant
            }));
        }
        variants
    }

    fn absorb(&mut self, document: &'d Document, schema: &'d Value) {
        if schema == false {
            self.types = Some(Types::NONE);
        }
        let Some(keywords) = schema.as_object().filter(|_| self.parts < MAX_PARTS) else { return };
        self.parts += 1;
        let (mut reference, mut members) = (None, &[][..]);
        let (mut prefix, mut items) = (&[][..], None);
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(text)) => reference = Some(text.as_str()),
                ("allOf", Value::Array(all)) => members = all,
                ("prefixItems" | "items", Value::Array(all)) => prefix = all,
                ("items", _) => items = Some(value),
                (keyword, _) => self.read(keyword, value),
            }
        }
        // These two only mean something as a pair.
        if self.prefix.is_empty() && self.items.is_none() {
            (self.prefix, self.items) = (prefix, items);
        }
        if let Some((reference, target)) =
            reference.and_then(|text| Some((text, document.resolve(text)?)))
            && !self.targets.iter().any(|(known, _)| ptr::eq(*known, target))
        {
            self.targets.push((target, reference));
            self.absorb(document, target);
        }
        members.iter().for_each(|member| self.absorb(document, member));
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
pub(super) fn group<'d, T>(named: impl Iterator<Item = (&'d str, T)>) -> Vec<(&'d str, Vec<T>)> {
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
