//! The rules for objects and arrays.

use std::cmp::Ordering::{Greater, Less};
use std::ops::ControlFlow::Continue;
use std::ptr;

use mcpgen_core::compare;
use serde_json::{Map, Value};

use super::coerce::Edit;
use super::place::Place;
use super::violation::Violation;
use super::walk::{Flow, Mode, Walk};
use crate::compiled::{Fields, Node, Rule};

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
                let verdicts = items.iter().map(|item| self.verdict(wanted, item, at));
                let (sure, possible) = verdicts.fold((0, 0), |(sure, possible), verdict| {
                    let [is, may_be] = [verdict == Some(true), verdict != Some(false)];
                    (sure + usize::from(is), possible + usize::from(may_be))
                });
                let (side, limit, found) =
                    if possible < min { (Greater, min, possible) } else { (Less, max, sure) };
                let violation = Violation::Contains { side, limit, found };
                self.require(possible >= min && sure <= max, at, violation)
            }
            (Rule::Unique, Value::Array(items)) => {
                self.count(items.len());
                compare::repeated(items).map_or(Continue(()), |(first, second)| {
                    self.report(&Place::Item(at, second), Violation::Repeated(first))
                })
            }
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
            self.require(object.contains_key(name), &Place::Field(at, name), Violation::Missing)?;
        }
        object.iter().try_for_each(|(name, field)| self.field(fields, name, field, at))
    }

    fn field(&mut self, fields: &'c Fields, name: &String, field: &Value, parent: &Place) -> Flow {
        let at = &Place::Field(parent, name);
        let mut is_known = false;
        if let Some(node) = fields.declared.get(name) {
            let may_omit = self.is_lenient() && field.is_null() && !fields.required.contains(name);
            if may_omit && !self.accepts(node, field, at) {
                self.edit(parent, || Edit::Omit(name.clone()));
                return Continue(());
            }
            is_known = true;
            self.enter(node, field, at)?;
        }
        for (pattern, node) in &fields.patterned {
            let matches = self.matches(pattern, name);
            is_known |= matches != Some(false);
            if matches == Some(true) {
                self.enter(node, field, at)?;
            }
        }
        match &fields.others {
            _ if is_known => Continue(()),
            Some(others) if others.is_never() => {
                let known = fields.declared.keys().map(String::as_str);
                let known = if self.mode == Mode::Explain { known.collect() } else { Vec::new() };
                self.report(at, Violation::Unknown { noun: "field", name, known })
            }
            Some(others) => self.enter(others, field, at),
            None => {
                self.met_undeclared = true;
                self.distance.undeclared = self.distance.undeclared.saturating_add(1);
                Continue(())
            }
        }
    }

    fn field_name(&mut self, names: &'c Node, name: &str, at: &Place) -> Flow {
        // A walk of its own, since values are remembered by address and this one is short-lived.
        let mut walk = Walk::new(self.validator, Mode::Explain, self.clock);
        let _ = walk.visit(names, &Value::from(name), at);
        self.failure = self.failure.take().or(walk.failure);
        self.distance.is_in_doubt |= walk.distance.is_in_doubt;
        walk.issues
            .first()
            .map_or(Continue(()), |issue| self.report(at, Violation::Name(&issue.message)))
    }

    /// For each field or item, whether it is evaluated, as `unevaluatedProperties` and
    /// `unevaluatedItems` mean it: some schema that the container satisfies describes it.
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
    pub(super) fn applied(&mut self, rule: &'c Rule, value: &Value, at: &Place) -> Vec<&'c Node> {
        match rule {
            Rule::Reference(target) => self.validator.target(*target).into_iter().collect(),
            Rule::AllOf(members) => members.iter().collect(),
            Rule::AnyOf(members) | Rule::OneOf(members) => {
                let valid: Vec<_> =
                    members.iter().filter(|member| self.accepts(member, value, at)).collect();
                // If none is valid, the union is reported. Counting all of them as applied keeps
                // their fields from being reported again as unevaluated.
                if valid.is_empty() { members.iter().collect() } else { valid }
            }
            Rule::Condition(nodes) => match self.verdict(&nodes[0], value, at) {
                Some(true) => vec![&nodes[0], &nodes[1]],
                Some(false) => vec![&nodes[2]],
                None => nodes.iter().collect(),
            },
            Rule::Dependent(name, needs) if value.get(name).is_some() => vec![needs],
            _ => Vec::new(),
        }
    }

    fn mark(&mut self, rule: &'c Rule, value: &Value, evaluated: &mut [bool], at: &Place) {
        match (rule, value) {
            (Rule::Fields(fields), Value::Object(object)) => {
                for (name, evaluated) in object.keys().zip(evaluated) {
                    let mut patterns = fields.patterned.iter();
                    *evaluated |= fields.others.is_some()
                        || fields.declared.contains_key(name)
                        || patterns.any(|(pattern, _)| self.matches(pattern, name) != Some(false));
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
