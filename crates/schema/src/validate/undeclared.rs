//! Finds the keys that a schema allows only because it says nothing of them. Most backends ignore
//! such a key, so a misspelt filter selects everything.

use std::collections::BTreeSet;
use std::ptr;

use mcpgen_catalog::spelling::{Folded, nearest};
use mcpgen_core::error::Issue;
use mcpgen_core::text::{Length, cut};
use serde_json::{Map, Value};

use super::place::Place;
use super::walk::{MAX_ISSUES, Walk};
use crate::compiled::{Fields, Node, Rule};

/// How many keys are named, and at what length. The others are counted.
const MAX_NAMED: usize = 5;
const MAX_PATH: Length = Length::Bytes(100);

/// The undeclared keys of valid arguments, apart from those in objects that invite more keys.
#[derive(Debug, Default)]
pub struct Undeclared {
    /// The first of those that are a near miss of a declared key which their object lacks.
    pub near_misses: Vec<Issue>,
    named: Vec<String>,
    count: usize,
}

impl Undeclared {
    /// The keys in a short list, if there are any.
    pub fn list(&self) -> Option<String> {
        (self.count > 0).then(|| match self.count - self.named.len() {
            0 => self.named.join(", "),
            more => format!("{} and {more} more", self.named.join(", ")),
        })
    }

    fn add(&mut self, at: &Place, meant: Option<&str>) {
        self.count += 1;
        if self.named.len() < MAX_NAMED {
            let path = cut(&at.to_string(), MAX_PATH, "…").into_owned();
            self.named.push(match meant {
                Some(meant) => format!("{path} (the nearest is `{}`)", cut(meant, MAX_PATH, "…")),
                None => path,
            });
        }
        if let Some(meant) = meant.filter(|_| self.near_misses.len() < MAX_ISSUES) {
            let message = format!("is not declared, and looks like a slip for `{meant}`");
            self.near_misses.push(Issue { path: at.to_string(), message });
        }
    }
}

impl<'c> Walk<'c> {
    /// `schemas` all describe the value, which is valid.
    pub(super) fn find_undeclared(
        &mut self,
        schemas: Vec<&'c Node>,
        value: &Value,
        at: &Place,
        found: &mut Undeclared,
    ) {
        self.count(1);
        if schemas.is_empty() || self.failure.is_some() {
            return;
        }
        let Some(parts) = self.parts(schemas, value, at) else { return };
        match value {
            Value::Object(object) => self.find_in_object(&parts, object, at, found),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate().filter(|(_, it)| has_members(it)) {
                    let rules = parts.iter().flat_map(|part| &part.rules);
                    let schemas = rules.filter_map(|rule| match rule {
                        Rule::Items { prefix, rest } => prefix.get(index).or(rest.as_ref()),
                        _ => None,
                    });
                    self.find_undeclared(schemas.collect(), item, &Place::Item(at, index), found);
                }
            }
            _ => {}
        }
    }

    /// The schemas with all that they include, and each alternative that the value fits. `None` if
    /// one of those alternatives takes any members.
    fn parts(
        &mut self,
        mut parts: Vec<&'c Node>,
        value: &Value,
        at: &Place,
    ) -> Option<Vec<&'c Node>> {
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            for rule in &part.rules {
                let is_union = matches!(rule, Rule::AnyOf(_) | Rule::OneOf(_));
                for applied in self.applied(rule, value, at) {
                    if is_union && !self.validator.reach(applied).into_iter().any(names_members) {
                        return None;
                    }
                    if !parts.iter().any(|known| ptr::eq(*known, applied)) {
                        parts.push(applied);
                    }
                }
            }
            next += 1;
        }
        Some(parts)
    }

    fn find_in_object(
        &mut self,
        parts: &[&'c Node],
        object: &Map<String, Value>,
        at: &Place,
        found: &mut Undeclared,
    ) {
        let all: Vec<_> = parts.iter().filter_map(|part| part.fields()).collect();
        let is_open = parts.iter().any(|part| part.invites_more())
            || all.iter().all(|fields| fields.declared.is_empty());
        let mut lacking = None;
        for (name, field) in object {
            let at = &Place::Field(at, name);
            let declares =
                |it: &&Fields| it.declared.contains_key(name) || it.required.contains(name);
            if !is_open && !all.iter().any(declares) {
                let lacking = lacking.get_or_insert_with(|| lacking_keys(&all, object));
                self.count(1 + lacking.len());
                let given = Folded::new(name);
                let near = lacking.iter().filter(|(_, folded)| given.is_near_miss_of(folded));
                found.add(at, nearest(name, near.map(|(key, _)| *key)));
            } else if has_members(field) {
                let schemas = all.iter().flat_map(|fields| self.schemas_of(fields, name)).collect();
                self.find_undeclared(schemas, field, at, found);
            }
            if self.failure.is_some() {
                return;
            }
        }
    }

    fn schemas_of(&mut self, fields: &'c Fields, name: &str) -> Vec<&'c Node> {
        let patterned = fields.patterned.iter();
        let matching = patterned.filter(|(pattern, _)| self.matches(pattern, name) == Some(true));
        let mut schemas: Vec<_> = matching.map(|(_, node)| node).collect();
        schemas.extend(fields.declared.get(name));
        if schemas.is_empty() { fields.others.iter().collect() } else { schemas }
    }
}

/// The declared keys that a caller could give, and has not.
fn lacking_keys<'c>(all: &[&'c Fields], object: &Map<String, Value>) -> Vec<(&'c str, Folded)> {
    let keys: BTreeSet<_> = (all.iter().flat_map(|fields| &fields.declared))
        .filter(|(key, node)| !object.contains_key(*key) && !node.is_never() && !node.is_read_only)
        .map(|(key, _)| key.as_str())
        .collect();
    keys.into_iter().map(|key| (key, Folded::new(key))).collect()
}

fn has_members(value: &Value) -> bool {
    value.is_object() || value.is_array()
}

fn names_members(node: &Node) -> bool {
    node.rules.iter().any(|rule| matches!(rule, Rule::Fields(_) | Rule::Items { .. }))
}
