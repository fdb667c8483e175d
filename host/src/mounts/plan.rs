//! `[mounts.NAME]`, checked and with its variables filled in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use mcpgen_catalog::names::{Naming, Unnamed, snake_case};
use mcpgen_catalog::{LOCK_FILE, Selector};
use mcpgen_config::{Config, ConfigError, Mount, Text};
use mcpgen_runtime::BackendOptions;

use super::endpoint::{self, Endpoint};
use super::{Description, Loader, import};
use crate::settings::backend::{self, Overrides};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Leaves room for a tool's own name.
const MAX_NAME_CHARS: usize = 32;

/// Every one may be a process.
const MAX_MOUNTS: usize = 256;

pub(super) struct Plan {
    pub name: String,
    pub tools: Tools,
    /// Present for an MCP server.
    pub endpoint: Option<Endpoint>,
    pub backend: BackendOptions,
    pub include: Vec<Selector>,
    pub exclude: Vec<Selector>,
    pub roles: Vec<String>,
    pub trusts_hints: bool,
    pub is_legacy: bool,
    pub is_enabled: bool,
    pub restarts: bool,
    pub connect_timeout: Duration,
    pub timeout: Option<Duration>,
}

/// Where a mount's tools come from.
pub(super) enum Tools {
    /// The MCP server's list.
    Listed,
    Lock(PathBuf),
    Description(Description, Loader),
    /// They are the server's own, and it has this many.
    Own(usize),
    /// Nowhere, for this reason.
    Unusable(String),
}

/// Sorted by name. An entry of another program's file that cannot work costs only that mount.
pub(super) fn all(config: &Config, loader: Option<Loader>) -> Result<Vec<Plan>, ConfigError> {
    let mut imported = import::all(config)?;
    let mut plans = BTreeMap::new();
    for (written, mount) in &config.mounts {
        let name = name(written).map_err(|cause| config.error(cause))?;
        let places = [&mount.command, &mount.url, &mount.lock, &mount.spec];
        let plan = match imported.remove(&name).filter(|_| places.iter().all(|it| it.is_none())) {
            Some(entry) => Plan::imported(name.clone(), entry, mount, config),
            None => match Plan::new(name.clone(), mount, config, loader) {
                // It may be off just because its variables are not set here.
                Err(fault) if mount.enabled == Some(false) => {
                    Plan::unusable(name.clone(), fault.message().to_owned(), mount)
                }
                plan => plan?,
            },
        };
        if plans.insert(name.clone(), plan).is_some() {
            return Err(config.error(format!("two mounts would be called `{name}`; rename one")));
        }
    }
    for (name, entry) in imported {
        plans.insert(name.clone(), Plan::imported(name, entry, &Mount::default(), config));
    }
    if plans.len() > MAX_MOUNTS {
        return Err(config.error(format!("has more mounts than the limit of {MAX_MOUNTS}")));
    }
    if !plans.is_empty() {
        endpoint::refuse_loop(config)?;
    }
    Ok(plans.into_values().collect())
}

/// `My-Server` is served as `my_server`.
pub(super) fn name(written: &str) -> Result<String, String> {
    let name = snake_case(written);
    if (1..=MAX_NAME_CHARS).contains(&name.len()) {
        return Ok(name);
    }
    Err(format!("the mount {written:?} needs a name of 1 to {MAX_NAME_CHARS} letters and digits"))
}

/// For a name in another program's file, which is not ours to refuse.
pub(super) fn fitted_name(written: &str) -> String {
    let unnamed = Unnamed { id: Some(written), address: written };
    snake_case(&Naming::new(MAX_NAME_CHARS, None).assign(&[unnamed]).concat())
}

impl Plan {
    fn new(
        name: String,
        mount: &Mount,
        config: &Config,
        loader: Option<Loader>,
    ) -> Result<Self, ConfigError> {
        let table = format!("mounts.{name}");
        let mut mount = mount.clone();
        mount.backend.headers.append(&mut mount.headers);
        let endpoint = Endpoint::new(&table, &mount, Overrides::default(), config)?;
        let tools = match (&mount.lock, &mount.spec, &endpoint) {
            (None, None, Some(_)) => Tools::Listed,
            (Some(lock), None, _) => Tools::Lock(match config.path(lock)? {
                folder if folder.is_dir() => folder.join(LOCK_FILE),
                file => file,
            }),
            (None, Some(spec), None) => description(spec, &mount, config, loader)?,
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
        let mut plan = Self { endpoint, ..Self::with_choices(name, tools, &mount) };
        plan.backend = plan.hide(options);
        Ok(plan)
    }

    fn imported(name: String, entry: import::Entry, choices: &Mount, config: &Config) -> Self {
        let plan = entry.and_then(|entry| {
            let mount = import::amended(entry, choices.clone());
            Self::new(name.clone(), &mount, config, None).map_err(|it| it.message().to_owned())
        });
        plan.unwrap_or_else(|cause| Self::unusable(name, cause, choices))
    }

    fn unusable(name: String, cause: String, choices: &Mount) -> Self {
        Self { restarts: false, ..Self::with_choices(name, Tools::Unusable(cause), choices) }
    }

    /// All that needs no variable and cannot be wrong.
    pub(super) fn with_choices(name: String, tools: Tools, mount: &Mount) -> Self {
        Self {
            name,
            tools,
            endpoint: None,
            backend: BackendOptions::default(),
            include: mount.include.clone(),
            exclude: mount.exclude.clone(),
            roles: mount.roles.clone(),
            trusts_hints: mount.trust_hints,
            is_legacy: mount.legacy,
            is_enabled: mount.enabled.unwrap_or(true),
            restarts: mount.restart.unwrap_or(true),
            connect_timeout: mount.connect_timeout.map_or(CONNECT_TIMEOUT, |seconds| seconds.0),
            timeout: mount.timeout.or(mount.backend.timeout).map(|seconds| seconds.0),
        }
    }

    /// Adds the secrets that the MCP server is given.
    pub(super) fn hide(&self, options: BackendOptions) -> BackendOptions {
        let secrets = self.endpoint.iter().flat_map(|endpoint| &endpoint.secrets);
        secrets.fold(options, BackendOptions::secret)
    }
}

fn description(
    spec: &Text,
    mount: &Mount,
    config: &Config,
    loader: Option<Loader>,
) -> Result<Tools, ConfigError> {
    let loader = loader.ok_or_else(|| {
        let advice = "this binary cannot read descriptions; \
                      run `mcpgen pull` on it, and mount the result with `lock`";
        config.error_at(spec, advice)
    })?;
    let (place, backend) = (config.text(spec)?, &mount.backend);
    let header = |(name, value): (&String, &Text)| Ok((name.clone(), config.text(value)?));
    let description = Description {
        path: config.path(spec)?,
        url: (place.starts_with("http://") || place.starts_with("https://")).then_some(place),
        token: config.optional(&backend.token)?,
        headers: backend.headers.iter().map(header).collect::<Result<_, ConfigError>>()?,
        ca_pem: backend.ca_pem(config)?,
        identity_pem: backend.identity_pem(config)?,
        allow_plain_http: backend.allow_plain_http.unwrap_or_default(),
    };
    Ok(Tools::Description(description, loader))
}
