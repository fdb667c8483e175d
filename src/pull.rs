//! `pull` and `generate`.

use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::ProgressBar;
use mcpgen_catalog::{Edition, LOCK_FILE};
use mcpgen_codegen::internal::{OperationFilter, Origin, public_address, read_lock};
use mcpgen_config::{CONFIG_FILE, Config, Text};
use mcpgen_host::internal::{Failure, FilterFlags, print};
use mcpgen_net::may_hold_secret;

use crate::drift;
use crate::fresh::{FreshPull, offer_upgrade, spinner};
use crate::project::{self, CrateName, Libraries, Project, Scaffold};
use crate::source::{SourceFlags, has_file};
use crate::summary::Summary;

#[derive(Args)]
pub(crate) struct PullArgs {
    /// The crate's folder [default: this one if it is such a crate, else the crate's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The name of a new crate and its binary [default: from its folder, or the API's title]
    #[arg(long)]
    name: Option<CrateName>,
    /// Where a new crate sends its calls [default: the description's server]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Make a new crate use this checkout of mcpgen, and not a copy in vendor/
    #[arg(long, value_name = "CHECKOUT")]
    runtime_path: Option<PathBuf>,
    /// Make a new crate use a pinned revision of this Git repository of mcpgen, and not a copy
    #[arg(long, value_name = "URL", conflicts_with = "runtime_path")]
    runtime_git: Option<String>,
    /// Make a new crate generate its code in build.rs, and not keep it in src/generated/
    #[arg(long)]
    build_script: bool,
    /// Write nothing, and exit with 1 if the backend differs from the lock
    #[arg(long)]
    check: bool,
    /// Shape the types by the newest rules, which may change Rust signatures
    #[arg(long)]
    upgrade: bool,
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

pub(crate) fn pull(arguments: &PullArgs) -> Result<(), Failure> {
    let libraries = arguments.libraries()?;
    let base_url = arguments.base_url()?;
    let progress = spinner();
    let (mut project, fresh) = arguments.read(&progress)?;
    if arguments.check {
        progress.finish_and_clear();
        offer_upgrade(&fresh.pulled);
        let changes = fresh.drift().ok_or_else(|| Failure::failed(no_lock(&project.folder)))?;
        print(&drift::in_words(&changes, arguments.verbose))?;
        let differs = match arguments.upgrade {
            true => format!(
                "an upgraded pull differs from {LOCK_FILE}; `mcpgen pull --upgrade` updates it"
            ),
            false => format!("the backend differs from {LOCK_FILE}; `mcpgen pull` updates it"),
        };
        return if changes.is_empty() { Ok(()) } else { Err(Failure::failed(differs)) };
    }

    progress.set_message("Writing the crate");
    let FreshPull { pulled, previous, source, .. } = fresh;
    // All that the lock gains and loses, also by a new address or filter.
    let changes = previous.map(|lock| lock.changes_to(&pulled.catalog));
    let libraries = libraries.or_shared(project.libraries_of_workspace());
    let name = arguments.name.clone().unwrap_or_else(|| CrateName::of_folder(&project.folder));
    let source = project::Source { base_url, ..source };
    let scaffold = Scaffold { name, libraries, build_script: arguments.build_script, source };
    let written = project.write(&pulled.catalog, &scaffold, true)?;
    progress.finish_and_clear();

    let only_for_new = arguments.name.is_some()
        || arguments.build_script
        || arguments.runtime_path.is_some()
        || arguments.runtime_git.is_some();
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
    if written.is_new && arguments.base_url.as_deref().is_some_and(may_hold_secret) {
        eprintln!(
            "note: {CONFIG_FILE} has the base URL without the parts that may be secret; \
             add them to `base_url` as ${{VARIABLE}}"
        );
    }
    if written.is_new && arguments.source.command.as_ref().is_some_and(|it| it.may_hold_secret()) {
        eprintln!("note: {CONFIG_FILE} has variables in place of the command's secrets; set them");
    }
    arguments.note_unsaved_flags(&project.folder);
    offer_upgrade(&pulled);
    let summary = Summary {
        catalog: &pulled.catalog,
        warnings: &pulled.warnings,
        changes: &changes.unwrap_or_default(),
        written: &written,
        folder: &project.folder,
        verbose: arguments.verbose,
    };
    summary.print()
}

impl PullArgs {
    fn libraries(&self) -> Result<Libraries, Failure> {
        match (&self.runtime_path, &self.runtime_git) {
            (Some(path), _) => Libraries::checkout(path),
            (_, Some(url)) => Libraries::git(url),
            (None, None) => Ok(Libraries::Copy),
        }
    }

    /// Without the parts that may be secret, since `mcpgen.toml` is built into the binary.
    fn base_url(&self) -> Result<Option<String>, Failure> {
        let refusal = || Failure::usage("--base-url must start with http:// or https://");
        self.base_url.as_deref().map(|url| public_address(url).ok_or_else(refusal)).transpose()
    }

    /// An existing crate's settings apply to the pull. With no folder given, the API's title names one.
    fn read(&self, progress: &ProgressBar) -> Result<(Project, FreshPull), Failure> {
        let here = Path::new(".");
        let folder = (self.out.clone())
            .or_else(|| project::is_ours(here).then(|| here.to_owned()))
            .or_else(|| self.name.as_ref().map(|name| name.as_str().into()));
        let open = if self.check { Project::open_to_read } else { Project::open };
        let project = folder.map(open).transpose()?;
        let config = match (&self.config, &project) {
            (Some(path), _) => Config::load(path)?,
            (None, Some(project)) => Config::in_folder(&project.folder)?,
            (None, None) => Config::default(),
        };
        let lock = project.as_ref().map(|project| read_lock(&project.folder));
        let lock = lock.transpose().map_err(Failure::failed)?.flatten();
        let edition = self.upgrade.then_some(Edition::NEWEST);
        let edition = edition.or_else(|| project.as_ref()?.edition_without_lock());
        let Self { source, filter, base_url, .. } = self;
        let base_url = base_url.as_deref();
        let fresh = FreshPull::read(source, filter, &config, lock, edition, base_url, progress)?;
        if let Some(project) = project {
            return Ok((project, fresh));
        }
        let folder = PathBuf::from(CrateName::resembling(&fresh.pulled.catalog.title).as_str());
        if project::is_ours(&folder) && !project::has_open_update(&folder) {
            let folder = folder.display();
            return Err(Failure::usage(format!("{folder} exists; to use it, add --out {folder}")));
        }
        Ok((open(folder)?, fresh))
    }

    /// `mcpgen.toml` is the user's, so a later pull without these flags would undo this one.
    fn note_unsaved_flags(&self, folder: &Path) {
        let config = Config::in_folder(folder).unwrap_or_default();
        let (saved, FilterFlags { include, exclude }) = (&config.source, &self.filter);
        let overlays: Vec<_> = saved.overlays.iter().flat_map(|file| config.path(file)).collect();
        let same_include = include.iter().all(|by| saved.include.contains(by))
            && saved.include.iter().all(|by| include.contains(by));
        let same_overlays = self.source.overlays.iter().all(|it| has_file(&overlays, it));
        let saved_base_url = config.backend.base_url.as_ref().map(Text::as_written);
        if self.base_url().ok().flatten().is_some_and(|given| Some(&*given) != saved_base_url) {
            eprintln!(
                "note: {CONFIG_FILE} is yours, so --base-url changed nothing; \
                 put it in `base_url` under [backend] there"
            );
        }
        for (flag, key, is_saved) in [
            ("--include", "include", include.is_empty() || same_include),
            ("--exclude", "exclude", exclude.iter().all(|by| saved.exclude.contains(by))),
            ("--overlay", "overlays", same_overlays),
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

pub(crate) fn generate(folder: &Path, check: bool) -> Result<(), Failure> {
    if !project::is_ours(folder) {
        return Err(Failure::usage(no_lock(folder)));
    }
    let open = if check { Project::open_to_read } else { Project::open };
    let mut project = open(folder.to_owned())?;
    let lock = read_lock(folder).map_err(Failure::failed)?;
    let mut catalog = lock.ok_or_else(|| Failure::usage(no_lock(folder)))?;
    OperationFilter::of(&Config::in_folder(folder)?).narrow(&mut catalog);
    let name = CrateName::of_folder(folder);
    let scaffold = Scaffold {
        name,
        libraries: Libraries::Copy,
        build_script: false,
        source: Default::default(),
    };
    if check {
        return report_stale(&project.stale_files(&catalog, &scaffold)?, folder);
    }
    let written = &project.write(&catalog, &scaffold, false)?;
    Summary { catalog: &catalog, warnings: &[], changes: &[], written, folder, verbose: false }
        .print()
}

fn report_stale(files: &[String], folder: &Path) -> Result<(), Failure> {
    if files.is_empty() {
        return print(&format!("{} is up to date.", folder.display()));
    }
    print(&files.join("\n"))?;
    Err(Failure::failed(format!(
        "{} is not as mcpgen {} generates it from {LOCK_FILE}; `mcpgen generate` updates it",
        folder.display(),
        env!("CARGO_PKG_VERSION")
    )))
}

fn no_lock(folder: &Path) -> String {
    format!("{} has no {LOCK_FILE}; `mcpgen pull` writes one", folder.display())
}
