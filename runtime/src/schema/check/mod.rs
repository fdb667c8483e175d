//! Mends and validates a call's arguments.

mod compare;
mod containers;
mod expected;
mod fault;
mod mend;
mod node;
mod pattern;
mod place;
mod unions;
mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value};

use self::fault::Fault;
pub(super) use self::node::Node;
use self::node::{Rule, Target};
use self::place::Place;
use self::walk::{MAX_ISSUES, Walk};
use super::types::Types;
use super::{Definitions, Document};
use crate::error::Issue;
use crate::{Error, Result};

/// How deep arguments may nest.
const MAX_NESTING: usize = 64;

/// Each round of mending opens one more layer of JSON inside strings.
const MAX_ROUNDS: usize = 8;

/// One tool's compiled schema.
#[derive(Debug)]
pub(crate) struct Checker {
    /// The root, then each place in it that a reference names.
    nodes: Vec<Node>,
    definitions: Arc<Definitions>,
    /// The top-level arguments, unless the schema asks for arguments of any name.
    names: Option<BTreeSet<String>>,
}

impl Checker {
    pub(crate) fn new(document: &Document) -> Result<Self> {
        let nodes = Node::from_document(document).map_err(|cause| unusable(&cause))?;
        let mut checker =
            Self { nodes, definitions: Arc::clone(document.definitions()), names: None };
        checker.names = checker.argument_names();
        Ok(checker)
    }

    /// Gives the arguments as the tool should get them, or says what is wrong with them.
    pub(crate) fn prepare(&self, arguments: Map<String, Value>) -> Result<Map<String, Value>> {
        let unknown = self.unknown_arguments(&arguments);
        let mut arguments = Value::Object(arguments);
        let has_whole_floats = survey(&arguments, 0)?;
        if has_whole_floats || !unknown.is_empty() || !Walk::decide(self, &arguments)? {
            self.mend(&mut arguments)?;
            let issues = Walk::explain(self, &arguments, unknown)?;
            if !issues.is_empty() {
                return Err(Error::from_issues(issues));
            }
        }
        match arguments {
            Value::Object(arguments) => Ok(arguments),
            _ => Err(Error::internal("the arguments are no longer an object")),
        }
    }

    /// Whether a value is valid as it stands.
    pub(super) fn accepts(&self, value: &Value) -> bool {
        Walk::decide(self, value).unwrap_or(false)
    }

    fn mend(&self, arguments: &mut Value) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            let edits = Walk::plan(self, arguments)?;
            if edits.is_empty() {
                break;
            }
            edits.into_iter().for_each(|edit| edit.apply(arguments));
            survey(arguments, 0)?;
        }
        Ok(())
    }

    fn unknown_arguments(&self, arguments: &Map<String, Value>) -> Vec<Issue> {
        let Some(names) = &self.names else { return Vec::new() };
        let unknown = arguments.keys().filter(|name| !names.contains(*name));
        let issue = |name: &String| {
            let known = names.iter().map(String::as_str).collect();
            let fault = Fault::Unknown { noun: "argument", name, known };
            fault.at(&Place::Field(&Place::Root, name))
        };
        unknown.take(MAX_ISSUES).map(issue).collect()
    }

    fn argument_names(&self) -> Option<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        let mut describes_an_object = false;
        for node in self.reach(self.root(), |rule| rule.in_place()) {
            describes_an_object |= node.types != Types::ANY;
            for rule in &node.rules {
                match rule {
                    Rule::Fields(fields) if fields.invites_others() => return None,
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

    /// A node and all that references and `step` lead to from it, each once.
    fn reach<'c>(
        &'c self,
        start: &'c Node,
        step: impl Fn(&'c Rule) -> &'c [Node],
    ) -> Vec<&'c Node> {
        let mut followed = BTreeSet::new();
        let mut nodes = vec![start];
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            for rule in &node.rules {
                match rule {
                    Rule::Reference(target) if followed.insert(*target) => {
                        nodes.extend(self.target(*target))
                    }
                    _ => nodes.extend(step(rule)),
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

/// Refuses deep nesting, and finds out whether a number such as `3.0` occurs.
fn survey(value: &Value, depth: usize) -> Result<bool> {
    if depth > MAX_NESTING {
        return Err(Error::invalid_argument(
            "",
            format!("They nest deeper than {MAX_NESTING} levels"),
        ));
    }
    let or = |found: bool, member| Ok(found | survey(member, depth + 1)?);
    match value {
        Value::Array(items) => items.iter().try_fold(false, or),
        Value::Object(fields) => fields.values().try_fold(false, or),
        _ => Ok(mend::is_whole_float(value)),
    }
}

fn unusable(cause: &str) -> Error {
    Error::internal(format!(
        "This tool's schema cannot be used: {cause}. Its author must correct the schema."
    ))
}
