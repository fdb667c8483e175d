//! Alternatives: which one a value is meant to be, and what to say when it is none.

use std::ops::ControlFlow::Continue;

use serde_json::Value;

use super::expected::Expected;
use super::place::Place;
use super::violation::Violation;
use super::walk::{Flow, Mode, Walk};
use crate::compiled::Node;

const CLOSEST: &str = " (in the closest of several alternatives)";

/// How far a value is from a schema. The fields are compared in this order, and of a union's
/// alternatives the first with the least distance is the one that is meant.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    /// The value itself is of another type.
    pub types: u32,
    /// It, or one of its fields, misses the only value allowed: the usual sign of another variant.
    pub tags: u32,
    pub violations: u32,
    pub edits: u32,
    /// Fields that are allowed but not declared.
    pub undeclared: u32,
    /// Values that would be sent in another form. So a string stays a string wherever it can.
    pub conversions: u32,
    /// A pattern gave no verdict, and was taken in the value's favour.
    pub is_in_doubt: bool,
}

impl Distance {
    pub(super) fn is_valid(self) -> bool {
        (self.types, self.tags, self.violations) == (0, 0, 0)
    }

    /// `None` if the value is valid for all that could be told.
    pub(super) fn verdict(self) -> Option<bool> {
        Some(self.is_valid()).filter(|&is_valid| !(is_valid && self.is_in_doubt))
    }

    pub(super) fn add(&mut self, other: Self) {
        self.types = self.types.saturating_add(other.types);
        self.tags = self.tags.saturating_add(other.tags);
        self.violations = self.violations.saturating_add(other.violations);
        self.edits = self.edits.saturating_add(other.edits);
        self.undeclared = self.undeclared.saturating_add(other.undeclared);
        self.conversions = self.conversions.saturating_add(other.conversions);
        self.is_in_doubt |= other.is_in_doubt;
    }

    /// What the distance of an item or a field adds to that of the array or object around it.
    pub(super) fn of_member(self, member: &Value) -> Self {
        let tags = if member.is_object() || member.is_array() { 0 } else { self.tags.min(1) };
        let violations =
            self.violations.saturating_add(self.types).saturating_add(self.tags - tags);
        Self { types: 0, tags, violations, ..self }
    }
}

impl<'c> Walk<'c> {
    pub(super) fn any_of(&mut self, members: &'c [Node], value: &Value, at: &Place) -> Flow {
        let is_valid =
            self.only_validates() && members.iter().any(|member| self.accepts(member, value, at));
        if is_valid { Continue(()) } else { self.closest(members, value, at) }
    }

    pub(super) fn one_of(&mut self, members: &'c [Node], value: &Value, at: &Place) -> Flow {
        let (mut sure, mut possible) = (0, 0);
        for member in members {
            let verdict = if sure < 2 { self.verdict(member, value, at) } else { break };
            sure += usize::from(verdict == Some(true));
            possible += usize::from(verdict != Some(false));
        }
        match (sure, possible) {
            (2, _) if self.only_validates() => self.report(at, Violation::Ambiguous),
            (_, 1..) if self.only_validates() => Continue(()),
            _ => self.closest(members, value, at),
        }
    }

    fn only_validates(&self) -> bool {
        matches!(self.mode, Mode::Decide | Mode::Explain)
    }

    /// Goes on with the alternative that the value is nearest to.
    fn closest(&mut self, members: &'c [Node], value: &Value, at: &Place) -> Flow {
        if self.mode == Mode::Decide {
            return self.report(at, Violation::NoAlternative);
        }
        let mut weighed = Vec::new();
        for member in members {
            // Scalars are sought in valid values, and refusing an alternative is cheaper than
            // weighing it.
            if self.scalars.is_none() || self.accepts(member, value, at) {
                weighed.push((self.trial(Mode::Weigh, member, value, at), member));
            }
        }
        let Some(&(distance, closest)) = weighed.iter().min_by_key(|(distance, _)| *distance)
        else {
            return Continue(());
        };
        match self.mode {
            Mode::Explain => {
                let is_rival = |(other, _): &&(Distance, _)| {
                    (other.types, other.tags) == (distance.types, distance.tags)
                };
                let rivals: Vec<_> =
                    weighed.iter().filter(is_rival).map(|(_, member)| *member).collect();
                self.explain_union(members, &rivals, closest, value, at)
            }
            Mode::Coerce | Mode::FindScalars => self.visit(closest, value, at),
            _ => {
                self.distance.add(distance);
                Continue(())
            }
        }
    }

    fn explain_union(
        &mut self,
        members: &'c [Node],
        rivals: &[&'c Node],
        closest: &'c Node,
        value: &Value,
        at: &Place,
    ) -> Flow {
        let expected = Expected::of(self.validator, members);
        if !expected.admits(value) {
            return self.report(at, Violation::Unexpected(&expected, value));
        }
        if let Some((name, tags)) = self.wrong_tag(rivals, value) {
            let violation = Violation::Unexpected(&tags, &value[name]);
            return self.report(&Place::Field(at, name), violation);
        }
        let known = self.issues.len();
        let flow = self.visit(closest, value, at);
        if self.issues.is_empty() {
            return self.report(at, Violation::NoAlternative);
        }
        let first = self.issues.get_mut(known).filter(|_| rivals.len() > 1);
        if let Some(issue) = first.filter(|issue| !issue.message.ends_with(CLOSEST)) {
            issue.message += CLOSEST;
        }
        flow
    }

    /// A field for which every alternative lists values, none of them the given one.
    fn wrong_tag<'v>(
        &self,
        members: &[&'c Node],
        value: &'v Value,
    ) -> Option<(&'v str, Expected<'c>)> {
        let members: Vec<_> = members.iter().map(|member| self.validator.reach(member)).collect();
        value.as_object()?.iter().find_map(|(name, field)| {
            let mut declarations = Vec::new();
            for parts in &members {
                let known = declarations.len();
                declarations
                    .extend(parts.iter().filter_map(|part| part.fields()?.declared.get(name)));
                declarations.get(known)?;
            }
            let tags = Expected::of(self.validator, declarations);
            (tags.is_enumeration() && !tags.admits(field)).then_some((name.as_str(), tags))
        })
    }
}
