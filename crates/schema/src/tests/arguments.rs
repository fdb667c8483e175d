use std::time::Duration;

use serde_json::{Value, json};

use super::{Schema, Validator, document, object, prepare, with_body};

/// Compares texts, so that the order of keys and the spelling of numbers count.
#[track_caller]
fn coerces(schema: Value, given: Value, sent: Value) {
    let prepared = prepare(&with_body(schema, json!({})), json!({ "body": given })).unwrap();
    assert_eq!(prepared["body"].to_string(), sent.to_string());
}

#[track_caller]
fn refuses(schema: Value, given: Value, issues: &[&str]) {
    assert_eq!(
        prepare(&with_body(schema, json!({})), json!({ "body": given })).unwrap_err(),
        issues
    );
}

fn pets() -> Value {
    let pet = |kind: &str, field: &str| {
        json!({"type": "object", "required": ["kind"], "properties": {
            "kind": {"type": "string", "enum": [kind]},
            field: {"type": "integer"},
            "name": {"type": "string"},
        }})
    };
    json!({"anyOf": [pet("cat", "lives"), pet("dog", "tricks"), {"type": "null"}]})
}

#[test]
fn the_examples_in_the_manual_hold() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/arguments.md");
    let page = std::fs::read_to_string(page).unwrap();
    let schema = page.split("```").nth(1).unwrap().trim_start_matches("json");
    let tool = document(serde_json::from_str(schema).unwrap(), json!({}));
    let rows: Vec<_> = page.lines().filter(|line| line.starts_with("| `{")).collect();
    assert_eq!(rows.len(), 6);
    for row in rows {
        let cells: Vec<_> =
            row.split('|').map(|cell| cell.trim().trim_matches('`').trim()).collect();
        let outcome = prepare(&tool, serde_json::from_str(cells[1]).unwrap());
        assert_eq!(
            outcome.map_or_else(|issues| issues.concat(), |sent| sent.to_string()),
            cells[2]
        );
    }
}

#[test]
fn null_means_omitted_only_on_an_optional_field_that_does_not_allow_it() {
    let schema = json!({"type": "array", "items": {
        "type": "object",
        "properties": {"a/b": {"type": "integer", "default": 1}, "n": {"type": ["string", "null"]}, "r": {"type": "integer"}},
        "required": ["r"],
    }});
    coerces(
        schema.clone(),
        json!([{"a/b": null, "r": 1, "n": null, "free": null}]),
        json!([{"r": 1, "n": null, "free": null}]),
    );
    refuses(schema, json!([{"r": null}]), &["body[0].r: expected an integer, got null"]);
    let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
    refuses(map, json!({"a b": null}), &[r#"body["a b"]: expected a string, got null"#]);
}

#[test]
fn json_in_a_string_is_decoded_layer_by_layer() {
    let schema = json!({"type": "object", "properties": {
        "rows": {"type": "array", "items": {"type": "integer"}},
        "on": {"type": "boolean"},
        "gone": {"type": "number"},
    }});
    let given = json!({"rows": r#"["9007199254740993", 2.0]"#, "gone": "null", "on": "true"});
    coerces(
        schema,
        given.to_string().into(),
        json!({"rows": [9_007_199_254_740_993_u64, 2], "on": true}),
    );
    coerces(
        json!({"anyOf": [{"type": "integer"}, {"type": "string", "enum": [""]}]}),
        json!("5"),
        json!(5),
    );
}

#[test]
fn a_string_stays_one_wherever_strings_are_allowed() {
    for schema in [json!({}), json!({"type": ["integer", "string"]}), json!({"enum": [1, "1"]})] {
        let schema = json!({"type": "array", "prefixItems": [schema, {"type": "integer"}]});
        coerces(schema, json!(["1", "1"]), json!(["1", 1]));
    }
    let short = json!({"anyOf": [{"type": "integer"}, {"type": "string", "maxLength": 2}]});
    refuses(short, json!("123"), &["body: must have at most 2 characters, not 3"]);
    refuses(json!({"enum": ["a"]}), json!("null"), &[r#"body: expected "a", got "null""#]);
}

#[test]
fn a_whole_float_becomes_an_integer_only_where_one_is_wanted() {
    let schema =
        json!({"prefixItems": [{"type": "integer"}, {"enum": [3]}, {"type": "number"}, {}]});
    coerces(schema, json!([3.0, 3.0, 3.0, 3.0]), json!([3, 3, 3.0, 3.0]));
    refuses(
        json!({"type": "integer"}),
        json!("1.23456789012345678901234567e26"),
        &["body: cannot be read exactly: write an integer of at most 64 bits in plain digits"],
    );
}

#[test]
fn numbers_are_compared_exactly() {
    coerces(json!({"multipleOf": 0.01}), json!(19.99), json!(19.99));
    refuses(json!({"multipleOf": 0.01}), json!(19.999), &["body: must be a multiple of 0.01"]);
    let limit = json!({"maximum": 9_007_199_254_740_992_u64});
    refuses(limit, json!(9_007_199_254_740_993_u64), &["body: must be at most 9007199254740992"]);
}

#[test]
fn a_union_is_coerced_as_the_alternative_that_needs_the_fewest_edits() {
    coerces(
        pets(),
        json!({"name": null, "tricks": "2", "kind": "dog"}),
        json!({"tricks": 2, "kind": "dog"}),
    );
    let with = |a: Value| json!({"properties": {"a": a, "b": {"type": "string"}}});
    let schema = json!({"anyOf": [with(json!({"type": "string"})), with(json!({"type": "null"}))]});
    coerces(schema, json!({"a": null, "b": null}), json!({"a": null}));
}

#[test]
fn a_union_explains_what_was_probably_meant() {
    refuses(pets(), json!(3), &["body: expected an object or null, got 3"]);
    refuses(
        pets(),
        json!({"kind": "dog", "name": null, "tricks": []}),
        &["body.tricks: expected an integer, got an array"],
    );
    refuses(
        pets(),
        json!({"kind": "Dog"}),
        &[r#"body.kind: expected one of "cat", "dog", got "Dog" (the nearest is "dog")"#],
    );
    refuses(
        pets(),
        json!({"tricks": 1}),
        &["body.kind: is required (in the closest of several alternatives)"],
    );
}

#[test]
fn an_unknown_argument_is_refused_with_the_nearest_name() {
    let tool =
        document(json!({"type": "object", "properties": {"per_page": {}, "owner": {}}}), json!({}));
    assert_eq!(
        prepare(&tool, json!({"perPage": 1, "zzz": 2})).unwrap_err(),
        [
            "perPage: unknown argument (the nearest is `per_page`)",
            "zzz: unknown argument (known: owner, per_page)"
        ]
    );
}

#[test]
fn arguments_may_come_from_references_and_alternatives_or_be_free() {
    let composed = json!({
        "$ref": "#/$defs/A%20B",
        "oneOf": [{"properties": {"b": {}}, "required": ["b"]}, {"required": ["c"]}],
        "$defs": {"A B": {"properties": {"a": {"$ref": "#"}}}},
    });
    for schema in [composed, json!(true), json!({"type": "object", "additionalProperties": true})] {
        let arguments = json!({"a": {"c": 1}, "b": 2});
        assert_eq!(prepare(&document(schema, json!({})), arguments.clone()), Ok(arguments));
    }
}

#[test]
fn issues_are_few_and_never_repeat_a_long_value() {
    let tool = with_body(json!({"type": "array", "items": {"type": "object"}}), json!({}));
    let issues =
        prepare(&tool, json!({"body": vec![format!("{{{}", "s".repeat(99)); 500]})).unwrap_err();
    assert_eq!(issues.len(), 10);
    assert_eq!(
        issues[9],
        "body[9]: expected an object, got a string of 100 characters, which is not valid JSON \
         (key must be a string at line 1 column 2)"
    );
}

#[test]
fn patterns_are_ecma_and_formats_reject_nothing() {
    for (pattern, text) in [
        ("^(?!old-)[a-z-]+$", "new-a"),
        (r"^([a-z])\1$", "aa"),
        (r"^\p{L}+$", "Äp"),
        (r"^a\:\d$", "a:1"),
        ("(", "x"),
    ] {
        coerces(json!({"pattern": pattern, "format": "uuid"}), json!(text), json!(text));
    }
    refuses(json!({"pattern": r"^\d$"}), json!("٣"), &[r"body: must match the pattern ^\d$"]);
}

/// Each of these would take 2^60 steps or more if a value met the same schema afresh every time.
#[test]
fn recursive_unions_and_intersections_end() {
    let link = |tag: &str| {
        json!({"type": "object", "required": ["next"], "properties": {
            "next": Schema::reference("Chain"), "n": {"type": "integer"}, "tag": {"enum": [tag]},
        }})
    };
    let chain = |end: Value, n: Value| {
        (0..60).fold(end, |next, _| json!({"next": next, "n": n, "tag": "c"}))
    };
    let union = json!({"anyOf": [link("a"), link("b"), link("c"), {"type": "boolean"}]});
    let both = json!({"anyOf": [{"allOf": [link("c"), link("c")]}, {"type": "boolean"}]});
    for definition in [union, both] {
        let tool = with_body(Schema::reference("Chain"), json!({ "Chain": definition }));
        let coerced = prepare(&tool, json!({"body": chain(json!(true), json!("1"))}));
        assert_eq!(coerced.unwrap()["body"], chain(json!(true), json!(1)));
        let issues = prepare(&tool, json!({"body": chain(json!(7), json!(1))})).unwrap_err();
        assert_eq!(
            issues,
            [format!("body{}: expected an object or a boolean, got 7", ".next".repeat(60))]
        );
    }
}

#[test]
fn a_schema_that_only_refers_to_itself_ends() {
    let own = Schema::reference("A");
    let tool = with_body(own.clone(), json!({"A": {"anyOf": [own, own, {"type": "string"}]}}));
    assert!(prepare(&tool, json!({"body": "a"})).is_ok());
    assert!(prepare(&tool, json!({"body": 1})).is_err());
    let issues = prepare(&document(json!({"$ref": "#"}), json!({})), json!({})).unwrap_err();
    assert_eq!(issues, [": cannot be checked, because its schema refers to itself without end"]);
}

#[test]
fn nesting_is_limited_also_inside_strings() {
    let deep = (0..70).fold(json!(1), |inner, _| json!([inner]));
    for given in [deep.to_string().into(), deep] {
        refuses(json!({"type": "array"}), given, &[": They nest deeper than 64 levels"]);
    }
}

#[test]
fn a_reference_to_elsewhere_is_the_fault_of_the_tool() {
    let remote = json!({"$ref": "other.json#/A"});
    assert!(Validator::new(&with_body(remote.clone(), json!({}))).is_err());
    let validator =
        Validator::new(&with_body(Schema::reference("A"), json!({ "A": remote }))).unwrap();
    let error = validator.prepare(&mut object(json!({"body": 1})), Duration::MAX).unwrap_err();
    assert_eq!(error.code(), mcpgen_core::ErrorCode::Internal);
}
