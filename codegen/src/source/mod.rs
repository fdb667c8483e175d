//! From a backend's description to its [`Catalog`].
//!
//! `discover` finds the main document, `overlay` edits it, and one of the `kinds` lowers it: turns
//! it into operations and plain schemas. The other modules are what those have in common.

mod discover;
mod documentation;
mod documents;
mod error;
mod fetch;
mod kinds;
mod limits;
mod load;
mod node;
mod operations;
mod overlay;
mod parse;
mod prose;
mod schema;
mod servers;
#[cfg(test)]
mod tests;
mod verbs;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use mcpgen_catalog::names::{self, Naming};
use mcpgen_catalog::{Catalog, Edition, SecurityScheme};
use mcpgen_config::SourceKind;
use mcpgen_net::{ConnectionSettings, Placement, Presenter};
use serde_json::Value;

use self::documents::Documents;
pub use self::error::PullError;
use self::limits::Budget;
use self::load::Loader;
use self::node::Document;
use crate::upgrade::Upgrade;
use crate::warning::Warning;

/// Where a description is.
#[derive(Clone, PartialEq, Eq)]
pub enum Origin {
    /// A local file.
    File(PathBuf),
    /// The description's URL, or that of a site that has it in one of the usual places.
    Url(String),
    /// The command that starts an MCP server, in words as `mcpgen.toml` has them.
    Command(Vec<String>),
}

/// A request to read a description. It is not `Debug`, since it holds credentials.
pub struct Pull {
    /// Where the description is.
    pub origin: Origin,
    /// The kind of description, if the user stated it.
    pub kind: Option<SourceKind>,
    /// What the MCP server at the origin has listed. This crate does not speak MCP itself.
    pub mcp_listing: Option<Value>,
    /// Sent as a bearer token, or as it is if it starts with a scheme word.
    pub token: Option<String>,
    /// Sent, like every credential, to the description's origin only.
    pub headers: Vec<(String, String)>,
    /// The credential of `[backend.auth]`, and where it goes.
    pub auth: Option<(Placement, String)>,
    /// Whether the pull has no credential of its own, and so takes those of the backend.
    pub uses_backend_credentials: bool,
    /// Adds the credentials that must be fetched. Only the `mcpgen` command has one.
    pub presenter: Option<Box<dyn Presenter>>,
    /// Certificates, and whether credentials may go over plain HTTP.
    pub connection: ConnectionSettings,
    /// Whether references may be fetched from other origins.
    pub allow_remote_refs: bool,
    /// How long each reply may take, from the request to its last byte.
    pub timeout: Duration,
    /// The longest tool name, between 16 and 64.
    pub max_name_length: usize,
    /// Overlay files, which edit the description in this order.
    pub overlays: Vec<PathBuf>,
    /// Files of GraphQL operations, in whose paths `*` and `**` are patterns.
    pub operations: Vec<PathBuf>,
    /// The JSON Schema of each custom GraphQL scalar that is not to be open.
    pub scalars: BTreeMap<String, Value>,
    /// The last pull's catalog, whose tool names are kept.
    pub previous: Option<Catalog>,
    /// The rules to follow. Without one they are those of `previous`, or else the newest.
    pub edition: Option<Edition>,
    /// Told of each step as it starts.
    pub on_step: Option<OnStep>,
}

type OnStep = Box<dyn Fn(&str)>;

/// A description, lowered.
#[derive(Debug, Default)]
pub struct Pulled {
    /// What the backend offers.
    pub catalog: Catalog,
    /// What was repaired or left out.
    pub warnings: Vec<Warning>,
    /// What the newest edition would change.
    pub upgrade: Upgrade,
    /// The local files that were read, and the folders that were searched.
    pub files: Vec<PathBuf>,
    /// Where the description was found, without credentials.
    pub url: Option<String>,
}

impl Pulled {
    /// What an upgrade would give, a line for each rule.
    ///
    /// The emitter's rules would change nearly every crate and nothing that it sends. So they are
    /// listed beside the others, and are no reason for a note on their own.
    pub fn gains(&self) -> Vec<String> {
        let mut lines = self.upgrade.gains(&self.catalog);
        if !lines.is_empty() {
            lines.extend(crate::emit::gains(&self.catalog));
        }
        lines
    }
}

impl Pull {
    /// A pull with no credentials and the default settings.
    pub fn new(origin: Origin) -> Self {
        Self {
            origin,
            kind: None,
            mcp_listing: None,
            token: None,
            headers: Vec::new(),
            auth: None,
            uses_backend_credentials: false,
            presenter: None,
            connection: ConnectionSettings::default(),
            allow_remote_refs: false,
            timeout: fetch::TIMEOUT,
            max_name_length: names::MAX_LENGTH,
            overlays: Vec::new(),
            operations: Vec::new(),
            scalars: BTreeMap::new(),
            previous: None,
            edition: None,
            on_step: None,
        }
    }

    /// Reads and lowers the description. This blocks, so it must not run on an async runtime.
    pub fn run(&self) -> Result<Pulled, PullError> {
        let loader = Loader::new(self)?;
        let mut root = discover::root(&loader)?;
        let idle_actions = overlay::apply(&mut root, &loader)?;
        let url = root.remote_url().map(fetch::without_secrets);
        self.step("Reading the operations");
        let naming = Naming::new(self.max_name_length, self.previous.as_ref());
        let edition = self.edition.or(self.previous.as_ref().map(|lock| lock.edition));
        let mut pulled = lower(root, Some(&loader), &naming, edition.unwrap_or(Edition::NEWEST))?;
        pulled.warnings.splice(..0, idle_actions);
        if !(self.operations.is_empty() && self.scalars.is_empty())
            && pulled.catalog.operations.iter().all(|it| it.binding.graphql().is_none())
        {
            let message = "`operations` and `scalars` are for GraphQL, and are ignored here";
            pulled.warnings.push(Warning::general(message.into()));
        }
        if loader.fetcher.used_basic.get() && pulled.catalog.security_schemes.is_empty() {
            pulled.catalog.security_schemes.insert("basic".into(), SecurityScheme::Basic);
            pulled.catalog.security = Some(vec![[("basic".into(), Vec::new())].into()]);
        }
        Ok(Pulled { url, files: loader.files.take(), ..pulled })
    }

    /// Whether the origin is a running MCP server, and not a saved list of its tools.
    pub fn asks_mcp_server(&self) -> bool {
        match self.origin {
            Origin::File(_) => false,
            Origin::Url(_) => self.kind == Some(SourceKind::Mcp),
            Origin::Command(_) => true,
        }
    }

    /// The description as its overlays leave it, not lowered.
    pub fn overlaid(&self) -> Result<(Value, Vec<Warning>), PullError> {
        let loader = Loader::new(self)?;
        let mut root = discover::root(&loader)?;
        let warnings = overlay::apply(&mut root, &loader)?;
        Ok((root.value, warnings))
    }

    fn step(&self, step: &str) {
        if let Some(on_step) = &self.on_step {
            on_step(step);
        }
    }
}

/// Lowers a description that is all in one text, with no I/O.
pub fn lower_text(text: &str) -> Result<Pulled, PullError> {
    let root = Document::parse(text.as_bytes(), None, "the description", &Budget::default())?;
    lower(root, None, &Naming::new(names::MAX_LENGTH, None), Edition::NEWEST)
}

/// An address without the parts that may be secret, unless it is none.
pub fn public_address(text: &str) -> Option<String> {
    let address = fetch::without_secrets(&mcpgen_net::web_url(text, None)?);
    Some(address.strip_suffix('/').filter(|_| !text.ends_with('/')).unwrap_or(&address).to_owned())
}

fn lower(
    mut root: Document,
    loader: Option<&Loader>,
    naming: &Naming,
    edition: Edition,
) -> Result<Pulled, PullError> {
    let stated = loader.and_then(|loader| loader.pull.kind);
    let source = kinds::of(&root, stated)?;
    if let Some(prepare) = source.prepare {
        prepare(&mut root.value);
    }
    let arena = documents::arena();
    let documents = Documents::new(&arena, &root, loader, edition);
    let catalog = (source.lower)(&documents, naming);
    let (warnings, upgrade) = documents.finish()?;
    let mut catalog = catalog.map_err(|problem| problem.at(&root.name))?;
    if !kinds::is_lock(&root.value) {
        catalog.edition = edition;
    }
    Ok(Pulled { catalog, warnings, upgrade, files: Vec::new(), url: None })
}
