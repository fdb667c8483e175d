//! `diff`: compares two locks, or a lock and its source.

use std::path::{Path, PathBuf};

use clap::Args;
use mcpgen_catalog::{Catalog, Change, Edition, LOCK_FILE};
use mcpgen_codegen::internal::{OperationFilter, Origin, Pull};
use mcpgen_config::{CONFIG_FILE, Config};
use mcpgen_host::internal::{DiffFlags, Failure, FilterFlags, print};
use serde_json::{Value, json};

use crate::compare;
use crate::drift::in_words;
use crate::fresh::{FreshPull, spinner};
use crate::source::SourceFlags;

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
    /// The settings whose source, filters and overlays apply, in place of mcpgen.toml
    #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    flags: DiffFlags,
    #[command(flatten)]
    source: SourceFlags,
}

pub(crate) fn run(arguments: &DiffArgs) -> Result<(), Failure> {
    let changes = match (&arguments.old, &arguments.new) {
        (Some(old), Some(new)) => changes_between(old, new, &arguments.config(&[old, new])?)?,
        (Some(old), None) => {
            let config = arguments.config(&[old])?;
            changes_since(read_catalog(old, None, &config)?, &arguments.source, &config)?
        }
        (None, _) => {
            let (lock, config) = built_in()?;
            changes_since(lock, &arguments.source, &config)?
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

impl DiffArgs {
    /// A crate's lock is compared under that crate's settings, and two descriptions under none.
    fn config(&self, files: &[&PathBuf]) -> Result<Config, Failure> {
        if self.config.is_none() {
            let locks = files.iter().filter(|file| file.ends_with(LOCK_FILE));
            let mut beside = locks.map(|lock| lock.with_file_name(CONFIG_FILE));
            if let Some(path) = beside.rfind(|path| path.is_file()) {
                return Ok(Config::load(&path)?);
            }
            if self.new.is_some() && !files.iter().any(|file| is_lock(file)) {
                return Ok(Config::default());
            }
        }
        let (config, notices) = self.source.config(self.config.as_deref())?;
        notices.iter().for_each(|notice| eprintln!("note: {notice}"));
        Ok(config)
    }
}

/// A description is read by the edition of a lock that it is compared with, as a pull would.
fn changes_between(
    old_file: &Path,
    new_file: &Path,
    config: &Config,
) -> Result<Vec<Change>, Failure> {
    let mut old = read_catalog(old_file, None, config)?;
    let new = read_catalog(new_file, Some(old.edition), config)?;
    if old.edition != new.edition {
        old = read_catalog(old_file, Some(new.edition), config)?;
    }
    Ok(compare::drift(old, new, &OperationFilter::of(config)))
}

/// An unreadable file is wrong usage, so that status 1 means that the two differ.
fn read_catalog(
    file: &Path,
    edition: Option<Edition>,
    config: &Config,
) -> Result<Catalog, Failure> {
    let mut pull = Pull { edition, ..Pull::new(Origin::File(file.to_owned())) };
    let source = &config.source;
    let names_files = !source.overlays.is_empty() || !source.operations.is_empty();
    if names_files && !is_lock(file) {
        pull.overlays = config.paths(&source.overlays)?;
        pull.operations = config.paths(&source.operations)?;
    }
    pull.scalars.clone_from(&source.scalars);
    Ok(pull.run().map_err(Failure::usage)?.catalog)
}

fn is_lock(file: &Path) -> bool {
    std::fs::read_to_string(file).is_ok_and(|text| Catalog::from_lock(&text).is_ok())
}

fn changes_since(
    lock: Catalog,
    source: &SourceFlags,
    config: &Config,
) -> Result<Vec<Change>, Failure> {
    let fresh = FreshPull::read(
        source,
        &FilterFlags::default(),
        config,
        Some(lock),
        None,
        None,
        &spinner(),
    )?;
    Ok(fresh.drift().unwrap_or_default())
}

/// A generated binary cannot pull, so its `diff` runs this command and pipes in its lock and settings.
fn built_in() -> Result<(Catalog, Config), Failure> {
    let given: Value = serde_json::from_reader(std::io::stdin().lock()).map_err(Failure::usage)?;
    let text = |key| given[key].as_str().unwrap_or_default();
    let lock = Catalog::from_lock(text("lock")).map_err(Failure::usage)?;
    let config = Config::parse(text("config").to_owned(), Path::new(text("config_path")))?;
    let config = config.with_text(text("added"), Path::new(text("added_path")))?;
    Ok((lock, config))
}
