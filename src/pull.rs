//! `pull` and `generate`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::ProgressBar;
use mcpgen_catalog::{Catalog, LOCK_FILE};
use mcpgen_codegen::Filter;
use mcpgen_codegen::configured::read_lock;
use mcpgen_codegen::source::{Origin, Pulled, may_hold_secret};
use mcpgen_config::{CONFIG_FILE, Config};
use mcpgen_host::internal::{Failure, FilterFlags, print, printable};

use crate::project::{self, CrateName, Project, Scaffold};
use crate::source::{SourceFlags, has_file};
use crate::summary::Summary;
use crate::{diff, mcp};

#[derive(Args)]
pub(crate) struct PullArgs {
    /// The crate's folder [default: this one if it is such a crate, else the crate's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The name of a new crate and its binary [default: from its folder, or the API's title]
    #[arg(long)]
    name: Option<CrateName>,
    /// Make a new crate use this checkout of mcpgen, and not a copy in vendor/
    #[arg(long, value_name = "CHECKOUT")]
    runtime_path: Option<PathBuf>,
    /// Make a new crate generate its code in build.rs, and not keep it in src/generated/
    #[arg(long)]
    build_script: bool,
    /// Write nothing, and exit with 1 if the backend differs from the lock
    #[arg(long)]
    check: bool,
    /// The settings to use in place of the crate's mcpgen.toml
    #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// List every warning and every change
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    source: SourceFlags,
}

/// A description as it is now, filtered.
pub(crate) struct Fresh {
    pub pulled: Pulled,
    /// The lock whose names it keeps.
    pub previous: Option<Catalog>,
    source: project::Source,
}

pub(crate) fn pull(arguments: &PullArgs) -> Result<(), Failure> {
    let checkout = arguments.runtime_path.as_deref().map(project::checkout).transpose()?;
    let progress = spinner();
    let (project, Fresh { pulled, previous, source }) = arguments.read(&progress)?;
    let changes = previous.map(|lock| lock.changes_to(&pulled.catalog));
    if arguments.check {
        progress.finish_and_clear();
        let changes = changes.ok_or_else(|| Failure::failed(no_lock(project.folder())))?;
        print(&diff::in_words(&changes, arguments.verbose))?;
        return changes.is_empty().then_some(()).ok_or_else(|| {
            Failure::failed(format!(
                "the backend differs from {LOCK_FILE}; `mcpgen pull` updates it"
            ))
        });
    }

    progress.set_message("Writing the crate");
    let name = arguments.name.clone().unwrap_or_else(|| CrateName::of_folder(project.folder()));
    let scaffold = Scaffold { name, checkout, build_script: arguments.build_script, source };
    let written = project.write(&pulled.catalog, &scaffold, true)?;
    progress.finish_and_clear();

    let only_for_new =
        arguments.name.is_some() || arguments.build_script || scaffold.checkout.is_some();
    if only_for_new && !written.is_new {
        eprintln!(
            "note: Cargo.toml is yours, so its name, paths and build script stay as they are"
        );
    }
    if written.is_new
        && matches!(arguments.source.origin(), Some(Origin::Url(url)) if may_hold_secret(&url))
    {
        eprintln!(
            "note: {CONFIG_FILE} has the address without the parts that may be secret; \
             if a later pull needs them, add them to `url` as ${{VARIABLE}}"
        );
    }
    if written.is_new && arguments.source.command.as_ref().is_some_and(|it| it.may_hold_secret()) {
        eprintln!("note: {CONFIG_FILE} has variables in place of the command's secrets; set them");
    }
    arguments.note_unsaved_flags(project.folder());
    let summary = Summary {
        catalog: &pulled.catalog,
        warnings: &pulled.warnings,
        changes: &changes.unwrap_or_default(),
        written: &written,
        folder: project.folder(),
        verbose: arguments.verbose,
    };
    summary.print()
}

impl PullArgs {
    /// A crate's settings shape the pull, and without a crate the pull names the folder.
    fn read(&self, progress: &ProgressBar) -> Result<(Project, Fresh), Failure> {
        let here = Path::new(".");
        let folder = (self.out.clone())
            .or_else(|| project::is_ours(here).then(|| here.to_owned()))
            .or_else(|| self.name.as_ref().map(|name| name.as_str().into()));
        let project = folder.map(Project::open).transpose()?;
        let config = match (&self.config, &project) {
            (Some(path), _) => Config::load(path)?,
            (None, Some(project)) => Config::in_folder(project.folder())?.unwrap_or_default(),
            (None, None) => Config::default(),
        };
        let lock = project.as_ref().map(|project| read_lock(project.folder()));
        let lock = lock.transpose().map_err(Failure::failed)?.flatten();
        let fresh = Fresh::read(&self.source, &self.filter, &config, lock, progress)?;
        if let Some(project) = project {
            return Ok((project, fresh));
        }
        let folder = PathBuf::from(CrateName::resembling(&fresh.pulled.catalog.title).as_str());
        if project::is_ours(&folder) {
            let folder = folder.display();
            return Err(Failure::usage(format!("{folder} exists; to use it, add --out {folder}")));
        }
        Ok((Project::open(folder)?, fresh))
    }

    /// `mcpgen.toml` is the user's, so a later pull without these flags would undo this one.
    fn note_unsaved_flags(&self, folder: &Path) {
        let config = Config::in_folder(folder).ok().flatten().unwrap_or_default();
        let (saved, FilterFlags { include, exclude }) = (&config.source, &self.filter);
        let overlays: Vec<_> = saved.overlays.iter().flat_map(|file| config.path(file)).collect();
        let same_include = include.iter().all(|by| saved.include.contains(by))
            && saved.include.iter().all(|by| include.contains(by));
        for (flag, key, is_saved) in [
            ("--include", "include", include.is_empty() || same_include),
            ("--exclude", "exclude", exclude.iter().all(|by| saved.exclude.contains(by))),
            (
                "--overlay",
                "overlays",
                self.source.overlays.iter().all(|it| has_file(&overlays, it)),
            ),
        ] {
            if !is_saved {
                eprintln!(
                    "note: {flag} holds for this pull only; \
                     to keep it, put it in `{key}` under [source] in {CONFIG_FILE}"
                );
            }
        }
    }
}

impl Fresh {
    pub(crate) fn read(
        flags: &SourceFlags,
        filter: &FilterFlags,
        config: &Config,
        previous: Option<Catalog>,
        progress: &ProgressBar,
    ) -> Result<Self, Failure> {
        let mut pull = flags.pull(config)?;
        let progress = progress.clone();
        pull.previous = previous;
        pull.on_step =
            Some(Box::new(move |step| progress.set_message(printable(step).into_owned())));
        let mut pulled = pull.run().map_err(Failure::failed)?;

        let (include, exclude) = filter.with(&config.source);
        let filter = Filter { include, exclude, tools: &config.tools };
        filter.apply(&mut pulled);
        let source = project::Source {
            origin: match pull.origin {
                Origin::Url(_) => pulled.url.clone().map(Origin::Url),
                Origin::Command(words) => Some(Origin::Command(mcp::without_secrets(&words))),
                file => Some(file),
            },
            kind: pull.kind,
            include: filter.include,
            exclude: filter.exclude,
            overlays: pull.overlays,
            allow_remote_refs: pull.allow_remote_refs,
        };
        Ok(Self { pulled, previous: pull.previous, source })
    }
}

pub(crate) fn generate(folder: &Path) -> Result<(), Failure> {
    let lock = read_lock(folder).map_err(Failure::failed)?;
    let mut catalog = lock.ok_or_else(|| Failure::usage(no_lock(folder)))?;
    Filter::of(&Config::in_folder(folder)?.unwrap_or_default()).narrow(&mut catalog);
    let name = CrateName::of_folder(folder);
    let scaffold =
        Scaffold { name, checkout: None, build_script: false, source: Default::default() };
    let written = &Project::open(folder.to_owned())?.write(&catalog, &scaffold, false)?;
    Summary { catalog: &catalog, warnings: &[], changes: &[], written, folder, verbose: false }
        .print()
}

fn no_lock(folder: &Path) -> String {
    format!("{} has no {LOCK_FILE}; `mcpgen pull` writes one", folder.display())
}

/// It draws only on a terminal, and clears itself when dropped.
pub(crate) fn spinner() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(80));
    }
    spinner
}
