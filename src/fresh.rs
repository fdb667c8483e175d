//! Pulls a description with the flags' filters and a spinner, for `pull` and `diff`.

use std::time::Duration;

use indicatif::ProgressBar;
use mcpgen_catalog::{Catalog, Change, Edition};
use mcpgen_codegen::internal::{OperationFilter, Origin, Pulled, keep_meanings};
use mcpgen_config::{Config, Tools};
use mcpgen_core::text::printable;
use mcpgen_host::internal::{Failure, FilterFlags, PullTarget};

use crate::source::SourceFlags;
use crate::{compare, mcp, project};

/// A description as it is now, filtered.
pub(crate) struct FreshPull {
    pub pulled: Pulled,
    /// The lock whose names it keeps.
    pub previous: Option<Catalog>,
    /// What a new crate's `mcpgen.toml` needs to repeat the pull.
    pub source: project::Source,
    /// The names and effects that its filters see.
    tools: Tools,
}

impl FreshPull {
    pub(crate) fn read(
        flags: &SourceFlags,
        filter: &FilterFlags,
        config: &Config,
        previous: Option<Catalog>,
        edition: Option<Edition>,
        base_url: Option<&str>,
        progress: &ProgressBar,
    ) -> Result<Self, Failure> {
        let known = PullTarget { base_url, lock: previous.as_ref(), ..PullTarget::default() };
        let mut pull = flags.pull(config, known)?;
        let progress = progress.clone();
        (pull.previous, pull.edition) = (previous, edition);
        pull.on_step =
            Some(Box::new(move |step| progress.set_message(printable(step).into_owned())));
        let mut pulled = pull.run().map_err(Failure::failed)?;

        let (include, exclude) = filter.selectors(&config.source);
        let filter = OperationFilter { include, exclude, tools: &config.tools };
        filter.apply(&mut pulled);
        if let Some(previous) = &pull.previous {
            keep_meanings(previous, &mut pulled.catalog);
        }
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
            operations: pull.operations,
            scalars: pull.scalars,
            is_graphql: pulled.catalog.operations.iter().any(|it| it.binding.graphql().is_some()),
            allow_remote_refs: pull.allow_remote_refs,
            base_url: None,
        };
        Ok(Self { pulled, previous: pull.previous, source, tools: config.tools.clone() })
    }

    /// How the backend differs from the lock, if there is one.
    pub(crate) fn drift(self) -> Option<Vec<Change>> {
        let Self { pulled, previous, source, tools } = self;
        let filter =
            OperationFilter { include: source.include, exclude: source.exclude, tools: &tools };
        Some(compare::drift(previous?, pulled.catalog, &filter))
    }
}

/// Says what `--upgrade` would give, if it would change anything.
pub(crate) fn offer_upgrade(pulled: &Pulled) {
    let gains = pulled.gains();
    if !gains.is_empty() {
        eprintln!(
            "note: this crate keeps the Rust signatures of edition {}; \
             `mcpgen pull --upgrade` changes them so that:\n  {}",
            pulled.catalog.edition,
            gains.join("\n  ")
        );
    }
}

/// It draws only on a terminal, and clears itself when dropped.
pub(crate) fn spinner() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(80));
    }
    spinner
}
