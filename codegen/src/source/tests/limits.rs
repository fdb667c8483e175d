use serde_json::{Value, json};

use super::{lock, lower_text, with_schemas};

#[test]
fn unusable_texts_are_refused_with_their_cause() {
    let levels = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let cases = [
        ("{\"openapi\": \"3.1.0\",\n \"paths\": {,}}".into(), "JSON at line 2, column 12"),
        ("openapi: 3.1.0\npaths: a: b".into(), "YAML at line 2, column 9"),
        ("// note\n{}".into(), "line 1, column 1: JSON has no comments"),
        ("{\"a\": 1,\n}".into(), "JSON at line 2, column 1: trailing comma;"),
        ("{\"a\": 1\n \"b\": 2}".into(), "JSON at line 2, column 2"),
        ("{\"a\": NaN,\n \"b\": [}".into(), "JSON at line 2"),
        ("<!DOCTYPE html>".into(), "HTML page"),
        (" \n".into(), "empty"),
        ("name: x".into(), "not an API description"),
        ("swaggerVersion: '1.2'".into(), "version 1.2 is not supported"),
        ("{\"mcpgen_lock\": 99}".into(), "upgrade mcpgen"),
        ("[".repeat(100_000), "nested deeper"),
        (format!("[{}0]", "0,".repeat(1_000_000)), "members"),
        (format!("a0: &a0 x\n{}", levels.collect::<String>()), "aliases expand"),
    ];
    for (text, cause) in cases {
        let error = lower_text(&text).unwrap_err();
        assert!(error.to_string().contains(cause) && !error.is_unreachable(), "{error}");
    }
}

#[test]
fn json_that_serde_json_cannot_hold_is_read() {
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    let numbers = ["Infinity", "-Infinity", "NaN", "1e999", "-1.5E+99999999999"].map(String::from);
    for value in numbers.into_iter().chain([125, 126, 127, 240].map(nested)) {
        let text = format!(r#"{{"openapi":"3.1.0","x":{value},"paths":{{"/":{{"get":{{}}}}}}}}"#);
        assert_eq!(lower_text(&text).unwrap().catalog.operations.len(), 1, "{value}");
    }
}

#[test]
fn flow_yaml_and_padded_json_are_read() {
    for text in [
        "{openapi: 3.1.0, paths: {/: {get: {}}}}",
        "{\"openapi\": \"3.1.0\", \"paths\": {\"/\": {\"get\": {}}}}\0\0\u{1a}",
    ] {
        assert_eq!(lower_text(text).unwrap().catalog.operations.len(), 1, "{text}");
    }
}

#[test]
fn deep_and_doubling_schemas_give_a_small_lock_that_reads_back() {
    let deep = format!("{}{{}}{}", "{items: ".repeat(240), "}".repeat(240));
    let doubling = (0..60).map(|n| {
        let next = format!("{{allOf: [{{@S{}!}}], minProperties: 1}}", n + 1);
        format!("S{n}: {{properties: {{a: {next}, b: {next}}}}},")
    });
    let doubling = format!("{{{}}}", doubling.collect::<String>());
    for (body, schemas) in [(deep.as_str(), "{}"), ("{@S0!}", &doubling)] {
        let pulled = lower_text(&with_schemas("3.1.0", body, schemas)).unwrap();
        assert!(lock(&pulled).to_string().len() < 100_000);
    }
}

#[test]
fn any_tangle_of_keywords_lowers_to_the_normal_form() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let [a, b, c] = [(); 3].map(|()| tangle(&mut random, 3));
        let description =
            with_schemas("3.1.0", "{@A!}", &json!({"A": a, "B": b, "C": c}).to_string());
        let lock = lock(&lower_text(&description).unwrap());
        let definitions = &lock["definitions"];
        for schema in definitions.as_object().into_iter().flat_map(|all| all.values()) {
            assert!(schema.get("$ref").is_none(), "{description}");
            assert!(is_normal(schema, definitions), "{description}\n{schema}");
        }
    }
}

fn tangle(random: &mut fastrand::Rng, levels: usize) -> Value {
    let mut schema = json!({});
    for _ in 0..random.usize(..4) {
        let (choice, name) =
            (random.usize(..if levels == 0 { 6 } else { 13 }), random.char('A'..='C'));
        let mut inner = || tangle(random, levels - 1);
        let (keyword, value) = match choice {
            0 | 1 => ("$ref", json!(format!("#/components/schemas/{name}"))),
            2 => ("type", json!(["object", "string", "array"][name as usize % 3])),
            3 => ("nullable", json!(true)),
            4 => ("discriminator", json!({"propertyName": "A", "mapping": {"x": name}})),
            5 => (["enum", "required", "default"][name as usize % 3], json!([name])),
            6..=8 => (["allOf", "oneOf", "anyOf"][choice - 6], json!([inner(), inner()])),
            9 | 10 => ("properties", json!({name: inner(), "B": name == 'A'})),
            11 => (["items", "not", "additionalProperties"][name as usize % 3], inner()),
            _ => ("allOf", json!([inner()])),
        };
        schema[keyword] = value;
    }
    schema
}

fn is_normal(schema: &Value, definitions: &Value) -> bool {
    let has = |keyword: &str| schema.get(keyword).is_some();
    let properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
    let members = schema["anyOf"].as_array().into_iter().flatten();
    let others = ["items", "not", "additionalProperties"].into_iter().filter_map(|k| schema.get(k));
    let is_shaped = has("properties") || has("items");
    mcpgen_catalog::Schema::referent(schema).is_none_or(|name| definitions.get(name).is_some())
        && !(has("oneOf") || has("nullable") || has("const") || *schema == true)
        && (!is_shaped || has("type"))
        && !((has("anyOf") || has("$ref")) && (is_shaped || has("type") || has("enum")))
        && properties.chain(members).chain(others).all(|inner| is_normal(inner, definitions))
}
