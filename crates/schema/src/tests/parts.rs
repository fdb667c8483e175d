use serde_json::{Value, json};

use super::{Schema, document, with_body};
use crate::Document;

fn issues() -> Document {
    let user = Schema::reference("User");
    let issue = json!({"type": "object", "required": ["token"], "properties": {
        "id": {"type": "integer"},
        "token": {"type": "string"},
        "user": user,
        "watchers": {"type": "array", "items": user},
        "a.b": {"properties": {"c": {"const": 1}, "d": true}},
        "labels": {"additionalProperties": {"properties": {"colour": {"type": "string"}}}},
        "password": {"writeOnly": true},
    }});
    let user =
        json!({"type": "object", "properties": {"login": true, "token": true, "boss": user}});
    document(json!({"type": "array", "items": issue}), json!({ "User": user }))
}

fn names(result: &Document, room: usize) -> String {
    result.as_result().field_names(room).unwrap()
}

#[test]
fn fields_are_named_as_deep_as_there_is_room() {
    let all = "id,token,{user,watchers}.{login,token,boss.*},a.b.{c,d},labels";
    assert_eq!(names(&issues(), 70), all);
    assert_eq!(names(&issues(), 40), "id,token,user.*,watchers.*,a.b.*,labels");
    assert_eq!(names(&issues(), 30), "id,token,user.* and 3 more");
    for room in 0..200 {
        assert!(issues().as_result().field_names(room).is_none_or(|names| names.len() <= room));
    }
}

#[test]
fn a_mask_hides_its_key_everywhere_and_its_path_only_there() {
    assert!(!issues().masked("token").standalone().to_string().contains("token"));
    let has = |mask, path| issues().masked(mask).as_result().at(path).is_ok();
    for mask in ["user.login", "result.user.login"] {
        assert!(!has(mask, "user.login"), "{mask}");
        assert!(has(mask, "watchers.login") && has(mask, "user.boss.login"), "{mask}");
    }
    assert!(!has("a.b.c", "a.b.c") && has("a.b.c", "a.b.d") && !has("a.b", "a.b"));
}

#[test]
fn a_path_passes_arrays_maps_and_names_with_dots() {
    let issues = issues();
    let at = |path| {
        let schema = issues.as_result().at(path)?.schema(500, 500, &str::to_owned);
        Ok::<_, String>(Value::from(schema.unwrap().shown))
    };
    assert_eq!(at("a.b.c"), Ok(json!({"type": "integer", "enum": [1]})));
    assert_eq!(at("labels.bug.colour"), Ok(json!({"type": "string"})));
    assert!(at("watchers.boss.boss").unwrap()["properties"]["login"].is_object());
    assert_eq!(
        at("user.name").unwrap_err(),
        "there is no field `name` (known there: login, token, boss)"
    );
    assert!(at("password").is_err());
}

#[test]
fn a_brief_schema_types_what_is_required_and_names_the_rest() {
    let body = json!({"type": "object", "required": ["title"], "properties": {
        "title": {"type": "string", "description": "Its title."},
        "kind": {"const": "bug"},
        "labels": {"type": "array"},
    }});
    let tool = with_body(body, json!({})).with_argument("page", json!({"type": "integer"}));
    assert_eq!(
        Value::from(tool.as_arguments(Default::default()).brief_schema()),
        json!({"type": "object", "required": ["body"], "description": "Optional: page.", "properties": {"body": {
            "type": "object", "required": ["title"], "description": "Optional: labels.",
            "properties": {"title": {"type": "string"}, "kind": {"type": "string", "enum": ["bug"]}},
        }}})
    );
}
