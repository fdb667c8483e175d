//! Where a command gets its catalog and its settings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use mcpgen_catalog::Catalog;
use mcpgen_codegen::internal::{
    Origin, Pull, Pulled, Warning, configured_origin, configured_pull, read_lock,
};
use mcpgen_config::{CONFIG_FILE, Config, SourceKind, Text};
use mcpgen_host::internal::{
    Failure, Guess, LunoraVariables, PullCredentials, PullTarget, ServerFlags, absolute,
    list_source_tools,
};

use crate::mcp::{self, CommandLine};
use crate::project::{CrateName, binary};

/// A large description has hundreds of warnings, which would bury a log. `pull` lists them all.
const MAX_LOGGED_WARNINGS: usize = 10;
/// For each request. It is short, since a client gives up on a server that is slow to start.
const LUNORA_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Args, Clone)]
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
    /// What the source is, when detection is not enough: openapi, graphql, lunora, convex, openrpc or mcp
    #[arg(long)]
    kind: Option<SourceKind>,
    /// Edit the description with this OpenAPI Overlay, after those in mcpgen.toml
    #[arg(long = "overlay", value_name = "FILE")]
    pub overlays: Vec<PathBuf>,
    /// Follow references to other origins
    #[arg(long)]
    allow_remote_refs: bool,
}

pub(crate) struct OpenedSource {
    /// Absent for a gateway, which serves only its mounts.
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
    /// `known` is what flags and the lock say of the backend.
    pub(crate) fn pull(&self, config: &Config, known: PullTarget<'_>) -> Result<Pull, Failure> {
        let origin = match self.origin() {
            Some(origin) => origin,
            None => configured_origin(config)?.ok_or_else(|| {
                Failure::usage(
                    "no description to read; give --url or --spec, \
                     or run this in a folder whose mcpgen.toml has a [source]",
                )
            })?,
        };
        let mut pull = configured_pull(origin, config)?;
        pull.kind = self.kind.or(pull.kind);
        pull.allow_remote_refs |= self.allow_remote_refs;
        for overlay in &self.overlays {
            // The command that made a crate is often run again, and must not append twice.
            if !has_file(&pull.overlays, overlay) {
                pull.overlays.push(overlay.clone());
            }
        }
        let variable = std::env::var("MCPGEN_BASE_URL").ok();
        let base_url = known.base_url.or(variable.as_deref()).filter(|url| !url.is_empty());
        if pull.asks_mcp_server() {
            pull.kind = Some(SourceKind::Mcp);
            let mut config = self.with_mcp_source(config.clone());
            config.backend.base_url = base_url.map(Text::literal).or(config.backend.base_url);
            pull.mcp_listing = Some(list_source_tools(&config)?);
        } else if let (Origin::Url(url), true) = (&pull.origin, pull.uses_backend_credentials) {
            let target = PullTarget { url, base_url, ..known };
            let credentials = PullCredentials::new(target, &config.backend, config);
            pull.presenter = credentials.map(|it| it.presenter());
        }
        Ok(pull)
    }

    /// These flags as a command line, with absolute paths so that it works in any folder.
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

    /// Whether the server is the binary of the crate in this folder, and not `mcpgen` itself.
    pub(crate) fn means_crate(&self, folder: &Path) -> bool {
        self.words().is_empty() && binary::is_crate(folder)
    }

    /// A crate's settings count even where `LUNORA_URL` would make `mcpgen` pass them over.
    pub(crate) fn config_flag_or_crate<'a>(&self, flag: Option<&'a Path>) -> Option<&'a Path> {
        let own = Path::new(CONFIG_FILE);
        flag.or((own.is_file() && self.means_crate(Path::new(""))).then_some(own))
    }

    /// The settings for this source, and a notice if an `mcpgen.toml` here is passed over.
    pub(crate) fn config(
        &self,
        config_flag: Option<&Path>,
    ) -> Result<(Config, Vec<String>), Failure> {
        let mut notices = Vec::new();
        let config = match config_flag {
            Some(path) => Config::load(path)?,
            None if self.lunora().is_none() && self.is_in_working_folder() => {
                Config::in_folder(Path::new(""))?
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

    /// The catalog to serve. Without a source flag the lock is preferred, since people reviewed it.
    pub(crate) fn open(
        &self,
        config_flag: Option<&Path>,
        base_url: Option<&str>,
    ) -> Result<OpenedSource, Failure> {
        let (config, mut notices) = self.config(config_flag)?;
        let (config, lunora) = (self.with_mcp_source(config), self.lunora());
        if self.origin().is_none()
            && self.overlays.is_empty()
            && (lunora.is_none() || config_flag.is_some())
            && let Some(catalog) = read_lock(config.folder()).map_err(Failure::usage)?
        {
            return Ok(OpenedSource { catalog: Some(catalog), is_locked: true, config, notices });
        }
        let has_source = self.origin().is_some() || !matches!(configured_origin(&config), Ok(None));
        let pulled = match lunora.filter(|_| !has_source) {
            Some(variables) => pull_lunora(&variables, &config, &mut notices)?,
            None if !has_source && config.has_mounts() => {
                return Ok(OpenedSource { catalog: None, is_locked: false, config, notices });
            }
            None => {
                let known = PullTarget { base_url, ..PullTarget::default() };
                self.pull(&config, known)?.run().map_err(Failure::failed)?
            }
        };
        let warnings = Warning::folded(&pulled.warnings);
        notices.extend(warnings.iter().take(MAX_LOGGED_WARNINGS).map(ToString::to_string));
        if let more @ 1.. = warnings.len().saturating_sub(MAX_LOGGED_WARNINGS) {
            notices.push(format!("{more} more warnings; `mcpgen pull --verbose` lists them"));
        }
        Ok(OpenedSource { catalog: Some(pulled.catalog), is_locked: false, config, notices })
    }

    /// As [`open`](Self::open), but a description that cannot be fetched is done without, since it
    /// may be what needs the login.
    pub(crate) fn open_for_login(
        &self,
        flags: &ServerFlags,
    ) -> Result<(OpenedSource, Option<Guess>), Failure> {
        let (config_flag, base_url) = (flags.config.as_deref(), flags.base_url.as_deref());
        let (mut opened, unread) = match self.open(config_flag, base_url) {
            Ok(opened) => (opened, None),
            Err(failure) => {
                let (config, notices) = self.config(config_flag)?;
                let mut config = self.with_mcp_source(config);
                config.source.kind = self.kind.or(config.source.kind);
                (OpenedSource { catalog: None, is_locked: false, config, notices }, Some(failure))
            }
        };
        let config = &opened.config;
        let origin = self.origin().or_else(|| configured_origin(config).ok()?);
        let (Some(Origin::Url(url)), false) = (&origin, opened.is_locked) else {
            return unread.map_or(Ok((opened, None)), Err);
        };
        let target = PullTarget { url, base_url, ..PullTarget::default() };
        let unread = match (unread, target.stand_in(&config.backend, config)) {
            (Some(failure), None) => return Err(failure),
            (unread, stand_in) => {
                opened.catalog = opened.catalog.or(stand_in);
                unread
            }
        };
        let guess = target.guess(&config.backend, config, unread);
        Ok((opened, guess))
    }

    /// Reads the settings for a reload. The description is not read again.
    pub(crate) fn rereader(
        &self,
        config_flag: Option<PathBuf>,
    ) -> impl Fn() -> Result<(Config, Vec<String>), Failure> + use<> {
        let flags = self.clone();
        move || {
            let (config, notices) = flags.config(config_flag.as_deref())?;
            Ok((flags.with_mcp_source(config), notices))
        }
    }

    fn with_mcp_source(&self, mut config: Config) -> Config {
        mcp::set_source(&mut config, self.origin(), self.kind);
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
            Some(spec.canonicalize().ok()?.starts_with(folder))
        };
        match self.origin() {
            Some(Origin::File(spec)) => inside(&spec) == Some(true),
            origin => origin.is_none(),
        }
    }
}

impl OpenedSource {
    /// A short name for a client's settings.
    pub(crate) fn name(&self) -> String {
        CrateName::briefly(self.catalog.as_ref().map_or("gateway", |catalog| &catalog.title))
    }
}

/// Starts as `@lunora/mcp` does: from `LUNORA_URL` alone, and with no functions if it is down.
fn pull_lunora(
    variables: &LunoraVariables,
    config: &Config,
    notices: &mut Vec<String>,
) -> Result<Pulled, Failure> {
    let mut pull = configured_pull(Origin::Url(variables.url.clone()), config)?;
    (pull.kind, pull.timeout) = (Some(SourceKind::Lunora), LUNORA_TIMEOUT);
    if let Some(token) = variables.listing_token() {
        pull.token = Some(token);
        pull.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("authorization"));
    }
    Ok(pull.run().unwrap_or_else(|cause| {
        notices.push(format!("until a restart, only the lunora_* tools are offered: {cause}"));
        Pulled::default()
    }))
}

/// Whether the file is among these, however its path is spelt.
pub(crate) fn has_file(files: &[PathBuf], file: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    files.iter().any(|other| real(other) == real(file))
}
