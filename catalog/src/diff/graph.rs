//! Compares schemas through references and recursion.
//!
//! Each pair of places is compared once, however many tools reach it, and becomes a node that
//! holds its own changes and leads to the pairs inside it. A tool's changes are those it reaches.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;

use serde_json::Value;

use super::{Change, ChangeKind, Definitions, alternatives, keywords};

/// Two recursive schemas can have as many pairs as the product of their sizes.
const MAX_STEPS: usize = 5_000_000;
/// For one tool's arguments or result. One more change then stands for the rest.
const MAX_TOLD: usize = 20;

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
pub(super) enum Pair<'a> {
    /// As they are written: maybe references, or unions.
    Written(&'a Value, &'a Value),
    /// One alternative of each, of the same type.
    Alike(&'a Value, &'a Value),
}

/// The comparison of one pair.
pub(super) struct Comparison<'a> {
    pub direction: Direction,
    pub definitions: &'a [Definitions<'a>; 2],
    pub changes: Vec<Change>,
    /// Each with its step in a path.
    pub inner: Vec<(String, Pair<'a>)>,
    /// The work done beyond that.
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

#[derive(Default)]
struct Node {
    changes: Vec<Change>,
    inner: Vec<(String, usize)>,
    /// Whether it leads to a change, and whether to one that breaks.
    worst: Option<bool>,
}

pub(super) struct Graph {
    direction: Direction,
    /// The roots come first.
    nodes: Vec<Node>,
    steps_left: usize,
}

impl Graph {
    pub(super) fn new<'a>(
        direction: Direction,
        definitions: &'a [Definitions<'a>; 2],
        roots: &'a [[Value; 2]],
    ) -> Self {
        let mut pairs: Vec<_> = roots.iter().map(|[old, new]| Pair::Written(old, new)).collect();
        let (mut nodes, mut known, mut steps) = (Vec::new(), HashMap::new(), 0);
        while let Some(&pair) = pairs.get(nodes.len()) {
            let (changes, inner) = (Vec::new(), Vec::new());
            let mut comparison = Comparison { direction, definitions, changes, inner, steps: 1 };
            match pair {
                _ if steps > MAX_STEPS => {
                    comparison.note("", Shift::Replaced, "is too intricate to compare");
                }
                Pair::Written(old, new) => alternatives::compare(&mut comparison, old, new),
                Pair::Alike(old, new) => keywords::compare(&mut comparison, old, new),
            }
            steps += comparison.steps + comparison.inner.len() + comparison.changes.len();
            let inner = comparison.inner.into_iter().map(|(step, pair)| {
                let node = known.entry(pair.identity()).or_insert_with(|| {
                    pairs.push(pair);
                    pairs.len() - 1
                });
                (step, *node)
            });
            nodes.push(Node { changes: comparison.changes, inner: inner.collect(), worst: None });
        }
        mark(&mut nodes);
        Self { direction, nodes, steps_left: 4 * MAX_STEPS }
    }

    /// The changes that a root reaches, each by its shortest path, and the nearest first.
    pub(super) fn changes(&mut self, root: usize) -> Vec<Change> {
        let start = if self.direction == Direction::Arguments { "arguments" } else { "result" };
        let mut told: Vec<Change> = Vec::new();
        let mut rest = None;
        let (mut open, mut seen) = (VecDeque::from([(root, start.to_owned())]), HashSet::new());
        while let Some((node, path)) = open.pop_front() {
            let node = &self.nodes[node];
            if told.len() >= MAX_TOLD || self.steps_left == 0 {
                rest = rest.max(node.worst);
                continue;
            }
            for change in &node.changes {
                if told.len() >= MAX_TOLD {
                    rest = rest.max(Some(change.breaking));
                    continue;
                }
                told.push(Change { at: format!("{path}{}", change.at), ..change.clone() });
            }
            for (step, inner) in &node.inner {
                if self.nodes[*inner].worst.is_some() && seen.insert(*inner) {
                    open.push_back((*inner, format!("{path}{step}")));
                }
            }
            let work = 1 + node.changes.len() + node.inner.len() * (1 + path.len() / 256);
            self.steps_left = self.steps_left.saturating_sub(work);
        }
        told.extend(rest.map(|breaking| Change {
            at: start.to_owned(),
            ..Change::new(ChangeKind::Schema, breaking, "has more changes than are listed")
        }));
        told
    }
}

impl Pair<'_> {
    fn identity(self) -> (bool, *const Value, *const Value) {
        let (Self::Written(old, new) | Self::Alike(old, new)) = self;
        (matches!(self, Self::Alike(..)), ptr::from_ref(old), ptr::from_ref(new))
    }
}

/// Carries each node's worst change to the nodes that lead to it.
fn mark(nodes: &mut [Node]) {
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
