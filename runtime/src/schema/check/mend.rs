//! The three slips that are put right instead of refused: JSON inside a string, null for a field
//! that is meant to be omitted, and `3.0` for an integer.

use serde_json::Value;

use super::expected::Expected;
use super::fault::Fault;
use super::node::Node;
use super::place::Place;
use super::walk::{Mode, Walk};
use crate::schema::types::Types;

/// From here on, a float may not be the integer that the caller wrote.
const FIRST_INEXACT_FLOAT: f64 = (1_u64 << 53) as f64;

#[derive(Debug)]
pub(super) enum Edit {
    Replace { pointer: String, value: Value },
    Omit { pointer: String, field: String },
}

impl Edit {
    pub(super) fn apply(self, arguments: &mut Value) {
        match self {
            Self::Replace { pointer, value } => {
                if let Some(place) = arguments.pointer_mut(&pointer) {
                    *place = value;
                }
            }
            Self::Omit { pointer, field } => {
                if let Some(Value::Object(object)) = arguments.pointer_mut(&pointer) {
                    object.shift_remove(&field);
                }
            }
        }
    }
}

impl<'c> Walk<'c> {
    /// Decodes a string that stands where it is not allowed, if what it holds could be.
    pub(super) fn decode(&mut self, node: &'c Node, value: &Value, at: &Place) -> bool {
        let Value::String(text) = value else { return false };
        let expected = Expected::of_any(self.checker, [node]);
        if expected.admits(value) {
            return false;
        }
        let Ok(decoded) = serde_json::from_str::<Value>(text) else { return false };
        let types = expected.types | expected.values.iter().copied().map(Types::of).collect();
        let could_fit = match decoded {
            Value::String(_) => false,
            Value::Null => !types.overlaps(Types::STRING),
            _ => types.admits(&decoded),
        };
        if could_fit {
            self.edit(|| Edit::Replace { pointer: at.pointer(), value: decoded });
        }
        could_fit
    }

    pub(super) fn omit(&mut self, parent: &Place, field: &str) {
        self.edit(|| Edit::Omit { pointer: parent.pointer(), field: field.to_owned() });
    }

    pub(super) fn make_integer(&mut self, value: &Value, at: &Place) {
        match value.as_f64().filter(|_| is_whole_float(value)) {
            Some(float) if float.abs() >= FIRST_INEXACT_FLOAT => self.give_up(at, Fault::Inexact),
            Some(float) => {
                self.edit(|| Edit::Replace { pointer: at.pointer(), value: (float as i64).into() })
            }
            None => {}
        }
    }

    fn edit(&mut self, edit: impl FnOnce() -> Edit) {
        self.distance.edits = self.distance.edits.saturating_add(1);
        if self.mode == Mode::Plan {
            self.edits.push(edit());
        }
    }
}

pub(super) fn is_whole_float(value: &Value) -> bool {
    value.is_f64() && Types::INTEGER.admits(value)
}
