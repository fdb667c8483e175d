use mcpgen_core::error::{ErrorExt, Quote};
use mcpgen_core::output::Label;
use mcpgen_core::{Error, ErrorCode};

use super::*;

#[test]
fn a_key_goes_at_any_depth_and_a_path_from_the_top() {
    let json = r#"{"a":[{"e\u006dail":"x","id":"email","card":{"number":1}}],"card":{"number":4}}"#;
    assert_eq!(
        masked(Payload::Json(json.into()), &["email", "card.number", "pin"]).into_object().unwrap(),
        r#"{"a":[{"id":"email","card":{"number":1}}],"card":{},"_mcpgen":{"masked":["email","card.number"]}}"#,
    );
}

#[test]
fn a_mask_reaches_into_strings_that_hold_data() {
    let strings = json!([
        r#"{"event": {"user": {"email": "x", "id": 1.10}}}"#,
        r#"{"user": {"email": "x"}, "score": NaN}"#,
        "Failed for user {'email': 'x'}",
        "<user><email>x</email></user>",
        "[Bug] The user cannot enter an email: use Name <email> to see.",
    ]);
    let output = masked(Output::json(&strings).unwrap(), &["user.email"]);
    let inner = r#"{"event":{"user":{"id":1.10}}}"#;
    let wanted = json!([inner, "[masked]", "[masked]", "[masked]", strings[4]]);
    assert_eq!(output.as_json().unwrap(), wanted.to_string());
}

#[test]
fn a_reply_that_is_not_json_is_withheld_if_it_may_hold_the_field() {
    let is_withheld = |piece: Content, label| {
        let output =
            masked(OutputParts { label, ..Output::from(piece.clone()).into() }, &["email"]);
        assert_eq!(output.notes.contains_key("withheld"), output.content() != [piece]);
        output.payload == Payload::Empty(None)
    };
    for text in [
        r#"[ { "e\u006dail": NaN } ]"#,
        ")]}'\n{\"email\": \"x\"}",
        "show({email: 'x'})",
        "<p>{&quot;email&quot;: 1}</p>",
        "<u:email>x</u:email>",
        "<email kind='work'>x</email>",
        "id=1&email=x",
        "user:\n  email: x",
        "id;\"email\"\r\n1;x",
        "sep=,\nName, Email\nAnn, x",
        "A\n\nB\n\n| name | email |",
        "- **Email**: x",
    ] {
        assert!(is_withheld(Content::text(text), Label::None), "{text}");
        assert!(is_withheld(Content::resource("x:y", text, "a/b"), Label::File), "{text}");
    }
    for text in [
        "[INFO] Sent an email, and waited.\nDone.",
        "Enter your email: now",
        "emails: 3",
        "no_email=1",
        "email",
    ] {
        assert!(!is_withheld(Content::text(text), Label::None), "{text}");
        assert!(is_withheld(Content::text(text), Label::Json), "{text}");
    }
}

/// The message and the details.
fn masked_error(words: &str, details: Value) -> (String, Value) {
    let error = Error::quoting(ErrorCode::Denied, "No", Quote::set_off(words, 40), ".");
    let mut error = error.with_details(details);
    mask_error(&mut error, &owned(&["user.email", "body", "error.code"]));
    error.admit_reply();
    (error.message().to_owned(), error.details().unwrap().clone())
}

#[test]
fn an_error_loses_a_masked_value_wherever_it_repeats_it() {
    let words = "ann@example.com is taken";
    let user = json!({ "email": "ann@example.com", "login": "ann@example.com" });
    let body = json!({ "why": words, "error": { "code": 7, "user": user } });
    let left = json!({ "why": "[masked] is taken", "error": { "user": { "login": "[masked]" } } });
    assert_eq!(
        masked_error(words, json!({ "code": 7, "body": body })),
        (r#"No: "[masked] is taken"."#.into(), json!({ "code": "[masked]", "body": left })),
    );
    let long = "a \"long\" text ".repeat(900);
    let wanted = (r#"No: "[masked]"."#.into(), json!({ "body": {} }));
    assert_eq!(masked_error(&long, json!({ "body": { "body": long } })), wanted);
}

#[test]
fn an_error_that_cannot_be_cleaned_is_withheld() {
    let withheld = json!({ "body": "Withheld, since it may hold a masked field." });
    assert_eq!(masked_error("", json!({ "body": r#"{"user":{"email":"ann@exa"# })).1, withheld);
    let users =
        Value::from_iter((0..300).map(|n| json!({ "user": { "email": format!("u{n}@x") } })));
    assert_eq!(
        masked_error("u299@x is taken", json!({ "body": users })),
        (r#"No: "[masked]"."#.into(), withheld)
    );
    for words in ["Bad user {'email': 'x'}", "Duplicate user (email: x)", "User(email='x')"] {
        let wanted = (r#"No: "[masked]"."#.into(), json!({ "body": { "detail": "[masked]" } }));
        assert_eq!(masked_error(words, json!({ "body": { "detail": words } })), wanted);
    }
    let required = json!(["This field is required."]);
    let body = json!({ "user": { "email": required, "name": required } });
    assert_eq!(
        masked_error("", json!({ "body": body })).1["body"]["user"],
        json!({ "name": required })
    );
    assert_eq!(
        masked_error("user.email: is required", json!({})).0,
        r#"No: "user.email: is required"."#
    );
}

#[test]
fn json_goes_with_a_text_beside_it_that_has_the_field() {
    let attachments = vec![Content::text("email: x")];
    let json = Output::json(&json!({ "content": "email: x" })).unwrap();
    let output = masked(OutputParts { attachments, ..json.into() }, &["email"]);
    assert_eq!((output.payload, output.attachments), (Payload::Empty(None), vec![]));
}
