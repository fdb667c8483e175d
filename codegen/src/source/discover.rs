//! Finds a description, given its URL or only that of its site.

use url::Url;

use super::Kind;
use super::error::{Problem, PullError};
use super::fetch::{Page, without_secrets};
use super::load::Loader;
use super::site::Document;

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

pub(super) fn find(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    let page = loader.fetch(url);
    let links = page.as_ref().map(links).unwrap_or_default();
    let mut failure = match page.and_then(|page| description(loader, &page)) {
        Ok(document) => return Ok(document),
        Err(error) if is_worth_a_search(&error, url) => error,
        Err(error) => return Err(error),
    };
    let mut tried = Vec::new();
    for place in links.into_iter().chain(usual_places(url)) {
        if place.path() == url.path() || tried.iter().any(|path| path == place.path()) {
            continue;
        }
        tried.push(place.path().to_owned());
        match loader.fetch(&place).and_then(|page| description(loader, &page)) {
            Ok(document) => return Ok(remarking_on(&failure, url, document)),
            Err(error) if matches!(error.problem, Problem::Unreachable(_) | Problem::Limit(_)) => {
                return Err(error);
            }
            Err(error) if weight(&error) > weight(&failure) => failure = error,
            Err(_) => {}
        }
    }
    failure.tried = tried;
    Err(failure)
}

fn description(loader: &Loader, page: &Page) -> Result<Document, PullError> {
    let document = loader.parse_page(page)?;
    match Kind::of(&document.value) {
        Some(_) => Ok(document),
        None => Err(Problem::NotADescription.at(document.name)),
    }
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
