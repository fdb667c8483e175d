//! Where a command gets its catalog and its settings.

use std::path::{Path, PathBuf};

use clap::Args;
use mcpgen_catalog::Catalog;
use mcpgen_codegen::configured::{self, read_lock};
use mcpgen_codegen::source::Origin;
use mcpgen_config::{CONFIG_FILE, Config, SourceKind};
use mcpgen_host::internal::{Failure, LunoraVariables, list_source_tools};

use crate::drop_in;
use crate::mcp::{self, CommandLine};
use crate::project::CrateName;

/// Logs are not the place for all of them; `pull` lists the rest.
const MAX_LOGGED_WARNINGS: usize = 10;

#[derive(Args)]
#[command(next_help_heading = "Source (default: this folder's mcpgen.toml or lock)")]
pub(crate) struct SourceFlags {
    /// A deployment, or the address of its description
    #[arg(long, conflicts_with = "spec")]
    url: Option<String>,
    /// A description on disk
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// An MCP server to start, with its arguments
    #[arg(long, value_name = "LINE", conflicts_with_all = ["url", "spec"])]
    pub command: Option<CommandLine>,
    /// What the source is, when detection is not enough: openapi, lunora, convex, openrpc or mcp
    #[arg(long)]
    kind: Option<SourceKind>,
    /// Edit the description with this OpenAPI Overlay, after those in mcpgen.toml
    #[arg(long = "overlay", value_name = "FILE")]
    pub overlays: Vec<PathBuf>,
    /// Follow references to other origins
    #[arg(long)]
    allow_remote_refs: bool,
}

pub(crate) struct Opened {
    /// A gateway has none.
    pub catalog: Option<Catalog>,
    pub is_locked: bool,
    pub config: Config,
    pub notices: Vec<String>,
}

impl SourceFlags {
    pub(crate) fn origin(&self) -> Option<Origin> {
        (self.url.clone().map(Origin::Url))
            .or_else(|| self.spec.clone().map(Origin::File))
            .or_else(|| self.command.as_ref().map(CommandLine::origin))
    }

    /// The pull that these flags and the settings describe. An MCP server is asked here.
    pub(crate) fn pull(&self, config: &Config) -> Result<mcpgen_codegen::source::Pull, Failure> {
        let origin = match self.origin() {
            Some(origin) => origin,
            None => configured::origin(config)?.ok_or_else(|| {
                Failure::usage(
                    "no description to read; give --url or --spec, \
                     or run this in a folder whose mcpgen.toml has a [source]",
                )
            })?,
        };
        let mut pull = configured::pull(origin, config)?;
        pull.kind = self.kind.or(pull.kind);
        pull.allow_remote_refs |= self.allow_remote_refs;
        for overlay in &self.overlays {
            // The command that made a crate is often run again, and must not append twice.
            if !has_file(&pull.overlays, overlay) {
                pull.overlays.push(overlay.clone());
            }
        }
        if pull.asks_mcp_server() {
            pull.kind = Some(SourceKind::Mcp);
            pull.mcp_listing = Some(list_source_tools(&self.settled(config.clone()))?);
        }
        Ok(pull)
    }

    /// The flags again, for a command that runs in any folder.
    pub(crate) fn words(&self) -> Vec<String> {
        let flags = [
            ("--url", self.url.clone()),
            ("--spec", self.spec.as_deref().map(absolute)),
            ("--command", self.command.as_ref().map(|line| line.written.clone())),
            ("--kind", self.kind.map(|kind| kind.as_str().to_owned())),
        ];
        let given = flags.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
        let overlays = self.overlays.iter().map(|file| ["--overlay".to_owned(), absolute(file)]);
        let switch = self.allow_remote_refs.then(|| "--allow-remote-refs".to_owned());
        given.chain(overlays).flatten().chain(switch).collect()
    }

    /// The settings that go with this source, and what to say about any that do not.
    pub(crate) fn config(
        &self,
        config_flag: Option<&Path>,
    ) -> Result<(Config, Vec<String>), Failure> {
        let mut notices = Vec::new();
        let config = match config_flag {
            Some(path) => Config::load(path)?,
            None if self.lunora().is_none() && self.is_in_working_folder() => {
                Config::in_folder(Path::new(""))?.unwrap_or_default()
            }
            None => {
                if Path::new(CONFIG_FILE).exists() {
                    notices.push(format!(
                        "./{CONFIG_FILE} is not read for a source outside this folder; \
                         to use it, pass it with --config"
                    ));
                }
                Config::default()
            }
        };
        Ok((config, notices))
    }

    /// For serving. Without a source flag a lock comes first, since it is what was reviewed.
    pub(crate) fn open(&self, config_flag: Option<&Path>) -> Result<Opened, Failure> {
        let (config, mut notices) = self.config(config_flag)?;
        let (config, lunora) = (self.settled(config), self.lunora());
        if self.origin().is_none()
            && self.overlays.is_empty()
            && (lunora.is_none() || config_flag.is_some())
            && let Some(catalog) = read_lock(config.folder()).map_err(Failure::usage)?
        {
            return Ok(Opened { catalog: Some(catalog), is_locked: true, config, notices });
        }
        let has_source =
            self.origin().is_some() || !matches!(configured::origin(&config), Ok(None));
        let pulled = match lunora.filter(|_| !has_source) {
            Some(variables) => drop_in::pull(&variables, &config, &mut notices)?,
            None if !has_source && config.has_mounts() => {
                return Ok(Opened { catalog: None, is_locked: false, config, notices });
            }
            None => self.pull(&config)?.run().map_err(Failure::failed)?,
        };
        notices.extend(pulled.warnings.iter().take(MAX_LOGGED_WARNINGS).map(ToString::to_string));
        if let more @ 1.. = pulled.warnings.len().saturating_sub(MAX_LOGGED_WARNINGS) {
            notices.push(format!("{more} more warnings; `mcpgen pull --verbose` lists them"));
        }
        Ok(Opened { catalog: Some(pulled.catalog), is_locked: false, config, notices })
    }

    fn settled(&self, mut config: Config) -> Config {
        mcp::settle(&mut config, self.origin(), self.kind);
        config
    }

    /// `LUNORA_URL` counts as a source flag, where there is no other.
    fn lunora(&self) -> Option<LunoraVariables> {
        LunoraVariables::read().filter(|_| self.origin().is_none())
    }

    /// Clients start servers inside whatever project is open. Its file could send the credential
    /// elsewhere or run a command, so it counts only when the description is from there too.
    fn is_in_working_folder(&self) -> bool {
        let inside = |spec: &Path| {
            let folder = std::env::current_dir().and_then(|folder| folder.canonicalize()).ok()?;
            let spec = spec.canonicalize().ok()?;
            Some(spec.starts_with(folder))
        };
        match self.origin() {
            Some(Origin::File(spec)) => inside(&spec) == Some(true),
            origin => origin.is_none(),
        }
    }
}

impl Opened {
    /// A short name for a client's settings.
    pub(crate) fn name(&self) -> String {
        CrateName::briefly(self.catalog.as_ref().map_or("gateway", |catalog| &catalog.title))
    }
}

/// Whether the file is among these, however its path is spelt.
pub(crate) fn has_file(files: &[PathBuf], file: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    files.iter().any(|other| real(other) == real(file))
}

/// Links are kept, since one often stands for whichever version is current.
pub(crate) fn absolute(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}
