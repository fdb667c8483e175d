//! Event streams and JSON Lines, as one JSON array.

use mcpgen_core::json_text;
use serde_json::Value;

use crate::transport::media::Stream;

/// If the text `is_cut`, its last item counts only when it is complete.
pub(super) fn items(kind: Stream, text: &str, is_cut: bool) -> String {
    let mut array = String::from("[");
    let push = |item: String| array.extend([if array.len() > 1 { "," } else { "" }, &item]);
    match kind {
        Stream::Events => events(text, is_cut, push),
        Stream::JsonLines => records(text, is_cut, push),
    }
    array + "]"
}

/// Docker and Kubernetes, among others, label JSON Lines as plain JSON.
pub(super) fn is_json_lines(text: &str) -> bool {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.all(|line| line.starts_with('{') && json_text::is_valid(line))
}

/// Whether a stream stops in the middle of an item's JSON, before the end of its line.
pub(super) fn ends_inside_item(kind: Stream, text: &str) -> bool {
    let last = match kind {
        Stream::Events => text.rsplit(['\r', '\n']).next().and_then(|it| it.strip_prefix("data:")),
        Stream::JsonLines => text.rsplit(separator(text)).next().filter(|it| !it.ends_with('\n')),
    };
    last.is_some_and(json_text::is_cut_short)
}

fn separator(records: &str) -> char {
    const RECORD_SEPARATOR: char = '\u{1e}';
    if records.starts_with(RECORD_SEPARATOR) { RECORD_SEPARATOR } else { '\n' }
}

fn records(text: &str, is_cut: bool, push: impl FnMut(String)) {
    let complete = if is_cut { &text[..text.rfind('\n').unwrap_or(0)] } else { text };
    complete
        .split(separator(text))
        .map(str::trim)
        .filter(|record| !record.is_empty())
        .map(json_or_string)
        .for_each(push);
}

/// Each event is `{"event", "id", "data"}`, with the fields that it had.
fn events(text: &str, is_cut: bool, mut push: impl FnMut(String)) {
    let mut event = Event::default();
    let mut rest = text;
    while !rest.is_empty() {
        let (line, after) = rest.split_at(rest.find(['\r', '\n']).unwrap_or(rest.len()));
        rest = after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or_default();
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "" if line.is_empty() => {
                std::mem::take(&mut event).into_json().into_iter().for_each(&mut push)
            }
            "event" => event.name = Some(value),
            "id" => event.id = Some(value),
            "data" => event.data.push(value),
            _ => {}
        }
    }
    if !is_cut {
        event.into_json().into_iter().for_each(push);
    }
}

#[derive(Default)]
struct Event<'a> {
    name: Option<&'a str>,
    id: Option<&'a str>,
    data: Vec<&'a str>,
}

impl Event<'_> {
    fn into_json(self) -> Option<String> {
        if self.data.is_empty() && self.name.is_none() {
            return None;
        }
        let labels = [("event", self.name), ("id", self.id)].into_iter();
        let labels =
            labels.filter_map(|(key, text)| Some(format!("\"{key}\":{}", Value::from(text?))));
        let data = (!self.data.is_empty())
            .then(|| format!("\"data\":{}", json_or_string(&self.data.join("\n"))));
        Some(format!("{{{}}}", labels.chain(data).collect::<Vec<_>>().join(",")))
    }
}

fn json_or_string(text: &str) -> String {
    json_text::compact(text.to_owned()).unwrap_or_else(|text| Value::from(text).to_string())
}
