//! Numbers that a double would change are judged by their exact value.

use mcpgen_core::json_text::long_numbers;

use super::*;

fn prepared(schema: &str, given: &str) -> (Document, Result<Value, Vec<String>>) {
    let document = with_body(schema.parse().unwrap(), json!({}));
    let prepared = prepare(&document, json!({"body": long_numbers::parse(given).unwrap()}));
    (document, prepared)
}

#[test]
fn a_long_number_is_a_number_and_no_string() {
    const LARGE: &str = "1000000000000000000001";
    for (schema, given, wanted) in [
        (r#"{"type":"integer","maxLength":1,"pattern":"a"}"#, LARGE, LARGE),
        (r#"{"type":"number"}"#, r#""1e400""#, "1e400"),
        (r#"{"type":"array"}"#, r#""[99999999999999.99]""#, "[99999999999999.99]"),
        (r#"{"type":"string"}"#, r#""1e400""#, r#""1e400""#),
        (r#"{"type":"string"}"#, "1e400", "body: expected a string, got 1e400"),
        (
            r#"{"type":"integer"}"#,
            "3.0000000000000001",
            "body: expected an integer, got 3.0000000000000001",
        ),
        (r#"{"maximum":100}"#, "100.000000000000001", "body: must be at most 100"),
        (r#"{"exclusiveMinimum":0}"#, "1e-400", "1e-400"),
        (r#"{"minimum":0}"#, "-1e-400", "body: must be at least 0"),
        (r#"{"maximum":99999999999999.99}"#, "99999999999999.99", "99999999999999.99"),
        (r#"{"enum":[99999999999999.99]}"#, "99999999999999.99", "99999999999999.99"),
        (r#"{"enum":[1]}"#, "1.0000000000000001", "body: expected 1, got 1.0000000000000001"),
        (r#"{"multipleOf":0.03}"#, "99999999999999.99", "99999999999999.99"),
        (r#"{"multipleOf":2}"#, LARGE, "body: must be a multiple of 2"),
        (
            r#"{"anyOf":[{"type":"null"},{"type":"number","maximum":1}]}"#,
            LARGE,
            "body: must be at most 1",
        ),
        (r#"{"uniqueItems":true}"#, "[1e400,2e400]", "[1e400,2e400]"),
    ] {
        let got = prepared(schema, given).1.map(|it| long_numbers::to_string(&it["body"]));
        assert_eq!(got.unwrap_or_else(|issues| issues.join("; ")), wanted, "{schema}");
    }
}

#[test]
fn rounding_gives_the_nearest_double_if_that_is_valid_too() {
    for (schema, given, wanted) in [
        ("{}", "[99999999999999.99]", "[99999999999999.98]"),
        ("{}", "[1e400]", "`body[0]`: is too large"),
        (r#"{"type":"integer"}"#, "1000000000000000000001", "cannot be read exactly"),
        (r#"{"exclusiveMinimum":0}"#, "1e-400", "must be greater than 0"),
    ] {
        let (document, prepared) = prepared(schema, given);
        let (validator, mut arguments) =
            (Validator::new(&document).unwrap(), object(prepared.unwrap()));
        let rounded = (Validator::round(&mut arguments))
            .and_then(|_| validator.prepare(&mut arguments, std::time::Duration::MAX))
            .map(|()| arguments);
        let got = rounded.map_or_else(|error| error.to_string(), |it| it["body"].to_string());
        assert!(got.contains(wanted), "{got}");
    }
}
