//! What `pull` and `generate` say when they are done.

use std::io::Write;
use std::path::Path;

use mcpgen_catalog::{Binding, Catalog, Change, Effect};
use mcpgen_codegen::internal::{Generated, Warning, public_address};
use mcpgen_config::{CONFIG_FILE, Config};
use mcpgen_host::internal::{Failure, print};

use crate::drift::{self, count};
use crate::project::Written;

const MAX_WARNINGS: usize = 20;
const LIKELY_READS: &str = "--allow-likely-reads offers those on a read-only server, and \
    `effect = \"read\"` under [tools.NAME] offers one.";
const RPC_EFFECTS: &str = "OpenRPC does not say which methods only read, so each is a write until \
    mcpgen.toml marks it, by name or pattern: [tools.\"get_*\"] effect = \"read\".";

pub(crate) struct Summary<'a> {
    pub catalog: &'a Catalog,
    pub warnings: &'a [Warning],
    /// What differs from the previous lock.
    pub changes: &'a [Change],
    pub written: &'a Written,
    pub folder: &'a Path,
    pub verbose: bool,
}

impl Summary<'_> {
    pub(crate) fn print(&self) -> Result<(), Failure> {
        let generated = &self.written.generated;
        let base_url = Config::in_folder(self.folder).ok().and_then(|it| it.backend.base_url);
        let mut warnings = [self.warnings, &generated.warnings].concat();
        warnings.retain(|warning| base_url.is_none() || !warning.asks_for_base_url());
        if !self.verbose {
            warnings = Warning::folded(&warnings);
        }
        let shown = if self.verbose { warnings.len() } else { warnings.len().min(MAX_WARNINGS) };
        warnings[..shown].iter().for_each(warn);
        let mut lines = Vec::new();
        lines.extend(
            (!self.changes.is_empty()).then(|| drift::in_words(self.changes, self.verbose)),
        );
        lines.push(self.tools());
        if let likely @ 1.. = self.catalog.operations.iter().filter(|it| it.likely_read).count() {
            lines.push(format!("{likely} of the writes may well only read: {LIKELY_READS}"));
        }
        if self.catalog.operations.iter().any(|it| matches!(it.binding, Binding::JsonRpc(_))) {
            lines.push(RPC_EFFECTS.to_owned());
        }
        let Generated { typed_fields: typed, described_fields: described, .. } = *generated;
        if let Some(permille) = (typed * 1000).checked_div(described) {
            let share = permille as f64 / 10.0;
            lines.push(format!(
                "{share}% of argument fields have a Rust type ({typed} of {described})."
            ));
        }
        let counted = count(warnings.len(), "warning");
        lines.push(match warnings.len() - shown {
            0 => format!("{counted}."),
            rest => format!("{counted}; --verbose lists the other {rest}."),
        });
        let folder = self.folder.display();
        lines.push(match self.written.changed_files {
            0 => format!("{folder} is up to date."),
            files => format!("Changed {} in {folder}.", count(files, "file")),
        });
        lines.extend_from_slice(&self.written.in_workspace);
        lines.extend(self.destination(base_url.as_ref().map(|url| url.as_written())));
        lines.push(match self.folder.to_string_lossy().as_ref() {
            "." => "Next: cargo run -- list".to_owned(),
            // Its shells read a backslash as it stands, and cmd knows no single quotes.
            folder if cfg!(windows) => format!("Next: cd \"{folder}\" && cargo run -- list"),
            folder => format!(
                "Next: cd {} && cargo run -- list",
                shlex::try_quote(folder).unwrap_or(folder.into())
            ),
        });
        print(&lines.join("\n"))
    }

    fn destination(&self, configured: Option<&str>) -> Option<String> {
        if self.catalog.operations.iter().any(|it| matches!(it.binding, Binding::Mcp(_))) {
            return None;
        }
        let public = configured.filter(|url| !url.contains("${")).and_then(public_address);
        Some(match (configured, public, &self.catalog.base_url) {
            (Some(_), Some(url), _) => format!("Calls go to {url}, as {CONFIG_FILE} says."),
            (Some(_), None, _) => format!("Calls go to the base_url in {CONFIG_FILE}."),
            (None, _, Some(url)) => {
                format!("Calls go to {url}; base_url in {CONFIG_FILE} changes that.")
            }
            (None, _, None) => {
                format!("The description names no server: set base_url in {CONFIG_FILE}.")
            }
        })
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
