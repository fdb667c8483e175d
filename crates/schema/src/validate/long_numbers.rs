//! The rules for [long numbers](mcpgen_core::json_text::long_numbers), which a `Value` holds as
//! marked strings.

use std::ops::ControlFlow::Continue;

use mcpgen_catalog::Types;
use mcpgen_core::decimal::Decimal;
use mcpgen_core::json_text::long_numbers::{digits, occur_in};
use mcpgen_core::{Error, Result};
use serde_json::{Map, Number, Value};

use super::Validator;
use super::place::Place;
use super::violation::Violation;
use super::walk::{Flow, Walk};
use crate::compiled::{Bound, Rule};

/// As [`Types::of`], which takes a long number for a string.
pub(super) fn type_of(value: &Value) -> Types {
    match digits(value).and_then(Decimal::parse) {
        Some(number) if number.is_whole() => Types::INTEGER,
        Some(_) => Types::FRACTION,
        None => Types::of(value),
    }
}

impl Validator {
    /// For a tool that reads prepared arguments as plain values, each long number becomes the nearest
    /// double. If any did, prepare them again: then an integer is refused, and never rounded.
    pub fn round(arguments: &mut Map<String, Value>) -> Result<bool> {
        if !occur_in(arguments) {
            return Ok(false);
        }
        for (name, value) in arguments {
            round(value, &Place::Field(&Place::Root, name))?;
        }
        Ok(true)
    }
}

fn round(value: &mut Value, at: &Place) -> Result<()> {
    if let Some(digits) = digits(value) {
        let too_large = |_| Error::invalid_argument(at.to_string(), "is too large for this tool");
        // In a build with `arbitrary_precision`, this keeps every digit.
        *value = Value::Number(digits.parse().map_err(too_large)?);
    }
    match value {
        Value::Array(items) => {
            (0..).zip(items).try_for_each(|(index, item)| round(item, &Place::Item(at, index)))
        }
        Value::Object(fields) => {
            fields.iter_mut().try_for_each(|(name, field)| round(field, &Place::Field(at, name)))
        }
        _ => Ok(()),
    }
}

impl<'c> Walk<'c> {
    pub(super) fn long_number(&mut self, rule: &'c Rule, value: &Value, at: &Place) -> Flow {
        let Some(digits) = digits(value) else { return Continue(()) };
        let number = Decimal::parse(digits).unwrap_or_default();
        // The schema's own numbers were read as doubles, so one of them may stand for this one.
        let may_be = |theirs: &Number| theirs.is_f64() && theirs.as_f64() == digits.parse().ok();
        match rule {
            Rule::Values(allowed) => {
                let is = |theirs: &Number| may_be(theirs) || Decimal::of(theirs) == number;
                let is_listed = allowed.iter().filter_map(Value::as_number).any(is);
                self.require(is_listed, at, Violation::Value(allowed, value))
            }
            Rule::Bound(bound @ Bound { limit, side, inclusive }) => {
                let order = number.cmp(&Decimal::of(limit));
                let is_within = order == *side || (*inclusive && (order.is_eq() || may_be(limit)));
                self.require(is_within, at, Violation::Bound(bound))
            }
            Rule::MultipleOf(step) => {
                let is_multiple = number.is_multiple_of(&Decimal::of(step));
                self.require(is_multiple, at, Violation::Multiple(step))
            }
            _ => Continue(()),
        }
    }
}
