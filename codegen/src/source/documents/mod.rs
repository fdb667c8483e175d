//! The files of one description: following references among them, and warning about places in them.

mod resources;
mod warnings;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use url::Url;

use self::resources::Resources;
use self::warnings::Warnings;
use super::error::{Problem, PullError};
use super::limits::{Allowance, Limit, MAX_FILES};
use super::load::Loader;
use super::site::{Document, Site, SiteId};
use crate::Warning;

/// A chain of references that is longer than this is taken for a loop.
pub(super) const MAX_CHAIN: usize = 256;

/// Room for the files that references bring in, which must not move while others are added.
pub(super) struct Shelf(Vec<OnceCell<Box<Document>>>);

impl Shelf {
    pub(super) fn new() -> Self {
        Self(std::iter::repeat_with(OnceCell::new).take(MAX_FILES).collect())
    }
}

pub(super) struct Documents<'d> {
    shelf: &'d Shelf,
    root: &'d Document,
    loader: Option<&'d Loader<'d>>,
    loaded: RefCell<HashMap<Url, Result<&'d Document, String>>>,
    resources: RefCell<HashMap<SiteId, Resources<'d>>>,
    warnings: RefCell<Warnings>,
    expansion: Allowance,
    /// The first failure that no warning can stand in for. Lowering winds down once it is set.
    failure: OnceCell<PullError>,
}

impl<'d> Documents<'d> {
    pub(super) fn new(shelf: &'d Shelf, root: &'d Document, loader: Option<&'d Loader>) -> Self {
        let documents = Self {
            shelf,
            root,
            loader,
            loaded: RefCell::new(root.url.iter().map(|url| (url.clone(), Ok(root))).collect()),
            resources: RefCell::default(),
            warnings: RefCell::default(),
            expansion: Allowance::expansion(),
            failure: OnceCell::new(),
        };
        root.remarks.iter().for_each(|remark| documents.warn(root.root(), remark));
        documents
    }

    pub(super) fn root(&self) -> Site<'d> {
        self.root.root()
    }

    /// The object that a site stands for: itself, or the end of its chain of references.
    pub(super) fn resolve(&self, start: Site<'d>) -> Option<Site<'d>> {
        let mut site = start;
        for _ in 0..MAX_CHAIN {
            match site.str("$ref") {
                Some(reference) => site = self.follow(site, reference)?,
                None => return Some(site),
            }
        }
        self.warn(start, "the references here form a loop, and are ignored");
        None
    }

    /// The target of one reference, with a warning if there is none.
    pub(super) fn follow(&self, from: Site<'d>, reference: &str) -> Option<Site<'d>> {
        let warn = |cause| {
            let shown = shown_reference(reference);
            self.warn(from, format!("the reference `{shown}` is ignored: {cause}"));
        };
        self.locate(from, reference).map_err(warn).ok()
    }

    fn locate(&self, from: Site<'d>, reference: &str) -> Result<Site<'d>, String> {
        let (address, fragment) =
            reference.trim().split_once('#').unwrap_or((reference.trim(), ""));
        let found = if address.is_empty() {
            at_pointer(from.document.root(), fragment)
                .or_else(|| self.with_resources(from, |known| known.near(from, fragment)))
                // Files that are meant to be bundled often point into the main one this way.
                .or_else(|| at_pointer(self.root(), fragment))
        } else {
            let identified = |site| self.with_resources(site, |known| known.by_id(from, address));
            let resource = match identified(from).or_else(|| identified(self.root())) {
                Some(resource) => resource,
                None => self.document(from.document, address)?.root(),
            };
            at_pointer(resource, fragment)
                .or_else(|| self.with_resources(resource, |known| known.near(resource, fragment)))
        };
        found.ok_or_else(|| "it points at nothing".into())
    }

    fn with_resources<T>(&self, site: Site<'d>, look: impl FnOnce(&Resources<'d>) -> T) -> T {
        let root = site.document.root();
        look(self.resources.borrow_mut().entry(root.id()).or_insert_with(|| Resources::of(root)))
    }

    fn document(&self, referrer: &Document, address: &str) -> Result<&'d Document, String> {
        let (Some(loader), Some(base)) = (self.loader, &referrer.url) else {
            return Err("other files are not read here".into());
        };
        let url = base.join(address).map_err(|cause| format!("it is not a URL: {cause}"))?;
        loader.permit(&url, base, self.root)?;
        let count = self.loaded.borrow().len();
        if let Some(known) = self.loaded.borrow().get(&url) {
            return known.clone();
        }
        let loaded = match self.shelf.0.get(count) {
            _ if self.has_failed() => return Err("the pull has failed".into()),
            Some(slot) => loader.load(&url).map(|document| &**slot.get_or_init(|| document.into())),
            None => Err(Problem::from(Limit::Files).at(&self.root.name)),
        };
        if let Ok(document) = loaded {
            document.remarks.iter().for_each(|remark| self.warn(document.root(), remark));
        }
        let loaded = loaded.map_err(|error| self.excuse(error));
        self.loaded.borrow_mut().insert(url, loaded.clone());
        loaded
    }

    /// A missing or broken file costs what refers to it. A server that is down or refuses us must
    /// fail the pull, or a passing fault would replace a good lock with a poor one.
    fn excuse(&self, error: PullError) -> String {
        let cause = error.problem.to_string();
        let is_limit = matches!(error.problem, Problem::Limit(_));
        if is_limit || error.is_unreachable() || error.wants_credentials() {
            self.failure.get_or_init(|| error);
        }
        cause
    }

    /// Counts work and output against the limit on expansion.
    pub(super) fn spend(&self, bytes: usize) {
        if let Err(limit) = self.expansion.spend(bytes) {
            self.failure.get_or_init(|| Problem::from(limit).at(&self.root.name));
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Names the operation that the following warnings are about.
    pub(super) fn enter(&self, operation: Option<&str>) {
        self.warnings.borrow_mut().enter(operation);
    }

    pub(super) fn warn(&self, site: Site<'_>, message: impl Into<String>) {
        self.warnings.borrow_mut().add(site, message.into());
    }

    pub(super) fn finish(self) -> Result<Vec<Warning>, PullError> {
        if let Some(failure) = self.failure.into_inner() {
            return Err(failure);
        }
        let others = self.shelf.0.iter().filter_map(|slot| slot.get().map(Box::as_ref));
        Ok(self.warnings.into_inner().locate(self.root, others))
    }
}

/// Evaluates a JSON pointer as it is written in a URL's fragment.
fn at_pointer<'d>(root: Site<'d>, fragment: &str) -> Option<Site<'d>> {
    if fragment.is_empty() || fragment == "/" {
        return Some(root);
    }
    fragment.strip_prefix('/')?.split('/').try_fold(root, |site, step| {
        if !step.contains(['%', '~']) {
            return site.step(step);
        }
        let unescape = |step: &str| step.replace("~1", "/").replace("~0", "~");
        let decoded = percent_decode_str(step).decode_utf8_lossy();
        site.step(&unescape(&decoded)).or_else(|| site.step(&unescape(step)))
    })
}

fn shown_reference(reference: &str) -> String {
    let (address, fragment) = reference.split_at(reference.find('#').unwrap_or(reference.len()));
    match Url::parse(address) {
        Ok(url) => super::fetch::without_secrets(&url) + fragment,
        Err(_) => address.split('?').next().unwrap_or_default().to_owned() + fragment,
    }
}
