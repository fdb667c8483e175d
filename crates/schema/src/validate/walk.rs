//! One traversal of a value beside its schema, for each purpose that [`Mode`] names.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{self, Break, Continue};
use std::{mem, ptr};

use mcpgen_catalog::Types;
use mcpgen_core::error::{ErrorExt, Issue};
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::{Error, ErrorCode, Result, compare};
use serde_json::Value;

use super::clock::{Clock, Late};
use super::coerce::Edit;
use super::long_numbers::type_of;
use super::place::Place;
use super::unions::Distance;
use super::violation::Violation;
use super::{Scalars, Validator, unusable};
use crate::compiled::{Bound, Node, Pattern, Rule, Size};

pub(super) const MAX_ISSUES: usize = 10;

/// How many schemas may be open at once. Only a cycle of references comes near it.
const MAX_DEPTH: usize = 512;

/// The outcome of a trial that took more steps than this is remembered. That keeps recursive unions
/// polynomial, while ordinary calls allocate nothing.
const STEPS_WORTH_REMEMBERING: usize = 64;

/// Unions within unions multiply the alternatives to try. Real ones stay far below this.
const MAX_SCALAR_TRIALS: usize = 5_000_000;

/// `Break` when the walk has learned all it wants.
pub(super) type Flow = ControlFlow<()>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    /// Stops at the first violation.
    Decide,
    /// Counts the edits that the value needs, and the violations that they would leave.
    Weigh,
    /// Collects the edits.
    Coerce,
    /// Collects the violations.
    Explain,
    /// Collects the places of values that JSON lacks.
    FindScalars,
}

/// A schema and a value, by their addresses.
type Meeting = (usize, usize);

pub(super) struct Walk<'c> {
    pub validator: &'c Validator,
    pub clock: &'c Clock,
    pub mode: Mode,
    pub distance: Distance,
    pub issues: Vec<Issue>,
    pub edits: Vec<(String, Edit)>,
    /// Why no verdict can be given.
    pub failure: Option<Error>,
    /// Present throughout a walk that finds scalars, also during its trials.
    pub scalars: Option<Scalars>,
    /// Whether any schema that was tried, also in vain, said nothing of some field.
    pub met_undeclared: bool,
    scalar_trials: usize,
    remembered: BTreeMap<(Meeting, Mode), Distance>,
    followed: BTreeSet<Meeting>,
    steps: usize,
    depth: usize,
}

impl<'c> Walk<'c> {
    pub(super) fn new(validator: &'c Validator, mode: Mode, clock: &'c Clock) -> Self {
        Self {
            validator,
            clock,
            mode,
            distance: Distance::default(),
            issues: Vec::new(),
            edits: Vec::new(),
            failure: None,
            scalars: (mode == Mode::FindScalars).then(Scalars::default),
            met_undeclared: false,
            scalar_trials: 0,
            remembered: BTreeMap::new(),
            followed: BTreeSet::new(),
            steps: 0,
            depth: 0,
        }
    }

    pub(super) fn run(mut self, value: &Value) -> Result<Self> {
        let _ = self.visit(self.validator.root(), value, &Place::Root);
        self.failure.take().map_or(Ok(self), Err)
    }

    pub(super) fn visit(&mut self, node: &'c Node, value: &Value, at: &Place) -> Flow {
        self.steps += 1;
        self.count(1);
        self.scalar_trials += usize::from(self.scalars.is_some() && self.mode != Mode::FindScalars);
        if self.scalar_trials > MAX_SCALAR_TRIALS {
            self.give_up(at, Violation::TooManyReadings);
        }
        if self.failure.is_some() {
            return Break(());
        }
        if !node.types.overlaps(type_of(value)) {
            return self.report(at, Violation::Type(self.validator, node, value));
        }
        if self.mode == Mode::Coerce && !node.types.overlaps(Types::FRACTION) {
            self.make_integer(value, at);
        }
        self.note_scalar(node, value);
        if self.depth == MAX_DEPTH {
            return self.report(at, Violation::Endless);
        }
        self.depth += 1;
        let flow = node.rules.iter().try_for_each(|rule| self.rule(node, rule, value, at));
        self.depth -= 1;
        flow
    }

    /// Visits an item or a field.
    pub(super) fn enter(&mut self, node: &'c Node, member: &Value, at: &Place) -> Flow {
        if self.is_lenient() && self.decode(node, member, at) {
            return Continue(());
        }
        if self.mode != Mode::Weigh {
            return self.visit(node, member, at);
        }
        let distance = self.trial(Mode::Weigh, node, member, at);
        self.distance.add(distance.of_member(member));
        Continue(())
    }

    /// Measures a value, leaving no trace in the outcome of this walk.
    pub(super) fn trial(
        &mut self,
        mode: Mode,
        node: &'c Node,
        value: &Value,
        at: &Place,
    ) -> Distance {
        let key = (meeting(node, value), mode);
        if let Some(&distance) = self.remembered.get(&key) {
            return distance;
        }
        let outer = (mem::replace(&mut self.mode, mode), mem::take(&mut self.distance));
        let start = self.steps;
        let _ = self.visit(node, value, at);
        let distance = self.distance;
        (self.mode, self.distance) = outer;
        if self.steps - start > STEPS_WORTH_REMEMBERING {
            self.remembered.insert(key, distance);
        }
        distance
    }

    /// Whether a value is valid. `None` if that depends on a pattern that gave no verdict, and then
    /// whatever is concluded from it is in doubt too.
    pub(super) fn verdict(&mut self, node: &'c Node, value: &Value, at: &Place) -> Option<bool> {
        let verdict = self.trial(Mode::Decide, node, value, at).verdict();
        self.distance.is_in_doubt |= verdict.is_none();
        verdict
    }

    /// Gives the value the benefit of any doubt.
    pub(super) fn accepts(&mut self, node: &'c Node, value: &Value, at: &Place) -> bool {
        self.verdict(node, value, at) != Some(false)
    }

    /// Whether what can be coerced counts as an edit rather than a violation.
    pub(super) fn is_lenient(&self) -> bool {
        matches!(self.mode, Mode::Weigh | Mode::Coerce)
    }

    pub(super) fn report(&mut self, at: &Place, violation: Violation) -> Flow {
        let measure = match violation {
            Violation::Type(..) => &mut self.distance.types,
            Violation::Value([_], _) => &mut self.distance.tags,
            _ => &mut self.distance.violations,
        };
        *measure = measure.saturating_add(1);
        match self.mode {
            Mode::Decide => Break(()),
            Mode::Weigh | Mode::Coerce | Mode::FindScalars => Continue(()),
            Mode::Explain if self.issues.len() >= MAX_ISSUES => Break(()),
            Mode::Explain => {
                let issue = violation.at(at);
                // Finding the nearest name can cost as much as any number of steps.
                self.count(usize::MAX);
                if self.issues.iter().all(|known| known.path != issue.path) {
                    self.issues.push(issue);
                }
                Continue(())
            }
        }
    }

    pub(super) fn require(&mut self, holds: bool, at: &Place, violation: Violation) -> Flow {
        if holds { Continue(()) } else { self.report(at, violation) }
    }

    /// Refuses the whole call, whatever alternatives are left.
    pub(super) fn give_up(&mut self, at: &Place, violation: Violation) {
        self.failure.get_or_insert_with(|| Error::from_issues(vec![violation.at(at)]));
    }

    /// Counts work against the clock.
    pub(super) fn count(&mut self, steps: usize) {
        if let Err(Late) = self.clock.count(steps) {
            self.time_out();
        }
    }

    fn time_out(&mut self) {
        let message =
            "Checking the arguments took too long, so nothing was sent. Send less at once.";
        self.failure.get_or_insert_with(|| Error::new(ErrorCode::Timeout, message));
    }

    /// As [`verdict`](Self::verdict), for a pattern.
    pub(super) fn matches(&mut self, pattern: &Pattern, text: &str) -> Option<bool> {
        let timed =
            if self.failure.is_none() { self.clock.matches(pattern, text) } else { Ok(None) };
        let verdict = timed.unwrap_or_else(|Late| {
            self.time_out();
            None
        });
        self.distance.is_in_doubt |= verdict.is_none();
        verdict
    }

    fn rule(&mut self, node: &'c Node, rule: &'c Rule, value: &Value, at: &Place) -> Flow {
        match (rule, value) {
            (Rule::Reference(target), _) => match self.validator.target(*target) {
                Ok(target) => self.follow(target, value, at),
                Err(cause) => {
                    self.failure = Some(unusable(cause));
                    Break(())
                }
            },
            (Rule::AllOf(members), _) => {
                members.iter().try_for_each(|member| self.visit(member, value, at))
            }
            (Rule::AnyOf(members), _) => self.any_of(members, value, at),
            (Rule::OneOf(members), _) => self.one_of(members, value, at),
            (Rule::Not(excluded), _) => {
                let is_excluded = self.verdict(excluded, value, at) == Some(true);
                self.require(!is_excluded, at, Violation::Excluded(excluded))
            }
            (Rule::Condition(nodes), _) => {
                let [condition, then, otherwise] = &**nodes;
                let holds = self.verdict(condition, value, at);
                // In doubt, either branch will do.
                let holds = holds.unwrap_or_else(|| !self.accepts(otherwise, value, at));
                let branch = if holds { then } else { otherwise };
                self.visit(branch, value, at)
            }
            (_, Value::Object(_) | Value::Array(_))
                if !matches!(rule, Rule::Values(_) | Rule::Size(_)) =>
            {
                self.container(node, rule, value, at)
            }
            _ if self.mode == Mode::FindScalars => Continue(()),
            _ if long_numbers::digits(value).is_some() => self.long_number(rule, value, at),
            _ => self.assertion(rule, value, at),
        }
    }

    fn assertion(&mut self, rule: &'c Rule, value: &Value, at: &Place) -> Flow {
        match (rule, value) {
            (Rule::Values(allowed), _) => {
                self.count(allowed.len() / 8);
                let found = allowed.iter().find(|allowed| compare::same(allowed, value));
                if self.mode == Mode::Coerce && found.is_some_and(|found| !found.is_f64()) {
                    self.make_integer(value, at);
                }
                self.require(found.is_some(), at, Violation::Value(allowed, value))
            }
            (Rule::Bound(bound @ Bound { limit, side, inclusive }), Value::Number(number)) => {
                let order = compare::numbers(number, limit);
                let is_within = order == *side || (*inclusive && order.is_eq());
                self.require(is_within, at, Violation::Bound(bound))
            }
            (Rule::MultipleOf(step), Value::Number(number)) => {
                self.require(compare::is_multiple(number, step), at, Violation::Multiple(step))
            }
            (Rule::Pattern(pattern), Value::String(text)) => {
                let matches = self.matches(pattern, text) != Some(false);
                self.require(matches, at, Violation::Pattern(pattern))
            }
            (Rule::Size(size @ Size { of, limit, side }), _) if of.admits(value) => {
                let actual = size_of(value);
                self.require(actual.cmp(limit) != side.reverse(), at, Violation::Size(size, actual))
            }
            _ => Continue(()),
        }
    }

    /// Only references can bring a value to the same schema twice, so repeats are cut short here.
    fn follow(&mut self, target: &'c Node, value: &Value, at: &Place) -> Flow {
        if matches!(self.mode, Mode::Decide | Mode::Weigh) {
            let distance = self.trial(self.mode, target, value, at);
            self.distance.add(distance);
            let is_decided = self.mode == Mode::Decide && !distance.is_valid();
            return if is_decided { Break(()) } else { Continue(()) };
        }
        if self.followed.insert(meeting(target, value)) {
            return self.visit(target, value, at);
        }
        // The first visit reported whatever is wrong with this value. If it reported nothing and
        // the value is still invalid, the references only lead in a circle.
        let is_endless = self.mode == Mode::Explain
            && self.issues.is_empty()
            && !self.accepts(target, value, at);
        self.require(!is_endless, at, Violation::Endless)
    }
}

fn meeting(node: &Node, value: &Value) -> Meeting {
    (ptr::from_ref(node).addr(), ptr::from_ref(value).addr())
}

fn size_of(value: &Value) -> usize {
    match value {
        Value::String(text) => text.chars().count(),
        Value::Array(items) => items.len(),
        Value::Object(fields) => fields.len(),
        _ => 0,
    }
}
