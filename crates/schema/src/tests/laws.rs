//! Random schemas and values, judged by an independent validator.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::{Validator, document, listed, prepare};
use crate::{Document, OutputShape};

const SCHEMAS: u64 = 1_000;
const VALUES: usize = 24;
const NAMES: [&str; 3] = ["a", "b", "cc"];
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

#[test]
fn verdicts_agree_with_another_validator() {
    let (mut valid, mut invalid) = (0, 0);
    for_each_schema(|tool, values| {
        let (validator, oracle) = (Validator::new(tool).unwrap(), oracle(&tool.standalone()));
        for value in values {
            let verdict = oracle.is_valid(value);
            assert_eq!(validator.accepts(value), verdict, "{value} against {}", tool.standalone());
            *(if verdict { &mut valid } else { &mut invalid }) += 1;
        }
    });
    assert!(valid > 3_000 && invalid > 3_000, "{valid} valid, {invalid} invalid");
}

#[test]
fn valid_arguments_keep_their_meaning_and_prepared_ones_are_valid() {
    let mut coerced = 0;
    for_each_schema(|tool, values| {
        let oracle = oracle(&tool.standalone());
        for value in values {
            let context = || format!("{value} against {}", tool.standalone());
            match prepare(tool, value.clone()) {
                Ok(prepared) if oracle.is_valid(value) => {
                    assert!(
                        jsonschema::is_valid(&json!({ "const": value }), &prepared),
                        "{}",
                        context()
                    );
                }
                Ok(prepared) => {
                    assert!(oracle.is_valid(&prepared), "{}", context());
                    coerced += 1;
                }
                Err(_) => assert!(!oracle.is_valid(value), "{}", context()),
            }
        }
    });
    assert!(coerced > 200, "{coerced} coerced");
}

#[test]
fn a_listed_schema_refuses_nothing_that_the_full_one_accepts() {
    for_each_schema(|tool, values| {
        let (full, schema) = (oracle(&tool.standalone()), listed(tool));
        assert!(jsonschema::draft7::meta::is_valid(&schema), "{schema}");
        let (modern, old) = (oracle(&schema), jsonschema::draft7::new(&schema).unwrap());
        let shape = OutputShape::new(tool);
        for value in values.iter().filter(|value| full.is_valid(value)) {
            let is_listed = modern.is_valid(value) && old.is_valid(value);
            assert!(
                is_listed && shape.admits(value),
                "{value} against {schema} from {}",
                tool.standalone()
            );
        }
    });
}

#[test]
fn a_schema_for_a_search_keeps_to_its_room_and_refuses_nothing_valid() {
    let mut abridged = 0;
    for_each_schema(|tool, values| {
        let (full, arguments) = (oracle(&tool.standalone()), tool.as_arguments(Default::default()));
        let fitted = arguments.schema(150, 250, &str::to_owned);
        assert!(fitted.as_ref().is_none_or(|it| crate::size(&it.shown) <= 250));
        abridged += usize::from(fitted.as_ref().is_some_and(|it| it.is_abridged));
        for schema in fitted.map(|it| it.shown).into_iter().chain([arguments.brief_schema()]) {
            let schema = Value::from(schema);
            let shown = oracle(&schema);
            for value in values.iter().filter(|value| full.is_valid(value)) {
                assert!(
                    shown.is_valid(value),
                    "{value} against {schema} from {}",
                    tool.standalone()
                );
            }
        }
    });
    assert!(abridged > 50, "{abridged} abridged");
}

#[test]
fn declarations_keep_to_their_room() {
    let mut abridged = 0;
    for_each_schema(|tool, _| {
        let (arguments, result) = (tool.as_arguments(Default::default()), Some(tool.as_result()));
        let signature =
            [crate::Signature::Function { name: "t", arguments, result, is_minor: false }];
        for room in [260, 320, 400] {
            let Some(fitted) = crate::declarations(&signature, room, &str::to_owned) else {
                continue;
            };
            assert!(crate::size(&fitted.shown) <= room, "{}", fitted.shown);
            abridged += usize::from(fitted.is_abridged);
        }
    });
    assert!(abridged > 50, "{abridged} abridged");
}

fn oracle(schema: &Value) -> jsonschema::Validator {
    jsonschema::draft202012::new(schema).unwrap()
}

/// Every other tool has keywords at its root too, as a hand-written one may.
fn for_each_schema(mut check: impl FnMut(&Document, &[Value])) {
    for seed in 0..SCHEMAS {
        let rng = &mut Rng::with_seed(seed);
        let mut root = json!({"type": "object", "properties": {"a": schema(rng, 3, true)}, "additionalProperties": true});
        if seed % 2 == 0 {
            let variant = |rng: &mut Rng| json!({"properties": {pick(rng, &NAMES): schema(rng, 1, true)}, "required": names(rng)});
            root[pick(rng, &["anyOf", "oneOf", "allOf"])] = json!([variant(rng), variant(rng)]);
        }
        let tool = document(root, json!({"Shared": schema(rng, 2, false)}));
        let arguments = |_| match rng.u8(..4) {
            0 => json!({"a": value(rng, 2), "b": value(rng, 1)}),
            _ => json!({"a": value(rng, 2)}),
        };
        check(&tool, &(0..VALUES).map(arguments).collect::<Vec<_>>());
    }
}

/// The definition refers to itself only through an item or a field, as JSON Schema demands.
fn schema(rng: &mut Rng, depth: u8, may_refer: bool) -> Value {
    if rng.u8(..12) == 0 {
        return rng.bool().into();
    }
    let mut keywords = Map::new();
    for _ in 0..rng.u8(1..4) {
        let (keyword, value) = match rng.u8(..7) {
            0 if may_refer => ("$ref", json!("#/definitions/Shared")),
            1..4 if depth > 0 => applicator(rng, depth - 1, may_refer),
            _ => assertion(rng),
        };
        if keyword == "if" {
            keywords.insert(pick(rng, &["then", "else"]).into(), schema(rng, depth - 1, may_refer));
        }
        keywords.insert(keyword.into(), value);
    }
    keywords.into()
}

fn applicator(rng: &mut Rng, depth: u8, may_refer: bool) -> (&'static str, Value) {
    let several = |rng: &mut Rng, may_refer| {
        (0..rng.u8(1..4)).map(|_| schema(rng, depth, may_refer)).collect()
    };
    let of_members = [
        "items",
        "contains",
        "additionalProperties",
        "propertyNames",
        "unevaluatedItems",
        "unevaluatedProperties",
    ];
    match rng.u8(..12) {
        0..3 => (pick(rng, &["allOf", "anyOf", "oneOf"]), several(rng, may_refer)),
        3 => (pick(rng, &["not", "if"]), schema(rng, depth, may_refer)),
        4 => ("dependentSchemas", json!({pick(rng, &NAMES): schema(rng, depth, may_refer)})),
        5 => ("prefixItems", several(rng, true)),
        6 => ("patternProperties", json!({"^[ab]": schema(rng, depth, true)})),
        7..9 => (
            "properties",
            names(rng).into_iter().map(|name| (name, schema(rng, depth, true))).collect(),
        ),
        _ => (pick(rng, &of_members), schema(rng, depth, true)),
    }
}

fn assertion(rng: &mut Rng) -> (&'static str, Value) {
    let counts = [
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
        "minContains",
        "maxContains",
    ];
    match rng.u8(..14) {
        0..3 => ("type", pick(rng, &TYPES).into()),
        3 => ("type", json!([pick(rng, &TYPES[..4]), pick(rng, &TYPES[4..])])),
        4 => ("enum", json!([value(rng, 0), [value(rng, 0)], {"a": value(rng, 0)}])),
        5 => ("const", value(rng, 1)),
        6 => (
            pick(rng, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
            number(rng),
        ),
        7 => ("multipleOf", pick(rng, &[json!(2), json!(0.5), json!(1.5)])),
        8..10 => (pick(rng, &counts), rng.u8(..3).into()),
        10 => ("pattern", pick(rng, &["^a", r"\d", "^(?!c)"]).into()),
        11 => ("uniqueItems", true.into()),
        12 => ("dependentRequired", json!({pick(rng, &NAMES): names(rng)})),
        _ => ("required", names(rng).into()),
    }
}

fn value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 12 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2..4 => number(rng),
        4..6 => pick(rng, &["", "a", "cc", "é", "1", "true", "[1]", "{}", "null"]).into(),
        6..8 => (0..rng.u8(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => names(rng).into_iter().map(|name| (name, value(rng, depth - 1))).collect(),
    }
}

fn number(rng: &mut Rng) -> Value {
    pick(rng, &[json!(-1), json!(0), json!(1), json!(1.0), json!(1.5), json!(2), json!(30)])
}

/// In order, because the other validator compares objects field by field.
fn names(rng: &mut Rng) -> Vec<&'static str> {
    NAMES.into_iter().filter(|_| rng.bool()).collect()
}

fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}
