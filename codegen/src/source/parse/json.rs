//! JSON, with each value charged to the budget before it is stored.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::object;
use crate::source::error::Problem;
use crate::source::limits::{Budget, Limit, MAX_MEMBERS, VALUE_BYTES};
use crate::source::node::Document;

/// The nesting at which `serde_json` gives up.
const MAX_JSON_DEPTH: usize = 127;

/// Gives `None` for JSON that only the YAML parser can read: JSON that is nested very deeply, or
/// has a number that is not finite, which is how Python writes an unbounded limit.
pub(super) fn parse(text: &str, budget: &Budget) -> Result<Option<Document>, Problem> {
    let mut builder =
        Builder { budget, depth: 0, passed: None, members: Vec::new(), remarks: Vec::new() };
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let value = builder.deserialize(&mut deserializer);
    match (value.and_then(|value| deserializer.end().map(|()| value)), builder.passed) {
        (Ok(value), _) => {
            Ok(Some(Document { value, remarks: builder.remarks, ..Document::default() }))
        }
        (Err(_), Some(Limit::Depth)) => Ok(None),
        (Err(_), Some(limit)) => Err(limit.into()),
        (Err(error), None) => {
            let (line, column) = (error.line(), error.column());
            let word = word_at(text, line, column);
            if word.parse().is_ok_and(|number: f64| !number.is_finite()) {
                return Ok(None);
            }
            let cause = if word.contains("//") || word.contains("/*") {
                "JSON has no comments".into()
            } else {
                error.to_string().replace(&format!(" at line {line} column {column}"), "")
            };
            Err(Problem::Syntax { format: "JSON", line, column, cause })
        }
    }
}

/// The text around a position, up to the nearest white space or punctuation on each side.
fn word_at(text: &str, line: usize, column: usize) -> &str {
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let Some((before, after)) = line.split_at_checked(column.saturating_sub(1)) else { return "" };
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+-./*".contains(c);
    let start = before.trim_end_matches(is_in_word).len();
    &line[start..line.len() - after.trim_start_matches(is_in_word).len()]
}

struct Builder<'a> {
    budget: &'a Budget,
    depth: usize,
    /// The limit that stopped the parser, since a `serde` error can carry only text.
    passed: Option<Limit>,
    /// The members of all open objects, innermost last.
    members: Vec<(String, Value)>,
    remarks: Vec<String>,
}

impl Builder<'_> {
    fn stop<E: Error>(&mut self, limit: Limit) -> E {
        self.passed = Some(limit);
        E::custom(limit)
    }

    fn spend<E: Error>(&mut self, bytes: usize) -> Result<(), E> {
        self.budget.parsed.spend(bytes).map_err(|limit| self.stop(limit))
    }

    fn check_members<E: Error>(&mut self, count: usize) -> Result<(), E> {
        if count > MAX_MEMBERS { Err(self.stop(Limit::Members)) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.depth == MAX_JSON_DEPTH {
            return Err(self.stop(Limit::Depth));
        }
        self.spend(VALUE_BYTES)?;
        self.depth += 1;
        let value = deserializer.deserialize_any(&mut *self);
        self.depth -= 1;
        value
    }
}

impl<'de> Visitor<'de> for &mut Builder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Value, E> {
        self.spend(value.len())?;
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(&mut *self)? {
            items.push(item);
            self.check_members(items.len())?;
        }
        items.shrink_to_fit();
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let start = self.members.len();
        while let Some(key) = access.next_key::<String>()? {
            self.spend(key.len())?;
            let value = access.next_value_seed(&mut *self)?;
            self.members.push((key, value));
            self.check_members(self.members.len())?;
        }
        Ok(Value::Object(object(self.members.drain(start..), &mut self.remarks)))
    }
}
