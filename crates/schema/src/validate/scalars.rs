//! Finds the values that a backend wants in a form of its own, such as 64-bit integers and bytes.

use std::collections::HashMap;
use std::ptr;

use mcpgen_catalog::Scalar;
use serde_json::Value;

use super::unions::Distance;
use super::walk::{Mode, Walk};
use crate::compiled::{Node, Rule};

/// What [`Validator::scalars`](super::Validator::scalars) found in a value. Its parts are known by
/// their addresses, so the value must not move in between.
#[derive(Debug, Default)]
pub struct Scalars(HashMap<usize, Scalar>);

impl Scalars {
    /// The scalar that a part of the value stands for.
    pub fn get(&self, part: &Value) -> Option<Scalar> {
        self.0.get(&ptr::from_ref(part).addr()).copied()
    }
}

impl Walk<'_> {
    /// Records a scalar, or in a trial counts what reading the value by this schema would assume.
    pub(super) fn note_scalar(&mut self, node: &Node, value: &Value) {
        let Some(Scalars(found)) = &mut self.scalars else { return };
        let scalar = node.scalar.filter(|_| value.is_string() || value.is_number());
        if self.mode == Mode::FindScalars {
            found.extend(scalar.map(|scalar| (ptr::from_ref(value).addr(), scalar)));
        } else if self.mode == Mode::Weigh {
            // Unless its fields count as undeclared, "any object" would beat an alternative that
            // declares a scalar among them.
            let undeclared = if describes_members(node) { 0 } else { count_fields(value) };
            let conversions = scalar.is_some().into();
            self.distance.add(Distance { undeclared, conversions, ..Distance::default() });
        }
    }
}

fn describes_members(node: &Node) -> bool {
    node.rules.iter().any(|rule| {
        matches!(rule, Rule::Fields(_) | Rule::Items { .. } | Rule::Reference(_))
            || !rule.in_place().is_empty()
    })
}

fn count_fields(value: &Value) -> u32 {
    match value {
        Value::Object(fields) => fields.len().try_into().unwrap_or(u32::MAX),
        Value::Array(items) => items.iter().map(count_fields).fold(0, u32::saturating_add),
        _ => 0,
    }
}
