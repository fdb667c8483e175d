//! The operator's choices about tools, as plain data.
//!
//! `mcpgen.toml` is read into these types and the runtime follows them, so each setting exists once.

mod limits;
mod quantity;
mod tool;

use std::str::FromStr;

use mcpgen_catalog::{Selector, Subject};
use serde::Deserialize;
use serde::de::IntoDeserializer;

pub use crate::limits::{Limits, Rate};
pub use crate::quantity::{Seconds, Size, parse_duration};
pub use crate::tool::{Paging, Pin, StatusTool, ToolRule, Wait};

/// The usual budget of a result: where clients start to cut results, or to put them in files.
pub const MAX_RESULT_CHARS: usize = 25_000;

/// The name of the tool that runs a model's script.
pub const RUN_SCRIPT: &str = "run_script";

/// Everything that `mcpgen.toml` can say about a server's tools.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    /// If not empty, the only operations of the backend that are served.
    pub include: Vec<Selector>,
    /// Operations of the backend that are not served.
    pub exclude: Vec<Selector>,
    /// Whether the operations that the catalog guesses to read count as reads.
    pub allow_likely_reads: bool,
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
}

/// Whether tools are listed or searched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ToolMode {
    /// As the size of the list suggests.
    #[default]
    Auto,
    /// Every tool is listed.
    All,
    /// Only `find_tools` and `call_tool` are.
    Search,
}

impl Rules {
    /// All that is said about one tool.
    pub fn for_tool(&self, subject: Subject<'_>) -> ToolRule {
        let subject = subject.under(&self.tools, |rule| (rule.name.as_deref(), rule.effect));
        let matching = self.tools.iter().filter(|(selector, _)| selector.matches(&subject));
        let (exact, patterns): (Vec<_>, Vec<_>) = matching.partition(|(by, _)| by.is_exact());
        let rules = patterns.into_iter().chain(exact).map(|(_, rule)| rule.clone());
        let merged = rules.fold(ToolRule::default(), ToolRule::overridden_by);
        ToolRule { effect: Some(subject.effect), name: Some(subject.names[0].to_owned()), ..merged }
    }

    /// Each selector, with the key that it stands under.
    pub fn selectors(&self) -> impl Iterator<Item = (&'static str, &Selector)> {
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

impl FromStr for ToolMode {
    type Err = serde::de::value::Error;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::deserialize(word.into_deserializer())
    }
}
