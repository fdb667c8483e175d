//! Rules that do nothing, which are nearly always misspelt.

use std::collections::BTreeSet;

use mcpgen_catalog::Selector;
use mcpgen_core::SetupError;
use mcpgen_rules::{StatusTool, ToolRule, Wait};

use super::Directory;
use super::entry::Entry;
use super::policy::Asker;
use super::registry::Registry;
use crate::context::caller::Caller;
use crate::tool::ToolKind;

impl Directory {
    /// The selectors that pick no tool, and the pins that miss some of theirs, in words.
    pub fn idle_rules(&self) -> Vec<String> {
        let registry = self.registry();
        let fault = |(key, selector): (&str, &Selector)| {
            let holds_for_own = key == "keep_listed" || (key == "deny" && selector.is_exact());
            let holds = |entry: &Entry| holds_for_own || !entry.kind().is_built_in();
            let fault = match picked(&registry, selector).next() {
                // A pull has already left out what `exclude` picks, and said if that was nothing.
                None if key == "exclude" && self.is_locked => return None,
                None => "matches no tool",
                Some(_) if picked(&registry, selector).any(holds) => return None,
                Some(_) => "matches only the server's own tools; `deny` takes those, by exact name",
            };
            Some(format!("`{selector}` under `{key}` {fault}"))
        };
        let rules = &self.policy.rules;
        let pins =
            rules.tools.iter().flat_map(|(by, rule)| rule.pins.iter().map(move |pin| (by, pin)));
        let missed = pins.filter_map(|(by, (path, _))| self.missed_by_pin(&registry, by, path));
        rules.selectors().filter_map(fault).chain(missed).collect()
    }

    fn missed_by_pin(&self, registry: &Registry, by: &Selector, path: &[String]) -> Option<String> {
        const MOST_NAMED: usize = 5;
        let is_callable = |entry: &&Entry| {
            !entry.kind().is_built_in()
                && self
                    .policy
                    .refusal_for(Asker::Program { within: None }, entry, &Caller::default())
                    .is_none()
        };
        let is_confined = |entry: &&Entry| {
            let mut pins = entry.rule().pins.iter().map(|(pinned, _)| pinned);
            pins.any(|pinned| pinned.last() == path.last() && entry.can_be_pinned(pinned))
        };
        let missed = picked(registry, by).filter(is_callable).filter(|it| !is_confined(it));
        // Those that have it in their body come first, since they are the ones that escape.
        let in_body = [&["body".to_owned()], path].concat();
        let missed: BTreeSet<_> =
            missed.map(|it| (!it.can_be_pinned(&in_body), &*it.name)).collect();
        let advice = match missed.first()? {
            (false, _) => {
                format!("pin `{}` too, or deny those that reach further", in_body.join("."))
            }
            (true, _) => "deny those that reach further".to_owned(),
        };
        let names = Vec::from_iter(missed.iter().map(|(_, name)| *name));
        let more = names.len().saturating_sub(MOST_NAMED);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        Some(format!(
            "the pin `{}` for `{by}` matches no argument of {}{more}, and so does not confine them; {advice}",
            path.join("."),
            names[..names.len().min(MOST_NAMED)].join(", "),
        ))
    }

    /// Refuses settings for arguments that do not exist: an idle pin leaves an agent unconfined.
    pub fn check_rules(&self) -> Result<(), SetupError> {
        let (registry, rules) = (self.registry(), &self.policy.rules.tools);
        rules.iter().try_for_each(|(selector, rule)| check(&registry, selector, rule))
    }

    /// The same while a mount is down, whose tools a rule may be meant for.
    pub fn check_present_rules(&self) -> Result<(), SetupError> {
        let registry = self.registry();
        for (selector, rule) in &self.policy.rules.tools {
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
        let mounts = registry.remotes.iter().filter_map(|remote| remote.mount.as_deref());
        let absent = mounts.filter(|&name| registry.served().all(|it| it.mount() != Some(name)));
        let prefixes: Vec<_> = absent.map(|name| format!("{name}_")).collect();
        self.policy.rules.tools.iter().all(|(selector, rule)| {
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
    if rule.price.is_some()
        && selector.is_exact()
        && tools().any(|it| it.kind() == ToolKind::Forwarder)
    {
        return refuse(format!("`{selector}` cannot have a price; give one to the functions"));
    }
    if let Some(paging) = rule.paging.as_ref().filter(|_| selector.is_exact())
        && let Some(input) = tools().find_map(|entry| entry.input().ok())
        && let Some(name) = mcpgen_results::unknown_paging_argument(paging, &input)
    {
        return refuse(format!(
            "`{selector}` is said to page by `{name}`, and has no such argument"
        ));
    }
    if let Some(StatusTool { tool, argument, .. }) = rule.wait.as_ref().and_then(Wait::status_tool)
        && (registry.get(tool).and_then(|entry| entry.input().ok()))
            .is_none_or(|input| input.root()["properties"].get(argument).is_none())
    {
        return refuse(format!(
            "`{selector}` waits through `{tool}`, which must be a tool with the argument `{argument}`"
        ));
    }
    for (path, _) in &rule.pins {
        if !tools().any(|entry| entry.can_be_pinned(path))
            && !tools()
                .find(|it| it.selections().is_some())
                .is_some_and(|it| it.can_select_pinned(path))
        {
            return refuse(format!(
                "`{}` is pinned for `{selector}`, and no such tool has that argument; \
                 correct it (a field of the body is `body.NAME`), or remove it",
                path.join(".")
            ));
        }
    }
    Ok(())
}
