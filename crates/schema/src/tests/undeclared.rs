//! Keys that a schema allows without declaring them.

use super::*;
use crate::Undeclared;

fn review(schema: &Value, definitions: Value, body: Value) -> Undeclared {
    let validator = Validator::new(&with_body(schema.clone(), definitions)).unwrap();
    validator.prepare_and_review(&mut object(json!({"body": body})), Duration::MAX).unwrap()
}

fn near_misses(schema: &Value, body: Value) -> Vec<String> {
    let found = review(schema, json!({"Filter": {"properties": {"any_": {}}}}), body);
    found.near_misses.into_iter().map(|issue| issue.path).collect()
}

#[test]
fn a_near_miss_differs_in_case_separators_number_or_one_letter() {
    let slips = "any:any_ flowRuns:flow_runs flow-run:flow_runs in:$in ID:id id:ids box:boxes \
        policy:policies nmae:name stat:state lables:labels adress:address catagory:category";
    let others = "ticket:flow_runs stage:state line2:line1 address2:address min_age:max_age \
        created_by:created_at ip:id uid:id date:data a:as _:- any_:not_any_ größe:grüße";
    for (pairs, count) in [(slips, 1), (others, 0)] {
        for (a, b) in pairs.split_whitespace().filter_map(|pair| pair.split_once(':')) {
            for (given, declared) in [(a, b), (b, a)] {
                let schema = json!({"properties": {declared: {}}});
                assert_eq!(near_misses(&schema, json!({given: 1})).len(), count, "{given}");
                assert!(near_misses(&schema, json!({given: 1, declared: 1})).is_empty());
            }
        }
    }
}

#[test]
fn a_near_miss_is_found_at_any_depth() {
    let (filter, slip) = (json!({"$ref": "#/definitions/Filter"}), json!({"any": 1}));
    let tagged = |tag, key: &str| json!({"properties": {"kind": {"const": tag}, key: {}}});
    let variants = json!({"oneOf": [tagged("one", "id"), tagged("many", "ids")]});
    for (schema, body, path) in [
        (json!({"items": filter}), json!([{}, slip]), "body[1].any"),
        (json!({"prefixItems": [{}, filter]}), json!([slip, slip]), "body[1].any"),
        (json!({"anyOf": [{"type": "null"}, filter]}), slip.clone(), "body.any"),
        (json!({"allOf": [{"properties": {"b": {}}}, filter]}), slip.clone(), "body.any"),
        (json!({"anyOf": [{"properties": {"b": {}}}, filter]}), slip.clone(), "body.any"),
        (json!({"additionalProperties": filter}), json!({"a": slip}), "body.a.any"),
        (json!({"patternProperties": {"^a": filter}}), json!({"a": slip, "b": slip}), "body.a.any"),
        (json!({"type": "array", "items": filter}), json!(r#"[{"any": 1}]"#), "body[0].any"),
        (variants, json!({"kind": "one", "ids": [1]}), "body.ids"),
    ] {
        assert_eq!(near_misses(&schema, body), [path], "{schema}");
    }
}

#[test]
fn nothing_is_said_of_a_key_that_is_invited_or_that_another_part_declares() {
    let ids = json!({"ids": {}});
    for schema in [
        json!({"properties": ids, "additionalProperties": true}),
        json!({"properties": ids, "additionalProperties": {"type": "integer"}}),
        json!({"properties": ids, "unevaluatedProperties": true}),
        json!({"properties": ids, "patternProperties": {"^x-": {}}}),
        json!({"properties": ids, "x-kubernetes-preserve-unknown-fields": true}),
        json!({"properties": ids, "x-open": true}),
        json!({"properties": ids, "required": ["id"]}),
        json!({"type": "object", "properties": {}}),
        json!({"anyOf": [{"properties": ids}, {"type": "object"}]}),
        json!({"anyOf": [{"properties": ids}, {"properties": {"id": {}}}]}),
        json!({"allOf": [{"properties": ids}, {"properties": {"id": {}}}]}),
    ] {
        assert_eq!(review(&schema, json!({}), json!({"id": 1})).list(), None, "{schema}");
    }
    let set_by_the_backend = json!({"properties": {"ids": {"readOnly": true}}});
    assert!(near_misses(&set_by_the_backend, json!({"id": 1})).is_empty());
}

#[test]
fn the_list_is_short_and_a_near_miss_is_found_behind_any_number_of_other_keys() {
    let mut body: Map<_, _> = (0..1000).map(|n| (format!("k{n}"), json!(1))).collect();
    body.insert("id".into(), json!(1));
    let found = review(&json!({"properties": {"ids": {}}}), json!({}), body.into());
    assert_eq!(found.list().unwrap(), "body.k0, body.k1, body.k2, body.k3, body.k4 and 996 more");
    assert_eq!(found.near_misses[0].path, "body.id");
}
