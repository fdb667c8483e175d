//! Schemas that are addressed by `$id` or `$anchor`, or that carry definitions of their own.

use std::collections::HashMap;
use std::rc::Rc;

use url::Url;

use super::at_pointer;
use crate::source::site::{Site, SiteId};

/// An index of one document, built when a plain pointer does not settle a reference.
#[derive(Default)]
pub(super) struct Resources<'d> {
    by_id: HashMap<Url, Site<'d>>,
    by_anchor: HashMap<&'d str, Site<'d>>,
    /// The embedded schema that each reference stands in, if it stands in one.
    scopes: HashMap<SiteId, Scope<'d>>,
    base: Option<Rc<Url>>,
}

#[derive(Clone)]
struct Scope<'d> {
    root: Option<Site<'d>>,
    base: Option<Rc<Url>>,
}

impl<'d> Resources<'d> {
    pub(super) fn of(root: Site<'d>) -> Self {
        let base = root.document.url.clone().or_else(|| Url::parse("text:/").ok()).map(Rc::new);
        let mut resources = Self { base: base.clone(), ..Self::default() };
        resources.index(root, &Scope { root: None, base });
        resources
    }

    fn index(&mut self, site: Site<'d>, outer: &Scope<'d>) {
        if !site.value.is_object() {
            return site.items().for_each(|item| self.index(item, outer));
        }
        let mut scope = outer.clone();
        let id = site.str("$id").or_else(|| site.str("$self"));
        if let Some(mut id) = id.and_then(|id| outer.base.as_ref()?.join(id).ok()) {
            id.set_fragment(None);
            self.by_id.entry(id.clone()).or_insert(site);
            scope = Scope { root: Some(site), base: Some(id.into()) };
        } else if site.has("$defs") || site.has("definitions") {
            scope.root = Some(site);
        }
        for anchor in ["$anchor", "$dynamicAnchor"].into_iter().filter_map(|key| site.str(key)) {
            self.by_anchor.entry(anchor).or_insert(site);
        }
        if scope.root.is_some() && site.has("$ref") {
            self.scopes.insert(site.id(), scope.clone());
        }
        site.members().for_each(|(_, member)| self.index(member, &scope));
    }

    /// What a fragment names as an anchor, or as a pointer into the schema around the reference.
    pub(super) fn near(&self, from: Site<'d>, fragment: &str) -> Option<Site<'d>> {
        let anchored = self.by_anchor.get(fragment).copied();
        anchored.or_else(|| at_pointer(self.scopes.get(&from.id())?.root?, fragment))
    }

    pub(super) fn by_id(&self, from: Site<'d>, address: &str) -> Option<Site<'d>> {
        if self.by_id.is_empty() {
            return None;
        }
        let base = self.scopes.get(&from.id()).map_or(&self.base, |scope| &scope.base);
        self.by_id.get(&base.as_ref()?.join(address).ok()?).copied()
    }
}
