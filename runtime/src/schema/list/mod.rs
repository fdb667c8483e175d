//! The schemas that clients are shown.
//!
//! One schema that a client rejects can break a user's whole conversation, so these keep to what
//! all of them take: no references, one type to a node, a plain object at the root, a bounded size.
//! Whatever is left out only widens a schema.

mod prose;
mod render;
mod root;
mod view;

use std::io;

use serde_json::{Map, Value};

use self::render::Renderer;
use self::view::View;
use super::Document;
use super::types::Types;

/// Past this size, Codex strips a schema by rules of its own.
const AIM_BYTES: usize = 5_000;

/// Past this size, Claude's apps drop the tool.
const MAX_BYTES: usize = 16_384;

/// What a server's settings change in its listed schemas.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ListOptions {
    /// Whether a file may be given by its path.
    pub file_paths: bool,
}

#[derive(Debug, Clone, Copy)]
enum Purpose {
    Arguments(ListOptions),
    Result,
}

/// How much of a schema is shown. Arguments are at level 1, and the fields of a body at level 2.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Detail {
    levels: usize,
    /// The bytes of a description at levels 1 and 2.
    near_prose: usize,
    /// The bytes of a deeper one.
    far_prose: usize,
    /// The longest `enum`.
    values: usize,
    /// The bytes spent on naming what a node leaves out.
    hint: usize,
    /// A field at the last level shows one level more if that takes no more bytes than this.
    spare: usize,
}

const fn detail(
    levels: usize,
    near_prose: usize,
    far_prose: usize,
    values: usize,
    hint: usize,
) -> Detail {
    Detail { levels, near_prose, far_prose, values, hint, spare: 0 }
}

const ALL: usize = usize::MAX;
const FULL: Detail = detail(12, ALL, ALL, ALL, 200);

/// The steps towards [`AIM_BYTES`]. None gives up the fields of a body.
const TOWARDS_AIM: &[Detail] = &[
    detail(12, 600, 300, ALL, 200),
    detail(12, 300, 150, ALL, 200),
    detail(12, 160, 80, 100, 200),
    detail(12, 100, 0, 50, 160),
    detail(5, 100, 0, 50, 120),
    detail(4, 100, 0, 50, 120),
    detail(3, 100, 0, 30, 120),
    detail(3, 50, 0, 30, 80),
    detail(2, 200, 0, 30, 300),
    detail(2, 100, 0, 30, 200),
    detail(2, 50, 0, 20, 120),
    detail(2, 0, 0, 20, 120),
];

/// The steps towards [`MAX_BYTES`], for a schema that cannot meet the aim.
const TOWARDS_MAX: &[Detail] = &[
    detail(2, 80, 0, 30, 160),
    detail(2, 0, 0, 20, 80),
    detail(2, 0, 0, 8, 0),
    detail(1, 80, 0, 20, 4000),
    detail(1, 0, 0, 8, 200),
    detail(1, 0, 0, 0, 0),
];

/// A whole level is a coarse step. The room that it leaves goes to the smaller fields.
const SPARE_BYTES: &[usize] = &[2_000, 1_400, 1_000, 700, 500, 350, 200];

/// The `inputSchema` to list for a tool.
pub(crate) fn portable(arguments: &Document, options: ListOptions) -> Map<String, Value> {
    fit(arguments, Purpose::Arguments(options))
}

/// The `outputSchema` to list for a tool.
pub(super) fn loosened(result: &Document) -> Map<String, Value> {
    fit(result, Purpose::Result)
}

/// The types that a schema allows.
pub(super) fn types_of(document: &Document) -> Types {
    View::of(document, &[document.root()]).variants(document).iter().map(View::types).collect()
}

fn fit(document: &Document, purpose: Purpose) -> Map<String, Value> {
    let attempt = |detail, budget| {
        let schema = Renderer::new(document, purpose, detail, budget).root()?;
        (size(&schema) <= budget).then_some(schema)
    };
    let within_aim = || {
        let (detail, schema) =
            richest(TOWARDS_AIM, |detail| Some((detail, attempt(detail, AIM_BYTES)?)))?;
        let spares = if detail.levels < FULL.levels { SPARE_BYTES } else { &[] };
        Some(
            richest(spares, |spare| attempt(Detail { spare, ..detail }, AIM_BYTES))
                .unwrap_or(schema),
        )
    };
    attempt(FULL, AIM_BYTES)
        .or_else(within_aim)
        .or_else(|| TOWARDS_MAX.iter().find_map(|&detail| attempt(detail, MAX_BYTES)))
        .unwrap_or_else(|| root::names_only(document, purpose))
}

/// Bisects for the first step that fits.
fn richest<S: Copy, T>(mut steps: &[S], attempt: impl Fn(S) -> Option<T>) -> Option<T> {
    let mut best = None;
    while !steps.is_empty() {
        let middle = steps.len() / 2;
        match attempt(steps[middle]) {
            Some(fitting) => (best, steps) = (Some(fitting), &steps[..middle]),
            None => steps = &steps[middle + 1..],
        }
    }
    best
}

/// The length of a value as compact JSON.
fn size(value: &impl serde::Serialize) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}
