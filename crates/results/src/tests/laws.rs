//! The work on text, held against the same work on trees.

use fastrand::Rng;
use serde_json::Map;

use super::*;

const KEYS: [&str; 6] = ["a", "b", "ab", "é", "q\"", "id"];

fn any_value(rng: &mut Rng, depth: usize) -> Value {
    let width = if rng.u8(..8) == 0 && depth < 3 { 30 } else { 5 };
    match rng.u8(..if depth == 0 { 4 } else { 9 }) {
        0 => rng.choice([json!(null), json!(true), json!(-1.5e-9)]).unwrap(),
        1 => rng.u64(..).into(),
        2 | 3 => {
            let pieces = ["a", "\"c\":", "\\", "😀", "\u{1}", "],{", "words and words "];
            (0..rng.usize(..width * width))
                .map(|_| rng.choice(pieces).unwrap())
                .collect::<String>()
                .into()
        }
        4 | 5 => (0..rng.usize(..width)).map(|_| any_value(rng, depth - 1)).collect(),
        _ => {
            let key = |rng: &mut Rng| {
                KEYS.get(rng.usize(..width + 2)).map_or(rng.u16(..).to_string(), |&key| key.into())
            };
            (0..rng.usize(..width))
                .map(|_| (key(rng), any_value(rng, depth - 1)))
                .collect::<Map<_, _>>()
                .into()
        }
    }
}

fn any_paths(rng: &mut Rng) -> Vec<String> {
    let path = |rng: &mut Rng| {
        (0..rng.usize(1..4)).map(|_| rng.choice(KEYS).unwrap()).collect::<Vec<_>>().join(".")
    };
    (0..rng.usize(1..4)).map(|_| path(rng)).collect()
}

/// Keeps the members whose dotted path passes.
fn retain(value: &mut Value, path: &str, keeps: &dyn Fn(&str) -> bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| retain(item, path, keeps)),
        Value::Object(members) => members.retain(|key, member| {
            let path = format!("{path}{key}.");
            retain(member, &path, keeps);
            keeps(&path)
        }),
        _ => {}
    }
}

/// Whether `part` says nothing that `whole` does not.
fn is_part(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        _ if part == whole || part == "…" => true,
        (Value::String(part), Value::String(whole)) => {
            part.strip_suffix('…').is_some_and(|start| whole.starts_with(start))
        }
        (Value::Array(part), Value::Array(whole)) => {
            whole.starts_with(part) || (part.len() == 1 && is_part(&part[0], &whole[0]))
        }
        (Value::Object(part), Value::Object(_)) => {
            part.iter().all(|(key, value)| is_part(value, &whole[key]))
        }
        _ => false,
    }
}

#[test]
fn masks_and_selection_do_what_they_would_to_a_tree() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..800 {
        let (mut value, mask, fields) =
            (any_value(&mut rng, 4), any_paths(&mut rng), any_paths(&mut rng));
        let fields = if rng.bool() { fields } else { Vec::new() };
        let mut output = Output::json(&value).unwrap().into();
        mask_output(&mut output, &mask);
        let output = apply(output, &Shape { fields: Some(&fields), ..Shape::default() });

        retain(&mut value, "", &|path| {
            let is_masked = |mask: &String| {
                path == format!("{mask}.")
                    || (!mask.contains('.') && path.ends_with(&format!(".{mask}.")))
            };
            let is_on_way = |field: String| field.starts_with(path) || path.starts_with(&field);
            !mask.iter().any(is_masked)
                && (fields.is_empty()
                    || fields.iter().map(|field| format!("{field}.")).any(is_on_way))
        });
        assert_eq!(output.as_json().unwrap(), value.to_string(), "{mask:?} {fields:?}");
    }
}

#[test]
fn a_cut_is_a_valid_part_that_fits_and_says_so() {
    let mut rng = Rng::with_seed(2);
    let mut cuts = 0;
    for _ in 0..600 {
        let value = json!({ "a": any_value(&mut rng, 3), "b": any_value(&mut rng, 3), "c": any_value(&mut rng, 4) });
        let budget = rng.usize(1000..2000);
        let output = apply(Output::json(&value).unwrap().into(), &within(budget));
        let part: Value = output.as_json().unwrap().parse().unwrap();
        assert!(is_part(&part, &value), "{part} of {value}");
        assert_eq!(output.notes.contains_key("cut"), part != value);
        cuts += usize::from(part != value);
        let text = output.into_object().unwrap();
        assert!(length(&text) <= budget, "{budget}: {text}");
    }
    assert!(cuts > 150, "{cuts}");
}

#[test]
fn any_room_holds_valid_json() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..1500 {
        let (value, room) = (any_value(&mut rng, 3), rng.usize(cut::MIN_ROOM..80));
        let (text, _) = cut::json(&value.to_string(), room);
        assert!(length(&text) <= room && is_part(&text.parse().unwrap(), &value), "{room}: {text}");
    }
}
