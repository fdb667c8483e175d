//! The operations of a description that become no tools. Each gets a warning.

use super::routes::{PATH_KEYS, Route, is_method};
use crate::source::documents::Documents;
use crate::source::node::Node;

const CALLED_BY_BACKEND: &str = "are calls that the backend makes, and get no tools";

/// Webhooks, and extensions that hold paths of their own.
pub(super) fn warn_of_other_sections(documents: &Documents<'_>) {
    for (key, section) in documents.root().members().filter(|(key, _)| !PATH_KEYS.contains(key)) {
        let is_path = |(path, item): (&str, Node)| path.starts_with('/') && holds_operation(item);
        if matches!(key, "webhooks" | "x-webhooks") && section.members().next().is_some() {
            documents.warn(section, format!("webhooks {CALLED_BY_BACKEND}"));
        } else if key.starts_with('/') && holds_operation(section) || section.members().any(is_path)
        {
            documents
                .warn(section, format!("`{key}` is not under `paths`; its routes are left out"));
        }
    }
}

pub(super) fn warn_of_callbacks(documents: &Documents<'_>, route: &Route<'_>) {
    let callbacks = route.operation.get("callbacks");
    if let Some(callbacks) = callbacks.filter(|all| all.members().next().is_some()) {
        documents.warn(callbacks, format!("callbacks {CALLED_BY_BACKEND}"));
    }
}

/// An extension where a path or a method could stand, such as `x-amazon-apigateway-any-method`.
/// It is known by what it holds. With no method there is no telling a read from a write.
pub(super) fn warn_of_extension(documents: &Documents<'_>, key: &str, node: Node<'_>) {
    if key.ends_with("any-method") || is_operation(node) || holds_operation(node) {
        let id = node.text("operationId").map(|id| format!(" (`{id}`)")).unwrap_or_default();
        let message = format!(
            "the route under `{key}`{id} gets no tool; an overlay can put it under a path and a method"
        );
        documents.warn(node, message);
    }
}

fn is_operation(node: Node<'_>) -> bool {
    ["operationId", "responses", "requestBody"].into_iter().any(|key| node.has(key))
}

fn holds_operation(item: Node<'_>) -> bool {
    item.members().any(|(key, operation)| is_method(key) && operation.value.is_object())
}
