//! The operator's choices about tools, as plain data.

use std::time::Duration;

use mcpgen_catalog::{Effect, Selector, Subject};
use serde_json::Value;

use super::limits::Limits;
use super::waiting::Wait;
use crate::paging::Paging;

/// Everything that `mcpgen.toml` can say about a server's tools.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    /// If not empty, the only operations of the backend that are served.
    pub include: Vec<Selector>,
    /// Operations of the backend that are not served.
    pub exclude: Vec<Selector>,
    /// Tools that nobody may call.
    pub deny: Vec<Selector>,
    /// Tools whose calls a person must allow.
    pub approve: Vec<Selector>,
    /// Exceptions to `approve`.
    pub allow: Vec<Selector>,
    /// Tools that are listed beside the search tools.
    pub keep_listed: Vec<Selector>,
    /// Settings for some tools. Later ones beat earlier ones, and an exact name beats a pattern.
    pub tools: Vec<(Selector, ToolRule)>,
    /// Whether tools are listed or searched.
    pub mode: ToolMode,
    /// The size of a result past which it is cut, if not the usual.
    pub max_result_chars: Option<usize>,
    /// How many calls may run, and how fast they may come.
    pub limits: Limits,
    /// Whether mounts will add tools while the server runs.
    pub has_mounts: bool,
}

/// Whether tools are listed or searched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ToolMode {
    /// Listed while they are few and small.
    #[default]
    Auto,
    /// Listed.
    All,
    /// Searched.
    Search,
}

/// Settings for a tool.
#[derive(Debug, Clone, Default)]
pub struct ToolRule {
    /// In place of its own.
    pub name: Option<String>,
    /// In place of its own.
    pub description: Option<String>,
    /// In place of its own.
    pub effect: Option<Effect>,
    /// In place of the server's.
    pub timeout: Option<Duration>,
    /// Arguments, each by its path, that always have this value.
    pub pins: Vec<(Vec<String>, Value)>,
    /// The fields of a result, where the caller selects none.
    pub fields: Option<Vec<String>>,
    /// Fields whose values are never shown.
    pub mask: Vec<String>,
    /// In place of the server's.
    pub max_result_chars: Option<usize>,
    /// How it pages, where that cannot be recognised.
    pub paging: Option<Paging>,
    /// How to wait for the job that it starts.
    pub wait: Option<Wait>,
    /// What a call costs, as a decimal number.
    pub price: Option<String>,
}

impl Rules {
    /// All that is said about one tool.
    pub(super) fn for_tool(&self, subject: Subject<'_>) -> ToolRule {
        let subject = subject.under(&self.tools, |rule| (rule.name.as_deref(), rule.effect));
        let name = Some(subject.names[0].to_owned());
        ToolRule { effect: Some(subject.effect), name, ..self.merged(&subject) }
    }

    fn merged(&self, subject: &Subject<'_>) -> ToolRule {
        let matching = self.tools.iter().filter(|(selector, _)| selector.matches(subject));
        let (exact, patterns): (Vec<_>, Vec<_>) = matching.partition(|(by, _)| by.is_exact());
        let rules = patterns.into_iter().chain(exact).map(|(_, rule)| rule.clone());
        rules.fold(ToolRule::default(), ToolRule::overridden_by)
    }

    /// Each selector, with the key that it stands under.
    pub(super) fn selectors(&self) -> impl Iterator<Item = (&'static str, &Selector)> {
        let lists = [
            ("include", &self.include),
            ("exclude", &self.exclude),
            ("deny", &self.deny),
            ("approve", &self.approve),
            ("allow", &self.allow),
            ("keep_listed", &self.keep_listed),
        ];
        let listed = lists.into_iter().flat_map(|(key, list)| list.iter().map(move |by| (key, by)));
        listed.chain(self.tools.iter().map(|(selector, _)| ("tools", selector)))
    }
}

impl ToolRule {
    fn overridden_by(mut self, later: Self) -> Self {
        self.pins.retain(|(path, _)| later.pins.iter().all(|(other, _)| other != path));
        Self {
            name: later.name.or(self.name),
            description: later.description.or(self.description),
            effect: later.effect.or(self.effect),
            timeout: later.timeout.or(self.timeout),
            pins: [self.pins, later.pins].concat(),
            fields: later.fields.or(self.fields),
            mask: [self.mask, later.mask].concat(),
            max_result_chars: later.max_result_chars.or(self.max_result_chars),
            paging: later.paging.or(self.paging),
            wait: later.wait.or(self.wait),
            price: later.price.or(self.price),
        }
    }
}
