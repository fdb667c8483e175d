//! Alternatives: which one a value is meant to be, and what to say when it is none.

use std::ops::ControlFlow::Continue;

use serde_json::{Map, Value};

use super::expected::Expected;
use super::fault::Fault;
use super::node::{Node, Rule};
use super::place::Place;
use super::walk::{Distance, Flow, Mode, Walk};

impl<'c> Walk<'c> {
    pub(super) fn any_of(&mut self, members: &'c [Node], value: &Value, at: &Place) -> Flow {
        let is_valid =
            !self.is_lenient() && members.iter().any(|member| self.accepts(member, value, at));
        if is_valid { Continue(()) } else { self.closest(members, value, at) }
    }

    pub(super) fn one_of(&mut self, members: &'c [Node], value: &Value, at: &Place) -> Flow {
        match members.iter().filter(|member| self.accepts(member, value, at)).take(2).count() {
            2 if !self.is_lenient() => self.fault(at, Fault::Ambiguous),
            1 if !self.is_lenient() => Continue(()),
            _ => self.closest(members, value, at),
        }
    }

    /// Goes on with the alternative that the value is nearest to.
    fn closest(&mut self, members: &'c [Node], value: &Value, at: &Place) -> Flow {
        if self.mode == Mode::Decide {
            return self.fault(at, Fault::NoAlternative);
        }
        let weighed: Vec<_> = members
            .iter()
            .map(|member| (self.trial(Mode::Weigh, member, value, at), member))
            .collect();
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
            Mode::Plan => self.visit(closest, value, at),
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
        let expected = Expected::of_any(self.checker, members);
        if !expected.admits(value) {
            return self.fault(at, Fault::Unexpected(&expected, value));
        }
        if let Some((name, tags)) =
            value.as_object().and_then(|object| self.wrong_tag(rivals, object))
        {
            return self.fault(&Place::Field(at, name), Fault::Unexpected(&tags, &value[name]));
        }
        let known = self.issues.len();
        let flow = self.visit(closest, value, at);
        if self.issues.is_empty() {
            return self.fault(at, Fault::NoAlternative);
        }
        if let Some(issue) = self
            .issues
            .get_mut(known)
            .filter(|issue| rivals.len() > 1 && !issue.message.ends_with(CLOSEST))
        {
            issue.message += CLOSEST;
        }
        flow
    }

    /// A field for which every alternative lists values, none of them the given one.
    fn wrong_tag<'v>(
        &self,
        members: &[&'c Node],
        object: &'v Map<String, Value>,
    ) -> Option<(&'v str, Expected<'c>)> {
        let parts = |member| self.checker.reach(member, Rule::in_place);
        let members: Vec<_> = members.iter().copied().map(parts).collect();
        object.iter().find_map(|(name, field)| {
            let mut declarations = Vec::new();
            for parts in &members {
                let known = declarations.len();
                declarations
                    .extend(parts.iter().filter_map(|part| part.fields()?.declared.get(name)));
                declarations.get(known)?;
            }
            let tags = Expected::of_any(self.checker, declarations);
            (tags.is_enumeration() && !tags.admits(field)).then_some((name.as_str(), tags))
        })
    }
}

const CLOSEST: &str = " (in the closest of several alternatives)";
