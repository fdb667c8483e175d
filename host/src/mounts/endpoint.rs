//! Where an MCP server is, and what it is given.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mcpgen_config::{Config, ConfigError, Mount, Text};
use mcpgen_runtime::BackendOptions;
use mcpgen_runtime::internal::suggests_secret;
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use url::Url;

use crate::settings::backend::{Overrides, With};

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

pub(super) struct Endpoint {
    pub place: Place,
    /// What must not show in results and logs.
    pub secrets: Vec<String>,
}

pub(super) enum Place {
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
    pub tls: BackendOptions,
    pub max_reply_bytes: Option<usize>,
}

/// Fills in values, and keeps those that may be secret.
struct Reader<'a> {
    config: &'a Config,
    secrets: Vec<String>,
}

impl Endpoint {
    /// Nothing, if the table names no MCP server. Its headers are those of its `backend`.
    pub(super) fn new(
        table: &str,
        mount: &Mount,
        overrides: Overrides,
        config: &Config,
    ) -> Result<Option<Self>, ConfigError> {
        let refuse = |reason: &str| Err(config.error(format!("`{table}` {reason}")));
        let mut reader = Reader { config, secrets: Vec::new() };
        let is_for_command = !mount.args.is_empty() || !mount.env.is_empty() || mount.cwd.is_some();
        let backend = &mount.backend;
        let place = match (&mount.command, &mount.url) {
            (Some(_), Some(_)) => return refuse("takes either a `command` or a `url`"),
            (None, _) if is_for_command => {
                return refuse("has `args`, `env` or `cwd`, and no `command`");
            }
            (None, None) => return Ok(None),
            _ if backend.auth.is_some() || !backend.schemes.is_empty() => {
                return refuse("is an MCP server, whose credential goes in `token` or `headers`");
            }
            (Some(_), None) if !backend.headers.is_empty() || backend.token.is_some() => {
                return refuse("starts a command, which takes `env` and no `headers` or `token`");
            }
            (Some(command), None) => Place::Program(reader.program(command, mount)?),
            (None, Some(url)) => Place::Web(reader.web(url, mount, overrides)?.into()),
        };
        Ok(Some(Self { place, secrets: reader.secrets }))
    }
}

impl Reader<'_> {
    fn program(&mut self, command: &Text, mount: &Mount) -> Result<Program, ConfigError> {
        let folder = absolute(self.config.folder());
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
            if let Some((name, value)) = arg.split_once('=') {
                self.note(name, value);
            }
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

    fn web(&mut self, url: &Text, mount: &Mount, overrides: Overrides) -> Result<Web, ConfigError> {
        let (config, backend) = (self.config, &mount.backend);
        let address = match overrides.base_url {
            Some(address) => address,
            None => self.named("", backend.base_url.as_ref().unwrap_or(url))?,
        };
        let parsed = Url::parse(&address).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let mut url = parsed.ok_or_else(|| {
            config.error_at(url, "an MCP server's address starts with http:// or https://")
        })?;
        let known = self.secrets.len();
        url.query_pairs().for_each(|(name, value)| self.note(&name, &value));

        let mut written = Vec::new();
        if let Some(password) = url.password() {
            let [user, password] =
                [url.username(), password].map(|it| percent_decode_str(it).decode_utf8_lossy());
            let pair = BASE64_STANDARD.encode(format!("{user}:{password}"));
            written.push((AUTHORIZATION.to_string(), format!("Basic {pair}")));
            self.secrets.push(password.into_owned());
            let _ = url.set_password(None).and_then(|()| url.set_username(""));
        }
        for (name, value) in &backend.headers {
            written.push((name.clone(), self.named(name, value)?));
        }
        let token =
            overrides.token.map_or_else(|| config.optional(&backend.token), |it| Ok(Some(it)));
        if let Some(token) = token?.as_deref().map(str::trim).filter(|token| !token.is_empty()) {
            let scheme = if token.contains(' ') { "" } else { "Bearer " };
            written.push((AUTHORIZATION.to_string(), format!("{scheme}{token}")));
            self.note("token", token);
        }
        let tls = BackendOptions::default()
            .with(backend.ca_pem(config)?, BackendOptions::ca_pem)
            .with(backend.identity_pem(config)?, BackendOptions::identity_pem)
            .with(backend.allow_plain_http, BackendOptions::allow_plain_http);
        Ok(Web {
            url,
            headers: written
                .iter()
                .map(|(name, value)| self.header(name, value))
                .collect::<Result<_, _>>()?,
            has_credentials: self.secrets.len() > known,
            tls,
            max_reply_bytes: backend.max_reply_size.map(|size| size.0),
        })
    }

    fn header(&self, name: &str, value: &str) -> Result<(HeaderName, HeaderValue), ConfigError> {
        let pair = name.parse().ok().zip(HeaderValue::from_bytes(value.trim().as_bytes()).ok());
        let (name, mut value) = pair.ok_or_else(|| {
            // A whole `Name: value` line is a likely mistake, and the value may be a secret.
            let name = name.split(':').next().unwrap_or_default();
            self.config.error(format!("the header {name:?} has a character that HTTP forbids"))
        })?;
        value.set_sensitive(true);
        Ok((name, value))
    }

    /// What a variable held is taken for a secret, unless it is a path or a plain word such as
    /// `production`, which show in results.
    fn named(&mut self, name: &str, value: &Text) -> Result<String, ConfigError> {
        let written = value.as_written().to_ascii_lowercase();
        let mut words = written.split(['$', '{', '}', ':']);
        let hides_words = written.contains('@') || words.any(suggests_secret);
        let is_secret = |held: &String| !is_path(held) && (hides_words || !is_word(held));
        let value = self.config.resolve(value)?;
        self.secrets.extend(value.from_variables.into_iter().filter(is_secret));
        self.note(name, &value.text);
        Ok(value.text)
    }

    /// Keeps a value whose name suggests a secret, and the token of `Bearer TOKEN`.
    fn note(&mut self, name: &str, value: &str) {
        if suggests_secret(&name.to_ascii_lowercase()) && !is_path(value) {
            let token = value.trim().split_once(' ').map(|(_, token)| token);
            self.secrets.extend([value.trim()].into_iter().chain(token).map(str::to_owned));
        }
    }
}

fn is_word(text: &str) -> bool {
    const LONGEST: usize = 12;
    text.len() <= LONGEST && text.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Whether a text names a file that exists, or one in a folder that does.
fn is_path(text: &str) -> bool {
    let path = Path::new(text);
    let folder = path.parent().filter(|folder| folder.parent().is_some());
    path.is_absolute() && (path.exists() || folder.is_some_and(Path::is_dir))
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
