use super::*;

/// The same from compact text, as a source gives, and from spaced text, as a lock has.
fn values(schema: &Value, definitions: Value) -> Vec<String> {
    let definitions = document(Value::Null, definitions).definitions;
    let values = definitions.enum_values(&schema.to_string());
    assert_eq!(definitions.enum_values(&format!("{schema:#}")), values);
    values
}

#[test]
fn only_the_strings_of_short_enums_are_values() {
    let table: Vec<_> = (0..33).map(|at| format!("c{at}")).collect();
    let schema = json!({"required": ["enum"], "properties": {
        "state": {"enum": ["open", "on \"hold\"", null, 3], "description": r#""enum": ["no"]"#},
        "enum": {"items": {"enum": ["red"]}},
        "country": {"enum": table},
    }});
    assert_eq!(values(&schema, json!({})), ["open", "on \"hold\"", "red"]);
}

#[test]
fn references_are_followed_once_and_three_deep() {
    let link = |value, next| json!({"enum": [value], "anyOf": [Schema::reference(next), Schema::reference("a")]});
    let definitions = json!({
        "a": link("one", "b"), "b": link("two", "c"), "c": link("three", "d"), "d": link("four", "a"),
    });
    assert_eq!(values(&link("own", "missing"), definitions), ["own", "one", "two", "three"]);
}
