//! The codecs' laws, and the choices that they make in unions.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use fastrand::Rng;
use mcpgen_catalog::{RpcBinding, Scalar};
use mcpgen_core::Result;
use mcpgen_schema::Document;
use serde_json::{Map, Value, json};

use crate::convex::{self, Convex};
use crate::functions::encode::{self, Wire};
use crate::jsonrpc;
use crate::lunora::{self, Lunora, TAG};

fn encoded(wire: &dyn Wire, schema: &Value, value: &Value) -> Result<Value> {
    encode::value(wire, &Document::new(schema.clone(), Default::default()), value.clone())
}

/// A schema, a value of it as a result would write it, and how many special values that holds.
fn sample(rng: &mut Rng, depth: u8) -> (Value, Value, usize) {
    let (schema, value, specials) = match rng.u8(..if depth == 0 { 6 } else { 9 }) {
        0 => (Scalar::BigInt.schema(), (rng.i64(..) >> rng.u8(..64)).to_string().into(), 1),
        1 => {
            let bytes: Vec<u8> = (0..rng.u8(..9)).map(|_| rng.u8(..)).collect();
            (Scalar::Bytes.schema(), BASE64_STANDARD.encode(bytes).into(), 1)
        }
        2 => {
            (Scalar::NonFinite.schema(), ["NaN", "Infinity", "-Infinity"][rng.usize(..3)].into(), 1)
        }
        3 => (json!({"type": "number"}), (rng.f64() * 10_f64.powi(rng.i32(-300..300))).into(), 0),
        4 => (json!({"type": "string"}), [TAG, "bigint", "12", "NaN"][rng.usize(..4)].into(), 0),
        5 => (json!({}), json!([TAG, "arr", [TAG, "bigint", "1"], {"a": [TAG, "undefined"]}]), 0),
        6 => {
            let (items, item, specials) = sample(rng, depth - 1);
            let length = rng.usize(..4);
            (json!({"type": "array", "items": items}), vec![item; length].into(), specials * length)
        }
        7 => {
            let (values, value, specials) = sample(rng, depth - 1);
            (
                json!({"type": "object", "additionalProperties": values}),
                json!({"k": value}),
                specials,
            )
        }
        _ => {
            let (a, b) = (sample(rng, depth - 1), sample(rng, depth - 1));
            let schema = json!({"type": "object", "properties": {"a": a.0, "b": b.0}});
            (schema, json!({"b": b.1, "a": a.1}), a.2 + b.2)
        }
    };
    let other = json!({"type": "object", "required": ["other"]});
    let union = json!({"anyOf": [{"type": "null"}, other, schema]});
    (if rng.bool() { union } else { schema }, value, specials)
}

#[test]
fn decoding_undoes_encoding_at_every_depth() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..3000 {
        let (schema, value, specials) = sample(&mut rng, 4);

        let sent = encoded(&Convex, &schema, &value).unwrap();
        assert_eq!(sent.to_string().matches("{\"$").count(), specials, "{schema} {sent}");
        assert_eq!(convex::to_plain(sent), value, "{schema}");

        let sent = encoded(&Lunora, &schema, &value).unwrap();
        assert!(specials == 0 || sent != value, "{schema} {sent}");
        assert_eq!(lunora::to_plain(sent), value, "{schema}");
    }
}

#[test]
fn each_special_value_has_its_exact_form() {
    let (integer, float) = (Scalar::BigInt.schema(), Scalar::NonFinite.schema());
    for (schema, value, for_convex, for_lunora) in [
        (&integer, json!(42), json!({"$integer": "KgAAAAAAAAA="}), json!([TAG, "bigint", "42"])),
        (&integer, json!("-1"), json!({"$integer": "//////////8="}), json!([TAG, "bigint", "-1"])),
        (&float, json!("NaN"), json!({"$float": "AAAAAAAA+H8="}), json!([TAG, "nan"])),
        (&float, json!("-Infinity"), json!({"$float": "AAAAAAAA8P8="}), json!([TAG, "-inf"])),
        (&json!({}), json!(-0.0), json!({"$float": "AAAAAAAAAIA="}), json!(-0.0)),
        (
            &Scalar::Bytes.schema(),
            json!("AAH-_w"),
            json!({"$bytes": "AAH+/w=="}),
            json!([TAG, "bytes", "AAH+/w==", "ArrayBuffer"]),
        ),
    ] {
        assert_eq!(encoded(&Convex, schema, &value).unwrap(), for_convex);
        assert_eq!(encoded(&Lunora, schema, &value).unwrap(), for_lunora);
    }
}

#[test]
fn a_union_converts_as_little_as_it_can() {
    let (integer, tagged) = (Scalar::BigInt.schema(), json!([TAG, "bigint", "5"]));
    let with =
        |field: &str, schema: &Value| json!({"type": "object", "properties": {field: schema}});
    let (string, number) = (json!({"type": "string"}), json!({"type": "number"}));
    for (alternatives, value, sent) in [
        (json!([integer, string]), json!("5"), json!("5")),
        (json!([string, integer]), json!(5), tagged.clone()),
        (json!([integer, number]), json!(5), json!(5)),
        (json!([number, integer]), json!("5"), tagged.clone()),
        (json!([Scalar::Bytes.schema(), string]), json!("test"), json!("test")),
        (json!([{"type": "string", "maxLength": 0}, integer]), json!("5"), tagged.clone()),
        (json!([{"type": "object"}, with("a", &integer)]), json!({"a": 5}), json!({"a": tagged})),
        (json!([with("b", &string), with("a", &integer)]), json!({"a": "5"}), json!({"a": tagged})),
    ] {
        assert_eq!(encoded(&Lunora, &json!({"anyOf": alternatives}), &value).unwrap(), sent);
    }
}

#[test]
fn choosing_among_alternatives_has_a_bound() {
    let schema = json!({"items": {"anyOf": vec![json!({"type": "string"}); 5000]}});
    let error = encoded(&Lunora, &schema, &vec![1; 1001].into()).unwrap_err();
    assert!(error.message().contains("too many possible readings"), "{error}");
}

#[test]
fn what_cannot_be_sent_is_refused_at_its_place() {
    let list = |items: Scalar| json!({"properties": {"a": {"items": items.schema()}}});
    for (wire, schema, item, reason) in [
        (&Convex as &dyn Wire, list(Scalar::BigInt), json!(u64::MAX), "expected an integer from"),
        (&Lunora, list(Scalar::BigInt), "9".repeat(1025).into(), "expected an integer of at most"),
        (&Lunora, list(Scalar::Bytes), json!("no!"), "expected base64"),
        (&Convex, json!({}), json!({"$integer": "KgAAAAAAAAA="}), "Convex allows no field name"),
    ] {
        let error = encoded(wire, &schema, &json!({"a": [item]})).unwrap_err();
        assert!(error.message().contains(&format!("`a[0]`: {reason}")), "{error}");
    }
}

#[test]
fn lunoras_other_values_become_plain_json() {
    let (nothing, one) = (json!([TAG, "undefined"]), json!([TAG, "bigint", "1"]));
    for (sent, plain) in [
        (json!({"a": nothing, "b": [nothing]}), json!({"b": [null]})),
        (json!([TAG, "date", 1500]), json!(1500)),
        (json!([TAG, "date", [TAG, "nan"]]), json!("NaN")),
        (json!([TAG, "url", "https://example.com/"]), json!("https://example.com/")),
        (json!([TAG, "set", [one]]), json!(["1"])),
        (
            json!([TAG, "map", [[one, 1], ["1", 2], [{}, 3], [one, 4], [{}, 5]]]),
            json!([["1", 4], ["1", 2], [{}, 3], [{}, 5]]),
        ),
        (
            json!([TAG, "error", "RangeError", "far", {"by": one}, "why"]),
            json!({"name": "RangeError", "message": "far", "by": "1", "cause": "why"}),
        ),
        (json!([TAG, "novel", one]), json!([TAG, "novel", "1"])),
        (json!([TAG, "bigint"]), json!([TAG, "bigint"])),
    ] {
        assert_eq!(lunora::to_plain(sent), plain);
    }
}

#[test]
fn every_given_parameter_keeps_its_position_or_its_name() {
    let parameters = json!([
        {"name": "a", "default": "usual"}, {"name": "b", "nullable": true},
        {"name": "c c", "argument": "c_c"}, {"name": "d"},
    ]);
    let names = ["a", "b", "c_c", "d"];
    for (structure, subset) in ["either", "by_name", "by_position"]
        .into_iter()
        .flat_map(|structure| (0..16).map(move |subset| (structure, subset)))
    {
        let method = json!({"method": "m", "structure": structure, "parameters": parameters});
        let method: RpcBinding = serde_json::from_value(method).unwrap();
        let given = (0..4).filter(|at| subset & (1 << at) != 0);
        let arguments: Map<_, _> = given.clone().map(|at| (names[at].into(), at.into())).collect();
        let has_gap = arguments.contains_key("d") && !arguments.contains_key("c_c");
        match jsonrpc::params(&method, &arguments) {
            Err(error) => assert!(has_gap && structure == "by_position", "{error}"),
            Ok(Value::Array(sent)) => {
                assert!(!has_gap && structure != "by_name");
                assert_eq!(sent.len(), given.clone().next_back().map_or(0, |last| last + 1));
                given.for_each(|at| assert_eq!(sent[at], at));
                assert!(sent.first().is_none_or(|first| first == 0 || first == "usual"));
            }
            Ok(sent) => {
                assert!(structure == "by_name" || (structure == "either" && has_gap));
                assert_eq!(sent.as_object().unwrap().len(), arguments.len());
                given.for_each(|at| assert_eq!(sent[&method.parameters[at].name], at));
            }
        }
    }
}
