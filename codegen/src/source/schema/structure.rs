//! The members of objects and the items of arrays.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::parts::{Conjunction, Part};
use super::{Normalizer, Object, Position, VISIT_BYTES, each};
use crate::source::site::Site;

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn object_keywords(
        &mut self,
        schema: &mut Object,
        conjunction: &Conjunction<'d>,
        at: Position<'d>,
    ) {
        let parts = conjunction.parts.as_slice();
        let (mut properties, mut read_only) = (Object::new(), HashSet::new());
        let mut required = required_names(parts);
        self.documents.spend(required.iter().map(|name| name.len() + VISIT_BYTES).sum());
        let is_required: HashSet<String> = required.iter().cloned().collect();
        for (name, sites) in self.by_name(parts, "properties") {
            if let Some(misplaced) = sites.iter().find(|site| site.is("required")) {
                let message = "`required: true` is ignored; it belongs in the parent's list";
                self.documents.warn(*misplaced, message);
            }
            if is_required.contains(name) && self.is_read_only(&sites) {
                read_only.insert(name);
            }
            let property = self.subschema(&sites, Position { property: name, ..at });
            properties.insert(name.into(), property);
        }
        let (patterns, has_all_patterns) = self.pattern_properties(parts, at);
        // What conditions and unmerged alternatives declare is not listed here, yet is allowed.
        let is_complete = has_all_patterns
            && conjunction.unions.is_empty()
            && ["then", "else", "dependentSchemas"].iter().all(|k| each(parts, k).next().is_none());
        let additional = self.additional_properties(parts, at).filter(|_| is_complete);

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
        insert_filled(schema, "properties", properties.into());
        insert_filled(schema, "required", required.into());
        insert_filled(schema, "patternProperties", patterns.into());
        insert_filled(schema, "additionalProperties", additional.unwrap_or_default());
        let names: Vec<Site> = each(parts, "propertyNames").collect();
        insert_filled(schema, "propertyNames", self.schema(&names, at).into());
    }

    /// The members of a map in all parts, in the order of their first mention.
    fn by_name(&self, parts: &[Part<'d>], keyword: &str) -> Vec<(&'d str, Vec<Site<'d>>)> {
        let mut members: Vec<(&str, Vec<Site>)> = Vec::new();
        let mut indexes = HashMap::new();
        // Files that are meant to be bundled may keep the whole map elsewhere.
        let maps = each(parts, keyword).filter_map(|map| self.documents.resolve(map));
        for (name, site) in maps.flat_map(Site::members) {
            self.documents.spend(name.len());
            let index = *indexes.entry(name).or_insert(members.len());
            match members.get_mut(index) {
                Some((_, sites)) => sites.push(site),
                None => members.push((name, vec![site])),
            }
        }
        members
    }

    fn is_read_only(&self, sites: &[Site<'d>]) -> bool {
        let parts = self.flatten(sites).parts;
        let inner = parts.iter().rev().find_map(|part| part.site.flag("readOnly"));
        sites.iter().rev().find_map(|site| site.flag("readOnly")).or(inner) == Some(true)
    }

    /// The schemas by pattern, and whether every pattern could be kept.
    fn pattern_properties(&mut self, parts: &[Part<'d>], at: Position<'d>) -> (Object, bool) {
        let stated = self.by_name(parts, "patternProperties");
        let mut kept = Object::new();
        for (pattern, sites) in &stated {
            if let Some(pattern) = self.pattern(sites[0], pattern) {
                kept.insert(pattern, self.schema(sites, at).into());
            }
        }
        let is_complete = kept.len() == stated.len();
        (kept, is_complete)
    }

    /// A closed part closes the whole, around the properties of all parts. Read strictly it would
    /// refuse the others' properties, which no author means.
    fn additional_properties(&mut self, parts: &[Part<'d>], at: Position<'d>) -> Option<Value> {
        let stated = |part: &Part<'d>| {
            part.site.get("additionalProperties").or_else(|| part.site.get("unevaluatedProperties"))
        };
        let sites: Vec<Site> = parts.iter().filter_map(stated).collect();
        (!sites.is_empty()).then(|| self.subschema(&sites, at))
    }

    pub(super) fn array_keywords(
        &mut self,
        schema: &mut Object,
        parts: &[Part<'d>],
        at: Position<'d>,
    ) {
        let tuples: Vec<Tuple> = parts.iter().map(|part| Tuple::of(part.site)).collect();
        let length = tuples.iter().map(|tuple| tuple.prefix.len()).max().unwrap_or(0);
        let mut prefix = Vec::new();
        for index in 0..length {
            let at_index = |tuple: &Tuple<'d>| tuple.prefix.get(index).copied().or(tuple.rest);
            let sites: Vec<Site> = tuples.iter().filter_map(at_index).collect();
            prefix.push(Value::from(self.schema(&sites, at)));
        }
        insert_filled(schema, "prefixItems", prefix.into());
        let rest: Vec<Site> = tuples.iter().filter_map(|tuple| tuple.rest).collect();
        match self.subschema(&rest, at) {
            Value::Bool(false) if length == 0 => drop(schema.insert("maxItems".into(), 0.into())),
            items if !rest.is_empty() => drop(schema.insert("items".into(), items)),
            _ => {}
        }
        if parts.iter().any(|part| part.site.is("uniqueItems")) {
            schema.insert("uniqueItems".into(), true.into());
        }
    }

    /// A schema in one of the places where `false` may stand.
    fn subschema(&mut self, sites: &[Site<'d>], at: Position<'d>) -> Value {
        if sites.iter().any(|site| *site.value == false) {
            return false.into();
        }
        self.schema(sites, at).into()
    }
}

/// An array's items, in the spelling of any draft.
struct Tuple<'d> {
    prefix: Vec<Site<'d>>,
    rest: Option<Site<'d>>,
}

impl<'d> Tuple<'d> {
    fn of(site: Site<'d>) -> Self {
        match site.get("items") {
            Some(items) if items.value.is_array() => {
                let (prefix, rest) =
                    (items.items().collect::<Vec<_>>(), site.get("additionalItems"));
                match prefix[..] {
                    // One schema in brackets is a slip far more often than a tuple.
                    [only] if rest.is_none() => Self { prefix: Vec::new(), rest: Some(only) },
                    _ => Self { prefix, rest },
                }
            }
            rest => Self { prefix: site.list("prefixItems").collect(), rest },
        }
    }
}

fn required_names(parts: &[Part<'_>]) -> Vec<String> {
    let mut seen = HashSet::new();
    let names = each(parts, "required").flat_map(Site::items).filter_map(Site::as_text);
    names.filter(|name| seen.insert(name.clone())).map(Into::into).collect()
}

/// Leaves out a keyword that says nothing.
fn insert_filled(schema: &mut Object, keyword: &str, value: Value) {
    let is_empty = match &value {
        Value::Object(map) => map.is_empty(),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    };
    if !is_empty {
        schema.insert(keyword.into(), value);
    }
}
