//! Reads documents from files and servers, and decides which a reference may reach.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use mcpgen_config::{SourceKind, decode_text};
use reqwest::StatusCode;
use serde_json::Value;
use url::Url;

use super::error::{Problem, PullError};
use super::fetch::{Fetcher, Page, Question, parse_url, without_secrets};
use super::limits::{Budget, Limit};
use super::parse::{Parsed, parse};
use super::site::Document;
use super::{Origin, Pull, discover};

pub(super) struct Loader<'a> {
    pull: &'a Pull,
    fetcher: Fetcher<'a>,
    budget: Budget,
    files: RefCell<Vec<PathBuf>>,
}

/// What a backend said when it was asked to describe itself.
pub(super) struct Answer {
    pub(super) status: StatusCode,
    /// Null, if the reply is not JSON.
    pub(super) document: Document,
}

/// The outcome of taking a URL for one kind of backend.
pub(super) enum Probed {
    Found(Document),
    /// Why not, should nothing else be found.
    Missed(PullError),
}

impl Answer {
    pub(super) fn not_from(self, backend: &'static str) -> Probed {
        let problem = match self.status {
            status if status.is_success() => Problem::NotFrom(backend),
            status => Problem::Status(status),
        };
        Probed::Missed(problem.at(self.document.name))
    }
}

impl<'a> Loader<'a> {
    pub(super) fn new(pull: &'a Pull) -> Result<Self, PullError> {
        let fetcher = Fetcher::new(pull)?;
        Ok(Self { pull, fetcher, budget: Budget::default(), files: RefCell::default() })
    }

    pub(super) fn root(&self) -> Result<Document, PullError> {
        match &self.pull.origin {
            Origin::File(path) => self.read(path),
            Origin::Url(url) if self.pull.asks_mcp_server() => self.listing(Some(parse_url(url)?)),
            Origin::Url(url) => discover::find(self, &parse_url(url)?),
            Origin::Command(_) => self.listing(None),
        }
    }

    fn listing(&self, url: Option<Url>) -> Result<Document, PullError> {
        let name = url.as_ref().map_or_else(|| "the MCP server".to_owned(), without_secrets);
        let Some(listing) = &self.pull.mcp_listing else {
            return Err(Problem::Refused("only `mcpgen pull` can ask an MCP server").at(name));
        };
        // As text, so that it meets the limits of any description.
        let parsed = parse(&listing.to_string(), &self.budget).map_err(|it| it.at(&name))?;
        Ok(Document::new(parsed, name, url))
    }

    /// Checks that a document at `referrer` may refer to `url`.
    pub(super) fn permit(&self, url: &Url, referrer: &Url, root: &Document) -> Result<(), String> {
        let is_at_home = root.remote_url().is_some_and(|home| home.origin() == url.origin());
        let refusal = match url.scheme() {
            "file" if referrer.scheme() != "file" => "a remote description never reads local files",
            "file" if url.host() != referrer.host() => "it names a file on another machine",
            "file" => return Ok(()),
            "http" | "https" if is_at_home || self.pull.allow_remote_refs => return Ok(()),
            "http" | "https" => "it is on another origin; set `allow_remote_refs` to fetch it",
            _ => "only files, http and https are read",
        };
        Err(refusal.into())
    }

    /// Loads the target of a permitted reference.
    pub(super) fn load(&self, url: &Url) -> Result<Document, PullError> {
        if url.scheme() != "file" {
            return self.parse_page(&self.fetch(url)?);
        }
        // A device or a pipe could block for ever.
        match url.to_file_path() {
            Ok(path) if path.is_file() => self.read(&path),
            _ => Err(Problem::File(io::ErrorKind::NotFound.into()).at(url.path())),
        }
    }

    pub(super) fn fetch(&self, url: &Url) -> Result<Page, PullError> {
        self.pull.step(&format!("Fetching {}", without_secrets(url)));
        self.fetcher.get(url, self.budget.bytes.left())
    }

    /// Asks at a route under a backend's URL, or with no route at the URL itself.
    pub(super) fn ask(
        &self,
        backend: &Url,
        route: &str,
        question: Question,
    ) -> Result<Answer, PullError> {
        let mut url = backend.clone();
        if !route.is_empty() {
            url.set_path(&format!("{}/{route}", backend.path().trim_end_matches('/')));
        }
        let name = without_secrets(&url);
        self.pull.step(&format!("Asking {name}"));
        let (status, page) = self.fetcher.ask(&url, question, self.budget.bytes.left())?;
        let parsed = match parse(&page.text, &self.budget) {
            Ok(parsed) => parsed,
            Err(limit @ Problem::Limit(_)) => return Err(limit.at(name)),
            Err(_) => Parsed { value: Value::Null, repeated_keys: Vec::new() },
        };
        Ok(Answer { status, document: Document::new(parsed, name, Some(page.url)) })
    }

    pub(super) fn stated_kind(&self) -> Option<SourceKind> {
        self.pull.kind
    }

    pub(super) fn parse_page(&self, page: &Page) -> Result<Document, PullError> {
        let name = without_secrets(&page.url);
        let parsed = parse(&page.text, &self.budget).map_err(|problem| problem.at(&name))?;
        Ok(Document::new(parsed, name, Some(page.url.clone())))
    }

    pub(super) fn read(&self, path: &Path) -> Result<Document, PullError> {
        let name = path.display().to_string();
        let parsed = read_file(path, self.budget.bytes.left())
            .and_then(|bytes| parse(&decode_text(bytes), &self.budget))
            .map_err(|problem| problem.at(&name))?;
        self.files.borrow_mut().push(path.to_owned());
        let url = std::path::absolute(path).ok().and_then(|path| Url::from_file_path(path).ok());
        // Parsing it again removes `..`, so that a reference back to this file finds it.
        Ok(Document::new(parsed, name, url.and_then(|url| Url::parse(url.as_str()).ok())))
    }

    pub(super) fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Whether the server took a user and a password.
    pub(super) fn used_basic(&self) -> bool {
        self.fetcher.used_basic()
    }

    pub(super) fn into_files(self) -> Vec<PathBuf> {
        self.files.into_inner()
    }
}

fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>, Problem> {
    let file = File::open(path).map_err(Problem::File)?;
    let size = file.metadata().map_err(Problem::File)?.len();
    if size > limit as u64 {
        return Err(Limit::Bytes.into());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(Problem::File)?;
    Ok(bytes)
}
