//! Rules that do nothing, which are nearly always misspelt.

use super::Server;
use super::pins::spellings;
use super::waiting::StatusTool;
use crate::SetupError;

impl Server {
    /// The selectors that pick no tool, in words.
    #[doc(hidden)]
    pub fn idle_selectors(&self) -> Vec<String> {
        let registry = self.registry();
        let selectors = self.0.curation.rules.selectors();
        selectors
            // A pull has already left out what `exclude` picks, and said if that was nothing.
            .filter(|(key, _)| *key != "exclude" || !self.0.is_locked)
            .filter(|(_, selector)| !registry.all().any(|entry| selector.matches(&entry.subject())))
            .map(|(key, selector)| format!("`{selector}` under `{key}` matches no tool"))
            .collect()
    }

    /// Refuses settings for arguments that do not exist: an idle pin leaves an agent unconfined.
    #[doc(hidden)]
    pub fn check_arguments(&self) -> Result<(), SetupError> {
        self.check_arguments_of(false)
    }

    /// The same while a mount is down, whose tools a selector that picks nothing may mean.
    #[doc(hidden)]
    pub fn check_present_arguments(&self) -> Result<(), SetupError> {
        self.check_arguments_of(true)
    }

    fn check_arguments_of(&self, only_present: bool) -> Result<(), SetupError> {
        let registry = self.registry();
        for (selector, rule) in &self.0.curation.rules.tools {
            let tools = || registry.all().filter(|entry| selector.matches(&entry.subject()));
            if only_present && tools().next().is_none() {
                continue;
            }
            if let Some(paging) = rule.paging.as_ref().filter(|_| selector.is_exact())
                && let Some(input) = tools().find_map(|entry| entry.input().ok())
                && let Some(name) = paging.unknown_argument(&input)
            {
                return Err(SetupError::new(format!(
                    "`{selector}` is said to page by `{name}`, and has no such argument"
                )));
            }
            if let Some(status) = rule.wait.as_ref().and_then(|wait| wait.status.as_ref()) {
                let input = registry.get(&status.tool).and_then(|entry| entry.input().ok());
                if input
                    .is_none_or(|input| input.root()["properties"].get(&status.argument).is_none())
                {
                    let StatusTool { tool, argument, .. } = status;
                    return Err(SetupError::new(format!(
                        "`{selector}` waits through `{tool}`, which must be a tool with the argument `{argument}`"
                    )));
                }
            }
            for (path, _) in &rule.pins {
                let is_used = tools().any(|entry| {
                    let Ok(input) = entry.input() else { return false };
                    spellings(entry, path).iter().any(|path| input.without(path).is_some())
                });
                if !is_used {
                    return Err(SetupError::new(format!(
                        "`{}` is pinned for `{selector}`, and no such tool has that argument; \
                         correct it (a field of the body is `body.NAME`), or remove it",
                        path.join(".")
                    )));
                }
            }
        }
        Ok(())
    }
}
