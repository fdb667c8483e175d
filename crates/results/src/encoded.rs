//! Files inside JSON, as code hosts give them: `{"encoding": "base64", "content": "..."}`.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mcpgen_core::json_text::scan::unquote;
use mcpgen_core::output::{Label, OutputParts, Payload};
use mcpgen_core::{Content, Output};
use serde_json::Value;

use crate::{MASKED, strings};

/// Compact JSON that lacks this holds no file.
const SIGN_OF_FILE: &str = r#""encoding":"base64""#;

/// Turns each file that is text into that text, since a model can neither search base64 nor read a
/// part of it. It comes after [`guard_files`].
pub fn decode_files(output: &mut OutputParts) {
    let Some(json) = output.as_json().filter(|json| json.contains(SIGN_OF_FILE)) else { return };
    let (mut edits, mut notes) = (Vec::new(), serde_json::Map::new());
    for (encoding, content) in files(json) {
        let Some(text) = decode(content) else {
            let note = "A file stays in base64, unsearched: it is not text, or it was redacted.";
            notes.insert("not_decoded".into(), note.into());
            continue;
        };
        edits.extend([(encoding, Value::from("utf-8")), (content, text.into())]);
        notes.insert("decoded".into(), "The backend sent `content` in base64.".into());
    }
    replace(edited(json, edits), notes, output);
}

/// Has `guard` work on each file that is text as on a reply of its own, and leaves it in base64.
pub fn guard_files(output: &mut OutputParts, guard: &dyn Fn(&mut OutputParts)) {
    let Some(json) = output.as_json().filter(|json| json.contains(SIGN_OF_FILE)) else { return };
    let (mut edits, mut notes) = (Vec::new(), serde_json::Map::new());
    for (content, text) in files(json).filter_map(|(_, it)| Some((it, decode(it)?))) {
        let file = Output::from(Content::text(text));
        let mut file = OutputParts { label: Label::File, ..file.into() };
        guard(&mut file);
        if !file.notes.is_empty() {
            let text = file.content().first().and_then(Content::as_text);
            edits.push((
                content,
                text.map_or(MASKED.into(), |it| BASE64_STANDARD.encode(it).into()),
            ));
            notes.extend(file.notes);
        }
    }
    replace(edited(json, edits), notes, output);
}

/// The JSON with these values in place of these of its tokens, if there are any.
fn edited(json: &str, mut edits: Vec<(&str, Value)>) -> Option<String> {
    edits.sort_by_key(|(token, _)| strings::position(json, token));
    let (mut edited, mut copied) = (String::new(), 0);
    for (token, value) in edits {
        let start = strings::position(json, token);
        edited.extend([&json[copied..start], &value.to_string()]);
        copied = start + token.len();
    }
    (copied > 0).then(|| edited + &json[copied..])
}

fn replace(json: Option<String>, notes: serde_json::Map<String, Value>, output: &mut OutputParts) {
    if let Some(json) = json {
        output.payload = Payload::Json(json);
        output.drop_repeats();
    }
    output.notes.extend(notes);
}

/// The `encoding` and the `content` of each file, as they are written.
fn files(json: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut objects = BTreeMap::<usize, (Option<&str>, Option<&str>)>::new();
    strings::visit(json, |token, steps| match steps.last().map(|step| (step.start, step.key)) {
        Some((object, Some(r#""encoding""#))) if token == r#""base64""# => {
            objects.entry(object).or_default().0 = Some(token);
        }
        Some((object, Some(r#""content""#))) => objects.entry(object).or_default().1 = Some(token),
        _ => {}
    });
    objects.into_values().filter_map(|(encoding, content)| encoding.zip(content))
}

fn decode(token: &str) -> Option<String> {
    let unwrapped = String::from_iter(unquote(token.as_bytes()).split_ascii_whitespace());
    let text = String::from_utf8(BASE64_STANDARD.decode(unwrapped).ok()?).ok()?;
    (!text.contains('\0')).then_some(text)
}
