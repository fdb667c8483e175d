//! Decides what is boxed: whatever contains itself, and whatever would make its holder large.

use super::plan::{Item, MadeFor, Type, TypeShape};

/// Clippy objects to a variant that is this much larger than the next.
const LARGE_VARIANT: usize = 200;
/// Without a limit, the types of a large API grow to sizes that overflow the stack.
const LARGE_FIELD: usize = 1024;
const WORD: usize = 8;
/// The size of a JSON object, and so of a JSON value.
const JSON: usize = 9 * WORD;

/// Both tables are indexed by class.
pub(super) struct Layout<'a> {
    items: &'a [Item],
    /// Types that hold each other directly share a number.
    cycles: Vec<usize>,
    /// Sizes in bytes. They are estimates, and never too small.
    sizes: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(items: &'a [Item]) -> Self {
        let mut holds = vec![Vec::new(); items.len()];
        let mut held_by = holds.clone();
        for (holder, item) in items.iter().enumerate().filter(|(index, item)| item.class == *index)
        {
            for held in item.shape.types().into_iter().flat_map(held_directly) {
                holds[holder].push(held);
                held_by[held].push(holder);
            }
        }

        // Kosaraju's algorithm. It yields each cycle after all that the cycle holds.
        let mut seen = vec![false; items.len()];
        let order: Vec<_> = (0..items.len()).flat_map(|at| walk(&held_by, at, &mut seen)).collect();
        seen.fill(false);
        let mut layout = Self { items, cycles: vec![0; items.len()], sizes: vec![0; items.len()] };
        for &start in order.iter().rev() {
            let cycle = walk(&holds, start, &mut seen);
            // Numbered from one, so that no cycle is confused with a type still to come.
            cycle.iter().for_each(|&class| layout.cycles[class] = start + 1);
            for class in cycle {
                layout.sizes[class] = layout.size_of_item(class);
            }
        }
        layout
    }

    /// Whether a type that another holds directly goes in a box. Both are given by class.
    pub(super) fn is_boxed(&self, holder: usize, held: usize) -> bool {
        let limit = match &self.items[holder] {
            Item { made_for: MadeFor::Arguments, .. } => usize::MAX,
            Item { shape: TypeShape::Enum { .. }, .. } => LARGE_VARIANT,
            _ => LARGE_FIELD,
        };
        self.cycles[holder] == self.cycles[held] || self.sizes[held] > limit
    }

    fn size_of_item(&self, class: usize) -> usize {
        let shape = &self.items[class].shape;
        let sizes = shape.types().into_iter().map(|ty| self.size_of(ty, class));
        match shape {
            TypeShape::Enum { .. } => WORD + sizes.max().unwrap_or(0),
            TypeShape::Newtype(_) => WORD + sizes.sum::<usize>(),
            TypeShape::Struct { fields, extra } => {
                let optional = fields.iter().filter(|field| !field.required).count();
                sizes.sum::<usize>() + optional * WORD + if extra.is_some() { 0 } else { WORD }
            }
        }
    }

    fn size_of(&self, ty: &Type, holder: usize) -> usize {
        match ty {
            Type::Bool | Type::I64 | Type::U64 => WORD,
            Type::Number => 2 * WORD,
            Type::String | Type::List(_) => 3 * WORD,
            Type::I128 => 4 * WORD,
            Type::Any | Type::Untyped | Type::Map(_) => JSON,
            Type::File => 12 * WORD,
            Type::Tuple(items) => items.iter().map(|item| self.size_of(item, holder)).sum(),
            Type::Nullable(inner) => WORD + self.size_of(inner, holder),
            Type::Named(named) if self.is_boxed(holder, named.class) => WORD,
            Type::Named(named) => self.sizes[named.class],
        }
    }
}

/// The classes that a type holds other than on the heap.
fn held_directly(ty: &Type) -> Vec<usize> {
    match ty {
        Type::Named(named) => vec![named.class],
        Type::Nullable(inner) => held_directly(inner),
        Type::Tuple(items) => items.iter().flat_map(held_directly).collect(),
        _ => Vec::new(),
    }
}

/// The unseen nodes that can be reached from `start`, each after those it leads to.
pub(super) fn walk(edges: &[Vec<usize>], start: usize, seen: &mut [bool]) -> Vec<usize> {
    let mut is_new = |node: usize| !std::mem::replace(&mut seen[node], true);
    let mut path = Vec::from_iter(is_new(start).then(|| (start, edges[start].iter())));
    let mut finished = Vec::new();
    while let Some((node, onward)) = path.last_mut() {
        match onward.find(|&&next| is_new(next)) {
            Some(&next) => path.push((next, edges[next].iter())),
            None => {
                finished.push(*node);
                path.pop();
            }
        }
    }
    finished
}
