//! What is written. `tests/interop/test_typescript.py` has the compiler judge it.

use serde_json::{Map, Value, json};

use super::{Schema, document};
use crate::{Signature, declarations};

/// The declaration of a part, without those of our own types.
fn declared(schema: Value, definitions: Value, room: usize) -> String {
    let document = document(json!({"properties": {"x": schema}}), definitions);
    let part = document.as_arguments(Default::default()).at("x").unwrap();
    let module = declarations(&[Signature::Part(part)], room, &str::to_owned).unwrap().shown;
    let lines = module.lines().filter(|line| !line.starts_with("/**"));
    Vec::from_iter(lines).join(" ").replace("export type Part = ", "")
}

#[test]
fn each_kind_of_schema_has_its_type() {
    for (schema, expected) in [
        (json!({"type": ["string", "null"]}), "string | null;"),
        (json!({"type": "integer"}), "Int;"),
        (json!({"type": "integer", "format": "int32"}), "number;"),
        (
            json!({"enum": ["a\"\u{2028}", -1, 9_007_199_254_740_993_u64]}),
            r#""a\"\u2028" | -1 | 9007199254740993n;"#,
        ),
        (
            json!({"type": "array", "items": {"type": ["string", "boolean"]}}),
            "(string | boolean)[];",
        ),
        (
            json!({"type": "array", "prefixItems": [{"const": 1}, {"const": 2}], "minItems": 1, "items": false}),
            "[1, 2?, ...never[]];",
        ),
        (
            json!({"type": "object", "additionalProperties": {"type": "string"}}),
            "{[key: string]: string};",
        ),
        (json!({"anyOf": [{"type": "string"}, {}]}), "unknown;"),
        (
            json!({"required": ["a-b", "c"], "properties": {"a-b": {"description": "x */\n@ts-ignore"}, "id": {"readOnly": true}, "d": true}}),
            r#"{/** x *\/ \@ts-ignore */ "a-b": unknown; d?: unknown; c: unknown};"#,
        ),
    ] {
        assert_eq!(declared(schema, json!({}), 2_000), expected);
    }
}

#[test]
fn an_object_that_is_used_twice_gets_a_name() {
    let tree = json!({"properties": {"children": {"type": "array", "items": Schema::reference("a.b.my-tree")}}});
    assert_eq!(
        declared(Schema::reference("a.b.my-tree"), json!({ "a.b.my-tree": tree }), 2_000),
        "MyTree; type MyTree = {children?: MyTree[]};"
    );
}

#[test]
fn an_object_without_room_keeps_its_tag() {
    let variant = |tag: &str| {
        let mut fields: Map<_, _> = (0..100).map(|n| (format!("f{n}"), json!(true))).collect();
        fields.insert("kind".into(), json!({ "const": tag }));
        json!({"type": "object", "properties": fields, "required": ["kind"]})
    };
    assert_eq!(
        declared(json!({"oneOf": [variant("a"), variant("b")]}), json!({}), 500),
        r#"({kind: "a"} & More) | ({kind: "b"} & More);"#
    );
}
