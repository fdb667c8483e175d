//! Reads `mcpgen.toml`.

mod addition;
mod backend;
mod callers;
mod error;
mod http;
mod lunora;
mod mounts;
mod payments;
#[cfg(test)]
mod schema_tests;
mod scripts;
mod server;
mod sessions;
mod sign_in;
mod source;
mod state;
mod text;
mod tools;
mod value;
mod written;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use mcpgen_rules::{Limits, Seconds, Size, ToolMode, parse_duration};
use serde::Deserialize;

use crate::addition::Addition;
pub use crate::backend::{Auth, Backend};
pub use crate::callers::{BearerToken, Callers, Exchange, Issuer, Role};
pub use crate::error::ConfigError;
pub use crate::http::{Http, Telemetry};
pub use crate::lunora::{Agent, Lunora};
pub use crate::mounts::{Import, Mount};
pub use crate::payments::{Asset, Payments};
pub use crate::scripts::Scripts;
pub use crate::server::{LogLevel, Policy, Server};
pub use crate::sessions::{Aws, Csrf};
pub use crate::sign_in::{AllowRule, SignIn, SignInClients, SignInMethod};
pub use crate::source::{Source, SourceKind};
pub use crate::state::{Approvals, Approver, DatabaseUrl, Journal, State, Webhook, Works};
pub use crate::text::{EncodingError, decode_text, pasting_fault};
pub use crate::tools::Tools;
pub use crate::value::{Resolved, Text, environment_variable};
pub use crate::written::Written;

/// The file's name.
pub const CONFIG_FILE: &str = "mcpgen.toml";

/// Of the file itself, and of the certificates that it names.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The user's choices. Variables are read only when a value is used, so that pulling needs no
/// credential that only serving does.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Where the description comes from.
    pub source: Source,
    /// How the backend is reached.
    pub backend: Backend,
    /// What callers may do.
    pub policy: Policy,
    /// How tools are offered.
    pub server: Server,
    /// Settings for some tools.
    pub tools: Tools,
    /// How many calls may run, and how fast they may come.
    pub limits: Limits,
    /// A model's JavaScript over the tools.
    pub scripts: Scripts,
    /// Serving over Streamable HTTP.
    pub http: Http,
    /// Who may call over HTTP, and what.
    pub auth: Callers,
    /// Metrics and traces.
    pub telemetry: Telemetry,
    /// The generic tools and the agents of a Lunora deployment.
    pub lunora: Lunora,
    /// Where records are kept.
    pub state: State,
    /// How a person is asked.
    pub approvals: Approvals,
    /// The record of calls.
    pub journal: Journal,
    /// Calls that are grouped under an objective.
    pub works: Works,
    /// Other MCP servers and backends, by name.
    pub mounts: BTreeMap<String, Mount>,
    /// Mounts that another program's file declares.
    pub import: Import,
    /// How tools that have a price are paid for.
    pub payments: Option<Payments>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    addition: Option<Addition>,
}

impl Config {
    /// Reads a file.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Self::parse(Self::text_of(path)?, path)
    }

    /// A file's text, as [`as_written`](Self::as_written) would give it.
    pub fn text_of(path: &Path) -> Result<String, ConfigError> {
        let bytes = read(path).map_err(|cause| ConfigError::in_file(path, cause))?;
        decode(&bytes, path)
    }

    /// Reads bytes as if they were the file at `path`.
    pub fn from_bytes(bytes: &[u8], path: &Path) -> Result<Self, ConfigError> {
        Self::parse(decode(bytes, path)?, path)
    }

    /// Reads a folder's file, or gives the defaults if it has none.
    pub fn in_folder(folder: &Path) -> Result<Self, ConfigError> {
        let path = folder.join(CONFIG_FILE);
        if path.exists() { Self::load(&path) } else { Ok(Self::default()) }
    }

    /// Reads a text as if it were the file at `path`.
    pub fn parse(text: String, path: &Path) -> Result<Self, ConfigError> {
        Self { path: path.to_owned(), text: with_line_feeds(&text), ..Self::default() }.filled_in()
    }

    /// The settings that these texts hold.
    fn filled_in(self) -> Result<Self, ConfigError> {
        let settings = self.read_as()?;
        Ok(Self { path: self.path, text: self.text, addition: self.addition, ..settings })
    }

    /// Whether other servers or backends are to be served.
    pub fn has_mounts(&self) -> bool {
        !self.mounts.is_empty() || !self.import.mcp_servers.is_empty()
    }

    /// Whether there is any way into the approvals page.
    pub fn has_approvals_page(&self) -> bool {
        self.approvals.token.is_some()
            || !self.approvals.approvers.is_empty()
            || self.signs_in_approvers()
    }

    /// Whether signing in is one of them.
    pub fn signs_in_approvers(&self) -> bool {
        self.auth.sign_in.is_some() && self.auth.roles.values().any(Role::opens_page)
    }

    /// The file's folder.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The folder of the file that holds a value, which relative paths start from.
    pub fn folder_of(&self, text: &Text) -> &Path {
        self.locate(text.offset()).0.parent().unwrap_or(Path::new(""))
    }

    /// The file's path and its text, as [`parse`](Self::parse) takes them.
    pub fn as_written(&self) -> (&Path, &str) {
        (&self.path, &self.text)
    }

    /// Every key that is written, in either file, to tell what has changed between two readings.
    pub fn written(&self) -> Written {
        Written::of(self.read_as().unwrap_or_default())
    }

    /// Every variable that any value reads, in either file.
    pub fn variables(&self) -> BTreeSet<String> {
        let texts = self.read_as().map(toml::Value::Table).into_iter().flat_map(texts_in);
        texts.flat_map(|text| text.variables()).collect()
    }

    /// The tables of either file, such as `mounts`, in which some value holds this text once its
    /// variables are filled in.
    pub fn tables_with(&self, wanted: &str) -> Vec<String> {
        let holds = |text: &Text| self.text(text).is_ok_and(|text| text.contains(wanted));
        let tables = self.read_as::<toml::Table>().unwrap_or_default().into_iter();
        tables.filter_map(|(name, it)| texts_in(it).iter().any(holds).then_some(name)).collect()
    }

    /// A value with its variables filled in.
    pub fn text(&self, text: &Text) -> Result<String, ConfigError> {
        Ok(self.resolve(text)?.text)
    }

    /// As [`text`](Self::text), for a key that may be absent.
    pub fn optional(&self, text: &Option<Text>) -> Result<Option<String>, ConfigError> {
        text.as_ref().map(|text| self.text(text)).transpose()
    }

    /// A value with its variables filled in, and what they held.
    pub fn resolve(&self, text: &Text) -> Result<Resolved, ConfigError> {
        text.resolve(environment_variable).map_err(|cause| self.error_at(text, cause))
    }

    /// A value as a path, which starts from the file's folder.
    pub fn path(&self, text: &Text) -> Result<PathBuf, ConfigError> {
        Ok(self.folder_of(text).join(self.text(text)?))
    }

    /// The [path](Self::path) of each value.
    pub fn paths(&self, texts: &[Text]) -> Result<Vec<PathBuf>, ConfigError> {
        texts.iter().map(|text| self.path(text)).collect()
    }

    /// The bytes of the file that a value names.
    pub fn file(&self, text: &Text) -> Result<Vec<u8>, ConfigError> {
        let path = self.path(text)?;
        read(&path).map_err(|cause| self.error_at(text, format!("{}: {cause}", path.display())))
    }

    /// An error that points at a value.
    pub fn error_at(&self, text: &Text, message: impl Into<String>) -> ConfigError {
        ConfigError::at(self, text.offset(), message.into())
    }

    /// An error about the file as a whole.
    pub fn error(&self, message: impl Into<String>) -> ConfigError {
        ConfigError::in_files(self, message.into())
    }
}

/// Every string in a value, at any depth.
fn texts_in(value: toml::Value) -> Vec<Text> {
    let (mut open, mut texts) = (vec![value], Vec::new());
    while let Some(value) = open.pop() {
        match value {
            toml::Value::String(text) => texts.push(Text::template(&text)),
            toml::Value::Array(items) => open.extend(items),
            toml::Value::Table(table) => open.extend(table.into_iter().map(|(_, value)| value)),
            _ => {}
        }
    }
    texts
}

fn decode(bytes: &[u8], path: &Path) -> Result<String, ConfigError> {
    let text = decode_text(bytes, None).map_err(|it| ConfigError::in_file(path, it.to_string()))?;
    Ok(with_line_feeds(&text))
}

/// TOML refuses a carriage return on its own, which some editors end lines with.
fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| format!("cannot be read: {cause}"))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(format!("is over the limit of {limit} MiB; is it the right file?"));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config, String> {
        Config::parse(text.to_owned(), Path::new("shop/mcpgen.toml")).map_err(|e| e.to_string())
    }

    #[test]
    fn an_unknown_key_is_located_and_the_nearest_suggested() {
        assert_eq!(
            parse("[policy]\nallow_write = true\n").unwrap_err(),
            "shop/mcpgen.toml:2:1: unknown key `allow_write`; did you mean `allow_writes`?"
        );
        assert!(parse("[backnd]").unwrap_err().ends_with("did you mean `backend`?"));
    }

    #[test]
    fn a_key_that_means_something_else_is_not_suggested() {
        for text in
            ["policy.disallow = []", "policy.disallow_writes = true", "source.allow_writes = true"]
        {
            assert!(parse(text).unwrap_err().contains("; the keys here are "), "{text}");
        }
    }

    #[test]
    fn an_error_never_repeats_a_value() {
        for text in [
            "[backend]\nheaders = \"hunter2\"",
            "[backend]\nheaders = \"a\\\"hunter2\"",
            "[backend]\ntoken = hunter2",
            "[backend]\ntoken = \"hunter2",
            "[backend]\ntoken = 222222",
            "[backend]\ntoken = \"${hunter2\"",
            "[backend]\nauth = \"hunter2\"",
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.starts_with("shop/mcpgen.toml:2:"), "{error}");
            assert!(!error.contains("hunter2") && !error.contains("222222"), "{error}");
        }
    }

    #[test]
    fn a_missing_variable_is_an_error_only_where_it_is_used() {
        let config = parse("[backend]\ntoken = \"${MCPGEN_TEST_UNSET}\"").unwrap();
        let error = config.optional(&config.backend.token).unwrap_err().to_string();
        assert!(
            error.starts_with("shop/mcpgen.toml:2:9: the variable MCPGEN_TEST_UNSET"),
            "{error}"
        );
    }

    #[test]
    fn paths_start_from_the_files_folder() {
        let config = parse("source.spec = 'api.yaml'").unwrap();
        let spec = config.source.spec.as_ref().unwrap();
        assert_eq!(config.path(spec).unwrap(), Path::new("shop/api.yaml"));
    }

    #[test]
    fn any_line_ending_reads_the_same() {
        for text in ["[policy]\r\nallow_writes = true\r\n", "[policy]\rallow_writes = true\r"] {
            assert_eq!(parse(text).unwrap().policy.allow_writes, Some(true));
        }
    }
}
