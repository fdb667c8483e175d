//! The rules for objects and arrays.

use std::ops::ControlFlow::Continue;
use std::ptr;

use serde_json::{Map, Value};

use super::compare;
use super::fault::Fault;
use super::node::{Fields, Node, Rule};
use super::place::Place;
use super::walk::{Flow, Mode, Walk};

impl<'c> Walk<'c> {
    pub(super) fn container(
        &mut self,
        node: &'c Node,
        rule: &'c Rule,
        value: &Value,
        at: &Place,
    ) -> Flow {
        match (rule, value) {
            (Rule::Fields(fields), Value::Object(object)) => self.fields(fields, object, at),
            (Rule::FieldNames(names), Value::Object(object)) => object
                .keys()
                .try_for_each(|name| self.field_name(names, name, &Place::Field(at, name))),
            (Rule::Dependent(name, needs), Value::Object(object)) if object.contains_key(name) => {
                self.visit(needs, value, at)
            }
            (Rule::Items { prefix, rest }, Value::Array(items)) => {
                let nodes = prefix.iter().chain(rest.iter().cycle());
                (0..).zip(nodes).zip(items).try_for_each(|((index, node), item)| {
                    self.enter(node, item, &Place::Item(at, index))
                })
            }
            (&Rule::Contains { ref wanted, min, max }, Value::Array(items)) => {
                let found = items.iter().filter(|item| self.accepts(wanted, item, at)).count();
                self.require((min..=max).contains(&found), at, Fault::Contains { min, max, found })
            }
            (Rule::Unique, Value::Array(items)) => match compare::repeated(items) {
                Some((first, second)) => {
                    self.fault(&Place::Item(at, second), Fault::Repeated(first))
                }
                None => Continue(()),
            },
            (Rule::UnevaluatedFields(others), Value::Object(object)) => {
                let evaluated = self.evaluated(node, value, object.len(), at);
                let mut rest = object.iter().zip(evaluated).filter(|(_, evaluated)| !evaluated);
                rest.try_for_each(|((name, field), _)| {
                    self.enter(others, field, &Place::Field(at, name))
                })
            }
            (Rule::UnevaluatedItems(others), Value::Array(items)) => {
                let evaluated = self.evaluated(node, value, items.len(), at);
                let mut rest = (0..items.len()).filter(|&index| !evaluated[index]);
                rest.try_for_each(|index| {
                    self.enter(others, &items[index], &Place::Item(at, index))
                })
            }
            _ => Continue(()),
        }
    }

    fn fields(&mut self, fields: &'c Fields, object: &Map<String, Value>, at: &Place) -> Flow {
        for name in &fields.required {
            self.require(object.contains_key(name), &Place::Field(at, name), Fault::Missing)?;
        }
        object.iter().try_for_each(|(name, field)| self.field(fields, name, field, at))
    }

    fn field(&mut self, fields: &'c Fields, name: &String, field: &Value, parent: &Place) -> Flow {
        let at = &Place::Field(parent, name);
        let mut is_known = false;
        if let Some(node) = fields.declared.get(name) {
            let may_omit = self.is_lenient() && field.is_null() && !fields.required.contains(name);
            if may_omit && !self.accepts(node, field, at) {
                self.omit(parent, name);
                return Continue(());
            }
            is_known = true;
            self.enter(node, field, at)?;
        }
        for (pattern, node) in &fields.patterned {
            if self.matches(pattern, name, at) {
                is_known = true;
                self.enter(node, field, at)?;
            }
        }
        match &fields.others {
            _ if is_known => Continue(()),
            Some(others) if others.is_never() => {
                let known = fields.declared.keys().map(String::as_str);
                let known = if self.mode == Mode::Explain { known.collect() } else { Vec::new() };
                self.fault(at, Fault::Unknown { noun: "field", name, known })
            }
            Some(others) => self.enter(others, field, at),
            None => {
                self.distance.strangers = self.distance.strangers.saturating_add(1);
                Continue(())
            }
        }
    }

    fn field_name(&mut self, names: &'c Node, name: &str, at: &Place) -> Flow {
        // A walk of its own, since values are remembered by address and this one is short-lived.
        let mut walk = Walk::new(self.checker, Mode::Explain);
        let _ = walk.visit(names, &Value::from(name), at);
        self.failure = self.failure.take().or(walk.failure);
        walk.issues
            .first()
            .map_or(Continue(()), |issue| self.fault(at, Fault::Name(&issue.message)))
    }

    /// For each member of a container, whether a schema that the container satisfies speaks of it.
    fn evaluated(&mut self, start: &'c Node, value: &Value, len: usize, at: &Place) -> Vec<bool> {
        let mut evaluated = vec![false; len];
        let mut nodes = vec![start];
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            for rule in &node.rules {
                for applied in self.applied(rule, value, at) {
                    if !nodes.iter().any(|known| ptr::eq(*known, applied)) {
                        nodes.push(applied);
                    }
                }
                if next > 0
                    || !matches!(rule, Rule::UnevaluatedFields(_) | Rule::UnevaluatedItems(_))
                {
                    self.mark(rule, value, &mut evaluated, at);
                }
            }
            next += 1;
        }
        evaluated
    }

    /// The subschemas of a rule that hold for the value itself.
    fn applied(&mut self, rule: &'c Rule, value: &Value, at: &Place) -> Vec<&'c Node> {
        match rule {
            Rule::Reference(target) => self.checker.target(*target).into_iter().collect(),
            Rule::AllOf(members) => members.iter().collect(),
            Rule::AnyOf(members) | Rule::OneOf(members) => {
                let valid: Vec<_> =
                    members.iter().filter(|member| self.accepts(member, value, at)).collect();
                // With none valid the union has its own issue, and these fields need no second one.
                if valid.is_empty() { members.iter().collect() } else { valid }
            }
            Rule::Condition(nodes) if self.accepts(&nodes[0], value, at) => {
                vec![&nodes[0], &nodes[1]]
            }
            Rule::Condition(nodes) => vec![&nodes[2]],
            Rule::Dependent(name, needs) if value.get(name).is_some() => vec![needs],
            _ => Vec::new(),
        }
    }

    fn mark(&mut self, rule: &'c Rule, value: &Value, evaluated: &mut [bool], at: &Place) {
        match (rule, value) {
            (Rule::Fields(fields), Value::Object(object)) => {
                for (name, evaluated) in object.keys().zip(evaluated) {
                    *evaluated |= fields.others.is_some()
                        || fields.declared.contains_key(name)
                        || fields
                            .patterned
                            .iter()
                            .any(|(pattern, _)| self.matches(pattern, name, at));
                }
            }
            (Rule::Items { prefix, rest: None }, Value::Array(_)) => {
                evaluated.iter_mut().take(prefix.len()).for_each(|evaluated| *evaluated = true);
            }
            (Rule::Contains { wanted, .. }, Value::Array(items)) => {
                for (item, evaluated) in items.iter().zip(evaluated) {
                    *evaluated |= self.accepts(wanted, item, at);
                }
            }
            (Rule::Items { .. } | Rule::UnevaluatedItems(_), Value::Array(_))
            | (Rule::UnevaluatedFields(_), Value::Object(_)) => evaluated.fill(true),
            _ => {}
        }
    }
}
