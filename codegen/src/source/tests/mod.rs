//! Descriptions in, catalogs out. Cases are data: YAML, and the part of the lock that it must give.

mod bodies;
mod effects;
mod fetching;
mod limits;
mod operations;
mod routes;
mod schemas;

use serde_json::Value;

use super::limits::Budget;
use super::{Document, Pulled, lower_text};

fn yaml(text: &str) -> Value {
    Document::parse(format!("---\n{text}").as_bytes(), None, "a test", &Budget::default())
        .unwrap()
        .value
}

fn lock(pulled: &Pulled) -> Value {
    serde_json::from_str(&pulled.catalog.to_lock().unwrap()).unwrap()
}

/// Checks the lock at each pointer, and that the warnings are those that contain these texts.
#[track_caller]
fn check(description: &str, expected: &[(&str, &str)], warnings: &[&str]) {
    let pulled = lower_text(description).unwrap_or_else(|error| panic!("{description}\n{error}"));
    let lock = lock(&pulled);
    for (pointer, value) in expected {
        let found = lock.pointer(pointer).unwrap_or(&Value::Null);
        assert!(*found == yaml(value), "{description}\nat {pointer}: {found}\nwanted {value}");
    }
    let found: Vec<String> = pulled.warnings.iter().map(ToString::to_string).collect();
    let matches = found.len() == warnings.len()
        && found.iter().zip(warnings).all(|(found, wanted)| found.contains(wanted));
    assert!(matches, "{description}\nwarned {found:#?}\nwanted {warnings:?}");
}

/// A description of one operation with this body. `@A!` is short for a reference to the schema `A`.
fn with_schemas(version: &str, body: &str, schemas: &str) -> String {
    let body = format!("{{content: {{application/json: {{schema: {body}}}}}}}");
    format!(
        "openapi: {version}\npaths: {{/a: {{post: {{operationId: a, requestBody: {body}}}}}}}\n\
         components: {{schemas: {schemas}}}"
    )
    .replace('@', "$ref: \"#/components/schemas/")
    .replace('!', "\"")
}
