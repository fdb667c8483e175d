//! Which tools a caller is shown, and which one a name means.

use std::sync::Arc;

use mcpgen_catalog::names::MAX_LENGTH;
use mcpgen_catalog::spelling::Folded;
use mcpgen_catalog::{Effect, Operation};
use mcpgen_core::text::{Length, head};
use mcpgen_core::{Error, ErrorCode};
use mcpgen_rules::RUN_SCRIPT;

use super::Directory;
use super::entry::{Entry, Implementation};
use super::listing::{Hints, Listing};
use super::nearest::nearest;
use super::policy::Refusal;
use super::registry::Registry;
use crate::context::call::Target;
use crate::context::caller::Caller;

/// A server's tools at one moment, as one caller sees them.
pub struct View<'a> {
    pub(super) directory: &'a Directory,
    pub(crate) registry: Arc<Registry>,
    pub(super) caller: &'a Caller,
}

impl View<'_> {
    /// Every tool that may be called, listed or not.
    pub fn callable(&self) -> Vec<Listing> {
        self.usable().map(|entry| self.listing(entry)).collect()
    }

    /// One tool that may be called, or why the name means none.
    pub fn describe(&self, tool: &str) -> Result<Listing, Error> {
        self.callable_entry(tool).map(|entry| self.listing(&entry))
    }

    pub(crate) fn callable_entry(&self, tool: &str) -> Result<Arc<Entry>, Error> {
        let entry = self.tool(tool).filter(|entry| !entry.is_hidden());
        let entry = entry.ok_or_else(|| self.unknown(tool))?;
        self.refusal(&entry).map_or(Ok(entry), |refusal| Err(refusal.explain(tool)))
    }

    /// The tools of one mount that may be called.
    pub fn mounted(&self, mount: &str) -> Vec<Listing> {
        let entries = self.usable().filter(|entry| entry.mount() == Some(mount));
        entries.map(|entry| self.listing(entry)).collect()
    }

    /// Why the tool of this name may not be called, if it exists and may not.
    pub fn refusal_of(&self, tool: &str) -> Option<Refusal> {
        self.refusal(self.registry.get(tool)?)
    }

    /// That tools are searched and not listed, in words.
    pub fn search_note(&self) -> Option<String> {
        self.is_searched().then(|| {
            let count = self.usable().count();
            format!("This server's {count} tools are not listed: find them with find_tools, and run them with call_tool.")
        })
    }

    /// Whether the tool of this name is only guessed to read.
    pub fn is_likely_read(&self, tool: &str) -> bool {
        self.registry.get(tool).is_some_and(|entry| entry.is_likely_read)
    }

    /// How many tools a read-only server withholds, in words.
    pub fn hidden_writes_note(&self) -> Option<String> {
        let count = |why| self.registry.served().filter(|it| self.refusal(it) == Some(why)).count();
        let likely = count(Refusal::LikelyRead);
        let tools = match count(Refusal::ReadOnly) + likely {
            0 => return None,
            1 => "1 tool that writes is".to_owned(),
            count => format!("{count} tools that write are"),
        };
        let likely = match likely {
            0 => String::new(),
            count => format!(
                " {count} of them may well only read: --allow-likely-reads offers those, and \
                 `effect = \"read\"` under [tools.NAME] offers one."
            ),
        };
        Some(format!(
            "This server is read-only: {tools} hidden until it runs with --allow-writes.{likely}"
        ))
    }

    /// Hands part of the tool list to `take`, and says whether more follows.
    pub(crate) fn page(&self, skip: usize, length: usize, take: &mut dyn FnMut(Listing)) -> bool {
        let is_searched = self.is_searched();
        let stays_listed = |entry: &Entry| {
            let is_kept = || entry.subject().is_in(&self.directory.policy.rules.keep_listed);
            (entry.kind().is_built_in() || is_kept()) && self.search_tool(&entry.name).is_none()
        };
        let mut entries = self.usable().filter(|it| !is_searched || stays_listed(it)).skip(skip);
        #[cfg(feature = "search")]
        if skip == 0 {
            self.search_listings().into_iter().for_each(&mut *take);
        }
        entries.by_ref().take(length).for_each(|entry| take(self.listing(entry)));
        let has_more = entries.next().is_some();
        if let Some(wait) = self.directory.wait_tool.as_ref().filter(|_| !has_more)
            && self.registry.get(&wait.name).is_none()
            && self.usable().any(|entry| entry.may_wait())
        {
            take(self.listing(wait));
        }
        has_more
    }

    pub(crate) fn listing(&self, entry: &Entry) -> Listing {
        let mut listing = Listing::of(entry, &self.directory.policy, self.caller);
        if entry.kind().is_built_in() && entry.name == RUN_SCRIPT {
            listing.annotations = self.hints_of_any_tool();
        }
        listing
    }

    /// For a tool that runs whichever others its caller names. Clients run a read without asking.
    pub(super) fn hints_of_any_tool(&self) -> Hints {
        let others = self.usable().filter(|entry| !entry.kind().is_built_in());
        Hints::new(others.map(|entry| entry.effect).max().unwrap_or(Effect::Read), false)
    }

    pub(crate) fn refusal(&self, entry: &Entry) -> Option<Refusal> {
        self.directory.policy.refusal(entry, self.caller)
    }

    pub(super) fn usable(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.registry.served().filter(|entry| self.refusal(entry).is_none())
    }

    #[cfg(not(feature = "search"))]
    fn is_searched(&self) -> bool {
        false
    }

    /// The tool that a client means. The search tools answer even when `auto` does not list them,
    /// since a mount can change the list after a client has read it.
    pub(crate) fn tool(&self, name: &str) -> Option<Arc<Entry>> {
        match (self.search_tool(name), self.registry.get(name)) {
            (Some(ours), Some(_)) if self.is_searched() => Some(ours.clone()),
            (ours, _) => self.inner_tool(name).or_else(|| ours.cloned()),
        }
    }

    /// Any tool but the search tools, which cannot call themselves.
    fn inner_tool(&self, name: &str) -> Option<Arc<Entry>> {
        let wait = self.directory.wait_tool.as_ref().filter(|wait| wait.name == name);
        self.registry.get(name).or(wait).cloned()
    }

    fn search_tool(&self, name: &str) -> Option<&Arc<Entry>> {
        self.directory.search_tools.iter().find(|entry| entry.name == name)
    }

    /// The tool that another tool, or the program, means.
    pub(crate) fn find(&self, target: &Target, depth: u8) -> Option<Arc<Entry>> {
        match target {
            Target::Tool(name) if depth == 0 => self.tool(name),
            Target::Tool(name) => self.inner_tool(name),
            Target::Operation(name) => self.registry.operations.get(*name).cloned(),
            Target::Prompt(name) => self.registry.library.prompt(name).cloned(),
            Target::Resource(uri) => self.registry.library.resource(uri).cloned(),
            Target::Live(operation) => self.live(operation),
        }
    }

    /// An operation that was learnt at run time goes by its name in the catalog, so that the rules
    /// for that name hold for it. A hand-written tool that replaces it is not passed by.
    fn live(&self, live: &Operation) -> Option<Arc<Entry>> {
        let pulled = self.registry.pulled(live);
        if pulled.is_some_and(|entry| entry.written().is_some()) {
            return pulled.cloned();
        }
        let name = &pulled.and_then(|entry| entry.operation()).unwrap_or(live).name;
        let operation = Operation { name: name.clone(), ..live.clone() };
        let remote = self.registry.main()?.clone();
        let implementation = Implementation::Operation { remote, operation, typed: None };
        Some(Entry::new(name.clone(), implementation, &self.directory.policy))
    }

    /// Suggests only what this caller may use.
    pub(crate) fn unknown(&self, name: &str) -> Error {
        let name = head(name, Length::Chars(2 * MAX_LENGTH));
        let nearest = nearest(name, self.usable().map(|entry| entry.name.as_str()));
        let advice = match nearest.filter(|tool| self.is_safe_guess(name, tool)) {
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None if self.is_searched() => "Look for one with find_tools.".to_owned(),
            None => "Use a name from the tool list.".to_owned(),
        };
        Error::new(ErrorCode::NotFound, format!("There is no tool `{name}`. {advice}"))
    }

    /// Models follow suggestions, so a tool that writes is suggested only for a slip in its name:
    /// not `delete_repo` for `create_repo`, and not `set_user` for `get_user`.
    fn is_safe_guess(&self, name: &str, tool: &str) -> bool {
        let only_reads = self.registry.get(tool).is_some_and(|it| it.effect == Effect::Read);
        let meant_to_read = name.contains("get") && !tool.contains("get");
        only_reads || (!meant_to_read && Folded::new(name).is_near_miss_of(&Folded::new(tool)))
    }
}
