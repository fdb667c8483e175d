//! Finds a description, given its URL or only that of its site.

use mcpgen_config::SourceKind;
use url::Url;

use super::error::{Problem, PullError};
use super::fetch::{Page, without_secrets};
use super::kind::Kind;
use super::load::{Loader, Probed};
use super::site::Document;
use super::{convex, lunora, openrpc};

/// An app mounted under `/api` goes first: a copy at the root, as Prefect has, lacks that prefix.
const USUAL_PLACES: [&str; 20] = [
    "api/openapi.json",
    "openapi.json",
    "openapi.yaml",
    "openapi.yml",
    "swagger.json",
    "swagger.yaml",
    "swagger.v1.json",
    "v3/api-docs",
    "v2/api-docs",
    "api-docs",
    "api-json",
    "swagger/v1/swagger.json",
    "swagger/doc.json",
    "openapi/v1.json",
    "openapi/v2",
    "q/openapi",
    "api/schema/",
    "api/swagger.json",
    "api/v1/openapi.json",
    ".well-known/openapi.json",
];
const MAX_LINKS: usize = 4;

type Probe = fn(&Loader, &Url) -> Result<Probed, PullError>;

pub(super) fn find(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    let deployment = lunora::deployment_of(url);
    let (probe, backend): (Probe, _) = match (loader.stated_kind(), &deployment) {
        _ if names_a_file(url.path()) => return search(loader, url),
        (None | Some(SourceKind::Lunora), Some(deployment)) => (lunora::probe, deployment),
        (None | Some(SourceKind::OpenApi | SourceKind::Mcp), _) => return search(loader, url),
        (Some(SourceKind::Lunora), _) => (lunora::probe, url),
        (Some(SourceKind::Convex), _) => (convex::probe, url),
        (Some(SourceKind::OpenRpc), _) => (openrpc::probe, url),
    };
    match probe(loader, backend) {
        Ok(Probed::Found(document)) => Ok(document),
        Err(error) if is_final(&error) => Err(error),
        // The URL may be that of a document after all.
        Ok(Probed::Missed(error)) | Err(error) => {
            loader.fetch(url).and_then(|page| description(loader, &page)).map_err(|_| error)
        }
    }
}

/// Tries the URL itself, and then what is under it. Nothing is posted while there is more to get.
fn search(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    let page = loader.fetch(url);
    let links = page.as_ref().map(links).unwrap_or_default();
    let failure = match page.and_then(|page| description(loader, &page)) {
        Ok(document) => return Ok(document),
        Err(error) if is_final(&error) => return Err(error),
        Err(error) => error,
    };
    let may_be_backend = loader.stated_kind().is_none() && !names_a_file(url.path());
    let may_be_site = is_worth_a_search(&failure, url);
    let mut search = Search { loader, url, failure, tried: Vec::new() };
    if may_be_backend && let Some(document) = search.backend(lunora::probe)? {
        return Ok(document);
    }
    if may_be_site && let Some(document) = search.places(links)? {
        return Ok(document);
    }
    for probe in [openrpc::probe, convex::probe] {
        if may_be_backend && let Some(document) = search.backend(probe)? {
            return Ok(document);
        }
    }
    let Search { mut failure, tried, .. } = search;
    if !matches!(failure.problem, Problem::Refused(_)) {
        failure.tried = tried;
    }
    Err(failure)
}

struct Search<'a> {
    loader: &'a Loader<'a>,
    url: &'a Url,
    /// The most telling one so far.
    failure: PullError,
    tried: Vec<String>,
}

impl Search<'_> {
    fn places(&mut self, links: Vec<Url>) -> Result<Option<Document>, PullError> {
        let Self { loader, url, .. } = *self;
        for place in links.into_iter().chain(usual_places(url)) {
            if place.path() == url.path() || self.tried.iter().any(|path| path == place.path()) {
                continue;
            }
            self.tried.push(place.path().to_owned());
            match loader.fetch(&place).and_then(|page| description(loader, &page)) {
                Ok(document) => return Ok(Some(remarking_on(&self.failure, url, document))),
                Err(error) if is_final(&error) => return Err(error),
                Err(error) if weight(&error) > weight(&self.failure) => self.failure = error,
                Err(_) => {}
            }
        }
        Ok(None)
    }

    fn backend(&mut self, probe: Probe) -> Result<Option<Document>, PullError> {
        let error = match probe(self.loader, self.url) {
            Ok(Probed::Found(document)) => return Ok(Some(document)),
            Err(error) if matches!(error.problem, Problem::Refused(_)) => return Err(error),
            Ok(Probed::Missed(error)) | Err(error) => error,
        };
        // A site that has nothing else to do with this request may answer it in any way.
        let is_telling = match (&error.problem, &self.failure.problem) {
            (Problem::Refused(_), _) => true,
            (Problem::NotFrom(_), Problem::Status(status)) => status.as_u16() == 404,
            (_, Problem::Status(status)) => {
                error.wants_credentials() && matches!(status.as_u16(), 405 | 501)
            }
            _ => false,
        };
        if is_telling {
            self.failure = error;
        }
        Ok(None)
    }
}

fn description(loader: &Loader, page: &Page) -> Result<Document, PullError> {
    let document = loader.parse_page(page)?;
    match Kind::of(&document.value, loader.stated_kind()) {
        Ok(_) => Ok(document),
        Err(problem) => Err(problem.at(document.name)),
    }
}

/// Whether asking the same server anything else would end the same way.
fn is_final(error: &PullError) -> bool {
    matches!(error.problem, Problem::Unreachable(_) | Problem::Tls(_) | Problem::Limit(_))
}

/// A URL that names a file and is missing or broken is a mistake to report, not to paper over.
fn is_worth_a_search(error: &PullError, url: &Url) -> bool {
    match error.problem {
        Problem::WebPage => true,
        Problem::Status(_) => !names_a_file(url.path()) && !error.is_unreachable(),
        Problem::Syntax { .. } => url.path() == "/",
        Problem::Empty | Problem::NotADescription => !names_a_file(url.path()),
        _ => false,
    }
}

fn names_a_file(path: &str) -> bool {
    [".json", ".yaml", ".yml"].iter().any(|extension| path.ends_with(extension))
}

/// How much a failure says about where the description is.
fn weight(error: &PullError) -> u8 {
    match error.problem {
        Problem::Syntax { format: "JSON", .. } => 2,
        _ => u8::from(error.wants_credentials() || error.is_unreachable()),
    }
}

fn remarking_on(failure: &PullError, given: &Url, mut document: Document) -> Document {
    if failure.wants_credentials() || names_a_file(given.path()) {
        let found = document.url.as_ref().map(without_secrets).unwrap_or_default();
        document.remarks.push(format!("using {found}, after this failure: {failure}"));
    }
    document
}

/// The usual places under the given path, and then under the site's root.
fn usual_places(url: &Url) -> impl Iterator<Item = Url> {
    let folder = match url.path().rsplit_once('/') {
        Some((folder, last)) if last.is_empty() || last.contains('.') => folder,
        _ => url.path(),
    };
    [folder, ""].into_iter().flat_map(move |folder| {
        USUAL_PLACES.iter().map(move |place| {
            let mut candidate = url.clone();
            candidate.set_path(&format!("{folder}/{place}"));
            candidate
        })
    })
}

/// What a documentation page, such as Swagger UI or Redoc, names as its description.
fn links(page: &Page) -> Vec<Url> {
    if !page.text.trim_start().starts_with('<') {
        return Vec::new();
    }
    let is_likely = |text: &&str| {
        names_a_file(text)
            && !text.contains(char::is_whitespace)
            && ["api", "swagger", "spec"].iter().any(|word| text.contains(word))
    };
    let quoted = page.text.split(['"', '\'']).filter(is_likely);
    let urls = quoted.filter_map(|link| page.url.join(link).ok());
    urls.filter(|url| url.origin() == page.url.origin()).take(MAX_LINKS).collect()
}
