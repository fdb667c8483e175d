//! Reads documents from files and servers, and decides which a reference may reach.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use reqwest::StatusCode;
use url::Url;

use super::Pull;
use super::error::{Problem, PullError};
use super::fetch::{FetchRequest, Fetcher, Page, without_secrets};
use super::limits::{Budget, Limit};
use super::node::Document;

pub(super) struct Loader<'a> {
    pub(super) pull: &'a Pull,
    pub(super) fetcher: Fetcher<'a>,
    pub(super) budget: Budget,
    /// The local files that were read.
    pub(super) files: RefCell<Vec<PathBuf>>,
}

/// What a backend said when it was asked to describe itself.
pub(super) struct ProbeReply {
    pub(super) status: StatusCode,
    /// Null, if the reply is not JSON.
    pub(super) document: Document,
}

impl ProbeReply {
    pub(super) fn not_from(self, backend: &'static str) -> PullError {
        let problem = match self.status {
            status if status.is_success() => Problem::NotFrom(backend),
            status => Problem::Status(status),
        };
        problem.at(self.document.name)
    }
}

impl<'a> Loader<'a> {
    pub(super) fn new(pull: &'a Pull) -> Result<Self, PullError> {
        let fetcher = Fetcher::new(pull)?;
        Ok(Self { pull, fetcher, budget: Budget::default(), files: RefCell::default() })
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
        let name = without_secrets(url);
        self.pull.step(&format!("Fetching {name}"));
        self.fetcher.get(url, self.budget.bytes.left()).map_err(|problem| problem.at(name))
    }

    /// Asks at a route under a backend's URL, or with no route at the URL itself.
    pub(super) fn ask(
        &self,
        backend: &Url,
        route: &str,
        request: FetchRequest,
    ) -> Result<ProbeReply, PullError> {
        let mut url = backend.clone();
        if !route.is_empty() {
            url.set_path(&format!("{}/{route}", backend.path().trim_end_matches('/')));
        }
        let name = without_secrets(&url);
        self.pull.step(&format!("Asking {name}"));
        let page = self.fetcher.ask(&url, request, self.budget.bytes.left());
        let Page { url, status, bytes, charset } = page.map_err(|problem| problem.at(&name))?;
        let document = match Document::parse(&bytes, charset.as_deref(), &name, &self.budget) {
            Err(error) if matches!(error.problem, Problem::Limit(_)) => return Err(error),
            parsed => parsed.unwrap_or(Document { name, ..Document::default() }),
        };
        Ok(ProbeReply { status, document: Document { url: Some(url), ..document } })
    }

    pub(super) fn parse_page(&self, page: &Page) -> Result<Document, PullError> {
        let name = without_secrets(&page.url);
        let document = Document::parse(&page.bytes, page.charset.as_deref(), &name, &self.budget)?;
        Ok(Document { url: Some(page.url.clone()), ..document })
    }

    /// A local file that is no description.
    #[cfg(feature = "graphql")]
    pub(super) fn read_text(&self, path: &Path) -> Result<String, PullError> {
        self.files.borrow_mut().push(path.to_owned());
        let text = read_file(path, self.budget.bytes.left())
            .and_then(|bytes| Ok(super::parse::text_of(&bytes, None, &self.budget)?.into_owned()));
        text.map_err(|problem| problem.at(path.display().to_string()))
    }

    pub(super) fn read(&self, path: &Path) -> Result<Document, PullError> {
        let name = path.display().to_string();
        if let Some(url) = mcpgen_net::web_url(&name, None) {
            let advice =
                "this is an address, not a file; give it with --url, or as `url` under [source]";
            return Err(Problem::Setting(advice.into()).at(without_secrets(&url)));
        }
        let bytes = read_file(path, self.budget.bytes.left()).map_err(|it| it.at(&name))?;
        let document = Document::parse(&bytes, None, &name, &self.budget)?;
        self.files.borrow_mut().push(path.to_owned());
        let url = std::path::absolute(path).ok().and_then(|path| Url::from_file_path(path).ok());
        // Parsing it again removes `..`, so that a reference back to this file finds it.
        Ok(Document { url: url.and_then(|url| Url::parse(url.as_str()).ok()), ..document })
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
