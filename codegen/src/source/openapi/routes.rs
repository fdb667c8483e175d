//! Finds the operations among a description's paths.

use std::collections::HashSet;

use super::template::Template;
use crate::source::documents::{Documents, MAX_CHAIN};
use crate::source::limits::{Limit, MAX_OPERATIONS};
use crate::source::site::Site;

const METHODS: [&str; 9] =
    ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
const ITEM_KEYS: [&str; 6] =
    ["$ref", "summary", "description", "servers", "parameters", "additionalOperations"];

pub(super) struct Route<'d> {
    pub(super) method: String,
    pub(super) template: Template,
    pub(super) operation: Site<'d>,
    /// The path item that holds the operation.
    pub(super) item: Site<'d>,
    /// The path item under `paths` and those that it refers to, nearest first.
    pub(super) items: Vec<Site<'d>>,
}

impl Route<'_> {
    pub(super) fn address(&self) -> String {
        format!("{} {}", self.method, self.template.path)
    }
}

pub(super) fn find<'d>(documents: &Documents<'d>) -> Result<Vec<Route<'d>>, Limit> {
    let root = documents.root();
    // Azure keeps routes that differ only in their query under the second key.
    let maps =
        ["paths", "x-ms-paths"].into_iter().filter_map(|key| documents.resolve(root.get(key)?));
    let mut routes = Vec::new();
    for (path, item) in maps.flat_map(Site::members).filter(|(path, _)| !path.starts_with("x-")) {
        add_routes(documents, path, item, &mut routes);
        if routes.len() > MAX_OPERATIONS {
            return Err(Limit::Operations);
        }
        if documents.has_failed() {
            break;
        }
    }
    if routes.is_empty() {
        documents.warn(root, "the description has no operations under `paths`");
    }
    Ok(routes)
}

fn add_routes<'d>(
    documents: &Documents<'d>,
    path: &str,
    item: Site<'d>,
    routes: &mut Vec<Route<'d>>,
) {
    let mut seen = HashSet::new();
    let chain =
        std::iter::successors(Some(item), |&item| documents.follow(item, item.str("$ref")?));
    let items: Vec<Site> =
        chain.take_while(|item| seen.insert(item.id())).take(MAX_CHAIN).collect();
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
    operation: Site<'d>,
    items: &[Site<'d>],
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

fn operations<'d>(documents: &Documents<'d>, item: Site<'d>) -> Vec<(String, Site<'d>)> {
    let mut found = Vec::new();
    for (key, site) in item.members() {
        documents.spend(key.len());
        if METHODS.iter().any(|method| method.eq_ignore_ascii_case(key)) {
            found.push((key.to_ascii_uppercase(), site));
        } else if !ITEM_KEYS.contains(&key) && !key.starts_with("x-") {
            documents.warn(site, format!("`{key}` is not a method that a path can have; left out"));
        }
    }
    for (method, site) in item.map("additionalOperations") {
        if is_token(method) {
            found.push((method.to_owned(), site));
        } else {
            documents.warn(site, format!("`{method}` is not an HTTP method; left out"));
        }
    }
    found
}

/// Whether HTTP allows this as a method or as a header's name.
pub(super) fn is_token(text: &str) -> bool {
    !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}
