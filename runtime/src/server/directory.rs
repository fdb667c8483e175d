//! Which tools a caller is shown, and which one a name means.

use std::sync::Arc;

use mcpgen_catalog::{Binding, Operation};

use super::entry::{Action, Entry};
use super::policy::Refusal;
use super::registry::{MAX_NAME_CHARS, Registry};
use super::rules::ToolMode;
use super::waiting::{self, OPERATION_WAIT};
use super::{Listing, Server};
use crate::call::Target;
use crate::tool::Kind;
use crate::{Caller, Error, ErrorCode};

impl Server {
    /// Hands part of the tool list to `take`, and says whether more follows.
    pub(crate) fn page(
        &self,
        caller: &Caller,
        skip: usize,
        length: usize,
        take: &mut dyn FnMut(Listing),
    ) -> bool {
        let registry = self.registry();
        let is_searched = self.is_searched(&registry);
        let is_listed = |entry: &&Arc<Entry>| {
            let is_kept = || entry.subject().is_in(&self.0.curation.rules.keep_listed);
            let is_shadowed = || self.search_tool(&entry.name).is_some();
            !is_searched || ((entry.kind() == Kind::Plumbing || is_kept()) && !is_shadowed())
        };
        let mut entries = self.usable(&registry, caller).filter(is_listed).skip(skip);
        if is_searched && skip == 0 {
            self.search_listings(&registry, caller).into_iter().for_each(&mut *take);
        }
        entries.by_ref().take(length).for_each(|entry| take(self.listing(entry)));
        let has_more = entries.next().is_some();
        let may_wait = || self.usable(&registry, caller).any(|entry| waiting::may_wait(entry));
        if !has_more && registry.get(OPERATION_WAIT).is_none() && may_wait() {
            take(self.listing(&self.0.wait));
        }
        has_more
    }

    /// Every tool that may be called, listed or not.
    #[doc(hidden)]
    pub fn callable_tools(&self) -> Vec<Listing> {
        let (registry, caller) = (self.registry(), Caller::default());
        self.usable(&registry, &caller).map(|entry| self.listing(entry)).collect()
    }

    pub(super) fn usable<'a>(
        &'a self,
        registry: &'a Registry,
        caller: &'a Caller,
    ) -> impl Iterator<Item = &'a Arc<Entry>> {
        registry.served().filter(|entry| self.refusal(entry, caller).is_none())
    }

    pub(crate) fn instructions_for(&self, caller: &Caller) -> String {
        let notes = [self.search_note(caller), self.hidden_writes_note(caller)];
        let parts = std::iter::once(self.0.introduction.clone()).chain(notes.into_iter().flatten());
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    /// That tools are searched and not listed, in words.
    #[doc(hidden)]
    pub fn search_note(&self, caller: &Caller) -> Option<String> {
        let registry = self.registry();
        self.is_searched(&registry).then(|| {
            let count = self.usable(&registry, caller).count();
            format!("This server's {count} tools are not listed: find them with find_tools, and run them with call_tool.")
        })
    }

    /// How many tools a read-only server withholds, in words.
    #[doc(hidden)]
    pub fn hidden_writes_note(&self, caller: &Caller) -> Option<String> {
        let is_hidden =
            |entry: &&Arc<Entry>| self.refusal(entry, caller) == Some(Refusal::ReadOnly);
        let tools = match self.registry().served().filter(is_hidden).count() {
            0 => return None,
            1 => "1 tool that writes is".to_owned(),
            count => format!("{count} tools that write are"),
        };
        Some(format!("This server is read-only: {tools} hidden until it runs with --allow-writes."))
    }

    /// The tool that a client means. The search tools answer even when `auto` does not list them,
    /// since a mount can change that under a client's feet.
    pub(crate) fn tool(&self, name: &str) -> Option<Arc<Entry>> {
        let registry = self.registry();
        match (self.search_tool(name), registry.get(name)) {
            (Some(ours), Some(_)) if self.is_searched(&registry) => Some(ours.clone()),
            (ours, _) => self.inner_tool(name).or_else(|| ours.cloned()),
        }
    }

    /// Any tool but the search tools, which cannot call themselves.
    fn inner_tool(&self, name: &str) -> Option<Arc<Entry>> {
        self.registry().get(name).or((name == OPERATION_WAIT).then_some(&self.0.wait)).cloned()
    }

    fn search_tool(&self, name: &str) -> Option<&Arc<Entry>> {
        let exists = self.0.curation.rules.mode != ToolMode::All;
        self.0.search.iter().find(|entry| exists && entry.name == name)
    }

    /// The tool that another tool, or the program, means.
    pub(crate) fn find(&self, target: &Target, depth: u8) -> Option<Arc<Entry>> {
        match target {
            Target::Tool(name) if depth == 0 => self.tool(name),
            Target::Tool(name) => self.inner_tool(name),
            Target::Operation(name) => self.registry().operation(name).cloned(),
            Target::Live(operation) => self.live(operation),
        }
    }

    /// The catalog's entry for a function that the deployment lists now.
    pub(crate) fn pulled(&self, live: &Operation) -> Option<Arc<Entry>> {
        let is_same = |entry: &&Arc<Entry>| match (entry.operation(), &live.binding) {
            (Some(Operation { binding: Binding::Lunora(was), .. }), Binding::Lunora(is)) => {
                (&was.path, was.kind) == (&is.path, is.kind)
            }
            _ => false,
        };
        let is_own = |entry: &&Arc<Entry>| entry.remote().is_some_and(|it| it.mount.is_none());
        self.registry().all().filter(is_own).find(is_same).cloned()
    }

    /// It goes by its name in the catalog, so that whatever the rules say of it holds on this
    /// route; and a hand-written tool that replaces it is not passed by.
    pub(crate) fn live(&self, live: &Operation) -> Option<Arc<Entry>> {
        let pulled = self.pulled(live);
        if pulled.as_ref().is_some_and(|entry| entry.written().is_some()) {
            return pulled;
        }
        let name = &pulled.as_ref().and_then(|entry| entry.operation()).unwrap_or(live).name;
        let operation = Operation { name: name.clone(), ..live.clone() };
        let remote = self.registry().main()?.clone();
        let action = Action::Operation { remote, operation, typed: None };
        Some(self.0.curation.entry(name.clone(), action))
    }

    /// Suggests only what this caller may use.
    pub(crate) fn unknown(&self, name: &str, caller: &Caller) -> Error {
        let name: String = name.chars().take(2 * MAX_NAME_CHARS).collect();
        let registry = self.registry();
        let nearest = (self.usable(&registry, caller))
            .map(|entry| (strsim::normalized_levenshtein(&name, &entry.name), &entry.name))
            .filter(|(likeness, _)| *likeness >= 0.5)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let advice = match nearest {
            Some((_, nearest)) => format!("Did you mean `{nearest}`?"),
            None if self.is_searched(&registry) => "Look for one with find_tools.".to_owned(),
            None => "Use a name from the tool list.".to_owned(),
        };
        Error::new(ErrorCode::NotFound, format!("There is no tool `{name}`. {advice}"))
    }
}
