//! Finds a description, given its file, its URL, or only the URL of its site.

use std::collections::VecDeque;

use reqwest::StatusCode;
use url::Url;

use super::Origin;
use super::documentation::{DocumentationPage, names_a_file};
use super::error::{Problem, PullError};
use super::fetch::{Page, parse_url, without_secrets};
use super::kinds::{self, Probe};
use super::load::Loader;
use super::node::Document;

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
/// How many addresses are tried that a documentation page, or a file of it, names.
const MAX_LEADS: usize = 12;

/// The main document of a pull.
pub(super) fn root(loader: &Loader) -> Result<Document, PullError> {
    match &loader.pull.origin {
        Origin::File(path) => loader.read(path),
        Origin::Url(url) if loader.pull.asks_mcp_server() => listing(loader, Some(parse_url(url)?)),
        Origin::Url(url) => find(loader, &parse_url(url)?),
        Origin::Command(_) => listing(loader, None),
    }
}

fn listing(loader: &Loader, url: Option<Url>) -> Result<Document, PullError> {
    let name = url.as_ref().map_or_else(|| "the MCP server".to_owned(), without_secrets);
    let Some(listing) = &loader.pull.mcp_listing else {
        return Err(Problem::Refused("only `mcpgen pull` can ask an MCP server").at(name));
    };
    // It is parsed from text again, so that the limits of any description apply to it.
    let document = Document::parse(listing.to_string().as_bytes(), None, &name, &loader.budget)?;
    Ok(Document { url, ..document })
}

fn probes(loader: &Loader) -> impl Iterator<Item = &'static Probe> + use<> {
    kinds::possible(loader.pull.kind).filter_map(|source| source.probe.as_ref())
}

/// Asks the backend at once if the user or the URL says what kind it is, and else searches.
fn find(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    let stated = loader.pull.kind.map(|_| url);
    let known = probes(loader)
        .find_map(|probe| Some((probe, (probe.backend_of)(url).or_else(|| stated.cloned())?)));
    let Some((probe, backend)) = known.filter(|_| !names_a_file(url.path())) else {
        return search(loader, url);
    };
    match (probe.ask)(loader, &backend) {
        // The URL may be that of a document after all.
        Err(error) if !is_final(&error) => description_at(loader, url).map_err(|_| error),
        outcome => outcome,
    }
}

/// Tries the URL itself, and then what is under it. A POST is sent only after every GET has failed.
fn search(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    let page = loader.fetch(url);
    let (page, outcome) = match page {
        Ok(page) => {
            let outcome = description(loader, &page);
            (DocumentationPage::new(page), outcome)
        }
        Err(error) => (None, Err(error)),
    };
    let mut failure = match outcome {
        Ok(document) => return Ok(document),
        Err(error) if is_final(&error) => return Err(error),
        Err(error) => error,
    };
    let may_be_backend = loader.pull.kind.is_none() && !names_a_file(url.path());
    let may_be_site = is_worth_a_search(&failure, url);
    if may_be_backend && let Some(document) = ask_backends(loader, url, false, &mut failure)? {
        return Ok(document);
    }
    let mut tried = Vec::new();
    if let Some(page) = page.filter(|_| may_be_site)
        && let Some(document) = follow_leads(loader, &page, &mut tried, &mut failure)?
    {
        return Ok(document);
    }
    for place in usual_places(url).filter(|_| may_be_site) {
        if place.path() == url.path() || tried.iter().any(|path| path == place.path()) {
            continue;
        }
        tried.push(place.path().to_owned());
        match description_at(loader, &place) {
            Ok(document) => return Ok(with_remark(&failure, url, document)),
            Err(error) if is_final(&error) => return Err(error),
            Err(error) if weight(&error) > weight(&failure) => failure = error,
            Err(_) => {}
        }
    }
    if may_be_backend && let Some(document) = ask_backends(loader, url, true, &mut failure)? {
        return Ok(document);
    }
    if !matches!(failure.problem, Problem::Undescribed(_)) {
        failure.tried = tried;
    }
    Err(failure)
}

/// Looks in a documentation page, in what it names, and in what that names in turn.
fn follow_leads(
    loader: &Loader,
    page: &DocumentationPage,
    tried: &mut Vec<String>,
    failure: &mut PullError,
) -> Result<Option<Document>, PullError> {
    let (mut leads, mut file) = (VecDeque::new(), None::<Page>);
    loop {
        let text = file.as_ref().unwrap_or(&page.page);
        if let Some(document) = page.embedded(text).and_then(|it| description(loader, &it).ok()) {
            return Ok(Some(document));
        }
        let found = page.leads(text);
        let choices = found.iter().filter(|it| it.is_description).count();
        // What a script or a settings file names is nearer to the goal than the page's next script.
        found.into_iter().rev().for_each(|lead| leads.push_front((lead.url, choices)));
        file = loop {
            let Some((url, choices)) = leads.pop_front().filter(|_| tried.len() < MAX_LEADS) else {
                return Ok(None);
            };
            if url.path() == page.page.url.path() || tried.iter().any(|path| path == url.path()) {
                continue;
            }
            tried.push(url.path().to_owned());
            match loader.fetch(&url) {
                Ok(next) => match description(loader, &next) {
                    Ok(document) => return Ok(Some(with_choice(choices, document))),
                    Err(error) if is_final(&error) => return Err(error),
                    Err(error) if names_a_file(url.path()) && weight(&error) > weight(failure) => {
                        *failure = error;
                    }
                    Err(_) => break Some(next),
                },
                Err(error) if is_final(&error) => return Err(error),
                Err(error) if weight(&error) > weight(failure) => *failure = error,
                Err(_) => {}
            }
        };
    }
}

fn with_choice(choices: usize, mut document: Document) -> Document {
    if choices > 1 {
        let found = document.url.as_ref().map(without_secrets).unwrap_or_default();
        let remark = format!(
            "the page names {choices} descriptions, and {found} is used; for another, give its URL"
        );
        document.remarks.push(remark);
    }
    document
}

/// Sends the probes that POST, or the others. An answer that says more than `failure` replaces it.
fn ask_backends(
    loader: &Loader,
    url: &Url,
    posts: bool,
    failure: &mut PullError,
) -> Result<Option<Document>, PullError> {
    for probe in probes(loader).filter(|probe| probe.posts == posts) {
        let error = match (probe.ask)(loader, url) {
            Ok(document) => return Ok(Some(document)),
            Err(error) => error,
        };
        // A site of another kind may answer a probe in any way, so few answers are worth reporting.
        let is_telling = match (&error.problem, &failure.problem) {
            (Problem::Refused(_), _) => return Err(error),
            (Problem::Undescribed(_), _) => true,
            (Problem::NotFrom(_), Problem::Status(status)) => status.as_u16() == 404,
            // Not 403, which many sites give to any POST that lacks the token of a form.
            (
                Problem::Status(StatusCode::FORBIDDEN),
                Problem::WebPage | Problem::Status(StatusCode::NOT_FOUND),
            ) => false,
            (_, Problem::WebPage | Problem::Status(StatusCode::NOT_FOUND)) => {
                posts && error.wants_credentials()
            }
            (_, Problem::Status(status)) => {
                error.wants_credentials() && matches!(status.as_u16(), 405 | 501)
            }
            _ => false,
        };
        if is_telling {
            *failure = error;
        }
    }
    Ok(None)
}

fn description_at(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    description(loader, &loader.fetch(url)?)
}

fn description(loader: &Loader, page: &Page) -> Result<Document, PullError> {
    let document = loader.parse_page(page)?;
    kinds::of(&document, loader.pull.kind)?;
    Ok(document)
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
        Problem::Encoding(_)
        | Problem::Empty
        | Problem::NotADescription(_)
        | Problem::NotOfKind(_) => !names_a_file(url.path()),
        _ => false,
    }
}

/// How much a failure says about where the description is.
fn weight(error: &PullError) -> u8 {
    match error.problem {
        Problem::Syntax { format: "JSON", .. } => 2,
        Problem::Encoding(_) => 1,
        _ => u8::from(error.wants_credentials() || error.is_unreachable()),
    }
}

/// Warns that the description was found elsewhere, if the given URL looked as if it were meant.
fn with_remark(failure: &PullError, given: &Url, mut document: Document) -> Document {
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
