//! Finds the operations among a description's paths.

use std::collections::HashSet;

use super::template::Template;
use super::unserved;
use crate::source::documents::{Documents, MAX_CHAIN};
use crate::source::limits::{Limit, MAX_OPERATIONS};
use crate::source::node::Node;

/// Azure keeps routes that differ only in their query under the second key.
pub(super) const PATH_KEYS: [&str; 2] = ["paths", "x-ms-paths"];
const METHODS: [&str; 9] =
    ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
const ITEM_KEYS: [&str; 6] =
    ["$ref", "summary", "description", "servers", "parameters", "additionalOperations"];

pub(super) struct Route<'d> {
    pub(super) method: String,
    pub(super) template: Template,
    pub(super) operation: Node<'d>,
    /// The path item that holds the operation.
    pub(super) item: Node<'d>,
    /// The path item under `paths` and those that it refers to, nearest first.
    pub(super) items: Vec<Node<'d>>,
}

impl<'d> Route<'d> {
    /// The objects whose settings apply to the operation, the most specific first.
    pub(super) fn owners(&self) -> impl DoubleEndedIterator<Item = Node<'d>> {
        [self.operation].into_iter().chain(self.items.iter().copied())
    }

    /// Whether this status is among its replies.
    pub(super) fn answers(&self, status: &str) -> bool {
        self.operation.get("responses").is_some_and(|all| all.has(status))
    }

    pub(super) fn address(&self) -> String {
        format!("{} {}", self.method, self.template.path)
    }
}

pub(super) fn find<'d>(documents: &Documents<'d>) -> Result<Vec<Route<'d>>, Limit> {
    let root = documents.root();
    let maps = PATH_KEYS.into_iter().filter_map(|key| documents.resolve(root.get(key)?));
    let mut routes = Vec::new();
    for (path, item) in maps.flat_map(|map| entries(documents, map)) {
        if path.starts_with("x-") {
            unserved::warn_of_extension(documents, path, item);
            continue;
        }
        add_routes(documents, path, item, &mut routes);
        if routes.len() > MAX_OPERATIONS {
            return Err(Limit::Operations);
        }
        if documents.has_failed() {
            break;
        }
    }
    unserved::warn_of_other_sections(documents);
    if routes.is_empty() {
        documents.warn(root, "the description has no operations under `paths`");
    }
    Ok(routes)
}

fn add_routes<'d>(
    documents: &Documents<'d>,
    path: &str,
    item: Node<'d>,
    routes: &mut Vec<Route<'d>>,
) {
    let mut seen = HashSet::new();
    let chain =
        std::iter::successors(Some(item), |&item| documents.follow(item, item.str("$ref")?));
    let items: Vec<Node> =
        chain.take_while(|item| seen.insert(item.id())).take(MAX_CHAIN).collect();
    if let Some(&last) = items.last().filter(|it| items.len() == MAX_CHAIN && it.has("$ref")) {
        documents.warn(last, "the references here go on too long; the rest is left out");
    }
    let mut methods = HashSet::new();
    for &item in &items {
        if !item.value.is_object() && !item.value.is_null() {
            documents.warn(item, "this is not a path item, and is left out");
        }
        for (method, operation) in operations(documents, item) {
            let Some(operation) = documents.resolve(operation) else { continue };
            if !operation.value.is_object() {
                documents.warn(operation, "this is not an operation, and is left out");
            } else if methods.insert(method.clone()) {
                let id = operation.str("operationId").unwrap_or_default();
                documents.spend(4 * (path.len() + id.len()) + size_of_val(items.as_slice()));
                let template = template(documents, path, operation, &items);
                routes.push(Route { method, template, operation, item, items: items.clone() });
            } else {
                documents.warn(operation, format!("`{path}` has a {method} already; left out"));
            }
            if documents.has_failed() {
                return;
            }
        }
    }
}

fn template<'d>(
    documents: &Documents<'d>,
    path: &str,
    operation: Node<'d>,
    items: &[Node<'d>],
) -> Template {
    let mut template = Template::parse(path);
    if path.contains("/:") {
        let declared = items.iter().chain([&operation]).flat_map(|owner| owner.list("parameters"));
        for parameter in declared.filter_map(|parameter| documents.resolve(parameter)) {
            documents.spend(path.len());
            if let (Some("path"), Some(name)) = (parameter.str("in"), parameter.str("name")) {
                template.adopt(name);
            }
        }
    }
    template
}

fn operations<'d>(documents: &Documents<'d>, item: Node<'d>) -> Vec<(String, Node<'d>)> {
    let mut found = Vec::new();
    for (key, node) in item.members() {
        documents.spend(key.len());
        if is_method(key) {
            found.push((key.to_ascii_uppercase(), node));
        } else if key.starts_with("x-") {
            unserved::warn_of_extension(documents, key, node);
        } else if !ITEM_KEYS.contains(&key) {
            documents.warn(node, format!("`{key}` is not a method that a path can have; left out"));
        }
    }
    let additional = item.get("additionalOperations").into_iter();
    for (method, node) in additional.flat_map(|map| entries(documents, map)) {
        if is_token(method) {
            found.push((method.to_owned(), node));
        } else {
            documents.warn(node, format!("`{method}` is not an HTTP method; left out"));
        }
    }
    found
}

/// The members of what should be a map of paths or of operations.
fn entries<'d>(
    documents: &Documents<'d>,
    map: Node<'d>,
) -> impl Iterator<Item = (&'d str, Node<'d>)> + use<'d> {
    if !map.value.is_object() && !map.value.is_null() {
        documents.warn(map, "this is not an object, so any routes in it are left out");
    }
    map.members()
}

pub(super) fn is_method(key: &str) -> bool {
    METHODS.iter().any(|method| method.eq_ignore_ascii_case(key))
}

/// Whether HTTP allows this as a method or as a header's name.
pub(super) fn is_token(text: &str) -> bool {
    !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}
