//! Alternatives: `oneOf`, `anyOf`, and the subtypes that a discriminator selects among.

use std::collections::{HashMap, HashSet};

use mcpgen_catalog::Schema;
use serde_json::{Value, json};

use super::definitions::name_in;
use super::parts::{AlternativeList, Conjunction, Provenance, constrains};
use super::types::{allows_null, coerce, declares_null, stated_in};
use super::{
    MAX_INLINE_DEPTH, Normalizer, Object, Position, VISIT_BYTES, each, has_any, only, reference,
};
use crate::source::node::{Node, NodeId};

/// Several lists of alternatives are multiplied out only up to this many combinations.
const MAX_COMBINATIONS: usize = 256;

/// The alternatives to choose among next.
pub(super) struct Choice<'d> {
    /// The list that they come from. Subtypes come from none, and their base is an alternative too.
    list: Option<NodeId>,
    alternatives: Vec<Alternative<'d>>,
    /// The property whose value tells them apart.
    discriminator: Option<&'d str>,
}

struct Alternative<'d> {
    node: Node<'d>,
    /// The named schema that it is, with the reference or name that it goes by.
    named: Option<(&'d str, Node<'d>)>,
    /// The discriminator's values for it, where the description gives them.
    tags: Vec<&'d str>,
}

/// Indexes the named schemas by the schemas that they extend.
pub(super) fn subtypes<'d>(named: Option<Node<'d>>) -> HashMap<NodeId, Vec<(&'d str, Node<'d>)>> {
    let mut subtypes: HashMap<_, Vec<_>> = HashMap::new();
    for (name, schema) in named.into_iter().flat_map(Node::members) {
        let references = schema.list("allOf").filter_map(|member| member.str("$ref"));
        let local = references.filter(|reference| reference.starts_with('#'));
        for base in local.filter_map(|reference| named?.get(reference.rsplit('/').next()?)) {
            subtypes.entry(base.id()).or_default().push((name, schema));
        }
    }
    subtypes
}

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn choice(&self, all: &Conjunction<'d>, at: Position<'d>) -> Option<Choice<'d>> {
        // Where the values are listed, alternatives add nothing.
        let lists_values = has_any(&all.parts, &["const"])
            || each(&all.parts, "enum").any(|list| list.items().next().is_some());
        if lists_values || at.depth > MAX_INLINE_DEPTH + 4 {
            return None;
        }
        let Some(union) = all.unions.iter().find(|union| !self.is_settled(all, union)) else {
            return self.subtype_choice(all);
        };
        if all.breadth * union.list.items().count() > MAX_COMBINATIONS {
            return None;
        }
        let mut owners = std::iter::once(union.owner).chain(all.parts.iter().map(|p| p.node));
        let owner = owners.find(|node| discriminator(*node).is_some());
        let mut tags = owner.map(|owner| self.mapping(owner)).unwrap_or_default();
        let possible = union.list.items().filter(|node| *node.value != false);
        let alternatives = possible.map(|node| {
            let named = self.alias(&[node]).map(|alias| (alias.reference, alias.target));
            let tags = named.and_then(|(_, target)| tags.remove(&target.id())).unwrap_or_default();
            Alternative { node, named, tags }
        });
        Some(Choice {
            list: Some(union.list.id()),
            alternatives: alternatives.collect(),
            discriminator: owner.and_then(discriminator),
        })
    }

    /// Whether the conjunction already holds an alternative, as a subtype does of its base's list.
    pub(super) fn is_settled(&self, all: &Conjunction<'d>, union: &AlternativeList<'d>) -> bool {
        (all.follows_references || all.breadth > 0)
            && union.list.items().any(|node| {
                self.alias(&[node]).is_some_and(|alias| all.visited.contains(&alias.target.id()))
            })
    }

    /// A schema with a discriminator and no list stands for itself and all that extend it.
    fn subtype_choice(&self, all: &Conjunction<'d>) -> Option<Choice<'d>> {
        let base = all.parts.last().filter(|_| all.breadth == 0)?.node;
        let property = discriminator(base).filter(|_| all.unions.is_empty())?;
        let mut tags = self.mapping(base);
        let mut family = vec![("", base)];
        let mut seen = HashSet::from([base.id()]);
        let mapped = self.mapped(base).map(|(_, name, node)| (name, node));
        family.extend(mapped.filter(|(_, node)| seen.insert(node.id())));
        let mut next = 0;
        while let Some((_, parent)) = family.get(next) {
            let children = self.subtypes.get(&parent.id()).into_iter().flatten();
            family.extend(children.filter(|(_, child)| seen.insert(child.id())));
            next += 1;
        }
        let alternatives = family.into_iter().skip(1).map(|(name, node)| {
            let own = node.str("x-discriminator-value").or(node.str("x-ms-discriminator-value"));
            let tags = tags.remove(&node.id()).unwrap_or_else(|| vec![own.unwrap_or(name)]);
            Alternative { node, named: Some((name, node)), tags }
        });
        let alternatives: Vec<_> = alternatives.collect();
        let choice = Choice { list: None, alternatives, discriminator: Some(property) };
        (!choice.alternatives.is_empty()).then_some(choice)
    }

    /// Each entry of a discriminator's mapping: the value, the reference and its target.
    fn mapped(&self, owner: Node<'d>) -> impl Iterator<Item = (&'d str, &'d str, Node<'d>)> {
        let entries = owner.get("discriminator").into_iter().flat_map(|node| node.map("mapping"));
        entries.filter_map(|(tag, node)| {
            self.documents.spend(VISIT_BYTES);
            let reference = node.value.as_str()?;
            let target = self.definitions.named(reference);
            let target = target.or_else(|| self.documents.follow(node, reference))?;
            Some((tag, reference, self.alias(&[target]).map_or(target, |alias| alias.target)))
        })
    }

    fn mapping(&self, owner: Node<'d>) -> HashMap<NodeId, Vec<&'d str>> {
        let mut tags: HashMap<_, Vec<_>> = HashMap::new();
        self.mapped(owner).for_each(|(tag, _, node)| tags.entry(node.id()).or_default().push(tag));
        tags
    }

    pub(super) fn union(
        &mut self,
        all: &Conjunction<'d>,
        choice: &Choice<'d>,
        at: Position<'d>,
    ) -> Object {
        let mut shared = all.clone();
        shared.unions.retain(|union| Some(union.list.id()) != choice.list);
        shared.parts.iter_mut().for_each(|part| part.provenance = Provenance::Shared);
        shared.breadth = all.breadth.max(1) * choice.alternatives.len();
        let mut members = Vec::new();
        for alternative in &choice.alternatives {
            let member = self.alternative(&shared, choice, alternative, at.deeper());
            match member.get("anyOf") {
                Some(Value::Array(inner)) if member.len() == 1 => members.extend_from_slice(inner),
                _ => members.push(member.into()),
            }
        }
        if let (None, Some(property)) = (choice.list, choice.discriminator) {
            members.push(self.base_alternative(&shared, choice, property, at.deeper()));
        }
        if allows_null(&all.parts) {
            members.push(json!({ "type": "null" }));
        }
        let mut seen = HashSet::new();
        members.retain(|member| seen.insert(Schema::unmarked_text(member)));
        if members.is_empty() { only("not", json!({})) } else { only("anyOf", members.into()) }
    }

    fn alternative(
        &mut self,
        shared: &Conjunction<'d>,
        choice: &Choice<'d>,
        alternative: &Alternative<'d>,
        at: Position<'d>,
    ) -> Object {
        if !self.admit(alternative.node) {
            return Object::new();
        }
        if only_allows_null(alternative.node) {
            return only("type", "null".into());
        }
        let own = self.flatten(&[alternative.node]);
        let unfixed_tag = choice.discriminator.filter(|property| !self.fixes(&own, property));
        let adds = |node: Node| constrains(node) && !own.visited.contains(&node.id());
        let shares = shared.parts.iter().any(|part| adds(part.node))
            || shared.unions.iter().any(|union| !own.visited.contains(&union.owner.id()));
        match alternative.named {
            Some((name, target)) if !shares && unfixed_tag.is_none() => {
                return match choice.list {
                    Some(_) => self.schema(&[alternative.node], at),
                    None => reference(&self.definitions.name_target(target, name)),
                };
            }
            _ => self.documents.spend(shared.parts.len() * VISIT_BYTES),
        }
        let mut merged = shared.clone();
        self.add(&mut merged, alternative.node);
        if !shares && alternative.named.is_none() && at.in_copy && own.makes_copies() {
            return self.schema(&[alternative.node], at);
        }
        let mut schema = self.expand(&merged, Position { in_copy: at.in_copy || shares, ..at });
        let name = alternative.named.map(|(reference, _)| name_in(reference));
        if let Some(property) = unfixed_tag {
            match (&alternative.tags[..], &name) {
                ([], Some(name)) => suggest_tag(&mut schema, property, name),
                ([], None) => {}
                (tags, _) => fix_tag(&mut schema, property, tags),
            }
        }
        if let Some(name) = name {
            schema.entry("title").or_insert(name.into());
        }
        schema
    }

    /// The base itself, for the discriminator's values that no subtype claims.
    fn base_alternative(
        &mut self,
        base: &Conjunction<'d>,
        choice: &Choice<'d>,
        property: &str,
        at: Position<'d>,
    ) -> Value {
        let mut schema = Value::from(self.merge(base, Position { in_copy: true, ..at }));
        let claimed: Vec<&str> = choice.alternatives.iter().flat_map(|a| a.tags.clone()).collect();
        let tag = schema.get_mut("properties").and_then(|all| all.get_mut(property));
        if let Some(Value::Object(tag)) = tag.filter(|tag| tag["type"] == "string") {
            match tag.get_mut("enum") {
                None => drop(tag.insert("not".into(), json!({ "enum": claimed }))),
                Some(Value::Array(values)) => {
                    let is_free = |value: &Value| !claimed.iter().any(|tag| value == tag);
                    if values.iter().any(is_free) {
                        values.retain(is_free);
                    }
                }
                Some(_) => {}
            }
        }
        schema
    }

    /// Whether a schema already allows one value only for a property.
    fn fixes(&self, schema: &Conjunction<'d>, property: &str) -> bool {
        let nodes: Vec<Node> =
            each(&schema.parts, "properties").filter_map(|p| p.get(property)).collect();
        let (_, values) = self.types_and_values(&self.flatten(&nodes).parts);
        // A schema with alternatives of its own leaves the property to them.
        values.is_some_and(|values| values.iter().filter(|value| !value.is_null()).count() == 1)
            || schema.unions.iter().any(|union| !self.is_settled(schema, union))
    }
}

/// OpenAPI 3.0 has no null type, so generators write `{nullable: true}` for that alternative.
fn only_allows_null(node: Node<'_>) -> bool {
    declares_null(node) && node.members().all(|(keyword, _)| keyword.ends_with("nullable"))
}

fn discriminator(node: Node<'_>) -> Option<&str> {
    let stated = node.get("discriminator")?;
    stated.value.as_str().or_else(|| stated.str("propertyName"))
}

fn tag_schema<'s>(schema: &'s mut Object, property: &str) -> Option<&'s mut Object> {
    let properties = schema.get_mut("properties")?.as_object_mut()?;
    properties.entry(property).or_insert(json!({ "type": "string" })).as_object_mut()
}

/// Narrows the discriminator to the values that select this alternative.
fn fix_tag(schema: &mut Object, property: &str, tags: &[&str]) {
    let Some(tag) = tag_schema(schema, property) else { return };
    let types = stated_in(tag);
    let values: Vec<Value> = tags.iter().filter_map(|tag| coerce(types, &json!(tag))).collect();
    let is_listed =
        |value| tag.get("enum").and_then(Value::as_array).is_none_or(|l| l.contains(value));
    if !values.is_empty() && values.iter().all(is_listed) {
        tag.retain(|keyword, _| matches!(keyword.as_str(), "type" | "description" | "readOnly"));
        tag.entry("type").or_insert("string".into());
        tag.insert("enum".into(), values.into());
    }
}

/// Without a mapping the value is the schema's name. Too many descriptions mean something else
/// for that to be enforced, so it is only shown.
fn suggest_tag(schema: &mut Object, property: &str, name: &str) {
    if let Some(tag) = tag_schema(schema, property).filter(|tag| !tag.contains_key("enum")) {
        tag.entry("examples").or_insert(json!([name]));
    }
}
