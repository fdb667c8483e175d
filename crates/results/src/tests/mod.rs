mod laws;
mod masks;
mod parts;

use mcpgen_core::{Content, Output};
use serde_json::{Value, json};

use super::*;

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

/// The text that a client gets.
fn shaped(json: &str, shape: Shape) -> String {
    apply(Payload::Json(json.to_owned()).into(), &shape).into_object().unwrap()
}

fn masked(payload: impl Into<OutputParts>, masks: &[&str]) -> OutputParts {
    let mut output = payload.into();
    mask_output(&mut output, &owned(masks));
    output
}

fn selected(json: &str, fields: &[&str]) -> String {
    shaped(json, Shape { fields: Some(&owned(fields)), ..Shape::default() })
}

fn within(budget: usize) -> Shape<'static> {
    Shape {
        budget: Some(budget),
        is_read: true,
        fields_argument: Some("_fields"),
        ..Shape::default()
    }
}

fn cut_to(json: &str, budget: usize) -> Value {
    let text = shaped(json, within(budget));
    assert!(length(&text) <= budget, "{text}");
    text.parse().unwrap()
}

#[test]
fn a_result_that_fits_is_not_even_copied() {
    let output = Output::json(&json!({ "text": "é".repeat(980) })).map(OutputParts::from).unwrap();
    let address = output.as_json().unwrap().as_ptr();
    let output = apply(output, &within(1000));
    assert_eq!(output.as_json().unwrap().as_ptr(), address);
    assert!(output.notes.is_empty());
}

#[test]
fn paths_lead_through_arrays_and_numbers_keep_their_digits() {
    let json =
        r#"[{"n":1.10,"x":0,"by":{"id":1E400,"y":0}},[{"by":null,"n":12345678901234567890123}]]"#;
    let wanted =
        r#"{"result":[{"n":1.10,"by":{"id":1E400}},[{"by":null,"n":12345678901234567890123}]]}"#;
    for fields in [["n", "by.id"], ["result.n", "result[].by.id"], ["$.n", "[*].by.id"]] {
        assert_eq!(selected(json, &fields), wanted);
    }
    for everything in [&["result"][..], &["*"], &[]] {
        assert_eq!(selected(json, everything), format!(r#"{{"result":{json}}}"#));
    }
}

#[test]
fn the_examples_in_the_manual_hold() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/results.md");
    let page = std::fs::read_to_string(page).unwrap();
    let reply = page.lines().find(|line| line.starts_with(r#"{"total""#)).unwrap();
    let rows: Vec<_> = page.lines().filter(|line| line.starts_with("| `[")).collect();
    assert_eq!(rows.len(), 3);
    for row in rows {
        let cells: Vec<_> = row.split('`').collect();
        assert_eq!(selected(reply, &serde_json::from_str::<Vec<_>>(cells[1]).unwrap()), cells[3]);
    }
}

#[test]
fn keys_may_hold_dots_and_escapes() {
    let json = r#"{"labels":{"app.io/name":1,"app":2},"\u0069d":3,"idle":4}"#;
    assert_eq!(
        selected(json, &["labels.app.io/name", "id"]),
        r#"{"labels":{"app.io/name":1,"app":2},"\u0069d":3}"#
    );
}

#[test]
fn a_path_that_matches_nothing_is_told_with_the_keys_there_are() {
    let json = r#"{"data":[{"id":1,"tags":[],"by":null},{"id":2,"note":""}],"total":2}"#;
    let fields = ["id", "name", "data.title", "data.tags.name", "data.by.login", "data.note"];
    let result: Value = selected(json, &fields).parse().unwrap();
    let wanted = json!([
        { "fields": ["id", "name"], "keys": ["data", "total"] },
        { "fields": ["data.title"], "under": "data", "keys": ["id", "tags", "by", "note"] },
    ]);
    assert_eq!(result["_mcpgen"], json!({ "unmatched": wanted }));
    assert_eq!(selected("[]", &["id"]), r#"{"result":[]}"#);
}

#[test]
fn a_list_loses_whole_items_and_keeps_what_is_around_it() {
    let items: Vec<_> = (0..100).map(|id| json!({ "id": id, "text": "x".repeat(80) })).collect();
    let result = cut_to(&json!({ "data": items, "total": 100 }).to_string(), 2000);
    let kept = result["data"].as_array().unwrap();
    assert!(kept.len() >= 14);
    assert_eq!((&kept[..], &result["total"]), (&items[..kept.len()], &json!(100)));
    let note = json!({
        "parts": [{ "path": "data", "kept": kept.len(), "of": 100, "unit": "items" }],
        "advice": "Name the fields you need in `_fields`, or narrow the request.",
    });
    assert_eq!(result["_mcpgen"]["cut"], note);
}

#[test]
fn long_strings_share_the_room_and_are_cut_between_characters() {
    let json =
        format!(r#"{{"a":"{}","b":"{}","id":7}}"#, r"\ud83d\ude00".repeat(900), "本".repeat(9000));
    let result = cut_to(&json, 2000);
    assert!(result["a"].as_str().unwrap().ends_with("😀…"));
    assert!(length(result["b"].as_str().unwrap()) > 700);
    assert_eq!(
        (&result["id"], &result["_mcpgen"]["cut"]["parts"][0]["of"]),
        (&json!(7), &json!(900))
    );
}

#[test]
fn a_large_map_loses_whole_entries() {
    let map: serde_json::Map<_, _> =
        (0..5000).map(|n| (format!("k{n}"), json!("v".repeat(150)))).collect();
    let mut result = cut_to(&Value::Object(map.clone()).to_string(), 5000);
    let note = result.as_object_mut().unwrap().shift_remove("_mcpgen").unwrap();
    let kept = result.as_object().unwrap();
    assert!(kept.len() > 25 && kept.iter().eq(map.iter().take(kept.len())));
    assert_eq!(note["cut"]["parts"], json!([{ "kept": kept.len(), "of": 5000, "unit": "keys" }]));
}

#[test]
fn depth_is_no_obstacle() {
    let fields = ["a.".repeat(20_000)];
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}"), (r#"[{"b":1,"a":"#, "}]")] {
        let json = format!("{}0{}", open.repeat(20_000), close.repeat(20_000));
        let output = masked(Payload::Json(json), &["b", "a.a.b"]);
        let shape = Shape { fields: Some(&fields), ..within(1000) };
        let text = apply(output, &shape).into_object().unwrap();
        assert!(length(&text) <= 1000 && !text.contains(r#""b":"#), "{text}");
        assert!(text.parse::<Value>().unwrap()["_mcpgen"]["cut"].is_object());
    }
}

#[test]
fn part_of_a_number_is_never_shown() {
    assert_eq!(cut_to(&"9".repeat(5000), 1000)["result"], "…");
}

#[test]
fn text_is_cut_and_bytes_are_not() {
    let picture = Content::image(vec![0; 9000], "image/png");
    let pieces = vec![Content::text("é".repeat(9000)), picture.clone(), Content::text("more")];
    let output = apply(Payload::Content(pieces).into(), &within(1000));
    let kept = length(output.content()[0].as_text().unwrap());
    assert_eq!(output.content()[1..], [picture]);
    assert_eq!(
        output.notes["cut"]["parts"],
        json!([{ "kept": kept, "of": 9004, "unit": "characters" }])
    );
    assert!(kept > 500 && kept + length(&output.into_object().unwrap()) <= 1000);
}

#[test]
fn a_write_is_told_not_to_be_repeated() {
    let text =
        shaped(&json!(["x".repeat(5000)]).to_string(), Shape { is_read: false, ..within(1000) });
    assert!(text.contains("The call succeeded; do not repeat it"), "{text}");
}
