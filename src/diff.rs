//! `diff`, and the account of changes that `pull` gives too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::Args;
use mcpgen_catalog::{Catalog, Change, ChangeKind};
use mcpgen_codegen::Filter;
use mcpgen_codegen::source::{Origin, Pull};
use mcpgen_config::Config;
use mcpgen_host::internal::{DiffFlags, Failure, FilterFlags, print};
use serde_json::{Value, json};

use crate::pull::{Fresh, spinner};
use crate::source::SourceFlags;
use crate::summary::count;

/// Of the changes in a summary. The most pressing are shown.
const MAX_SHOWN: usize = 30;

#[derive(Args)]
pub(crate) struct DiffArgs {
    /// The older lock, or a description
    #[arg(required_unless_present = "built_in")]
    old: Option<PathBuf>,
    /// The newer one [default: the source as it is now]
    #[arg(conflicts_with = "SourceFlags")]
    new: Option<PathBuf>,
    /// Take a generated binary's lock and settings from standard input
    #[arg(long, hide = true, conflicts_with = "old")]
    built_in: bool,
    /// The settings to read the source with, in place of mcpgen.toml
    #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    flags: DiffFlags,
    #[command(flatten)]
    source: SourceFlags,
}

pub(crate) fn run(arguments: &DiffArgs) -> Result<(), Failure> {
    let changes = match (&arguments.old, &arguments.new) {
        (Some(old), Some(new)) => read(old)?.changes_to(&read(new)?),
        (Some(old), None) => {
            let (config, notices) = arguments.source.config(arguments.config.as_deref())?;
            notices.iter().for_each(|notice| eprintln!("note: {notice}"));
            since(read(old)?, &arguments.source, &config)?
        }
        (None, _) => {
            let (lock, config) = built_in()?;
            since(lock, &arguments.source, &config)?
        }
    };
    let breaking = changes.iter().any(|change| change.breaking);
    if arguments.flags.json {
        print(&format!("{:#}", json!({"breaking": breaking, "changes": changes})))?;
    } else {
        print(&in_words(&changes, true))?;
    }
    let fails = if arguments.flags.breaking { breaking } else { !changes.is_empty() };
    if fails { Err(Failure::reported()) } else { Ok(()) }
}

/// An unreadable file is wrong usage, so that status 1 means that the two differ.
fn read(file: &Path) -> Result<Catalog, Failure> {
    Ok(Pull::new(Origin::File(file.to_owned())).run().map_err(Failure::usage)?.catalog)
}

fn since(lock: Catalog, source: &SourceFlags, config: &Config) -> Result<Vec<Change>, Failure> {
    let fresh = Fresh::read(source, &FilterFlags::default(), config, Some(lock), &spinner())?;
    Ok(fresh.previous.unwrap_or_default().changes_to(&fresh.pulled.catalog))
}

/// What the `diff` of a generated binary hands over.
fn built_in() -> Result<(Catalog, Config), Failure> {
    let given: Value = serde_json::from_reader(std::io::stdin().lock()).map_err(Failure::usage)?;
    let text = |key| given[key].as_str().unwrap_or_default();
    let mut lock = Catalog::from_lock(text("lock")).map_err(Failure::usage)?;
    let config = Config::parse(text("config").to_owned(), Path::new(text("config_path")))?;
    Filter::of(&config).narrow(&mut lock);
    Ok((lock, config))
}

/// One line a change, the most pressing first, and a last line that counts them.
pub(crate) fn in_words(changes: &[Change], in_full: bool) -> String {
    if changes.is_empty() {
        return "No changes.".to_owned();
    }
    let mut sorted: Vec<_> = changes.iter().collect();
    sorted.sort_by_key(|change| (change.kind != ChangeKind::Effect, mark(change)));
    let shown = if in_full { sorted.len() } else { sorted.len().min(MAX_SHOWN) };
    let mut lines: Vec<_> = sorted[..shown].iter().map(|change| line(change)).collect();
    if shown < sorted.len() {
        lines.push(format!("--verbose lists the other {}.", sorted.len() - shown));
    }
    lines.push(totals(changes));
    lines.join("\n")
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Breaking,
    /// It breaks nothing, and changes what a model is told or may do.
    Review,
    Compatible,
}

fn mark(change: &Change) -> Mark {
    match change.kind {
        _ if change.breaking => Mark::Breaking,
        ChangeKind::Effect | ChangeKind::Description => Mark::Review,
        _ => Mark::Compatible,
    }
}

fn line(change: &Change) -> String {
    let mark = match mark(change) {
        Mark::Breaking => "breaking",
        Mark::Review => "review",
        Mark::Compatible => "compatible",
    };
    let tool = change.tool.as_deref().unwrap_or("(backend)");
    let place = if change.at.is_empty() { String::new() } else { format!("{}: ", change.at) };
    // A field's name must not pass for a line of its own.
    format!("{mark:10}  {tool}  {place}{}", change.message).replace('\n', "\\n")
}

fn totals(changes: &[Change]) -> String {
    let of_kind = |kind| changes.iter().filter(|change| change.kind == kind).count();
    let marked = |wanted| changes.iter().filter(|change| mark(change) == wanted).count();
    let kept =
        changes.iter().filter(|it| !matches!(it.kind, ChangeKind::Added | ChangeKind::Removed));
    let changed: BTreeSet<_> = kept.filter_map(|change| change.tool.as_ref()).collect();
    format!(
        "{} added, {} removed, {} changed; {}, {} to review.",
        count(of_kind(ChangeKind::Added), "tool"),
        of_kind(ChangeKind::Removed),
        changed.len(),
        count(marked(Mark::Breaking), "breaking change"),
        marked(Mark::Review),
    )
}
