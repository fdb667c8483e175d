//! Takes `allOf` and `$ref` apart into the places that constrain a value.

use std::collections::HashSet;

use serde_json::Value;

use super::{Normalizer, Siblings, VISIT_BYTES};
use crate::source::documents::MAX_CHAIN;
use crate::source::site::{Site, SiteId};

/// One place whose own keywords apply.
#[derive(Clone, Copy)]
pub(super) struct Part<'d> {
    pub(super) site: Site<'d>,
    pub(super) role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Written where the schema is.
    Own,
    /// Reached through a reference, so its title is another schema's.
    Inherited,
    /// Stands around the alternative being lowered, which takes its constraints but not its prose.
    Shared,
}

#[derive(Clone, Default)]
pub(super) struct Conjunction<'d> {
    /// The most general first, so that where two disagree the later one wins.
    pub(super) parts: Vec<Part<'d>>,
    /// The lists of alternatives among which no choice has been made.
    pub(super) unions: Vec<Union<'d>>,
    pub(super) visited: HashSet<SiteId>,
    pub(super) follows_references: bool,
    /// How many alternatives the choices made so far multiply to. Zero before the first.
    pub(super) breadth: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Union<'d> {
    pub(super) owner: Site<'d>,
    pub(super) list: Site<'d>,
}

impl Conjunction<'_> {
    /// Whether lowering it in place repeats schemas that are lowered elsewhere too.
    pub(super) fn makes_copies(&self) -> bool {
        let has_properties = || self.parts.iter().any(|part| part.site.has("properties"));
        self.follows_references || (!self.unions.is_empty() && has_properties())
    }
}

/// A conjunction that is one referenced schema, with nothing added but prose or null.
pub(super) struct Alias<'d> {
    pub(super) target: Site<'d>,
    pub(super) reference: &'d str,
    pub(super) wrappers: Vec<Part<'d>>,
}

enum Step<'d> {
    Enter(Part<'d>),
    Leave(Part<'d>),
}

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn flatten(&self, sites: &[Site<'d>]) -> Conjunction<'d> {
        let mut conjunction = Conjunction::default();
        sites.iter().for_each(|&site| self.add(&mut conjunction, site));
        conjunction
    }

    /// Adds a place and all that it includes, with a stack of its own since chains may be long.
    pub(super) fn add(&self, conjunction: &mut Conjunction<'d>, site: Site<'d>) {
        let mut steps = vec![Step::Enter(Part { site, role: Role::Own })];
        while let Some(step) = steps.pop() {
            match step {
                Step::Enter(part) if !self.visit(part.site) => return,
                Step::Enter(part) if conjunction.visited.insert(part.site.id()) => {
                    self.check_shape(part.site);
                    steps.push(Step::Leave(part));
                    if !self.ignores_siblings(part.site) {
                        let members = included(part.site).rev();
                        steps.extend(members.map(|site| Step::Enter(Part { site, ..part })));
                    }
                    if let Some((_, site)) = self.target(part.site) {
                        conjunction.follows_references = true;
                        steps.push(Step::Enter(Part { site, role: Role::Inherited }));
                    }
                }
                Step::Enter(_) => {}
                Step::Leave(part) if self.ignores_siblings(part.site) => {}
                Step::Leave(part) => {
                    let lists = union_lists(part.site).filter(|list| list.items().nth(1).is_some());
                    conjunction.unions.extend(lists.map(|list| Union { owner: part.site, list }));
                    conjunction.parts.push(part);
                }
            }
        }
    }

    pub(super) fn alias(&self, sites: &[Site<'d>]) -> Option<Alias<'d>> {
        let mut wrappers = Vec::new();
        let (mut reference, mut target) = self.sole_reference(sites, Role::Own, &mut wrappers)?;
        for _ in 0..MAX_CHAIN {
            let mut inner = Vec::new();
            let Some(next) = self.sole_reference(&[target], Role::Inherited, &mut inner) else {
                return Some(Alias { target, reference, wrappers });
            };
            (reference, target) = next;
            wrappers.splice(..0, inner);
        }
        self.documents.warn(target, "the references here form a loop, and are ignored");
        None
    }

    /// The one schema that these places refer to, if they add no constraint to it.
    fn sole_reference(
        &self,
        sites: &[Site<'d>],
        role: Role,
        wrappers: &mut Vec<Part<'d>>,
    ) -> Option<(&'d str, Site<'d>)> {
        let mut found: Option<(&str, Site)> = None;
        let mut pending = sites.to_vec();
        while let Some(site) = pending.pop() {
            if !self.visit(site) {
                return None;
            }
            if !self.ignores_siblings(site) {
                if constrains(site) || union_lists(site).any(|list| list.items().nth(1).is_some()) {
                    return None;
                }
                pending.extend(included(site));
            }
            if let Some(next) = self.target(site) {
                if found.is_some_and(|(_, target)| target.id() != next.1.id()) {
                    return None;
                }
                found = Some(next);
            }
            wrappers.push(Part { site, role });
        }
        wrappers.reverse();
        found
    }

    /// Counts the reading of a place, and says whether the pull goes on.
    fn visit(&self, site: Site<'d>) -> bool {
        let keywords = site.value.as_object().map_or(0, |keywords| keywords.len());
        let reference = site.str("$ref").map_or(0, str::len);
        self.documents.spend(VISIT_BYTES / 2 + 2 * keywords + reference / 2);
        !self.documents.has_failed()
    }

    fn target(&self, site: Site<'d>) -> Option<(&'d str, Site<'d>)> {
        let reference = site.str("$ref").or_else(|| site.str("$dynamicRef"))?;
        Some((reference, self.documents.follow(site, reference)?))
    }

    fn ignores_siblings(&self, site: Site<'d>) -> bool {
        let ignores = self.siblings == Siblings::Annotate && site.str("$ref").is_some();
        if ignores && constrains(site) {
            self.documents.warn(site, "constraints beside `$ref` are ignored, as they are before JSON Schema 2019 and OpenAPI 3.1");
        }
        ignores && constrains(site)
    }

    fn check_shape(&self, site: Site<'d>) {
        if !matches!(site.value, Value::Object(_) | Value::Bool(_)) {
            self.documents.warn(site, "this is not a schema; any value is accepted");
        }
    }
}

fn union_lists(site: Site<'_>) -> impl DoubleEndedIterator<Item = Site<'_>> {
    ["oneOf", "anyOf"].into_iter().filter_map(move |keyword| site.get(keyword))
}

/// The members of `allOf`, and any alternative that is the only one.
fn included(site: Site<'_>) -> impl DoubleEndedIterator<Item = Site<'_>> {
    let single = union_lists(site).filter(|list| list.items().nth(1).is_none());
    site.list("allOf").chain(single.flat_map(Site::items))
}

/// Whether a place says more about a value than its type, leaving aside what it includes.
pub(super) fn constrains(site: Site<'_>) -> bool {
    *site.value == false
        || site.members().any(|(keyword, value)| match keyword {
            "properties" | "patternProperties" => value.members().next().is_some(),
            "required" => value.items().next().is_some(),
            "additionalProperties" | "unevaluatedProperties" => *value.value != true,
            "enum" | "const" | "items" | "prefixItems" | "pattern" | "minimum" | "maximum"
            | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" | "minLength"
            | "maxLength" | "minItems" | "maxItems" | "uniqueItems" | "contains"
            | "minProperties" | "maxProperties" | "propertyNames" | "dependentRequired"
            | "dependentSchemas" | "dependencies" | "not" | "if" => true,
            _ => false,
        })
}
