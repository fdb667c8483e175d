//! The files of one description: following references among them, and warning about places in them.

mod resources;
mod warnings;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use mcpgen_catalog::Edition;
use percent_encoding::percent_decode_str;
use url::Url;

use self::resources::Resources;
use self::warnings::Warnings;
use super::error::{Problem, PullError};
use super::limits::{Allowance, Limit, MAX_FILES};
use super::load::Loader;
use super::node::{Document, Node, NodeId};
use crate::upgrade::{Rule, Upgrade};
use crate::warning::Warning;

/// A chain of references that is longer than this is taken for a loop.
pub(super) const MAX_CHAIN: usize = 256;

/// Room for the files that references bring in, which must not move while others are added.
pub(super) fn arena() -> Vec<Slot> {
    std::iter::repeat_with(OnceCell::new).take(MAX_FILES).collect()
}

type Slot = OnceCell<Box<Document>>;

pub(super) struct Documents<'d> {
    arena: &'d [Slot],
    root: &'d Document,
    pub(super) loader: Option<&'d Loader<'d>>,
    loaded: RefCell<HashMap<Url, Result<&'d Document, String>>>,
    resources: RefCell<HashMap<NodeId, Resources<'d>>>,
    warnings: RefCell<Warnings>,
    edition: Edition,
    upgrade: RefCell<Upgrade>,
    expansion: Allowance,
    /// The first failure that is too grave for a warning. Once it is set, lowering stops early.
    failure: OnceCell<PullError>,
}

impl<'d> Documents<'d> {
    pub(super) fn new(
        arena: &'d [Slot],
        root: &'d Document,
        loader: Option<&'d Loader>,
        edition: Edition,
    ) -> Self {
        let documents = Self {
            arena,
            root,
            loader,
            loaded: RefCell::new(root.url.iter().map(|url| (url.clone(), Ok(root))).collect()),
            resources: RefCell::default(),
            warnings: RefCell::default(),
            edition,
            upgrade: RefCell::default(),
            expansion: Allowance::expansion(),
            failure: OnceCell::new(),
        };
        root.remarks.iter().for_each(|remark| documents.warn(root.root(), remark));
        documents
    }

    pub(super) fn root(&self) -> Node<'d> {
        self.root.root()
    }

    /// The map of one kind of `components`, such as `schemas`.
    pub(super) fn component(&self, kind: &str) -> Option<Node<'d>> {
        self.resolve(self.resolve(self.root().get("components")?)?.get(kind)?)
    }

    /// The object that a node stands for: itself, or the end of its chain of references.
    pub(super) fn resolve(&self, start: Node<'d>) -> Option<Node<'d>> {
        let mut node = start;
        for _ in 0..MAX_CHAIN {
            match node.str("$ref") {
                Some(reference) => node = self.follow(node, reference)?,
                None => return Some(node),
            }
        }
        self.warn(start, "the references here form a loop, and are ignored");
        None
    }

    /// As [`resolve`](Self::resolve), for a look ahead at what gets its warnings when it is lowered.
    pub(super) fn quietly_resolve(&self, start: Node<'d>) -> Option<Node<'d>> {
        let next = |node: &Node<'d>| self.locate(*node, node.str("$ref")?).ok();
        std::iter::successors(Some(start), next).take(MAX_CHAIN).find(|it| it.str("$ref").is_none())
    }

    /// The target of one reference, with a warning if there is none.
    pub(super) fn follow(&self, from: Node<'d>, reference: &str) -> Option<Node<'d>> {
        let warn = |cause| {
            let shown = shown_reference(reference);
            self.warn(from, format!("the reference `{shown}` is ignored: {cause}"));
        };
        self.locate(from, reference).map_err(warn).ok()
    }

    fn locate(&self, from: Node<'d>, reference: &str) -> Result<Node<'d>, String> {
        let (address, fragment) =
            reference.trim().split_once('#').unwrap_or((reference.trim(), ""));
        let found = if address.is_empty() {
            at_pointer(from.document.root(), fragment)
                .or_else(|| self.with_resources(from, |known| known.near(from, fragment)))
                // Files that are meant to be bundled often point into the main one this way.
                .or_else(|| at_pointer(self.root(), fragment))
        } else {
            let identified = |node| self.with_resources(node, |known| known.by_id(from, address));
            let resource = match identified(from).or_else(|| identified(self.root())) {
                Some(resource) => resource,
                None => self.document(from.document, address)?.root(),
            };
            at_pointer(resource, fragment)
                .or_else(|| self.with_resources(resource, |known| known.near(resource, fragment)))
        };
        found.ok_or_else(|| "it points at nothing".into())
    }

    fn with_resources<T>(&self, node: Node<'d>, look: impl FnOnce(&Resources<'d>) -> T) -> T {
        let root = node.document.root();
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
        let loaded = match self.arena.get(count) {
            _ if self.has_failed() => return Err("the pull has failed".into()),
            Some(slot) => loader.load(&url).map(|document| &**slot.get_or_init(|| document.into())),
            None => Err(Problem::from(Limit::Files).at(&self.root.name)),
        };
        if let Ok(document) = loaded {
            document.remarks.iter().for_each(|remark| self.warn(document.root(), remark));
        }
        let loaded = loaded.map_err(|error| self.tolerate(error));
        self.loaded.borrow_mut().insert(url, loaded.clone());
        loaded
    }

    /// A missing or broken file only makes the references to it be ignored. A server that is down
    /// or refuses us must fail the pull, or a brief outage would replace a good lock with a poor one.
    fn tolerate(&self, error: PullError) -> String {
        let cause = error.problem.to_string();
        let is_limit = matches!(error.problem, Problem::Limit(_));
        if is_limit || error.is_unreachable() || error.wants_credentials() {
            self.fail(error);
        }
        cause
    }

    /// Counts work and output against the limit on expansion.
    pub(super) fn spend(&self, bytes: usize) {
        if let Err(limit) = self.expansion.spend(bytes) {
            self.fail(Problem::from(limit).at(&self.root.name));
        }
    }

    /// Ends the pull with this error, unless there is an earlier one.
    pub(super) fn fail(&self, error: PullError) {
        self.failure.get_or_init(|| error);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Names the operation that the following warnings are about.
    pub(super) fn enter(&self, operation: Option<&str>) {
        self.warnings.borrow_mut().operation = operation.map(str::to_owned);
    }

    pub(super) fn warn(&self, node: Node<'_>, message: impl AsRef<str>) {
        self.warnings.borrow_mut().add(node, message.as_ref());
    }

    /// Whether to apply a rule that would change the current operation's Rust signature. Ask this
    /// last, since a no tells the user that an upgrade is on offer.
    pub(super) fn follows(&self, rule: Rule) -> bool {
        let tool = &self.warnings.borrow().operation;
        self.upgrade.borrow_mut().follows(self.edition, rule, tool.as_deref())
    }

    pub(super) fn finish(self) -> Result<(Vec<Warning>, Upgrade), PullError> {
        if let Some(failure) = self.failure.into_inner() {
            return Err(failure);
        }
        let others = self.arena.iter().filter_map(|slot| slot.get().map(Box::as_ref));
        Ok((self.warnings.into_inner().locate(self.root, others), self.upgrade.into_inner()))
    }
}

/// Evaluates a JSON pointer as it is written in a URL's fragment.
fn at_pointer<'d>(root: Node<'d>, fragment: &str) -> Option<Node<'d>> {
    if fragment.is_empty() || fragment == "/" {
        return Some(root);
    }
    fragment.strip_prefix('/')?.split('/').try_fold(root, |node, step| {
        if !step.contains(['%', '~']) {
            return node.step(step);
        }
        let unescape = |step: &str| step.replace("~1", "/").replace("~0", "~");
        let decoded = percent_decode_str(step).decode_utf8_lossy();
        node.step(&unescape(&decoded)).or_else(|| node.step(&unescape(step)))
    })
}

fn shown_reference(reference: &str) -> String {
    let (address, fragment) = reference.split_at(reference.find('#').unwrap_or(reference.len()));
    match Url::parse(address) {
        Ok(url) => super::fetch::without_secrets(&url) + fragment,
        Err(_) => address.split('?').next().unwrap_or_default().to_owned() + fragment,
    }
}
