//! Coerces and validates a call's arguments.

mod clock;
mod coerce;
mod containers;
mod expected;
mod long_numbers;
mod place;
mod scalars;
mod undeclared;
mod unions;
mod violation;
mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::Types;
use mcpgen_core::error::{ErrorExt, Issue};
use mcpgen_core::{Error, Result};
use serde_json::{Map, Value};

use self::clock::Clock;
use self::place::Place;
pub use self::scalars::Scalars;
pub use self::undeclared::Undeclared;
use self::violation::Violation;
use self::walk::{MAX_ISSUES, Mode, Walk};
use crate::compiled::{Node, Rule, Target};
use crate::{Definitions, Document};

/// How deep arguments may nest.
const MAX_NESTING: usize = 64;

/// Each round of coercion opens one more layer of JSON inside strings.
const MAX_ROUNDS: usize = 8;

/// One tool's compiled schema.
#[derive(Debug)]
pub struct Validator {
    /// The root, then each place in it that a reference names.
    nodes: Vec<Node>,
    definitions: Arc<Definitions>,
    /// The names of the arguments, or `None` if the schema allows any name.
    names: Option<BTreeSet<String>>,
}

impl Validator {
    /// Fails if the schema cannot be used, as when a reference leads nowhere.
    pub fn new(document: &Document) -> Result<Self> {
        let nodes = document.compile().map_err(|cause| unusable(&cause))?;
        let mut validator =
            Self { nodes, definitions: Arc::clone(&document.definitions), names: None };
        validator.names = validator.argument_names();
        Ok(validator)
    }

    /// Makes the arguments what the tool should get, or says what is wrong with them.
    ///
    /// When the `time` is up it fails with `timeout`, and can be tried again on the same arguments.
    pub fn prepare(&self, arguments: &mut Map<String, Value>, time: Duration) -> Result<()> {
        as_value(arguments, |whole| self.prepare_whole(whole, &Clock::with(time)).map(drop))
    }

    /// As [`prepare`](Self::prepare), and finds the keys that are allowed but not declared.
    pub fn prepare_and_review(
        &self,
        arguments: &mut Map<String, Value>,
        time: Duration,
    ) -> Result<Undeclared> {
        as_value(arguments, |whole| {
            let clock = &Clock::with(time);
            let (mut walk, mut found) = (self.prepare_whole(whole, clock)?, Undeclared::default());
            // Few calls have such a key, and only they take a second walk.
            if walk.met_undeclared {
                walk.find_undeclared(vec![self.root()], whole, &Place::Root, &mut found);
            }
            walk.failure.map_or(Ok(found), Err)
        })
    }

    /// Gives the walk that found the arguments valid.
    fn prepare_whole<'c>(&'c self, arguments: &mut Value, clock: &'c Clock) -> Result<Walk<'c>> {
        let unknown = self.unknown_arguments(arguments);
        let has_whole_floats = survey(arguments, 0)?;
        if !has_whole_floats && unknown.is_empty() {
            let walk = Walk::new(self, Mode::Decide, clock).run(arguments)?;
            if walk.distance.is_valid() {
                return Ok(walk);
            }
        }
        self.coerce(arguments, clock)?;
        let mut walk = Walk::new(self, Mode::Explain, clock);
        walk.issues = unknown;
        let walk = walk.run(arguments)?;
        if walk.issues.is_empty() { Ok(walk) } else { Err(Error::from_issues(walk.issues)) }
    }

    /// Finds the [scalars](mcpgen_catalog::Scalar) in a valid value. In a union, they are those of
    /// the alternative that the value is meant to be.
    pub fn scalars(&self, value: &Value) -> Result<Scalars> {
        let clock = &Clock::default();
        Ok(Walk::new(self, Mode::FindScalars, clock).run(value)?.scalars.unwrap_or_default())
    }

    /// Whether a value is valid as it stands.
    pub(super) fn accepts(&self, value: &Value) -> bool {
        let clock = &Clock::default();
        Walk::new(self, Mode::Decide, clock).run(value).is_ok_and(|walk| walk.distance.is_valid())
    }

    fn coerce(&self, arguments: &mut Value, clock: &Clock) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            let edits = Walk::new(self, Mode::Coerce, clock).run(arguments)?.edits;
            if edits.is_empty() {
                break;
            }
            edits.into_iter().for_each(|(pointer, edit)| edit.apply(&pointer, arguments));
            survey(arguments, 0)?;
        }
        Ok(())
    }

    fn unknown_arguments(&self, arguments: &Value) -> Vec<Issue> {
        let (Some(names), Value::Object(arguments)) = (&self.names, arguments) else {
            return Vec::new();
        };
        let unknown = arguments.keys().filter(|name| !names.contains(*name));
        let issue = |name: &String| {
            let known = names.iter().map(String::as_str).collect();
            let violation = Violation::Unknown { noun: "argument", name, known };
            violation.at(&Place::Field(&Place::Root, name))
        };
        unknown.take(MAX_ISSUES).map(issue).collect()
    }

    fn argument_names(&self) -> Option<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        let mut describes_an_object = false;
        for node in self.reach(self.root()) {
            describes_an_object |= node.types != Types::ANY;
            for rule in &node.rules {
                match rule {
                    Rule::Fields(fields) if fields.allows_others() => return None,
                    Rule::UnevaluatedFields(others) if !others.is_never() => return None,
                    Rule::Fields(fields) => {
                        describes_an_object = true;
                        names.extend(fields.declared.keys().chain(&fields.required).cloned());
                    }
                    _ => {}
                }
            }
        }
        describes_an_object.then_some(names)
    }

    /// A node and all the others that describe the same value, each once.
    fn reach<'c>(&'c self, start: &'c Node) -> Vec<&'c Node> {
        let mut followed = BTreeSet::new();
        let mut nodes = vec![start];
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            for rule in &node.rules {
                match rule {
                    Rule::Reference(target) if followed.insert(*target) => {
                        nodes.extend(self.target(*target))
                    }
                    _ => nodes.extend(rule.in_place()),
                }
            }
            next += 1;
        }
        nodes
    }

    fn root(&self) -> &Node {
        &self.nodes[0]
    }

    fn target(&self, target: Target) -> Result<&Node, &str> {
        match target {
            Target::Local(index) => Ok(&self.nodes[index]),
            Target::Definition(index) => self.definitions.compiled(index),
        }
    }
}

/// Lends the arguments as one value, which is what a schema describes.
fn as_value<T>(
    arguments: &mut Map<String, Value>,
    work: impl FnOnce(&mut Value) -> Result<T>,
) -> Result<T> {
    let mut whole = Value::Object(std::mem::take(arguments));
    let outcome = work(&mut whole);
    let Value::Object(prepared) = whole else {
        return Err(Error::internal("the arguments are no longer an object"));
    };
    *arguments = prepared;
    outcome
}

/// Refuses deep nesting, and finds out whether a number such as `3.0` occurs.
fn survey(value: &Value, depth: usize) -> Result<bool> {
    if depth > MAX_NESTING {
        let message = format!("They nest deeper than {MAX_NESTING} levels");
        return Err(Error::invalid_argument("", message));
    }
    let or = |found: bool, member| Ok(found | survey(member, depth + 1)?);
    match value {
        Value::Array(items) => items.iter().try_fold(false, or),
        Value::Object(fields) => fields.values().try_fold(false, or),
        _ => Ok(coerce::is_whole_float(value)),
    }
}

fn unusable(cause: &str) -> Error {
    Error::internal(format!(
        "This tool's schema cannot be used: {cause}. Its author must correct the schema."
    ))
}
