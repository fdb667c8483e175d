//! The three mistakes that are corrected instead of refused: JSON inside a string, null for a field
//! that is meant to be omitted, and `3.0` for an integer.

use mcpgen_catalog::Types;
use mcpgen_core::json_text::long_numbers;
use serde_json::Value;

use super::expected::Expected;
use super::long_numbers::type_of;
use super::place::Place;
use super::violation::Violation;
use super::walk::{Mode, Walk};
use crate::compiled::Node;

/// A float of this size or more may have been rounded from the integer that the caller wrote.
const FIRST_INEXACT_FLOAT: f64 = (1_u64 << 53) as f64;

/// A change to the value at a JSON Pointer.
pub(super) enum Edit {
    Replace(Value),
    Omit(String),
}

impl Edit {
    pub(super) fn apply(self, pointer: &str, arguments: &mut Value) {
        match (self, arguments.pointer_mut(pointer)) {
            (Self::Replace(value), Some(place)) => *place = value,
            (Self::Omit(field), Some(Value::Object(object))) => _ = object.shift_remove(&field),
            _ => {}
        }
    }
}

impl<'c> Walk<'c> {
    /// Where a string is not allowed but the JSON inside it could be, replaces it by that JSON.
    pub(super) fn decode(&mut self, node: &'c Node, value: &Value, at: &Place) -> bool {
        let Value::String(text) = value else { return false };
        let expected = Expected::of(self.validator, [node]);
        if expected.admits(value) {
            return false;
        }
        let Ok(decoded) = long_numbers::parse(text) else { return false };
        let types = expected.types | expected.values.iter().copied().map(Types::of).collect();
        let could_fit = match type_of(&decoded) {
            Types::STRING => false,
            Types::NULL => !types.overlaps(Types::STRING),
            kind => types.overlaps(kind),
        };
        if could_fit {
            self.edit(at, || Edit::Replace(decoded));
        }
        could_fit
    }

    pub(super) fn make_integer(&mut self, value: &Value, at: &Place) {
        if !is_whole_float(value) {
            return;
        }
        match value.as_f64().filter(|float| float.abs() < FIRST_INEXACT_FLOAT) {
            Some(float) => self.edit(at, || Edit::Replace((float as i64).into())),
            None => self.give_up(at, Violation::Inexact),
        }
    }

    pub(super) fn edit(&mut self, at: &Place, edit: impl FnOnce() -> Edit) {
        self.distance.edits = self.distance.edits.saturating_add(1);
        if self.mode == Mode::Coerce {
            self.edits.push((at.pointer(), edit()));
        }
    }
}

/// Whether a value is an integer that is written with a point or an exponent.
pub(super) fn is_whole_float(value: &Value) -> bool {
    let is_float = |digits: &str| digits.contains(['.', 'e', 'E']);
    (value.is_f64() || long_numbers::digits(value).is_some_and(is_float))
        && type_of(value) == Types::INTEGER
}
