//! Alternatives: `oneOf`, `anyOf`, and the subtypes that a discriminator selects among.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::definitions::name_in;
use super::parts::{Conjunction, Role, Union, constrains};
use super::types::{allows_null, declares_null};
use super::{MAX_INLINE_DEPTH, Normalizer, Object, Position, VISIT_BYTES, each, reference};
use crate::source::site::{Site, SiteId};

/// Several lists of alternatives are multiplied out only up to this many combinations.
const MAX_COMBINATIONS: usize = 256;

/// The alternatives to choose among next.
pub(super) struct Choice<'d> {
    /// The list that they come from. Subtypes come from none, and their base is an alternative too.
    list: Option<SiteId>,
    alternatives: Vec<Alternative<'d>>,
    /// The property whose value tells them apart.
    discriminator: Option<&'d str>,
}

struct Alternative<'d> {
    site: Site<'d>,
    /// The named schema that it is, with the reference or name that it goes by.
    named: Option<(&'d str, Site<'d>)>,
    /// The discriminator's values for it, where the description gives them.
    tags: Vec<&'d str>,
}

/// Indexes the named schemas by the schemas that they extend.
pub(super) fn subtypes<'d>(named: Option<Site<'d>>) -> HashMap<SiteId, Vec<(&'d str, Site<'d>)>> {
    let mut subtypes: HashMap<_, Vec<_>> = HashMap::new();
    for (name, schema) in named.into_iter().flat_map(Site::members) {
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
        // Listed values say all that alternatives could.
        let lists_values = each(&all.parts, "enum")
            .flat_map(Site::items)
            .chain(each(&all.parts, "const"))
            .next()
            .is_some();
        if lists_values || at.depth > MAX_INLINE_DEPTH + 4 {
            return None;
        }
        let Some(union) = all.unions.iter().find(|union| !self.is_settled(all, union)) else {
            return self.subtype_choice(all);
        };
        if all.breadth * union.list.items().count() > MAX_COMBINATIONS {
            return None;
        }
        let discriminating = std::iter::once(union.owner).chain(all.parts.iter().map(|p| p.site));
        let owner = discriminating.into_iter().find(|site| discriminator(*site).is_some());
        let mut tags = owner.map(|owner| self.mapping(owner)).unwrap_or_default();
        let possible = union.list.items().filter(|site| *site.value != false);
        let alternatives = possible.map(|site| {
            let named = self.alias(&[site]).map(|alias| (alias.reference, alias.target));
            let tags = named.and_then(|(_, target)| tags.remove(&target.id())).unwrap_or_default();
            Alternative { site, named, tags }
        });
        Some(Choice {
            list: Some(union.list.id()),
            alternatives: alternatives.collect(),
            discriminator: owner.and_then(discriminator),
        })
    }

    /// Whether the conjunction already holds an alternative, as a subtype does of its base's list.
    pub(super) fn is_settled(&self, all: &Conjunction<'d>, union: &Union<'d>) -> bool {
        (all.follows_references || all.breadth > 0)
            && union.list.items().any(|site| {
                self.alias(&[site]).is_some_and(|alias| all.visited.contains(&alias.target.id()))
            })
    }

    /// A schema with a discriminator and no list stands for itself and all that extend it.
    fn subtype_choice(&self, all: &Conjunction<'d>) -> Option<Choice<'d>> {
        let base = all.parts.last().filter(|_| all.breadth == 0)?.site;
        let property = discriminator(base).filter(|_| all.unions.is_empty())?;
        let mut tags = self.mapping(base);
        let mut family = vec![("", base)];
        let mut seen = HashSet::from([base.id()]);
        let mapped = self.mapped(base).map(|(_, name, site)| (name, site));
        family.extend(mapped.filter(|(_, site)| seen.insert(site.id())));
        let mut next = 0;
        while let Some((_, parent)) = family.get(next) {
            let children = self.subtypes.get(&parent.id()).into_iter().flatten();
            family.extend(children.filter(|(_, child)| seen.insert(child.id())));
            next += 1;
        }
        let alternatives = family.into_iter().skip(1).map(|(name, site)| {
            let own =
                ["x-discriminator-value", "x-ms-discriminator-value"].map(|key| site.str(key));
            let implied = own.into_iter().flatten().next().unwrap_or(name);
            let tags = tags.remove(&site.id()).unwrap_or_else(|| vec![implied]);
            Alternative { site, named: Some((name, site)), tags }
        });
        let alternatives: Vec<_> = alternatives.collect();
        let choice = Choice { list: None, alternatives, discriminator: Some(property) };
        (!choice.alternatives.is_empty()).then_some(choice)
    }

    /// Each entry of a discriminator's mapping: the value, the reference and its target.
    fn mapped(&self, owner: Site<'d>) -> impl Iterator<Item = (&'d str, &'d str, Site<'d>)> {
        let entries = owner.get("discriminator").into_iter().flat_map(|site| site.map("mapping"));
        entries.filter_map(|(tag, site)| {
            self.documents.spend(VISIT_BYTES);
            let reference = site.value.as_str()?;
            let target = self.definitions.named(reference);
            let target = target.or_else(|| self.documents.follow(site, reference))?;
            Some((tag, reference, self.alias(&[target]).map_or(target, |alias| alias.target)))
        })
    }

    fn mapping(&self, owner: Site<'d>) -> HashMap<SiteId, Vec<&'d str>> {
        let mut tags: HashMap<_, Vec<_>> = HashMap::new();
        self.mapped(owner).for_each(|(tag, _, site)| tags.entry(site.id()).or_default().push(tag));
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
        shared.parts.iter_mut().for_each(|part| part.role = Role::Shared);
        shared.breadth = all.breadth.max(1) * choice.alternatives.len();
        let mut members = Vec::new();
        for alternative in &choice.alternatives {
            let mut member = self.alternative(&shared, choice, alternative, at.deeper());
            match member.get_mut("anyOf").map(Value::take) {
                Some(Value::Array(inner)) if member.len() == 1 => members.extend(inner),
                inner => {
                    member.extend(inner.map(|inner| ("anyOf".into(), inner)));
                    members.push(member.into());
                }
            }
        }
        if let (None, Some(property)) = (choice.list, choice.discriminator) {
            members.push(self.base_alternative(&shared, choice, property, at.deeper()));
        }
        if allows_null(&all.parts) {
            members.push(json!({ "type": "null" }));
        }
        let mut seen = HashSet::new();
        members.retain(|member| seen.insert(member.to_string()));
        if members.is_empty() {
            return Object::from_iter([("not".to_owned(), json!({}))]);
        }
        Object::from_iter([("anyOf".to_owned(), members.into())])
    }

    fn alternative(
        &mut self,
        shared: &Conjunction<'d>,
        choice: &Choice<'d>,
        alternative: &Alternative<'d>,
        at: Position<'d>,
    ) -> Object {
        if !self.admit(alternative.site) {
            return Object::new();
        }
        if only_allows_null(alternative.site) {
            return Object::from_iter([("type".to_owned(), "null".into())]);
        }
        let own = self.flatten(&[alternative.site]);
        let untold = choice.discriminator.filter(|property| !self.fixes(&own, property));
        let adds = |site: Site| constrains(site) && !own.visited.contains(&site.id());
        let shares = shared.parts.iter().any(|part| adds(part.site))
            || shared.unions.iter().any(|union| !own.visited.contains(&union.owner.id()));
        match alternative.named {
            Some((name, target)) if !shares && untold.is_none() => {
                return match choice.list {
                    Some(_) => self.schema(&[alternative.site], at),
                    None => reference(&self.definitions.name_target(target, name)),
                };
            }
            _ => self.documents.spend(shared.parts.len() * VISIT_BYTES),
        }
        let mut merged = shared.clone();
        self.add(&mut merged, alternative.site);
        if !shares && alternative.named.is_none() && at.in_copy && own.makes_copies() {
            return self.schema(&[alternative.site], at);
        }
        let mut schema = self.expand(&merged, Position { in_copy: at.in_copy || shares, ..at });
        let name = alternative.named.map(|(reference, _)| name_in(reference));
        if let Some(property) = untold {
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
        let sites: Vec<Site> =
            each(&schema.parts, "properties").filter_map(|p| p.get(property)).collect();
        let (_, values) = self.types_and_values(&self.flatten(&sites).parts);
        // A schema with alternatives of its own leaves the property to them.
        values.is_some_and(|values| values.iter().filter(|value| !value.is_null()).count() == 1)
            || schema.unions.iter().any(|union| !self.is_settled(schema, union))
    }
}

/// OpenAPI 3.0 has no null type, so generators write `{nullable: true}` for that alternative.
fn only_allows_null(site: Site<'_>) -> bool {
    declares_null(site) && site.members().all(|(keyword, _)| keyword.ends_with("nullable"))
}

fn discriminator(site: Site<'_>) -> Option<&str> {
    let stated = site.get("discriminator")?;
    stated.value.as_str().or_else(|| stated.str("propertyName"))
}

fn tag_schema<'s>(schema: &'s mut Object, property: &str) -> Option<&'s mut Object> {
    let properties = schema.get_mut("properties")?.as_object_mut()?;
    properties.entry(property).or_insert(json!({ "type": "string" })).as_object_mut()
}

/// Narrows the discriminator to the values that select this alternative.
fn fix_tag(schema: &mut Object, property: &str, tags: &[&str]) {
    let Some(tag) = tag_schema(schema, property) else { return };
    let types = super::types::Types::stated_in(tag);
    let values: Vec<Value> = tags.iter().filter_map(|tag| types.coerce(&json!(tag))).collect();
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
