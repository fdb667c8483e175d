//! JSON, with each value charged to the budget before it is stored.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{Parsed, object};
use crate::source::error::Problem;
use crate::source::limits::{Budget, Limit, MAX_MEMBERS, VALUE_BYTES};

/// As Python writes an unbounded limit.
const NOT_FINITE: &str = "a number is not finite";
/// The causes for which `serde_json` gives up on text that the YAML parser reads as it was meant.
pub(super) const PLAIN_IN_MEANING: [&str; 3] =
    ["number out of range", "recursion limit exceeded", NOT_FINITE];

pub(super) fn parse(text: &str, budget: &Budget) -> Result<Parsed, Problem> {
    let mut builder = Builder { budget, members: Vec::new(), repeated_keys: Vec::new() };
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let value = builder.deserialize(&mut deserializer);
    match value.and_then(|value| deserializer.end().map(|()| value)) {
        Ok(value) => Ok(Parsed { value, repeated_keys: builder.repeated_keys }),
        Err(error) if error.is_data() && budget.parsed.left() == 0 => Err(Limit::Parsed.into()),
        Err(error) if error.is_data() => Err(Limit::Members.into()),
        Err(error) => {
            let cause = cause(&error, text);
            Err(Problem::Syntax {
                format: "JSON",
                line: error.line(),
                column: error.column(),
                cause,
            })
        }
    }
}

fn cause(error: &serde_json::Error, text: &str) -> String {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    if rest.starts_with("NaN") || rest.starts_with("Infinity") {
        NOT_FINITE.into()
    } else if rest.starts_with("//") || rest.starts_with("/*") {
        "JSON has no comments".into()
    } else {
        error.to_string().split(" at line ").next().unwrap_or_default().into()
    }
}

struct Builder<'a> {
    budget: &'a Budget,
    /// The members of all open objects, innermost last.
    members: Vec<(String, Value)>,
    repeated_keys: Vec<String>,
}

impl Builder<'_> {
    fn spend<E: Error>(&self, bytes: usize) -> Result<(), E> {
        self.budget.parsed.spend(bytes).map_err(E::custom)
    }
}

fn check_members<E: Error>(count: usize) -> Result<(), E> {
    if count > MAX_MEMBERS { Err(E::custom(Limit::Members)) } else { Ok(()) }
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.spend(VALUE_BYTES)?;
        deserializer.deserialize_any(self)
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
            check_members(items.len())?;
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
            check_members(self.members.len())?;
        }

        Ok(Value::Object(object(self.members.drain(start..), &mut self.repeated_keys)))
    }
}
