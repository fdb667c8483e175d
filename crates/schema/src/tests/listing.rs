use serde_json::{Map, Value, json};

use super::{ListOptions, Schema, document, listed, object, portable, with_body};
use crate::OutputShape;

fn body(schema: Value, definitions: Value) -> Value {
    listed(&with_body(schema, definitions))["properties"]["body"].take()
}

fn record(count: usize, field: &Value) -> Value {
    let properties: Map<_, _> = (0..count).map(|n| (format!("field_{n}"), field.clone())).collect();
    json!({"type": "object", "properties": properties})
}

#[test]
fn references_are_inlined_and_cycles_cut() {
    let tree = json!({"type": "object", "description": "A tree.", "properties": {
        "children": {"type": "array", "items": Schema::reference("Tree")},
    }});
    let items = json!({"type": "object", "description": "A tree. Recursive: shaped like the enclosing Tree."});
    assert_eq!(
        body(
            json!({"$ref": "#/definitions/Tree", "description": "Ours."}),
            json!({ "Tree": tree })
        ),
        json!({"type": "object", "description": "Ours.", "properties": {"children": {"type": "array", "items": items}}})
    );
}

#[test]
fn a_node_has_one_type_and_repeats_its_facts_in_words() {
    assert_eq!(
        body(
            json!({"type": ["integer", "null"], "minimum": 1, "maximum": 9, "default": 3}),
            json!({})
        ),
        json!({
            "anyOf": [{"type": "integer", "minimum": 1, "maximum": 9}, {"type": "null"}],
            "default": 3,
            "description": "(1 to 9, default 3)",
        })
    );
    assert_eq!(
        body(json!({"oneOf": [{"const": "a"}, {"const": "b"}]}), json!({})),
        json!({"type": "string", "enum": ["a", "b"]})
    );
}

#[test]
fn read_only_fields_are_left_out_and_keywords_as_names_stay() {
    let schema = json!({"type": "object", "additionalProperties": false, "properties": {
        "id": Schema::reference("Id"), "$ref": true, "readOnly": {"type": "array"}, "never": false,
    }});
    assert_eq!(
        body(schema, json!({"Id": {"type": "integer", "readOnly": true}})),
        json!({"type": "object", "properties": {"$ref": {}, "readOnly": {"type": "array", "items": {}}}})
    );
}

#[test]
fn the_path_of_a_file_is_listed_only_where_it_works() {
    let tool = with_body(Schema::file(), json!({}));
    for file_paths in [false, true] {
        let schema = Value::from(portable(&tool, ListOptions { file_paths }));
        assert_eq!(schema.pointer("/properties/body/properties/path").is_some(), file_paths);
    }
}

#[test]
fn a_union_at_the_root_becomes_one_object() {
    let variant = |tag: &str, field: &str| {
        json!({"type": "object", "additionalProperties": false, "required": ["op", field],
               "properties": {"op": {"const": tag}, field: {"type": "string"}}})
    };
    let tool =
        document(json!({"oneOf": [variant("get", "id"), variant("find", "$query")]}), json!({}));
    assert_eq!(
        listed(&tool),
        json!({
            "type": "object",
            "properties": {"op": {"type": "string", "enum": ["get", "find"]}, "id": {"type": "string"}},
            "required": ["op"],
            "description": r#"Give one of these combinations: (op="get", id), (op="find", $query). Further arguments: $query."#,
        })
    );
    assert!(tool.is_object());
    assert!(
        !document(json!({"anyOf": [{"type": "string"}, {"enum": [1]}]}), json!({})).is_object()
    );
}

#[test]
fn prose_goes_before_structure() {
    let field =
        json!({"type": "string", "description": "The first sentence says it all. ".repeat(20)});
    let schema = listed(&with_body(record(20, &field), json!({})));
    assert!(schema.to_string().len() <= 5_000);
    assert!(schema["description"].as_str().unwrap().starts_with("Abridged"));
    let description = &schema["properties"]["body"]["properties"]["field_19"]["description"];
    assert_eq!(description, "The first sentence says it all. ".repeat(5).trim());
}

#[test]
fn a_listed_schema_keeps_within_the_limit_as_codex_measures_it() {
    let field = json!({"type": "object", "description": "Any labels."});
    for fields in 60..100 {
        let schema = object(listed(&with_body(record(fields, &field), json!({}))));
        assert!(crate::size_in_codex(&schema) <= 5_000, "{fields}");
    }
    let given = json!({"properties": {"a": {"type": "object", "title": "A"}, "b": {"const": 1}}});
    let properties =
        json!({"a": {"type": "object", "properties": {}}, "b": {"type": "string", "enum": [1]}});
    let rewritten = json!({"type": "object", "properties": properties});
    assert_eq!(crate::size_in_codex(&object(given)), rewritten.to_string().len());
}

/// Expanded in full, this schema would have 12^30 nodes.
#[test]
fn depth_goes_next_and_names_what_it_hides() {
    let level =
        |n: usize| (format!("L{n}"), record(12, &Schema::reference(&format!("L{}", n + 1))));
    let mut definitions: Map<_, _> = (0..30).map(level).collect();
    definitions.insert("L30".into(), json!({}));
    let schema = body(Schema::reference("L0"), definitions.into());
    assert!(schema.to_string().len() <= 5_000);
    let cut = schema["properties"]["field_11"]["description"].as_str().unwrap();
    assert!(cut.starts_with("Fields: field_0, field_1,"), "{cut}");
}

#[test]
fn a_small_field_stays_whole_beside_one_that_is_cut() {
    let text = json!({"type": "string"});
    let fields = json!({"large": record(400, &text), "small": record(3, &text)});
    let schema = body(json!({"type": "object", "properties": fields}), json!({}));
    assert_eq!(schema["properties"]["small"], fields["small"]);
    assert!(schema["properties"]["large"].get("properties").is_none());
}

#[test]
fn a_cut_keeps_the_fields_that_select_a_variant() {
    let variant = |tag: &str, needed: &str| {
        let mut variant = record(400, &json!({"type": "string"}));
        variant["properties"]["kind"] = json!({ "enum": [tag] });
        variant["required"] = json!(["kind", needed]);
        variant
    };
    let step = json!({"oneOf": [variant("wait", "field_1"), variant("send", "field_2")]});
    let fields = json!({"step": step, "only": variant("one", "field_3")});
    let cut = body(json!({"type": "object", "properties": fields}), json!({}))["properties"].take();
    let kind = |values| json!({"kind": {"type": "string", "enum": values}});
    assert_eq!(cut["step"]["properties"], kind(json!(["wait", "send"])));
    assert_eq!(cut["only"]["properties"], kind(json!(["one"])));
    let said = cut["step"]["description"].as_str().unwrap();
    assert!(
        said.ends_with(r#"Variants: (kind="wait", field_1), (kind="send", field_2)."#),
        "{said}"
    );
}

#[test]
fn an_alternative_that_takes_anything_does_not_hide_the_others() {
    let schema = json!({"anyOf": [record(1, &json!({"type": "string"})), {}]});
    assert_eq!(body(schema.clone(), json!({})), schema);
}

#[test]
fn a_long_enum_gives_way_to_a_sample() {
    let values: Vec<_> = (0..2_000).map(|n| format!("zone-{n}")).collect();
    let schema = body(json!({ "enum": values }), json!({}));
    assert_eq!((&schema["type"], schema.get("enum")), (&json!("string"), None));
    assert!(schema["description"].as_str().unwrap().starts_with(r#"One of: "zone-0", "#));
}

#[test]
fn argument_names_go_last_and_required_ones_stay() {
    let field = json!({"type": "string", "description": "Long. ".repeat(50)});
    let names = |count| {
        let mut root = record(count, &field);
        root["required"] = json!([format!("field_{}", count - 1)]);
        let schema = listed(&document(root.clone(), json!({})));
        assert_eq!(schema["required"], root["required"]);
        schema["properties"].as_object().unwrap().len()
    };
    assert_eq!((names(400), names(1_000)), (400, 1_000));
    assert!((1_000..1_100).contains(&names(5_000)));
}

#[test]
fn a_standalone_schema_carries_the_definitions_it_reaches() {
    let data = Schema::reference("Unused");
    let root = json!({"properties": {"default": Schema::reference("A")}, "default": data});
    let definitions = json!({"A": {"items": Schema::reference("B")}, "B": {"anyOf": [Schema::reference("A")]}, "Unused": {}});
    assert_eq!(
        document(root, definitions).standalone(),
        json!({
            "properties": {"default": {"$ref": "#/$defs/A"}},
            "default": data,
            "$defs": {"A": {"items": {"$ref": "#/$defs/B"}}, "B": {"anyOf": [{"$ref": "#/$defs/A"}]}},
        })
    );
}

#[test]
fn an_output_schema_keeps_types_and_forgives_the_rest() {
    let result = json!({"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
        "id": {"type": "integer", "minimum": 1},
        "state": {"type": "string", "enum": ["open"], "format": "date", "readOnly": true},
        "password": {"type": "string", "writeOnly": true},
    }});
    let shape = OutputShape::new(&document(result, json!({})));
    assert_eq!(shape.schema()["properties"]["state"], json!({"type": ["string", "null"]}));
    assert!(shape.schema()["properties"].get("password").is_none());
    assert!(shape.admits(&json!({"id": null, "state": "new", "added": 1})));
    assert!(shape.admits(&json!({"_mcpgen": {"status": 204}})));
    assert!(!shape.admits(&json!({"id": "t-1"})));
}

#[test]
fn an_output_schema_wraps_what_is_not_an_object() {
    let shape = OutputShape::new(&document(
        json!({"type": "array", "items": {"type": "string"}}),
        json!({}),
    ));
    assert_eq!(shape.schema()["type"], "object");
    assert!(shape.admits(&json!(["a"])) && shape.admits(&json!({"result": ["a"]})));
    assert!(!shape.admits(&json!([1])));
}
