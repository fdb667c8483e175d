//! The flat schemas that a client can show its user as a form.

use serde_json::{Map, Value, json};

const TEXT_FORMATS: [&str; 4] = ["date", "date-time", "email", "uri"];

/// The form for an object whose schema has no references, or the name of a field that fits none.
///
/// Constraints that a form cannot state, such as `pattern`, are left to the check of the answer.
pub fn form(object: &Value) -> Result<Value, &str> {
    let mut fields = Map::new();
    for (name, schema) in object["properties"].as_object().into_iter().flatten() {
        fields.insert(name.clone(), field(schema).ok_or(name.as_str())?);
    }
    let mut form = json!({"type": "object", "properties": fields});
    copy(object, &["required"], &mut form);
    Ok(form)
}

fn field(schema: &Value) -> Option<Value> {
    let value = without_null(schema);
    let mut field = match (choices(value), type_of(value)) {
        (Some(choices), _) => selection(choices, "oneOf"),
        _ if value.get("enum").or(value.get("const")).is_some() => return None,
        (_, Some("array")) => {
            let mut list =
                json!({"type": "array", "items": selection(choices(&value["items"])?, "anyOf")});
            copy(value, &["minItems", "maxItems"], &mut list);
            list
        }
        (_, Some(kind @ ("string" | "number" | "integer" | "boolean"))) => {
            let mut plain = json!({"type": kind});
            copy(value, &["minLength", "maxLength", "minimum", "maximum"], &mut plain);
            if TEXT_FORMATS.iter().any(|format| value["format"] == *format) {
                copy(value, &["format"], &mut plain);
            }
            plain
        }
        _ => return None,
    };
    [value, schema]
        .iter()
        .for_each(|it| copy(it, &["title", "description", "default"], &mut field));
    Some(field)
}

/// In a form, an optional field is left empty and is never null.
fn without_null(schema: &Value) -> &Value {
    match schema["anyOf"].as_array().map(Vec::as_slice) {
        Some([value, null]) if null["type"] == "null" => value,
        _ => schema,
    }
}

fn type_of(schema: &Value) -> Option<&str> {
    match schema["type"].as_array().map(Vec::as_slice) {
        Some([kind, null]) if null == "null" => kind.as_str(),
        _ => schema["type"].as_str(),
    }
}

/// A text that may be chosen, and what the user is shown in its place.
type Choice<'a> = (&'a str, Option<&'a str>);

fn choices(schema: &Value) -> Option<Vec<Choice<'_>>> {
    if let Some(alternatives) = schema["oneOf"].as_array() {
        let nested: Option<Vec<_>> = alternatives.iter().map(choices).collect();
        return nested.map(|nested| nested.concat());
    }
    if let Some(text) = schema["const"].as_str() {
        return Some(vec![(text, schema["title"].as_str().or(schema["description"].as_str()))]);
    }
    let values = schema["enum"].as_array()?.iter().filter(|value| !value.is_null());
    values.map(|value| Some((value.as_str()?, None))).collect()
}

/// Choices with titles stand under `keyword`.
fn selection(choices: Vec<Choice<'_>>, keyword: &str) -> Value {
    if choices.iter().all(|(_, title)| title.is_none()) {
        return json!({"type": "string", "enum": Vec::from_iter(choices.iter().map(|it| it.0))});
    }
    let titled =
        |&(text, title): &Choice<'_>| json!({"const": text, "title": title.unwrap_or(text)});
    json!({"type": "string", keyword: Vec::from_iter(choices.iter().map(titled))})
}

fn copy(from: &Value, keywords: &[&str], to: &mut Value) {
    for &keyword in keywords.iter().filter(|keyword| !from[keyword].is_null()) {
        to[keyword] = from[keyword].clone();
    }
}
