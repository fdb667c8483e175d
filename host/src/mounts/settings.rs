//! `[mounts.NAME]`, checked and with its variables filled in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use mcpgen_backend::with_logins;
use mcpgen_catalog::LOCK_FILE;
use mcpgen_catalog::names::{Naming, Unnamed, snake_case};
use mcpgen_config::{Config, ConfigError, Mount, Text};
use mcpgen_runtime::BackendOptions;

use super::import;
use super::upstream::{self, Upstream};
use crate::description::{Description, Loader};
use crate::pull_credentials::{PullCredentials, PullTarget};
use crate::settings::backend::{self, Overrides};
use crate::settings::credential::login_place;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Leaves room for a tool's own name.
const MAX_NAME_CHARS: usize = 32;

/// Each mount may start a process.
const MAX_MOUNTS: usize = 256;

pub(super) struct MountSettings {
    pub name: String,
    pub tools: ToolSource,
    /// Present for an MCP server.
    pub upstream: Option<Upstream>,
    pub backend: BackendOptions,
    /// As written, for the settings that read no variable and have no default.
    pub table: Mount,
    pub restarts: bool,
    pub connect_timeout: Duration,
}

/// Where a mount's tools come from.
pub(super) enum ToolSource {
    /// The MCP server's list.
    Listed,
    Lock(PathBuf),
    Description(Box<Description>, Loader),
    /// The MCP server is the backend, so the tools are in the lock. There are this many.
    Own(usize),
    /// The mount cannot work, for this reason.
    Unusable(String),
}

/// Every mount, sorted by name. An entry of another program's file that cannot work costs only that mount.
pub(super) fn all(
    config: &Config,
    loader: Option<Loader>,
) -> Result<Vec<MountSettings>, ConfigError> {
    let mut imported = import::all(config)?;
    let mut mounts = BTreeMap::new();
    for (written, mount) in &config.mounts {
        let name = name(written).map_err(|cause| config.error(cause))?;
        let places = [&mount.command, &mount.url, &mount.lock, &mount.spec];
        let settings = match imported.remove(&name).filter(|_| places.iter().all(|it| it.is_none()))
        {
            Some(entry) => MountSettings::imported(name.clone(), entry, mount, config),
            None => match MountSettings::new(name.clone(), mount, config, loader) {
                // It may be off just because its variables are not set here.
                Err(cause) if mount.enabled == Some(false) => {
                    MountSettings::unusable(name.clone(), cause.message().to_owned(), mount)
                }
                settings => settings?,
            },
        };
        if mounts.insert(name.clone(), settings).is_some() {
            return Err(config.error(format!("two mounts would be called `{name}`; rename one")));
        }
    }
    for (name, entry) in imported {
        let settings = MountSettings::imported(name.clone(), entry, &Mount::default(), config);
        mounts.insert(name, settings);
    }
    if mounts.len() > MAX_MOUNTS {
        return Err(config.error(format!("has more mounts than the limit of {MAX_MOUNTS}")));
    }
    if !mounts.is_empty() {
        upstream::refuse_loop(config)?;
    }
    Ok(mounts.into_values().collect())
}

/// `My-Server` is served as `my_server`.
pub(super) fn name(written: &str) -> Result<String, String> {
    let name = snake_case(written);
    if (1..=MAX_NAME_CHARS).contains(&name.len()) {
        return Ok(name);
    }
    Err(format!("the mount {written:?} needs a name of 1 to {MAX_NAME_CHARS} letters and digits"))
}

/// Shortens a name from another program's file, which is not ours to refuse.
pub(super) fn fitted_name(written: &str) -> String {
    let unnamed = Unnamed { id: Some(written), address: written };
    snake_case(&Naming::new(MAX_NAME_CHARS, None).assign(&[unnamed]).concat())
}

impl MountSettings {
    /// Whether its prompts and resources are served. A lock fixes what a server offers, and has none.
    pub(super) fn passes_library(&self) -> bool {
        self.upstream.is_some() && matches!(self.tools, ToolSource::Listed)
    }

    /// For each call, in place of the server's timeout.
    pub(super) fn timeout(&self) -> Option<Duration> {
        self.table.timeout.or(self.table.backend.timeout).map(|seconds| seconds.0)
    }

    fn new(
        name: String,
        mount: &Mount,
        config: &Config,
        loader: Option<Loader>,
    ) -> Result<Self, ConfigError> {
        let table = format!("mounts.{name}");
        let mut mount = mount.clone();
        mount.backend.headers.append(&mut mount.headers);
        let upstream = Upstream::new(&table, &mount, Overrides::default(), config)?;
        if mount.spec.is_none() && !(mount.operations.is_empty() && mount.scalars.is_empty()) {
            let advice = format!("in `{table}`, `operations` and `scalars` go only with `spec`");
            return Err(config.error(advice));
        }
        let tools = match (&mount.lock, &mount.spec, &upstream) {
            (None, None, Some(_)) => ToolSource::Listed,
            (Some(lock), None, _) => ToolSource::Lock(match config.path(lock)? {
                folder if folder.is_dir() => folder.join(LOCK_FILE),
                file => file,
            }),
            (None, Some(spec), None) => description(&name, spec, &mount, config, loader)?,
            (_, Some(spec), _) => {
                let advice = "`spec` goes with no `command`, `url` or `lock`; \
                              the API's address is `backend.base_url`";
                return Err(config.error_at(spec, advice));
            }
            (None, None, None) => {
                let advice = format!("`{table}` needs one of `command`, `url`, `lock` and `spec`");
                return Err(config.error(advice));
            }
        };
        let options = BackendOptions::default();
        let options = backend::apply(options, &mount.backend, Overrides::default(), config)?;
        let options = with_logins(options, login_place(Some(&name)));
        let mut settings = Self { upstream, ..Self::with_choices(name, tools, &mount) };
        settings.backend = settings.hide(options);
        Ok(settings)
    }

    fn imported(name: String, entry: import::Imported, choices: &Mount, config: &Config) -> Self {
        let settings = entry.and_then(|entry| {
            let mount = import::amended(entry, choices.clone());
            Self::new(name.clone(), &mount, config, None).map_err(|it| it.message().to_owned())
        });
        settings.unwrap_or_else(|cause| Self::unusable(name, cause, choices))
    }

    fn unusable(name: String, cause: String, choices: &Mount) -> Self {
        Self { restarts: false, ..Self::with_choices(name, ToolSource::Unusable(cause), choices) }
    }

    /// Takes over the settings that read no variable, and so cannot fail.
    pub(super) fn with_choices(name: String, tools: ToolSource, mount: &Mount) -> Self {
        Self {
            name,
            tools,
            upstream: None,
            backend: BackendOptions::default(),
            table: mount.clone(),
            restarts: mount.restart.unwrap_or(true),
            connect_timeout: mount.connect_timeout.map_or(CONNECT_TIMEOUT, |seconds| seconds.0),
        }
    }

    /// Adds the secrets that the MCP server is given.
    pub(super) fn hide(&self, options: BackendOptions) -> BackendOptions {
        let secrets = self.upstream.iter().flat_map(|upstream| &upstream.secrets);
        let options = secrets.fold(options, BackendOptions::secret);
        match self.upstream.as_ref().and_then(Upstream::access) {
            Some(access) => access.authorizer.attach(options),
            None => options,
        }
    }
}

fn description(
    name: &str,
    spec: &Text,
    mount: &Mount,
    config: &Config,
    loader: Option<Loader>,
) -> Result<ToolSource, ConfigError> {
    let loader = loader.ok_or_else(|| {
        let advice = "this binary cannot read descriptions; \
                      run `mcpgen pull` on it, and mount the result with `lock`";
        config.error_at(spec, advice)
    })?;
    let (place, backend) = (config.text(spec)?, &mount.backend);
    let header = |(name, value): (&String, &Text)| Ok((name.clone(), config.text(value)?));
    let target = PullTarget { url: &place, mount: Some(name), ..PullTarget::default() };
    let description = Description {
        credentials: PullCredentials::new(target, backend, config),
        path: config.path(spec)?,
        operations: config.paths(&mount.operations)?,
        scalars: mount.scalars.clone(),
        url: (place.starts_with("http://") || place.starts_with("https://")).then_some(place),
        token: config.optional(&backend.token)?,
        headers: backend.headers.iter().map(header).collect::<Result<_, ConfigError>>()?,
        connection: super::upstream::connection_settings(backend, config)?,
    };
    Ok(ToolSource::Description(description.into(), loader))
}
