//! `pull` and `generate`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::ProgressBar;
use mcpgen_catalog::LOCK_FILE;
use mcpgen_codegen::configured::read_lock;
use mcpgen_codegen::source::Origin;
use mcpgen_config::Config;
use mcpgen_host::internal::{Failure, printable};

use crate::project::{self, CrateName, Project, Scaffold};
use crate::source::SourceFlags;
use crate::summary::Summary;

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
    /// The settings to use in place of the crate's mcpgen.toml
    #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// List every warning
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    source: SourceFlags,
}

pub(crate) fn pull(arguments: &PullArgs) -> Result<(), Failure> {
    let here = Path::new(".");
    let folder = (arguments.out.clone())
        .or_else(|| project::is_ours(here).then(|| here.to_owned()))
        .or_else(|| arguments.name.as_ref().map(|name| name.as_str().into()));
    let checkout = arguments.runtime_path.as_deref().map(project::checkout).transpose()?;

    let progress = spinner();
    let read = |project: Option<&Project>| {
        let config = match (&arguments.config, project) {
            (Some(path), _) => Config::load(path)?,
            (None, Some(project)) => Config::in_folder(project.folder())?.unwrap_or_default(),
            (None, None) => Config::default(),
        };
        let mut pull = arguments.source.pull(&config)?;
        if let Some(project) = project {
            pull.previous = read_lock(project.folder()).map_err(Failure::failed)?;
        }
        let progress = progress.clone();
        pull.on_step =
            Some(Box::new(move |step| progress.set_message(printable(step).into_owned())));
        Ok::<_, Failure>((pull.run().map_err(Failure::failed)?, pull.origin))
    };
    let (project, (pulled, origin)) = match folder {
        Some(folder) => {
            let project = Project::open(folder)?;
            let read = read(Some(&project))?;
            (project, read)
        }
        None => {
            let (pulled, origin) = read(None)?;
            let folder = PathBuf::from(CrateName::resembling(&pulled.catalog.title).as_str());
            if project::is_ours(&folder) {
                let folder = folder.display();
                return Err(Failure::usage(format!(
                    "{folder} exists; to update it, add --out {folder}"
                )));
            }
            (Project::open(folder)?, (pulled, origin))
        }
    };

    progress.set_message("Writing the crate");
    let scaffold = Scaffold {
        name: arguments.name.clone().unwrap_or_else(|| CrateName::of_folder(project.folder())),
        checkout,
        build_script: arguments.build_script,
        source: match origin {
            Origin::Url(_) => pulled.url.clone().map(Origin::Url),
            file => Some(file),
        },
    };
    let written = project.write(&pulled.catalog, &scaffold, true)?;
    progress.finish_and_clear();

    let only_for_new =
        arguments.name.is_some() || arguments.build_script || scaffold.checkout.is_some();
    let summary = Summary {
        catalog: &pulled.catalog,
        warnings: &pulled.warnings,
        written: &written,
        folder: project.folder(),
        verbose: arguments.verbose,
    };
    if only_for_new && !written.is_new {
        eprintln!(
            "note: Cargo.toml is yours, so its name, paths and build script stay as they are"
        );
    }
    summary.print()
}

pub(crate) fn generate(folder: &Path) -> Result<(), Failure> {
    let catalog = read_lock(folder).map_err(Failure::failed)?.ok_or_else(|| {
        let folder = folder.display();
        Failure::usage(format!("{folder} has no {LOCK_FILE}; `mcpgen pull` writes one"))
    })?;
    let name = CrateName::of_folder(folder);
    let scaffold = Scaffold { name, checkout: None, build_script: false, source: None };
    let written = Project::open(folder.to_owned())?.write(&catalog, &scaffold, false)?;
    Summary { catalog: &catalog, warnings: &[], written: &written, folder, verbose: false }.print()
}

/// It draws only on a terminal, and clears itself when dropped.
fn spinner() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(80));
    }
    spinner
}
