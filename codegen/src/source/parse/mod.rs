//! Text to a JSON value, within the limits. The content tells JSON from YAML, never a file name.

mod json;
mod yaml;

use serde_json::{Map, Value};

use super::error::Problem;
use super::limits::Budget;

/// Enough to show the habit; a generated file may repeat a key thousands of times.
const MAX_REPEATED_KEYS: usize = 20;

pub(super) struct Parsed {
    pub(super) value: Value,
    /// Keys that stood twice in one object. The last value was kept.
    pub(super) repeated_keys: Vec<String>,
}

pub(super) fn parse(text: &str, budget: &Budget) -> Result<Parsed, Problem> {
    budget.bytes.spend(text.len())?;
    // Some editors and DOS tools leave padding or an end-of-file mark.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    let start = text.trim_start();
    if start.is_empty() {
        return Err(Problem::Empty);
    }
    if start.starts_with('<') && !start.starts_with("<<") {
        return Err(Problem::WebPage);
    }
    if !start.starts_with(['{', '[']) && !start.starts_with("//") && !start.starts_with("/*") {
        return yaml::parse(text, budget);
    }
    json::parse(text, budget).or_else(|problem| match &problem {
        // YAML would also take much broken JSON, and misread it, so it is not a general fallback.
        Problem::Syntax { cause, .. } if json::PLAIN_IN_MEANING.contains(&cause.as_str()) => {
            yaml::parse(text, budget).map_err(|second| match second {
                Problem::Limit(_) => second,
                _ => problem,
            })
        }
        Problem::Syntax { .. } if is_flow_yaml(start) => yaml::parse(text, budget),
        _ => Err(problem),
    })
}

fn is_flow_yaml(text: &str) -> bool {
    let first_key = text.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '{' | '['));
    first_key.starts_with(|c: char| c.is_alphabetic() || matches!(c, '\'' | '$' | '#'))
}

/// Builds a map of exactly the needed size: grown one key at a time, it would take twice the memory.
fn object(
    members: impl ExactSizeIterator<Item = (String, Value)>,
    repeated_keys: &mut Vec<String>,
) -> Map<String, Value> {
    let mut map = Map::with_capacity(members.len());
    for (key, value) in members {
        match map.entry(key) {
            serde_json::map::Entry::Vacant(entry) => drop(entry.insert(value)),
            serde_json::map::Entry::Occupied(mut entry) => {
                if *entry.get() != value && repeated_keys.len() < MAX_REPEATED_KEYS {
                    repeated_keys.push(entry.key().clone());
                }
                entry.insert(value);
            }
        }
    }
    map
}
