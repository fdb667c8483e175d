//! A tool's arguments, as lines for a person to read.

use serde_json::{Map, Value};

const INDENT: &str = "  ";

/// Listed schemas have no references, except one that a tool lists as it was derived.
pub(super) fn outline(schema: &Map<String, Value>) -> String {
    let mut lines = Vec::new();
    inside(&schema.clone().into(), 1, &mut lines);
    match lines.is_empty() {
        true => "It takes no arguments.".to_owned(),
        false => format!("Arguments:\n{}", lines.join("\n")),
    }
}

/// The lines for what a value holds: its fields, or those of its items or its alternatives.
fn inside(schema: &Value, depth: usize, lines: &mut Vec<String>) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = list(&schema["required"]).iter().any(|required| required == name);
        entry(name, field, is_required, depth, lines);
    }
    if schema["additionalProperties"].is_object() {
        entry("(any other key)", &schema["additionalProperties"], false, depth, lines);
    }
    if schema["items"].is_object() {
        inside(&schema["items"], depth, lines);
    }
    let has_more = |it: &&Value| ["properties", "items"].iter().any(|key| it.get(key).is_some());
    for (alternative, number) in alternatives(schema).iter().filter(has_more).zip(1..) {
        entry(&format!("(form {number})"), alternative, false, depth, lines);
    }
}

fn entry(name: &str, schema: &Value, is_required: bool, depth: usize, lines: &mut Vec<String>) {
    let (indent, required) = (INDENT.repeat(depth), if is_required { ", required" } else { "" });
    lines.push(format!("{indent}{name}: {}{required}", kind(schema)));
    let description = schema["description"].as_str().unwrap_or_default().lines();
    let description = description.filter(|line| !line.trim().is_empty());
    lines.extend(description.map(|line| format!("{indent}{INDENT}{INDENT}{line}")));
    inside(schema, depth + 1, lines);
}

fn kind(schema: &Value) -> String {
    let any_of = |mut kinds: Vec<String>| {
        kinds.dedup();
        kinds.join(" | ")
    };
    match (&schema["enum"], alternatives(schema), &schema["type"]) {
        (Value::Array(values), ..) => any_of(values.iter().map(Value::to_string).collect()),
        (_, alternatives @ [_, ..], _) => any_of(alternatives.iter().map(kind).collect()),
        (.., Value::String(name)) if name == "array" => {
            format!("array of {}", kind(&schema["items"]))
        }
        (.., Value::String(name)) => name.clone(),
        (.., Value::Array(names)) => {
            any_of(names.iter().filter_map(Value::as_str).map(str::to_owned).collect())
        }
        _ => schema["$ref"].as_str().unwrap_or("any").to_owned(),
    }
}

fn alternatives(schema: &Value) -> &[Value] {
    list(schema.get("anyOf").unwrap_or(&schema["oneOf"]))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
