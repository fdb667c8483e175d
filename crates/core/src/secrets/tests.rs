use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine as _};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::*;
use crate::error::{ErrorExt, Quote};
use crate::output::{Label, OutputParts, Payload};
use crate::{Content, Error, ErrorCode};

fn knowing(values: &[&str]) -> Secrets {
    let secrets = Secrets::default();
    values.iter().for_each(|value| secrets.add(value));
    secrets
}

const STRONG: &str = "kiln-9f8e7d6c5b4a";

fn redacted(secrets: &Secrets, payload: impl Into<OutputParts>) -> OutputParts {
    let mut output = payload.into();
    secrets.redact_output(&mut output);
    output
}

fn redact_json(secrets: &Secrets, json: &str) -> String {
    let output = redacted(secrets, Payload::Json(json.into()));
    assert_eq!(output.notes.contains_key("redacted"), output.as_json() != Some(json));
    output.as_json().unwrap().to_owned()
}

#[test]
fn every_spelling_is_hidden() {
    let secrets = knowing(&["s3/cr+et \"é=x"]);
    for spelling in [
        "s3/cr+et \"é=x",
        "s3%2Fcr%2Bet%20%22%C3%A9%3Dx",
        "s3/cr%2bet+%22%c3%a9%3dx",
        "s3%252Fcr%252Bet%2520%2522%25C3%25A9%253Dx",
        "s3&#x2F;cr&#43;et &quot;é&#x3d;x",
        r#"s3\/cr\u002Bet \"\u00e9\u003dx"#,
    ] {
        assert_eq!(secrets.redact_text(&format!("<{spelling}>")), "<[redacted]>");
    }
}

#[test]
fn base64_is_searched_across_its_line_breaks() {
    let long = STRONG.repeat(9);
    for (secret, width, line_break) in
        [(STRONG, 60, "\n"), (STRONG, 76, "\r\n"), (STRONG, 64, "\n    "), (&long, 60, "\n")]
    {
        let secrets = knowing(&[secret]);
        let wrapped = |file: String| {
            let encoded = BASE64_STANDARD.encode(file);
            let lines = encoded.as_bytes().chunks(width).map(String::from_utf8_lossy);
            Vec::from_iter(lines).join(line_break)
        };
        for offset in 0..120 {
            let text = wrapped(format!("{}{secret} and more", "?".repeat(offset)));
            let clean = secrets.redact_text(&text);
            assert_eq!(clean.matches(REDACTED).count(), 1, "{text}");
            assert!(clean.len() <= text.len() + REDACTED.len() - secret.len());
            let json = json!({"content": text}).to_string().replace('/', "\\/");
            assert_eq!(redact_json(&secrets, &json), json!({"content": clean}).to_string());
            assert!(secrets.are_in_file(text.as_bytes()));
        }
        let innocent = wrapped("nothing to hide ".repeat(30));
        assert_eq!(secrets.redact_text(&innocent), innocent);
    }
}

#[test]
fn a_clean_text_is_not_copied() {
    let secrets = knowing(&["my-password-1"]);
    assert!(matches!(secrets.redact_text("another password"), Cow::Borrowed(_)));
}

#[test]
fn short_secrets_are_hidden_only_as_words() {
    let secrets = knowing(&["test", "a"]);
    assert_eq!(secrets.redact_text("a latest test, dGVzdA=="), "a latest [redacted], [redacted]==");
}

#[test]
fn overlapping_secrets_leave_nothing() {
    assert_eq!(knowing(&["abcdefgh", "efghijkl"]).redact_text("abcdefghijkl!"), "[redacted]!");
}

#[test]
fn what_a_backend_may_echo_of_a_credential_is_hidden_too() {
    let secrets = knowing(&["Bearer tok-3n-one", "Basic YW5uOnBlYXJ0cmVl", "k3y-as-user:x"]);
    assert_eq!(
        secrets.redact_text("tok-3n-one ann peartree k3y-as-user"),
        "[redacted] ann [redacted] [redacted]"
    );
}

#[test]
fn a_key_is_found_inside_any_form_of_credential() {
    const KEY: &str = "0123456789abcdef0123";
    for form in
        ["KEY:api_token", "KEY:any-w0rd-at-all", "Kiln Client=\"x\", Token=\"KEY\"", "Id=a@b!c=KEY"]
    {
        let secrets = knowing(&[&form.replace("KEY", KEY)]);
        assert_eq!(secrets.redact_text(&format!("api_token {KEY}")), "api_token [redacted]");
        assert!(!secrets.has_weak(), "{form}");
    }
    let user = "ann.1984@example.com";
    assert_eq!(knowing(&[&format!("{user}:{STRONG}")]).redact_text(user), user);
}

#[test]
fn words_and_numbers_are_weak() {
    for weak in ["x", "a1b2", "password", "Password123!", "admin:admin", "20240601", "2024-06-01"] {
        assert!(knowing(&[weak]).has_weak(), "{weak}");
    }
    for strong in [STRONG, "0f9e8d7c", "correcthorsebattery", "1234567890123456"] {
        assert!(!knowing(&[strong]).has_weak(), "{strong}");
    }
}

#[test]
fn json_stays_valid_and_keeps_its_digits() {
    let secrets = knowing(&["1234567890123456", "nightowl", "a\",\"b-long", "true"]);
    let rest = r#""n":1.10,"s":"\nightowl","l":["a","b-long"],"t":true}"#;
    assert_eq!(
        redact_json(&secrets, &format!(r#"{{"1234567890123456":1234567890123456,{rest}"#)),
        format!(r#"{{"[redacted]":"[redacted]",{rest}"#)
    );
}

#[test]
fn a_weak_secret_changes_no_key_number_or_file() {
    let secrets = knowing(&["admin:password", "12345678"]);
    let file = BASE64_STANDARD.encode("the password is in the drawer");
    let json = json!({ "password": 12_345_678, "file": file, "hint": "a password" });
    let wanted = json!({ "password": 12_345_678, "file": file, "hint": "a [redacted]" });
    assert_eq!(redact_json(&secrets, &json.to_string()), wanted.to_string());
    let mut value = json;
    assert!(secrets.redact_value(&mut value) && value == wanted);

    let files = vec![
        Content::resource("x:password", *b"\xffpassword", "a/b"),
        Content::text_resource("x:y", "password", "text/csv"),
        Content::text("user,password"),
    ];
    let download = OutputParts { label: Label::File, ..Payload::Content(files).into() };
    assert_eq!(redacted(&secrets, download.clone()), download);
}

#[test]
fn a_file_with_a_strong_secret_is_withheld() {
    let file = Content::resource("x:y", [b"\xff", STRONG.as_bytes()].concat(), "a/b");
    let secrets = knowing(&[STRONG]);
    let output = redacted(&secrets, Payload::Content(vec![file.clone(), Content::text(STRONG)]));
    assert_eq!(output.content(), [Content::text(REDACTED)]);
    assert!(output.notes.keys().eq(["withheld", "redacted"]));
    assert_eq!(redacted(&secrets, Payload::Content(vec![file])).payload, Payload::Empty(None));
}

#[test]
fn a_secret_is_found_when_every_letter_is_escaped() {
    let spellings: [fn(u8) -> String; 6] = [
        |byte| format!("\\u{byte:04x}"),
        |byte| format!("\\\\u{byte:04X}"),
        |byte| format!("%{byte:02x}"),
        |byte| format!("%25{byte:02X}"),
        |byte| format!("&#{byte};"),
        |byte| format!("\\u0026#x{byte:x};"),
    ];
    for spell in spellings {
        let json = format!(r#"["{}"]"#, String::from_iter(STRONG.bytes().map(spell)));
        assert_eq!(redact_json(&knowing(&[STRONG]), &json), r#"["[redacted]"]"#, "{json}");
    }
}

#[test]
fn every_part_of_an_error_is_covered() {
    let mut error = Error::quoting(ErrorCode::Denied, STRONG, Quote::plain(STRONG, 99), STRONG)
        .with_request_id(STRONG)
        .with_details(json!({ STRONG: [STRONG] }));
    knowing(&[STRONG]).redact_error(&mut error);
    error.admit_reply();
    assert_eq!(error.message(), REDACTED.repeat(3));
    assert!(!error.to_json().contains(STRONG));
}

#[test]
fn only_the_last_two_tokens_of_a_series_are_kept() {
    let secrets = Secrets::default();
    secrets.add_fetched("other", "token-zero");
    ["token-one", "token-two", "token-six"]
        .iter()
        .for_each(|token| secrets.add_fetched("a", token));
    assert_eq!(
        secrets.redact_text("token-zero token-one token-two token-six"),
        "[redacted] token-one [redacted] [redacted]"
    );
}

#[test]
fn random_secrets_vanish_from_random_json() {
    let mut rng = fastrand::Rng::with_seed(1);
    let alphabet: Vec<char> = "abcXYZ019/+=-_ \"\\%é🍐".chars().collect();
    let mut text = |lengths: std::ops::Range<usize>| -> String {
        (0..rng.usize(lengths)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
    };
    for _ in 0..500 {
        let (secret, before, after) = (text(16..30), text(0..6), text(0..6));
        let secret = format!("a{secret}z");
        let around = format!("{before}{secret}{after}");
        let escaped = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let spellings = [
            escaped(&around),
            json!(around).to_string(),
            BASE64_URL_SAFE.encode(&around),
            escaped(&BASE64_STANDARD.encode(&around)),
            around,
        ];
        let clean = redact_json(&knowing(&[&secret]), &json!(spellings).to_string());
        for item in serde_json::from_str::<Vec<String>>(&clean).unwrap() {
            assert!(item.contains(REDACTED) && !item.contains(&secret), "{secret:?} in {item:?}");
        }
    }
}
