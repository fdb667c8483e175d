//! Where an MCP server is, and what it is given.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcpgen_config::{Backend, Config, ConfigError, Mount, Text};
use mcpgen_net::{ConnectionSettings, Placement, secrets_of_setting};
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use url::Url;

use super::access::Access;
use crate::settings::backend::Overrides;

/// Lists the configurations of the servers above a child.
const ANCESTORS: &str = "MCPGEN_MOUNTED_BY";

/// All that a child gets of our environment: what programs need to be found and to run.
const INHERITED: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOME",
    "HOMEDRIVE",
    "HOMEPATH",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LOCALAPPDATA",
    "LOGNAME",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SHELL",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
    "USERNAME",
    "USERPROFILE",
];

pub(super) struct Upstream {
    pub transport: Transport,
    /// What must not show in results and logs.
    pub secrets: Vec<String>,
}

pub(super) enum Transport {
    Program(Program),
    Web(Box<Web>),
}

pub(super) struct Program {
    pub command: PathBuf,
    pub args: Vec<String>,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
}

pub(super) struct Web {
    pub url: Url,
    pub headers: HashMap<HeaderName, HeaderValue>,
    pub has_credentials: bool,
    pub access: Option<Arc<Access>>,
    pub connection: ConnectionSettings,
    pub max_reply_bytes: Option<usize>,
}

/// Fills in values, and keeps those that may be secret.
struct SecretCollector<'a> {
    config: &'a Config,
    secrets: Vec<String>,
}

impl Upstream {
    /// Gives nothing if the table names no MCP server. Headers are read from its `backend` alone.
    pub(super) fn new(
        table: &str,
        mount: &Mount,
        overrides: Overrides,
        config: &Config,
    ) -> Result<Option<Self>, ConfigError> {
        let refuse = |reason: &str| Err(config.error(format!("`{table}` {reason}")));
        let mut collector = SecretCollector { config, secrets: Vec::new() };
        let is_for_command = !mount.args.is_empty() || !mount.env.is_empty() || mount.cwd.is_some();
        let backend = &mount.backend;
        let transport = match (&mount.command, &mount.url) {
            (Some(_), Some(_)) => return refuse("takes either a `command` or a `url`"),
            (None, _) if is_for_command => {
                return refuse("has `args`, `env` or `cwd`, and no `command`");
            }
            (None, None) => return Ok(None),
            _ if backend.cookies || backend.csrf.is_some() => {
                return refuse("is an MCP server, which takes no `cookies` or `csrf`");
            }
            _ if !backend.schemes.is_empty() => {
                return refuse("is an MCP server, which has no schemes; use `backend.auth`");
            }
            (Some(_), None) if backend.auth.is_some() || backend.aws.is_some() => {
                return refuse(
                    "starts a command, which takes `env` and no `backend.auth` or `backend.aws`",
                );
            }
            (Some(_), None) if !backend.headers.is_empty() || backend.token.is_some() => {
                return refuse("starts a command, which takes `env` and no `headers` or `token`");
            }
            (Some(command), None) => Transport::Program(collector.program(command, mount)?),
            (None, Some(url)) => {
                let name = table.strip_prefix("mounts.");
                Transport::Web(collector.web(name, url, mount, overrides)?.into())
            }
        };
        Ok(Some(Self { transport, secrets: collector.secrets }))
    }

    pub(super) fn access(&self) -> Option<&Arc<Access>> {
        match &self.transport {
            Transport::Web(web) => web.access.as_ref(),
            Transport::Program(_) => None,
        }
    }
}

impl SecretCollector<'_> {
    fn program(&mut self, command: &Text, mount: &Mount) -> Result<Program, ConfigError> {
        let folder = absolute(self.config.folder_of(mount.cwd.as_ref().unwrap_or(command)));
        let inherit = |name: &&str| Some((name.into(), std::env::var_os(name)?));
        let mut env: Vec<_> = INHERITED.iter().filter_map(inherit).collect();
        for (name, value) in &mount.env {
            env.push((name.into(), self.named(name, value)?.into()));
        }
        if self.config.has_mounts() {
            let mut ancestors = ancestors();
            ancestors.push(identity(self.config));
            env.extend(std::env::join_paths(ancestors).map(|list| (ANCESTORS.into(), list)));
        }
        let mut args: Vec<String> = Vec::new();
        for arg in &mount.args {
            let flag = args.last().filter(|flag| flag.starts_with("--") && !flag.contains('='));
            let flag = flag.filter(|_| !arg.as_written().starts_with('-'));
            let arg = self.named(flag.map_or("", String::as_str), arg)?;
            args.push(arg);
        }
        let cwd = folder.join(self.config.optional(&mount.cwd)?.unwrap_or_default());
        // A bare name is looked up in PATH.
        let command = match PathBuf::from(self.config.text(command)?) {
            name if name.components().count() == 1 => name,
            path => cwd.join(path),
        };
        Ok(Program { command, args, env, cwd })
    }

    fn web(
        &mut self,
        name: Option<&str>,
        url: &Text,
        mount: &Mount,
        overrides: Overrides,
    ) -> Result<Web, ConfigError> {
        let (config, backend, known) = (self.config, &mount.backend, self.secrets.len());
        let given = overrides.base_url.as_deref().map(Text::literal);
        let address =
            self.named("", given.as_ref().or(backend.base_url.as_ref()).unwrap_or(url))?;
        let parsed = Url::parse(&address).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let mut url = parsed.ok_or_else(|| {
            config.error_at(url, "an MCP server's address starts with http:// or https://")
        })?;

        let mut written = Vec::new();
        if let Some([user, password]) = mcpgen_net::user_and_password(&url) {
            let login = Placement::basic().spell(&format!("{user}:{password}"));
            written.push((AUTHORIZATION.to_string(), login));
            let _ = url.set_password(None).and_then(|()| url.set_username(""));
        }
        for (name, value) in &backend.headers {
            written.push((name.clone(), self.named(name, value)?));
        }
        let token =
            overrides.token.map_or_else(|| config.optional(&backend.token), |it| Ok(Some(it)));
        if let Some(token) = token?.as_deref().map(str::trim).filter(|token| !token.is_empty()) {
            let value = Placement::without_description("Bearer", token).spell(token);
            written.push((AUTHORIZATION.to_string(), value));
            self.secrets.push(token.to_owned());
        }
        let headers = written.iter().map(|(name, value)| mcpgen_net::header(name, value));
        let has_authorization = written.iter().any(|(name, _)| AUTHORIZATION == name.as_str());
        Ok(Web {
            access: Access::new(name, &url, backend, has_authorization, config)?.map(Arc::new),
            url,
            headers: headers.collect::<Result<_, _>>().map_err(|cause| config.error(cause))?,
            has_credentials: self.secrets.len() > known,
            connection: connection_settings(backend, config)?,
            max_reply_bytes: backend.max_reply_size.map(|size| size.0),
        })
    }

    fn named(&mut self, name: &str, value: &Text) -> Result<String, ConfigError> {
        let value = self.config.resolve(value)?;
        self.secrets.extend(secrets_of_setting(name, &value.text, &value.from_variables));
        Ok(value.text)
    }
}

pub(super) fn connection_settings(
    backend: &Backend,
    config: &Config,
) -> Result<ConnectionSettings, ConfigError> {
    Ok(ConnectionSettings {
        ca_pems: Vec::from_iter(backend.ca_pem(config)?),
        identity_pem: backend.identity_pem(config)?,
        allow_plain_http: backend.allow_plain_http.unwrap_or_default(),
    })
}

/// A client's file often lists the very server that imports it, which would start itself for ever.
pub(super) fn refuse_loop(config: &Config) -> Result<(), ConfigError> {
    if !ancestors().contains(&identity(config)) {
        return Ok(());
    }
    Err(config
        .error("mounts a server that reads this same file; give that mount `enabled = false`"))
}

fn ancestors() -> Vec<PathBuf> {
    std::env::var_os(ANCESTORS).iter().flat_map(std::env::split_paths).collect()
}

fn identity(config: &Config) -> PathBuf {
    let (file, _) = config.as_written();
    file.canonicalize().unwrap_or_else(|_| absolute(file))
}

/// A binary that was copied elsewhere may not find the folder of its built-in configuration.
fn absolute(folder: &Path) -> PathBuf {
    let found = std::path::absolute(folder).ok().filter(|folder| folder.exists());
    found.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
}
