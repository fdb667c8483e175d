//! Rules that change Rust signatures, and what a crate of an older edition would gain from them.

use std::collections::{BTreeMap, BTreeSet};

use mcpgen_catalog::{Catalog, Edition};

/// A rule that holds only from some edition on. Each stands beside the code that applies it.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub(crate) since: Edition,
    /// What the rule gives, as a clause for the user.
    pub(crate) gives: &'static str,
}

impl Rule {
    pub(crate) fn holds_in(self, edition: Edition) -> bool {
        edition >= self.since
    }
}

/// The rules that an edition has held back, each with the tools that it would have changed.
#[derive(Debug, Default)]
pub struct Upgrade(BTreeMap<&'static str, BTreeSet<String>>);

impl Upgrade {
    /// Whether a rule holds. Ask only once it is known to change the tool, since a no is recorded.
    pub(crate) fn follows(&mut self, edition: Edition, rule: Rule, tool: Option<&str>) -> bool {
        if !rule.holds_in(edition) {
            self.0.entry(rule.gives).or_default().extend(tool.map(str::to_owned));
        }
        rule.holds_in(edition)
    }

    /// A line for each rule that would change one of the catalog's tools. Filters may have taken
    /// the others out.
    pub(crate) fn gains(&self, catalog: &Catalog) -> Vec<String> {
        let line = |(gives, tools): (&&str, &BTreeSet<String>)| {
            let mut changed = catalog.operations.iter().filter(|it| tools.contains(&it.name));
            let first = &changed.next()?.name;
            Some(match changed.count() {
                0 => format!("{gives} ({first})"),
                more => format!("{gives} ({first} and {more} more)"),
            })
        };
        self.0.iter().filter_map(line).collect()
    }
}
