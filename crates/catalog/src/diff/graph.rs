//! Compares schemas through references and recursion.
//!
//! Each pair of places is compared once, however many tools reach it, and becomes a node that
//! holds its own changes and leads to the pairs inside it. A tool's changes are those it reaches.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;

use serde_json::Value;

use super::{Change, ChangeKind, ParsedDefinitions, alternatives, keywords};

/// Two recursive schemas can have as many pairs as the product of their sizes.
const MAX_STEPS: usize = 5_000_000;
/// How many changes are listed for one tool's arguments or result. One more stands for the rest.
const MAX_LISTED: usize = 20;

/// Which way values travel, which decides what breaks: arguments that narrow, results that widen.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Arguments,
    Result,
}

/// What became of the values that a schema allows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shift {
    Narrowed,
    Widened,
    Replaced,
    Harmless,
}

/// An old schema and a new one.
#[derive(Clone, Copy)]
pub(super) enum SchemaPair<'a> {
    /// As they are written: maybe references, or unions.
    Written(&'a Value, &'a Value),
    /// One alternative of each, of the same type.
    Alike(&'a Value, &'a Value),
}

/// The comparison of one pair.
pub(super) struct Comparison<'a> {
    pub direction: Direction,
    pub definitions: &'a [ParsedDefinitions<'a>; 2],
    pub changes: Vec<Change>,
    /// The pairs inside this one, each with the step that leads to it, such as `.name` or `[]`.
    pub inner: Vec<(String, SchemaPair<'a>)>,
    /// The work that `changes` and `inner` do not show, which also counts against `MAX_STEPS`.
    pub steps: usize,
}

impl Comparison<'_> {
    pub(super) fn note(&mut self, step: &str, shift: Shift, message: impl Into<String>) {
        let breaking = matches!(
            (shift, self.direction),
            (Shift::Replaced, _)
                | (Shift::Narrowed, Direction::Arguments)
                | (Shift::Widened, Direction::Result)
        );
        let change = Change::new(ChangeKind::Schema, breaking, message);
        self.changes.push(Change { at: step.to_owned(), ..change });
    }
}

struct ComparedPair {
    /// The name of the newer schema, if it is a definition.
    name: Option<String>,
    changes: Vec<Change>,
    inner: Vec<(String, usize)>,
    /// `None` if it leads to no change, and else whether any change that it leads to breaks.
    worst: Option<bool>,
}

pub(super) struct Graph {
    direction: Direction,
    /// The roots come first.
    nodes: Vec<ComparedPair>,
    steps_left: usize,
}

impl Graph {
    pub(super) fn new<'a>(
        direction: Direction,
        definitions: &'a [ParsedDefinitions<'a>; 2],
        roots: &'a [[Value; 2]],
    ) -> Self {
        let mut pairs: Vec<_> =
            roots.iter().map(|[old, new]| SchemaPair::Written(old, new)).collect();
        let (mut nodes, mut known, mut steps) = (Vec::new(), HashMap::new(), 0);
        let named = definitions[1].iter().map(|(&name, schema)| (ptr::from_ref(schema), name));
        let names: HashMap<_, _> = named.collect();
        while let Some(&pair) = pairs.get(nodes.len()) {
            let (changes, inner) = (Vec::new(), Vec::new());
            let mut comparison = Comparison { direction, definitions, changes, inner, steps: 1 };
            match pair {
                _ if steps > MAX_STEPS => {
                    comparison.note("", Shift::Replaced, "is too intricate to compare");
                }
                SchemaPair::Written(old, new) => alternatives::compare(&mut comparison, old, new),
                SchemaPair::Alike(old, new) => keywords::compare(&mut comparison, old, new),
            }
            steps += comparison.steps + comparison.inner.len() + comparison.changes.len();
            let inner = comparison.inner.into_iter().map(|(step, pair)| {
                let node = known.entry(pair.identity()).or_insert_with(|| {
                    pairs.push(pair);
                    pairs.len() - 1
                });
                (step, *node)
            });
            let inner = inner.collect();
            let (SchemaPair::Written(_, new) | SchemaPair::Alike(_, new)) = pair;
            let name = names.get(&ptr::from_ref(alternatives::target(new, &definitions[1])));
            let name = name.map(|&name| name.to_owned());
            nodes.push(ComparedPair { name, changes: comparison.changes, inner, worst: None });
        }
        mark(&mut nodes);
        Self { direction, nodes, steps_left: 4 * MAX_STEPS }
    }

    /// The changes that a root reaches, each by its shortest path, and the nearest first.
    pub(super) fn changes(&mut self, root: usize) -> Vec<Change> {
        let start = if self.direction == Direction::Arguments { "arguments" } else { "result" };
        let mut listed: Vec<Change> = Vec::new();
        let mut rest = None;
        let mut open = VecDeque::from([(root, start.to_owned(), None)]);
        let mut seen = HashSet::new();
        // `within` is the nearest named type on the path, and the length of the path up to it.
        while let Some((node, path, within)) = open.pop_front() {
            let node = &self.nodes[node];
            let within = node.name.as_deref().map(|name| (name, path.len())).or(within);
            if listed.len() >= MAX_LISTED || self.steps_left == 0 {
                rest = rest.max(node.worst);
                continue;
            }
            for change in &node.changes {
                if listed.len() >= MAX_LISTED {
                    rest = rest.max(Some(change.breaking));
                    continue;
                }
                let at = format!("{path}{}", change.at);
                let in_type = within.map(|(name, from)| format!("{name}{}", &at[from..]));
                listed.push(Change { at, in_type: in_type.unwrap_or_default(), ..change.clone() });
            }
            for (step, inner) in &node.inner {
                if self.nodes[*inner].worst.is_some() && seen.insert(*inner) {
                    open.push_back((*inner, format!("{path}{step}"), within));
                }
            }
            let work = 1 + node.changes.len() + node.inner.len() * (1 + path.len() / 256);
            self.steps_left = self.steps_left.saturating_sub(work);
        }
        listed.extend(rest.map(|breaking| Change {
            at: start.to_owned(),
            ..Change::new(ChangeKind::Schema, breaking, "has more changes than are listed")
        }));
        listed
    }
}

impl SchemaPair<'_> {
    fn identity(self) -> (bool, *const Value, *const Value) {
        let (Self::Written(old, new) | Self::Alike(old, new)) = self;
        (matches!(self, Self::Alike(..)), ptr::from_ref(old), ptr::from_ref(new))
    }
}

/// Carries each node's worst change to the nodes that lead to it.
fn mark(nodes: &mut [ComparedPair]) {
    let mut outer = vec![Vec::new(); nodes.len()];
    let mut open = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        node.inner.iter().for_each(|(_, inner)| outer[*inner].push(index));
        open.push((index, node.changes.iter().map(|change| change.breaking).max()));
    }
    while let Some((index, worst)) = open.pop() {
        if worst > nodes[index].worst {
            nodes[index].worst = worst;
            open.extend(outer[index].iter().map(|&outer| (outer, worst)));
        }
    }
}
