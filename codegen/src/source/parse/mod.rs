//! Bytes to a JSON value, within the limits. The content tells its format, never a file name.

mod json;
mod sdl;
mod yaml;

use std::borrow::Cow;

use mcpgen_config::{decode_text, pasting_fault};
use serde_json::map::Entry;
use serde_json::{Map, Value, json};

pub(super) use self::sdl::SDL;
use super::error::{Problem, PullError};
use super::limits::Budget;
use super::node::Document;

/// Enough to show the habit; a generated file may repeat a key thousands of times.
const MAX_REPEATED_KEYS: usize = 20;
const REPEATED: &str = "stands twice in one object; the last is used";

impl Document {
    /// Parses a document, which has no `url` yet. `name` is also the place of any error.
    pub(super) fn parse(
        bytes: &[u8],
        charset: Option<&str>,
        name: &str,
        budget: &Budget,
    ) -> Result<Self, PullError> {
        let document = parse(bytes, charset, budget).map_err(|problem| problem.at(name))?;
        Ok(Self { name: name.into(), ..document })
    }
}

fn parse(bytes: &[u8], charset: Option<&str>, budget: &Budget) -> Result<Document, Problem> {
    let text = &text_of(bytes, charset, budget)?;
    let parsed = parse_text(text, budget);
    let line = match &parsed {
        Err(Problem::Syntax { line, .. }) => *line,
        // YAML reads a fenced text as one string, and a no-break space as the start of a key.
        Ok(Document { value: Value::String(_), .. }) => 1,
        Ok(Document { value, .. }) => match line_of_indented_key(text, value) {
            Some(line) => line,
            None => return parsed,
        },
        Err(_) => return parsed,
    };
    pasting_fault(text, line).map_or(parsed, |fault| Err(Problem::Setting(fault)))
}

/// The text of a file or a reply, which counts against the limit of bytes.
pub(super) fn text_of<'a>(
    bytes: &'a [u8],
    charset: Option<&str>,
    budget: &Budget,
) -> Result<Cow<'a, str>, Problem> {
    budget.bytes.spend(bytes.len())?;
    // A web page states its encoding inside itself, and is of no use in any encoding.
    let text = decode_text(bytes, charset).map_err(|cause| match bytes.trim_ascii_start() {
        [b'<', ..] => Problem::WebPage,
        _ => Problem::Encoding(cause),
    })?;
    // Some editors and DOS tools leave padding or an end-of-file mark.
    let padding = ['\0', '\u{1a}'];
    Ok(match text {
        Cow::Borrowed(text) => text.trim_end_matches(padding).into(),
        Cow::Owned(text) => text.trim_end_matches(padding).to_owned().into(),
    })
}

/// The first line whose indentation has a no-break space that has become part of a key.
fn line_of_indented_key(text: &str, value: &Value) -> Option<usize> {
    fn odd_key(value: &Value) -> Option<&String> {
        match value {
            Value::Array(items) => items.iter().find_map(odd_key),
            Value::Object(members) => (members.keys().find(|key| key.starts_with('\u{a0}')))
                .or_else(|| members.values().find_map(odd_key)),
            _ => None,
        }
    }
    let key = text.contains('\u{a0}').then(|| odd_key(value))??;
    Some(
        1 + text
            .lines()
            .position(|line| line.trim_start_matches([' ', '-']).starts_with(key.as_str()))?,
    )
}

fn parse_text(text: &str, budget: &Budget) -> Result<Document, Problem> {
    let start = text.trim_start();
    if start.is_empty() {
        return Err(Problem::Empty);
    }
    if start.starts_with('<') && !start.starts_with("<<") {
        return Err(Problem::WebPage);
    }
    if !start.starts_with(['{', '[']) && !start.starts_with("//") && !start.starts_with("/*") {
        if sdl::is_sdl(text) {
            return Ok(Document { value: json!({ SDL: text }), ..Document::default() });
        }
        return yaml::parse(text, budget);
    }
    // YAML would also take much broken JSON, and misread it, so it is not a general fallback.
    match json::parse(text, budget) {
        Ok(Some(parsed)) => Ok(parsed),
        Ok(None) => yaml::parse(text, budget).map_err(|problem| match problem {
            Problem::Syntax { line, column, cause, .. } => {
                Problem::Syntax { format: "JSON", line, column, cause }
            }
            other => other,
        }),
        Err(Problem::Syntax { .. }) if is_flow_yaml(start) => yaml::parse(text, budget),
        Err(problem) => Err(problem),
    }
}

/// Whether the first key is written as only YAML allows: bare, in single quotes, or after a comment.
fn is_flow_yaml(text: &str) -> bool {
    let first_key = text.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '{' | '['));
    first_key.starts_with(|c: char| c.is_alphabetic() || matches!(c, '\'' | '$' | '#'))
}

/// Builds a map of exactly the needed size: grown one key at a time, it would take twice the memory.
fn object(
    members: impl ExactSizeIterator<Item = (String, Value)>,
    remarks: &mut Vec<String>,
) -> Map<String, Value> {
    let mut map = Map::with_capacity(members.len());
    for (key, value) in members {
        match map.entry(key) {
            Entry::Vacant(entry) => drop(entry.insert(value)),
            Entry::Occupied(mut entry) => {
                if *entry.get() != value && remarks.len() < MAX_REPEATED_KEYS {
                    remarks.push(format!("the key `{}` {REPEATED}", entry.key()));
                }
                entry.insert(value);
            }
        }
    }
    map
}
