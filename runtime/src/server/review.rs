//! Rules that do nothing, which are nearly always misspelt.

use mcpgen_catalog::Selector;

use super::Server;
use super::entry::Entry;
use super::pins::spellings;
use super::registry::{Registry, mount_of};
use super::rules::ToolRule;
use super::waiting::StatusTool;
use crate::SetupError;
use crate::tool::Kind;

impl Server {
    /// The selectors that pick no tool, in words.
    #[doc(hidden)]
    pub fn idle_selectors(&self) -> Vec<String> {
        let registry = self.registry();
        let fault = |(key, selector): (&str, &Selector)| {
            let holds_for_own = key == "keep_listed" || (key == "deny" && selector.is_exact());
            let holds = |entry: &Entry| holds_for_own || entry.kind() != Kind::Plumbing;
            let fault = match picked(&registry, selector).next() {
                // A pull has already left out what `exclude` picks, and said if that was nothing.
                None if key == "exclude" && self.0.is_locked => return None,
                None => "matches no tool",
                Some(_) if picked(&registry, selector).any(holds) => return None,
                Some(_) => "matches only the server's own tools; `deny` takes those, by exact name",
            };
            Some(format!("`{selector}` under `{key}` {fault}"))
        };
        self.0.curation.rules.selectors().filter_map(fault).collect()
    }

    /// Refuses settings for arguments that do not exist: an idle pin leaves an agent unconfined.
    #[doc(hidden)]
    pub fn check_arguments(&self) -> Result<(), SetupError> {
        let (registry, rules) = (self.registry(), &self.0.curation.rules.tools);
        rules.iter().try_for_each(|(selector, rule)| check(&registry, selector, rule))
    }

    /// The same while a mount is down, whose tools a rule may be meant for.
    #[doc(hidden)]
    pub fn check_present_arguments(&self) -> Result<(), SetupError> {
        let registry = self.registry();
        for (selector, rule) in &self.0.curation.rules.tools {
            match check(&registry, selector, rule) {
                Err(_) if picked(&registry, selector).next().is_none() => {}
                Err(fault) if selector.is_exact() => return Err(fault),
                Err(fault) => tracing::warn!("unless it is for a mount that is down: {fault}"),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// Whether every rule works, but for those that name a mount which has no tools yet.
    pub(super) fn rules_work_so_far(&self) -> bool {
        let registry = self.registry();
        let mounts = registry.remotes().iter().filter_map(|remote| remote.mount.as_deref());
        let absent = mounts.filter(|&name| registry.served().all(|it| mount_of(it) != Some(name)));
        let prefixes: Vec<_> = absent.map(|name| format!("{name}_")).collect();
        self.0.curation.rules.tools.iter().all(|(selector, rule)| {
            let written = selector.to_string();
            prefixes.iter().any(|prefix| written.starts_with(prefix))
                || check(&registry, selector, rule).is_ok()
        })
    }
}

fn picked<'a>(registry: &'a Registry, by: &'a Selector) -> impl Iterator<Item = &'a Entry> {
    registry.all().filter(|entry| by.matches(&entry.subject())).map(AsRef::as_ref)
}

fn check(registry: &Registry, selector: &Selector, rule: &ToolRule) -> Result<(), SetupError> {
    let tools = || picked(registry, selector);
    let refuse = |fault: String| Err(SetupError::new(fault));
    if rule.price.is_some() && selector.is_exact() && tools().any(|it| it.kind() == Kind::Relay) {
        return refuse(format!("`{selector}` cannot have a price; give one to the functions"));
    }
    if let Some(paging) = rule.paging.as_ref().filter(|_| selector.is_exact())
        && let Some(input) = tools().find_map(|entry| entry.input().ok())
        && let Some(name) = paging.unknown_argument(&input)
    {
        return refuse(format!(
            "`{selector}` is said to page by `{name}`, and has no such argument"
        ));
    }
    if let Some(StatusTool { tool, argument, .. }) =
        rule.wait.as_ref().and_then(|wait| wait.status.as_ref())
        && (registry.get(tool).and_then(|entry| entry.input().ok()))
            .is_none_or(|input| input.root()["properties"].get(argument).is_none())
    {
        return refuse(format!(
            "`{selector}` waits through `{tool}`, which must be a tool with the argument `{argument}`"
        ));
    }
    for (path, _) in &rule.pins {
        let is_used = tools().any(|entry| {
            let Ok(input) = entry.input() else { return false };
            spellings(entry, path).iter().any(|path| input.without(path).is_some())
        });
        if !is_used {
            return refuse(format!(
                "`{}` is pinned for `{selector}`, and no such tool has that argument; \
                 correct it (a field of the body is `body.NAME`), or remove it",
                path.join(".")
            ));
        }
    }
    Ok(())
}
