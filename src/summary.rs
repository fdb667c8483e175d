//! What `pull` and `generate` say when they are done.

use std::io::Write;
use std::path::Path;

use mcpgen_catalog::{Binding, Catalog, Change, Effect, Operation};
use mcpgen_codegen::Warning;
use mcpgen_host::internal::{Failure, print};

use crate::diff;
use crate::project::Written;

const MAX_WARNINGS: usize = 20;
const RPC_EFFECTS: &str = "OpenRPC does not say which methods only read, so each is a write until \
    mcpgen.toml marks it, by name or pattern: [tools.\"get_*\"] effect = \"read\".";

pub(crate) struct Summary<'a> {
    pub catalog: &'a Catalog,
    pub warnings: &'a [Warning],
    /// Since the last pull.
    pub changes: &'a [Change],
    pub written: &'a Written,
    pub folder: &'a Path,
    pub verbose: bool,
}

impl Summary<'_> {
    pub(crate) fn print(&self) -> Result<(), Failure> {
        let warnings: Vec<_> = self.warnings.iter().chain(&self.written.warnings).collect();
        let shown = if self.verbose { warnings.len() } else { warnings.len().min(MAX_WARNINGS) };
        warnings[..shown].iter().copied().for_each(warn);
        let mut lines = Vec::new();
        lines
            .extend((!self.changes.is_empty()).then(|| diff::in_words(self.changes, self.verbose)));
        lines.push(self.tools());
        if self.catalog.operations.iter().any(|it| matches!(it.binding, Binding::JsonRpc(_))) {
            lines.push(RPC_EFFECTS.to_owned());
        }
        let Written { typed_fields: typed, described_fields: described, .. } = *self.written;
        if let Some(permille) = (typed * 1000).checked_div(described) {
            let share = permille as f64 / 10.0;
            lines.push(format!(
                "{share}% of argument fields have a Rust type ({typed} of {described})."
            ));
        }
        lines.push(match warnings.len() - shown {
            0 => format!("{}.", count(warnings.len(), "warning")),
            rest => {
                format!("{}; --verbose lists the other {rest}.", count(warnings.len(), "warning"))
            }
        });
        let folder = self.folder.display();
        lines.push(match self.written.changed_files {
            0 => format!("{folder} is up to date."),
            files => format!("Changed {} in {folder}.", count(files, "file")),
        });
        let is_reached_as_pulled = |it: &Operation| matches!(it.binding, Binding::Mcp(_));
        if self.catalog.base_url.is_none()
            && !self.catalog.operations.iter().any(is_reached_as_pulled)
        {
            lines.push("The description names no server: set base_url in mcpgen.toml.".to_owned());
        }
        lines.push(match self.folder.to_string_lossy().as_ref() {
            "." => "Next: cargo run -- list".to_owned(),
            folder => format!("Next: cd {} && cargo run -- list", shell_word(folder)),
        });
        print(&lines.join("\n"))
    }

    fn tools(&self) -> String {
        let operations = &self.catalog.operations;
        let reads = operations.iter().filter(|operation| operation.effect == Effect::Read).count();
        let title = self.catalog.title.lines().next().unwrap_or("The backend");
        format!(
            "{title}: {} ({}, {}).",
            count(operations.len(), "tool"),
            count(reads, "read"),
            count(operations.len() - reads, "write"),
        )
    }
}

pub(crate) fn warn(warning: &Warning) {
    let _ = writeln!(std::io::stderr(), "warning: {warning}");
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
