//! What becomes of a value that is costly to judge.

use std::time::Duration;

use mcpgen_core::ErrorCode;
use serde_json::{Value, json};

use super::{Validator, object, prepare, with_body};

const PASSWORD: &str = r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z]).{8,}";

fn passes(schema: &Value, body: &Value) -> bool {
    prepare(&with_body(schema.clone(), json!({})), json!({ "body": body })).is_ok()
}

#[test]
fn a_look_ahead_at_the_start_is_judged_at_any_length() {
    let [text, blank] = ["a", " "].map(|it| json!(it.repeat(100_000)));
    let not_blank = json!({"pattern": r"^(?!\s*$).+"});
    assert!(passes(&not_blank, &text) && !passes(&not_blank, &blank));
    let password = json!({"pattern": format!("^{PASSWORD}$")});
    assert!(!passes(&password, &text));
    assert!(passes(&password, &json!("a".repeat(100_000) + "A1")));
    assert!(!passes(&json!({"pattern": r"^[\w.]+@(\w+\.)+\w{2,}$"}), &text));
}

#[test]
fn a_pattern_without_a_verdict_refuses_nothing_wherever_it_stands() {
    for (pattern, length) in
        [(PASSWORD, 32_000), (r"^(a|aa)+\1(?=b)", 200), (r"\b.*x", 9000), ("(", 1)]
    {
        let (name, costly) = ("a".repeat(length), json!({ "pattern": pattern }));
        let (text, any) = (json!(name), json!({"type": "string"}));
        let (list, record) = (json!([name, name]), json!({ &name: 1 }));
        for (schema, body) in [
            (costly.clone(), &text),
            (json!({ "not": costly }), &text),
            (json!({"not": {"not": costly}}), &text),
            (json!({"not": {"anyOf": [false, costly]}}), &text),
            (json!({"oneOf": [costly, any]}), &text),
            (json!({"oneOf": [costly, {"not": costly}]}), &text),
            (json!({"not": {"oneOf": [costly, any]}}), &text),
            (json!({"if": costly, "then": false}), &text),
            (json!({"if": costly, "else": false}), &text),
            (json!({"not": {"if": costly, "then": false}}), &text),
            (json!({"contains": costly, "maxContains": 1}), &list),
            (json!({"contains": costly, "unevaluatedItems": false}), &list),
            (json!({"not": {"items": costly}}), &list),
            (json!({"patternProperties": {pattern: false}}), &record),
            (json!({"patternProperties": {pattern: true}, "additionalProperties": false}), &record),
            (
                json!({"patternProperties": {pattern: true}, "unevaluatedProperties": false}),
                &record,
            ),
            (json!({"not": {"patternProperties": {pattern: false}}}), &record),
            (json!({"not": {"propertyNames": costly}}), &record),
        ] {
            assert!(passes(&schema, body), "{schema}");
        }
        // What is wrong whichever way the pattern falls is still refused.
        for (schema, body) in [
            (json!({"pattern": pattern, "maxLength": 0}), &text),
            (json!({"oneOf": [costly, any, any]}), &text),
            (json!({"if": costly, "then": false, "else": false}), &text),
            (json!({"contains": costly, "minContains": 3}), &list),
        ] {
            assert!(!passes(&schema, body), "{schema}");
        }
    }
    assert!(!passes(&json!({ "pattern": PASSWORD }), &json!("a".repeat(100))));
}

#[test]
fn validation_stops_when_its_time_is_up_and_can_be_tried_again() {
    for (schema, body) in [
        (json!({"items": {"type": "integer"}}), json!(vec![1; 5000])),
        (json!({"propertyNames": {"pattern": PASSWORD}}), json!({"Passw0rd": 1})),
    ] {
        let validator = Validator::new(&with_body(schema, json!({}))).unwrap();
        let mut arguments = object(json!({ "body": body }));
        let late = validator.prepare(&mut arguments, Duration::ZERO).unwrap_err();
        assert_eq!(late.code(), ErrorCode::Timeout);
        validator.prepare(&mut arguments, Duration::MAX).unwrap();
        assert_eq!(arguments["body"], body);
    }
}

#[test]
fn a_repeated_item_is_found_by_its_meaning_among_many() {
    let unique = with_body(json!({"uniqueItems": true}), json!({}));
    let mut items: Vec<_> =
        (0..20_000_u64).map(|n| json!({"a": [0], "id": u64::MAX - n})).collect();
    assert!(prepare(&unique, json!({ "body": items })).is_ok());
    items.push(json!({"id": u64::MAX - 7, "a": [-0.0]}));
    let issues = prepare(&unique, json!({ "body": items })).unwrap_err();
    assert_eq!(issues, ["body[20000]: repeats item 7, and items must differ"]);
}
