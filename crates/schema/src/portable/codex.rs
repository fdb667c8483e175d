//! How Codex measures a schema. It drops the keywords that it does not know and fills in what it
//! misses, so its figure can lie on either side of ours. Checked against Codex 0.177.

use serde_json::{Map, Value, json};

use super::draft::{Json, Object};
use super::size;

/// The keywords that suggest a type where none is stated.
const IMPLIED_TYPES: [(&str, &[&str]); 4] = [
    ("object", &["properties", "required", "additionalProperties"]),
    ("array", &["items", "prefixItems"]),
    ("string", &["enum", "const", "format"]),
    ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
];

/// The bytes that Codex holds against its limit, past which it removes every description.
/// Unlike Codex, this also counts definitions that nothing refers to.
pub fn size_in_codex(schema: &Map<String, Value>) -> usize {
    size(&rewrite(schema))
}

/// A quick bound on what Codex adds to a schema of ours: a type or fields, to an object without them.
pub(super) fn most_added(node: &Object) -> usize {
    fn within(json: &Json) -> usize {
        match json {
            Json::Object(node) => most_added(node),
            Json::List(items) => items.iter().map(within).sum(),
            _ => 0,
        }
    }
    let is_unfinished = match node.get("type") {
        Some(kind) => *kind == "object".into() && !node.has("properties"),
        None => IMPLIED_TYPES[0].1.iter().any(|keyword| node.has(keyword)),
    };
    let own = if is_unfinished { r#""type":"object","properties":{},"#.len() } else { 0 };
    own + node.values().map(within).sum::<usize>()
}

fn rewrite(schema: &Map<String, Value>) -> Map<String, Value> {
    let has = |keys: &[&str]| keys.iter().any(|key| schema.contains_key(*key));
    let mut kept = Map::new();
    if !has(&["type", "$ref", "anyOf", "oneOf", "allOf"]) {
        let Some((kind, _)) = IMPLIED_TYPES.iter().find(|(_, keys)| has(keys)) else { return kept };
        kept.insert("type".into(), json!(kind));
    }
    for (key, value) in schema {
        let (key, value) = match (key.as_str(), value) {
            ("const", _) => ("enum", json!([value])),
            (key @ ("properties" | "$defs" | "definitions"), Value::Object(named)) => {
                (key, named.iter().map(|(name, it)| (name.clone(), inner(it))).collect())
            }
            (key @ "additionalProperties", Value::Bool(_)) => (key, value.clone()),
            (key @ ("additionalProperties" | "items" | "anyOf" | "oneOf" | "allOf"), _) => {
                (key, inner(value))
            }
            (key @ ("$ref" | "type" | "description" | "enum" | "minItems" | "required"), _) => {
                (key, value.clone())
            }
            _ => continue,
        };
        kept.insert(key.to_owned(), value);
    }
    let stated = kept.get("type").cloned().unwrap_or_default();
    let is = |kind: &str| {
        stated == kind || stated.as_array().is_some_and(|it| it.contains(&json!(kind)))
    };
    if is("object") {
        kept.entry("properties").or_insert_with(|| json!({}));
    }
    if is("array") {
        kept.entry("items").or_insert_with(|| json!({"type": "string"}));
    }
    kept
}

fn inner(value: &Value) -> Value {
    match value {
        Value::Object(schema) => rewrite(schema).into(),
        Value::Array(schemas) => schemas.iter().map(inner).collect(),
        _ => json!({"type": "string"}),
    }
}
