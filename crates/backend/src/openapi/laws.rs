//! What holds for every request: it decodes to its arguments, and no value changes its structure.
//!
//! A case is drawn from arbitrary bytes, so the property test and the fuzzer share these laws.

#![allow(clippy::unwrap_used, reason = "a broken law is a panic")]

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mcpgen_catalog::HttpBinding;
use mcpgen_core::ErrorCode;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use crate::transport::HttpRequest;

const AWKWARD: [&str; 32] = [
    "a", "Z9", ".", "..", "/", "\\", "%", "%2e", "%2F", "?", "#", "&", "=", "+", " ", ",", ";",
    "|", "\t", "\r\n", "\0", "\"", "'", "[", "]", "{", "}", "{v}", "é", "🍐", "--", ":",
];

const STYLES: [&str; 10] = [
    "simple",
    "label",
    "matrix",
    "form",
    "cookie",
    "space_delimited",
    "pipe_delimited",
    "tab_delimited",
    "deep_object",
    "json",
];

/// Panics if the case that `bytes` stand for breaks a law.
#[allow(unreachable_pub, reason = "it is exported to the fuzzer alone")]
pub fn check_encoding(bytes: &[u8]) {
    let draw = &mut Draw(bytes);
    let laws = [
        path_values,
        query_values,
        deep_objects,
        cookies,
        forms,
        multipart,
        json_bodies,
        structure,
        templates,
    ];
    laws[draw.below(laws.len())](draw);
}

fn path_values(draw: &mut Draw<'_>) {
    let (items, explode) = (draw.texts(), draw.flag());
    let (style, lead, between) = match draw.below(3) {
        0 => ("simple", "", ","),
        1 => ("matrix", ";v=", if explode { ";v=" } else { "," }),
        _ => ("label", ".", if explode { "." } else { "," }),
    };
    let parameter = json!({"name": "v", "in": "path", "style": style, "explode": explode});
    let Some(request) =
        encode(json!({"path": "/a/{v}/z", "parameters": [parameter]}), json!({"v": items}))
    else {
        return assert!(
            items.concat().is_empty() || style == "label" || items.concat().contains('.')
        );
    };
    let segment = request.url.path().strip_prefix("/base/a/").unwrap().strip_suffix("/z").unwrap();
    assert!(!segment.contains('/'));
    // These two spellings are ambiguous by their definition.
    if !(style == "matrix" && items.contains(&String::new())
        || between == "." && items.concat().contains('.'))
    {
        let read: Vec<_> =
            segment.strip_prefix(lead).unwrap().split(between).map(unescape).collect();
        assert_eq!(read, items);
    }
}

fn query_values(draw: &mut Draw<'_>) {
    let (name, items, explode, reserved) = (draw.text(), draw.texts(), draw.flag(), draw.flag());
    let (style, between) =
        [("form", ","), ("space_delimited", " "), ("pipe_delimited", "|"), ("tab_delimited", "\t")]
            [draw.below(4)];
    let parameter = json!({
        "name": name, "argument": "v", "in": "query", "style": style,
        "explode": explode, "allow_reserved": reserved,
    });
    let request = encode(json!({"parameters": [parameter]}), json!({"v": items})).unwrap();
    let texts = if explode { items } else { vec![items.join(between)] };
    let read = |text: String| match reserved {
        true => percent_decode_str(&text).decode_utf8_lossy().into_owned(),
        false => text,
    };
    let wanted: Vec<_> = texts.into_iter().map(read).map(|text| (name.clone(), text)).collect();
    assert_eq!(pairs(request.url.query().unwrap().as_bytes()), wanted);
}

fn deep_objects(draw: &mut Draw<'_>) {
    fn leaves(name: String, value: &Value) -> Vec<(String, String)> {
        match value {
            Value::Object(all) => {
                all.iter().flat_map(|(key, one)| leaves(format!("{name}[{key}]"), one)).collect()
            }
            Value::Array(all) => all
                .iter()
                .zip(0..)
                .flat_map(|(one, n)| leaves(format!("{name}[{n}]"), one))
                .collect(),
            Value::String(text) => vec![(name, text.clone())],
            other => vec![(name, other.to_string())],
        }
    }
    let value = json!({"k": draw.value(3, false)});
    let parameter = json!({"name": "v", "in": "query", "style": "deep_object"});
    let request = encode(json!({"parameters": [parameter]}), json!({"v": value})).unwrap();
    assert_eq!(pairs(request.url.query().unwrap_or("").as_bytes()), leaves("v".into(), &value));
}

fn cookies(draw: &mut Draw<'_>) {
    let items = draw.texts();
    let parameter = json!({"name": "v", "in": "cookie", "style": "form", "explode": true});
    let request = encode(json!({"parameters": [parameter]}), json!({"v": items})).unwrap();
    let cookies = request.headers["cookie"].to_str().unwrap().split("; ");
    assert_eq!(
        cookies.map(|one| unescape(one.strip_prefix("v=").unwrap())).collect::<Vec<_>>(),
        items
    );
}

fn forms(draw: &mut Draw<'_>) {
    let (name, items) = (draw.text(), draw.texts());
    let body = json!({"media_type": "application/x-www-form-urlencoded", "format": "form"});
    let request = encode(json!({"body": body}), json!({"body": {&name: items}})).unwrap();
    let wanted: Vec<_> = items.into_iter().map(|item| (name.clone(), item)).collect();
    assert_eq!(pairs(&request.body.unwrap()), wanted);
}

fn multipart(draw: &mut Draw<'_>) {
    let (name, filename, items) = (draw.text(), draw.text(), draw.texts());
    let file = |item| json!({"filename": filename, "base64": BASE64_STANDARD.encode(item)});
    let body = json!({"media_type": "multipart/form-data", "format": "multipart", "fields": {"*": {"file": true}}});
    let files: Vec<_> = items.iter().map(file).collect();
    let request = encode(json!({"body": body}), json!({"body": {name: files}})).unwrap();
    let boundary =
        request.headers["content-type"].to_str().unwrap().split_once("boundary=").unwrap().1;
    let text = format!("\r\n{}", str::from_utf8(request.body.as_ref().unwrap()).unwrap());
    let parts = text.strip_suffix(&format!("\r\n--{boundary}--\r\n")).unwrap();
    let delimiter = format!("\r\n--{boundary}\r\n");
    let read = parts.split(&delimiter).skip(1).map(|part| {
        let (head, content) = part.split_once("\r\n\r\n").unwrap();
        assert_eq!(head.matches(['\r', '\n']).count(), 2, "{head}");
        assert_eq!(head.replace("\\\\", "").replace("\\\"", "").matches('"').count(), 4, "{head}");
        content
    });
    assert_eq!(read.collect::<Vec<_>>(), items);
}

fn json_bodies(draw: &mut Draw<'_>) {
    let value = json!([draw.value(3, true)]);
    let parameter = json!({"name": "v", "in": "header", "style": "json"});
    let binding = json!({"parameters": [parameter], "body": {"media_type": "application/json", "format": "json"}});
    let request = encode(binding, json!({"v": value, "body": value})).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&request.body.unwrap()).unwrap(), value);
    assert_eq!(
        serde_json::from_str::<Value>(request.headers["v"].to_str().unwrap()).unwrap(),
        value
    );
    assert_eq!(mcpgen_core::json_text::compact(format!("{value:#}")), Ok(value.to_string()));
}

/// Any value in any style and place, sensible or not, stays in that place.
fn structure(draw: &mut Draw<'_>) {
    let place = ["path", "query", "query_string", "header", "cookie"][draw.below(5)];
    let (style, explode, reserved) = (STYLES[draw.below(STYLES.len())], draw.flag(), draw.flag());
    let parameter = json!({"name": "v", "in": place, "style": style, "explode": explode, "allow_reserved": reserved});
    let format = ["json", "json_lines", "form", "multipart", "text", "binary"][draw.below(6)];
    let field =
        json!({"style": draw.flag().then_some(style), "explode": explode, "file": draw.flag()});
    let body = json!({"media_type": "a/b", "format": format, "fields": {"*": field}});
    let binding = json!({"path": "/a/{v}/z?k=1", "parameters": [parameter], "body": body});
    let Some(request) =
        encode(binding, json!({"v": draw.value(2, true), "body": draw.value(2, true)}))
    else {
        return;
    };
    let segments: Vec<_> = request.url.path_segments().unwrap().collect();
    assert!(matches!(segments[..], ["base", "a", value, "z"] if !value.is_empty()), "{segments:?}");
    assert!(unescape(segments[2]).split(['/', '\\']).all(|piece| piece != ".."));
    let query = request.url.query().unwrap();
    assert!(query == "k=1" || place.starts_with("query") && query.starts_with("k=1&"));
    for (name, value) in &request.headers {
        assert!(matches!(
            (name.as_str(), place),
            ("content-type", _) | ("v", "header") | ("cookie", "cookie")
        ));
        assert!(!value.as_bytes().iter().any(|byte| b"\r\n\0".contains(byte)));
    }
}

/// Under any template, a value leaves as many segments as a harmless one does.
fn templates(draw: &mut Draw<'_>) {
    let parameter =
        json!({"name": "v", "in": "path", "style": "simple", "allow_reserved": draw.flag()});
    let binding =
        json!({"path": format!("/{}{{v}}{}", draw.text(), draw.text()), "parameters": [parameter]});
    let depth = |value| {
        encode(binding.clone(), json!({"v": value})).map(|one| one.url.path().matches('/').count())
    };
    if let (Some(drawn), Some(harmless)) = (depth(draw.text()), depth("x".into())) {
        assert_eq!(drawn, harmless);
    }
}

/// The request, unless the arguments are refused.
fn encode(mut binding: Value, arguments: Value) -> Option<HttpRequest> {
    binding["method"] = "POST".into();
    binding.as_object_mut().unwrap().entry("path").or_insert("/".into());
    let binding: HttpBinding = serde_json::from_value(binding).unwrap();
    let base = "https://api.example/base".parse().unwrap();
    let request = super::encode(&binding, arguments.as_object().unwrap(), base, None)
        .inspect_err(|error| assert_eq!(error.code(), ErrorCode::InvalidArguments))
        .ok()?;
    assert!(
        request.url.as_str().starts_with("https://api.example/")
            && request.url.fragment().is_none()
    );
    Some(request)
}

fn pairs(encoded: &[u8]) -> Vec<(String, String)> {
    form_urlencoded::parse(encoded).into_owned().collect()
}

fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8().unwrap().into_owned()
}

/// Choices read from bytes; zeros follow the last one.
struct Draw<'a>(&'a [u8]);

impl Draw<'_> {
    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    fn below(&mut self, bound: usize) -> usize {
        usize::from(self.byte()) % bound
    }

    fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    fn text(&mut self) -> String {
        (0..self.below(6))
            .map(|_| match AWKWARD.get(self.below(40)) {
                Some(piece) => (*piece).to_owned(),
                None => char::from(self.byte()).to_string(),
            })
            .collect()
    }

    fn texts(&mut self) -> Vec<String> {
        (0..=self.below(3)).map(|_| self.text()).collect()
    }

    fn value(&mut self, depth: usize, with_null: bool) -> Value {
        match self.below(if depth == 0 { 5 } else { 9 }) {
            0 if with_null => Value::Null,
            1 => self.flag().into(),
            2 => i64::from_le_bytes(std::array::from_fn(|_| self.byte())).into(),
            3 => (f64::from(self.byte()) + 0.25).into(),
            5 | 6 => (0..self.below(4)).map(|_| self.value(depth - 1, with_null)).collect(),
            7 | 8 => (0..self.below(4))
                .map(|_| (self.text(), self.value(depth - 1, with_null)))
                .collect::<Map<_, _>>()
                .into(),
            _ => self.text().into(),
        }
    }
}
