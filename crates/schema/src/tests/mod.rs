mod arguments;
mod costs;
mod enum_values;
mod laws;
mod listing;
mod long_numbers;
mod parts;
mod typescript;
mod undeclared;

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::Schema;
use serde_json::{Map, Value, json};

use super::{Definitions, Document, ListOptions, Validator, portable};

fn document(root: Value, definitions: Value) -> Document {
    let schemas =
        object(definitions).into_iter().map(|(name, schema)| (name, Schema::new(&schema)));
    Document::new(root, Arc::new(Definitions::new(schemas.collect())))
}

/// The arguments of a tool that takes one, `body`.
fn with_body(schema: Value, definitions: Value) -> Document {
    document(
        json!({"type": "object", "properties": {"body": schema}, "required": ["body"]}),
        definitions,
    )
}

fn object(value: Value) -> Map<String, Value> {
    serde_json::from_value(value).unwrap()
}

/// The prepared arguments, or the issues, each as `path: message`.
fn prepare(document: &Document, arguments: Value) -> Result<Value, Vec<String>> {
    let mut arguments = object(arguments);
    let outcome = Validator::new(document).unwrap().prepare(&mut arguments, Duration::MAX);
    outcome.map(|()| arguments.into()).map_err(|error| {
        let error = json!(error);
        assert_eq!(error["code"], "invalid_arguments", "{error}");
        let text = |issue: &Value, key| issue[key].as_str().unwrap().to_owned();
        let issues = error["issues"].as_array().unwrap().iter();
        issues.map(|issue| format!("{}: {}", text(issue, "path"), text(issue, "message"))).collect()
    })
}

/// The listed schema, once it is seen to be portable.
fn listed(document: &Document) -> Value {
    let schema = Value::from(portable(document, ListOptions::default()));
    assert!(schema.to_string().len() <= 16_384);
    assert!(schema["type"] == "object" && schema["properties"].is_object(), "{schema}");
    assert!(["anyOf", "enum"].iter().all(|keyword| schema.get(keyword).is_none()), "{schema}");
    assert_portable(&schema);
    schema
}

fn assert_portable(node: &Value) {
    assert!(node.is_object(), "{node}");
    assert!(
        ["$ref", "const", "oneOf", "allOf", "not"]
            .iter()
            .all(|keyword| node.get(keyword).is_none()),
        "{node}"
    );
    assert!(!node["type"].is_array(), "{node}");
    assert!(node["type"] != "array" || node["items"].is_object(), "{node}");
    node["properties"].as_object().into_iter().flat_map(Map::values).for_each(assert_portable);
    [&node["anyOf"], &node["prefixItems"]]
        .into_iter()
        .filter_map(Value::as_array)
        .flatten()
        .for_each(assert_portable);
    [&node["items"], &node["additionalProperties"]]
        .into_iter()
        .filter(|child| child.is_object())
        .for_each(assert_portable);
}
