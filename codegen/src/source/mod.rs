//! From a backend's description to its [`Catalog`].
//!
//! This level finds and parses documents. Each kind of description is a folder that lowers them,
//! with the shared help of `documents`, `schema` and `names`.

mod convex;
mod discover;
mod documents;
mod error;
mod fetch;
mod functions;
mod kind;
mod limits;
mod load;
mod lunora;
mod mcp;
mod openapi;
mod openrpc;
mod overlay;
mod parse;
mod schema;
mod site;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::Duration;

use mcpgen_catalog::{Catalog, SecurityScheme, names};
use mcpgen_config::SourceKind;
use serde_json::Value;

use self::documents::{Documents, Shelf};
pub use self::error::PullError;
use self::kind::Kind;
use self::load::Loader;
use self::names::Naming;
use self::site::Document;
use crate::Warning;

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
    /// What it is, in place of detection.
    pub kind: Option<SourceKind>,
    /// What the MCP server at the origin has listed. This crate does not speak MCP itself.
    pub mcp_listing: Option<Value>,
    /// Sent as a bearer token, or as it is if it starts with a scheme word.
    pub token: Option<String>,
    /// Sent, like every credential, to the description's origin only.
    pub headers: Vec<(String, String)>,
    /// Certificates to trust besides the system's.
    pub ca_pem: Option<Vec<u8>>,
    /// A client certificate with its key.
    pub identity_pem: Option<Vec<u8>>,
    /// Whether credentials may go over plain HTTP to another machine.
    pub allow_plain_http: bool,
    /// Whether references may be fetched from other origins.
    pub allow_remote_refs: bool,
    /// For each reply, as a whole.
    pub timeout: Duration,
    /// The longest tool name, between 16 and 64.
    pub max_name_length: usize,
    /// Overlay files, which edit the description in this order.
    pub overlays: Vec<PathBuf>,
    /// The last pull's catalog, whose tool names are kept.
    pub previous: Option<Catalog>,
    /// Told of each step as it starts.
    pub on_step: Option<OnStep>,
}

type OnStep = Box<dyn Fn(&str)>;

/// A description, lowered.
#[derive(Debug)]
pub struct Pulled {
    /// What the backend offers.
    pub catalog: Catalog,
    /// What was repaired or left out.
    pub warnings: Vec<Warning>,
    /// The local files that were read.
    pub files: Vec<PathBuf>,
    /// Where the description was found, without credentials.
    pub url: Option<String>,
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
            ca_pem: None,
            identity_pem: None,
            allow_plain_http: false,
            allow_remote_refs: false,
            timeout: fetch::TIMEOUT,
            max_name_length: names::MAX_LENGTH,
            overlays: Vec::new(),
            previous: None,
            on_step: None,
        }
    }

    /// Reads and lowers the description. This blocks, so it must not run on an async runtime.
    pub fn run(&self) -> Result<Pulled, PullError> {
        let loader = Loader::new(self)?;
        let mut root = loader.root()?;
        let idle_actions = overlay::apply(&self.overlays, &mut root, &loader)?;
        let url = root.remote_url().map(fetch::without_secrets);
        self.step("Reading the operations");
        let naming = Naming::new(self.max_name_length, self.previous.as_ref());
        let mut pulled = lower(root, Some(&loader), &naming)?;
        pulled.warnings.splice(..0, idle_actions);
        if loader.used_basic() && pulled.catalog.security_schemes.is_empty() {
            pulled.catalog.security_schemes.insert("basic".into(), SecurityScheme::Basic);
            pulled.catalog.security = Some(vec![[("basic".into(), Vec::new())].into()]);
        }
        Ok(Pulled { url, files: loader.into_files(), ..pulled })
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
        let mut root = loader.root()?;
        let warnings = overlay::apply(&self.overlays, &mut root, &loader)?;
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
    const NAME: &str = "the description";
    let parsed = parse::parse(text, &limits::Budget::default()).map_err(|p| p.at(NAME))?;
    lower(Document::new(parsed, NAME.into(), None), None, &Naming::new(names::MAX_LENGTH, None))
}

/// Whether a text is an address with a part that a lock or a message would leave out.
pub fn may_hold_secret(text: &str) -> bool {
    let url = url::Url::parse(text).ok().filter(url::Url::has_host);
    url.is_some_and(|url| fetch::without_secrets(&url) != url.as_str())
}

fn lower(
    mut root: Document,
    loader: Option<&Loader>,
    naming: &Naming,
) -> Result<Pulled, PullError> {
    let kind = Kind::of(&root.value, loader.and_then(Loader::stated_kind));
    if let Ok(Kind::Source(SourceKind::Mcp)) = kind {
        mcp::anchor_references(&mut root.value);
    }
    let shelf = Shelf::new();
    let documents = Documents::new(&shelf, &root, loader);
    let catalog = kind.and_then(|kind| kind.lower(&documents, naming));
    let warnings = documents.finish()?;
    let catalog = catalog.map_err(|problem| problem.at(&root.name))?;
    Ok(Pulled { catalog, warnings, files: Vec::new(), url: None })
}
