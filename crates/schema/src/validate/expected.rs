//! A summary of the values that a schema takes, for error messages and for coercion.

use mcpgen_catalog::Types;
use mcpgen_core::compare;
use serde_json::Value;

use super::Validator;
use super::long_numbers::type_of;
use crate::compiled::{Node, Rule};

/// A summary looks at no more schemas than this, and no deeper. Past them, anything is expected.
const MAX_NODES: usize = 4096;
const MAX_DEPTH: usize = 32;

/// Any value of `types`, or one of `values`. It may admit more than its schema, but never less.
#[derive(Debug)]
pub(super) struct Expected<'c> {
    pub types: Types,
    pub values: Vec<&'c Value>,
}

impl<'c> Expected<'c> {
    pub(super) fn of(validator: &'c Validator, nodes: impl IntoIterator<Item = &'c Node>) -> Self {
        Summary { validator, fuel: MAX_NODES }.any(nodes, 0)
    }

    pub(super) fn listing(values: &'c [Value]) -> Self {
        Self { types: Types::NONE, values: values.iter().collect() }
    }

    pub(super) fn admits(&self, value: &Value) -> bool {
        self.types.overlaps(type_of(value))
            || self.values.iter().any(|allowed| compare::same(allowed, value))
    }

    pub(super) fn is_enumeration(&self) -> bool {
        self.types == Types::NONE && !self.values.is_empty()
    }

    fn and(self, other: Self) -> Self {
        let ours = self.values.iter().filter(|value| other.admits(value));
        let theirs = other.values.iter().filter(|value| self.types.admits(value));
        Self { types: self.types & other.types, values: ours.chain(theirs).copied().collect() }
    }
}

struct Summary<'c> {
    validator: &'c Validator,
    fuel: usize,
}

impl<'c> Summary<'c> {
    fn any(&mut self, nodes: impl IntoIterator<Item = &'c Node>, depth: usize) -> Expected<'c> {
        let mut all = Expected::listing(&[]);
        for node in nodes {
            let expected = self.node(node, depth);
            all.types = all.types | expected.types;
            all.values.extend(expected.values);
        }
        all
    }

    fn node(&mut self, node: &'c Node, depth: usize) -> Expected<'c> {
        let own = Expected { types: node.types, values: Vec::new() };
        if self.fuel == 0 || depth == MAX_DEPTH {
            return own;
        }
        self.fuel -= 1;
        node.rules.iter().fold(own, |own, rule| match rule {
            Rule::Values(values) => own.and(Expected::listing(values)),
            Rule::AnyOf(members) | Rule::OneOf(members) => own.and(self.any(members, depth + 1)),
            Rule::AllOf(members) => {
                members.iter().fold(own, |own, member| own.and(self.node(member, depth + 1)))
            }
            Rule::Reference(target) => match self.validator.target(*target) {
                Ok(target) => own.and(self.node(target, depth + 1)),
                Err(_) => own,
            },
            _ => own,
        })
    }
}
