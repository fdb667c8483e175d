//! One traversal of a value beside its schema, which serves four purposes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{self, Break, Continue};
use std::{mem, ptr};

use serde_json::Value;

use super::fault::Fault;
use super::mend::Edit;
use super::node::{Bound, Node, Rule, Size};
use super::pattern::Pattern;
use super::place::Place;
use super::{Checker, compare, unusable};
use crate::error::Issue;
use crate::schema::types::Types;
use crate::{Error, Result};

pub(super) const MAX_ISSUES: usize = 10;

/// How many schemas may be open at once. Only a cycle of references comes near it.
const MAX_DEPTH: usize = 512;

/// A trial that took more steps is remembered. That keeps recursive unions polynomial, while
/// ordinary calls allocate nothing.
const STEPS_WORTH_REMEMBERING: usize = 64;

/// `Break` when the walk has learned all it wants.
pub(super) type Flow = ControlFlow<()>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    /// Stops at the first fault.
    Decide,
    /// Counts the edits that the value needs, and the faults that they would leave.
    Weigh,
    /// Collects the edits.
    Plan,
    /// Collects the faults.
    Explain,
}

/// How far a value is from a schema, with the gravest measure first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    /// The value itself is of another type.
    pub types: u32,
    /// It, or one of its fields, misses the only value allowed: the usual sign of another variant.
    pub tags: u32,
    pub faults: u32,
    pub edits: u32,
    /// Fields that are allowed but not declared.
    pub strangers: u32,
}

impl Distance {
    pub(super) fn is_valid(self) -> bool {
        (self.types, self.tags, self.faults) == (0, 0, 0)
    }

    pub(super) fn add(&mut self, other: Self) {
        self.types = self.types.saturating_add(other.types);
        self.tags = self.tags.saturating_add(other.tags);
        self.faults = self.faults.saturating_add(other.faults);
        self.edits = self.edits.saturating_add(other.edits);
        self.strangers = self.strangers.saturating_add(other.strangers);
    }

    /// As seen from the array or object that holds the value.
    fn of_member(self, member: &Value) -> Self {
        let tags = if member.is_object() || member.is_array() { 0 } else { self.tags.min(1) };
        let faults = self.faults.saturating_add(self.types).saturating_add(self.tags - tags);
        Self { types: 0, tags, faults, ..self }
    }
}

/// A schema and a value, by their addresses.
type Meeting = (usize, usize);

pub(super) struct Walk<'c> {
    pub checker: &'c Checker,
    pub mode: Mode,
    pub distance: Distance,
    pub issues: Vec<Issue>,
    pub edits: Vec<Edit>,
    /// Why no verdict can be given.
    pub failure: Option<Error>,
    remembered: BTreeMap<(Meeting, Mode), Distance>,
    followed: BTreeSet<Meeting>,
    steps: usize,
    depth: usize,
}

impl<'c> Walk<'c> {
    pub(super) fn decide(checker: &'c Checker, value: &Value) -> Result<bool> {
        Ok(Self::new(checker, Mode::Decide).run(value)?.distance.is_valid())
    }

    pub(super) fn plan(checker: &'c Checker, value: &Value) -> Result<Vec<Edit>> {
        Ok(Self::new(checker, Mode::Plan).run(value)?.edits)
    }

    /// Adds to the issues already known.
    pub(super) fn explain(
        checker: &'c Checker,
        value: &Value,
        issues: Vec<Issue>,
    ) -> Result<Vec<Issue>> {
        Ok(Self { issues, ..Self::new(checker, Mode::Explain) }.run(value)?.issues)
    }

    pub(super) fn new(checker: &'c Checker, mode: Mode) -> Self {
        Self {
            checker,
            mode,
            distance: Distance::default(),
            issues: Vec::new(),
            edits: Vec::new(),
            failure: None,
            remembered: BTreeMap::new(),
            followed: BTreeSet::new(),
            steps: 0,
            depth: 0,
        }
    }

    fn run(mut self, value: &Value) -> Result<Self> {
        let _ = self.visit(self.checker.root(), value, &Place::Root);
        self.failure.take().map_or(Ok(self), Err)
    }

    pub(super) fn visit(&mut self, node: &'c Node, value: &Value, at: &Place) -> Flow {
        self.steps += 1;
        if self.failure.is_some() {
            return Break(());
        }
        if !node.types.admits(value) {
            return self.fault(at, Fault::Type(self.checker, node, value));
        }
        if self.mode == Mode::Plan && !node.types.overlaps(Types::FRACTION) {
            self.make_integer(value, at);
        }
        if self.depth == MAX_DEPTH {
            return self.fault(at, Fault::Endless);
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

    pub(super) fn accepts(&mut self, node: &'c Node, value: &Value, at: &Place) -> bool {
        self.trial(Mode::Decide, node, value, at).is_valid()
    }

    /// Whether what can be mended counts as an edit rather than a fault.
    pub(super) fn is_lenient(&self) -> bool {
        matches!(self.mode, Mode::Weigh | Mode::Plan)
    }

    pub(super) fn fault(&mut self, at: &Place, fault: Fault) -> Flow {
        let measure = match fault {
            Fault::Type(..) => &mut self.distance.types,
            Fault::Value([_], _) => &mut self.distance.tags,
            _ => &mut self.distance.faults,
        };
        *measure = measure.saturating_add(1);
        match self.mode {
            Mode::Decide => Break(()),
            Mode::Weigh | Mode::Plan => Continue(()),
            Mode::Explain if self.issues.len() >= MAX_ISSUES => Break(()),
            Mode::Explain => {
                let issue = fault.at(at);
                if self.issues.iter().all(|known| known.path != issue.path) {
                    self.issues.push(issue);
                }
                Continue(())
            }
        }
    }

    pub(super) fn require(&mut self, holds: bool, at: &Place, fault: Fault) -> Flow {
        if holds { Continue(()) } else { self.fault(at, fault) }
    }

    /// Refuses the whole call, whatever alternatives are left.
    pub(super) fn give_up(&mut self, at: &Place, fault: Fault) {
        self.failure.get_or_insert_with(|| Error::from_issues(vec![fault.at(at)]));
    }

    pub(super) fn matches(&mut self, pattern: &Pattern, text: &str, at: &Place) -> bool {
        let verdict = if self.failure.is_none() { pattern.matches(text) } else { None };
        verdict.unwrap_or_else(|| {
            self.give_up(at, Fault::Undecided(pattern));
            false
        })
    }

    fn rule(&mut self, node: &'c Node, rule: &'c Rule, value: &Value, at: &Place) -> Flow {
        match (rule, value) {
            (Rule::Reference(target), _) => match self.checker.target(*target) {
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
                let is_excluded = self.accepts(excluded, value, at);
                self.require(!is_excluded, at, Fault::Excluded(excluded))
            }
            (Rule::Condition(nodes), _) => {
                let [condition, then, otherwise] = &**nodes;
                let branch = if self.accepts(condition, value, at) { then } else { otherwise };
                self.visit(branch, value, at)
            }
            (_, Value::Object(_) | Value::Array(_))
                if !matches!(rule, Rule::Values(_) | Rule::Size(_)) =>
            {
                self.container(node, rule, value, at)
            }
            _ => self.assertion(rule, value, at),
        }
    }

    fn assertion(&mut self, rule: &'c Rule, value: &Value, at: &Place) -> Flow {
        match (rule, value) {
            (Rule::Values(allowed), _) => {
                let found = allowed.iter().find(|allowed| compare::same(allowed, value));
                if self.mode == Mode::Plan && found.is_some_and(|found| !found.is_f64()) {
                    self.make_integer(value, at);
                }
                self.require(found.is_some(), at, Fault::Value(allowed, value))
            }
            (Rule::Bound(bound @ Bound { limit, side, inclusive }), Value::Number(number)) => {
                let order = compare::numbers(number, limit);
                self.require(
                    order == *side || (*inclusive && order.is_eq()),
                    at,
                    Fault::Bound(bound),
                )
            }
            (Rule::MultipleOf(step), Value::Number(number)) => {
                self.require(compare::is_multiple(number, step), at, Fault::Multiple(step))
            }
            (Rule::Pattern(pattern), Value::String(text)) => {
                let matches = self.matches(pattern, text, at);
                self.require(matches, at, Fault::Pattern(pattern))
            }
            (Rule::Size(size @ Size { of, limit, side }), _) if of.admits(value) => {
                let actual = size_of(value);
                self.require(actual.cmp(limit) != side.reverse(), at, Fault::Size(size, actual))
            }
            _ => Continue(()),
        }
    }

    /// Only through references can a value meet one schema many times, so here that is cut short.
    fn follow(&mut self, target: &'c Node, value: &Value, at: &Place) -> Flow {
        if matches!(self.mode, Mode::Decide | Mode::Weigh) {
            let distance = self.trial(self.mode, target, value, at);
            self.distance.add(distance);
            return if self.mode == Mode::Decide && !distance.is_valid() {
                Break(())
            } else {
                Continue(())
            };
        }
        if self.followed.insert(meeting(target, value)) {
            return self.visit(target, value, at);
        }
        // Its faults are told already, unless it has only led back to itself.
        let is_endless = self.mode == Mode::Explain
            && self.issues.is_empty()
            && !self.accepts(target, value, at);
        self.require(!is_endless, at, Fault::Endless)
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
