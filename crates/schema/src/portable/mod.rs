//! The schemas that clients are shown.
//!
//! One schema that a client rejects can break a user's whole conversation, so these keep to what
//! all of them take: no references, one type to a node, a plain object at the root, a bounded size.
//! Whatever is left out only widens a schema.

mod codex;
mod cut;
mod draft;
mod listed;
pub(crate) mod prose;
mod render;
mod root;
mod sized;
pub(crate) mod view;

use std::io;

use mcpgen_catalog::Types;

pub use self::codex::size_in_codex;
pub use self::listed::ListedSchema;
use self::render::Renderer;
pub use self::sized::Fitted;
use self::view::View;
use super::Document;

/// Past this size, as [`size_in_codex`] measures it, Codex strips a schema by rules of its own.
const AIM_BYTES: usize = 5_000;

/// Past this size, Claude's apps drop the tool.
const MAX_BYTES: usize = 16_384;

/// What a server's settings change in its listed schemas.
#[derive(Debug, Clone, Copy, Default)]
pub struct ListOptions {
    /// Whether a file may be given by its path.
    pub file_paths: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Purpose {
    Arguments(ListOptions),
    /// An `outputSchema`, which clients check results against.
    Result,
    /// A result as the backend describes it, for a model to read.
    Reply,
}

impl Purpose {
    /// Whether a field is left out: read-only in arguments, write-only in results, or forbidden.
    pub(crate) fn hides(self, owner: &View, name: &str, field: &View) -> bool {
        match self {
            Self::Result | Self::Reply => field.is("writeOnly") || field.types() == Types::NONE,
            Self::Arguments(options) if name == "path" && owner.is_file() => !options.file_paths,
            Self::Arguments(_) => {
                (field.is("readOnly") && !owner.required.contains(&name))
                    || field.types() == Types::NONE
            }
        }
    }
}

/// How much of a schema is shown. Arguments are at level 1, and the fields of a body at level 2.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Detail {
    levels: usize,
    /// The bytes of a description at levels 1 and 2.
    near_prose: usize,
    /// The bytes of a description at a deeper level.
    far_prose: usize,
    /// The most values that an `enum` lists.
    values: usize,
    /// The bytes spent on naming what a node leaves out.
    hint: usize,
    /// A field at the last level shows one level more if that takes no more bytes than this.
    spare: usize,
    /// Whether optional fields are only named.
    is_brief: bool,
}

const fn detail(
    levels: usize,
    near_prose: usize,
    far_prose: usize,
    values: usize,
    hint: usize,
) -> Detail {
    Detail { levels, near_prose, far_prose, values, hint, spare: 0, is_brief: false }
}

const ALL: usize = usize::MAX;
const FULL: Detail = detail(12, ALL, ALL, ALL, 200);

/// Ever less detail, tried until a schema fits [`AIM_BYTES`]. All still show the fields of a body.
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

/// The values tried for [`Detail::spare`]. Dropping a whole level often frees more room than was
/// needed, and small fields get that room back.
const SPARE_BYTES: &[usize] = &[2_000, 1_400, 1_000, 700, 500, 350, 200];

/// The `inputSchema` to list for a tool.
pub fn portable(arguments: &Document, options: ListOptions) -> ListedSchema {
    fit(arguments, Purpose::Arguments(options))
}

impl Document {
    /// Whether the schema can describe an object of arguments.
    pub fn is_object(&self) -> bool {
        let variants = View::of(self, &[self.root()]).variants(self);
        variants.iter().any(|variant| variant.types().overlaps(Types::OBJECT))
    }
}

/// The most detailed schema that is small enough.
pub(crate) fn fit(document: &Document, purpose: Purpose) -> ListedSchema {
    let attempt = |detail, budget| {
        let mut renderer = Renderer::new(document, purpose, detail, budget);
        renderer.abridged = (detail != FULL).then(|| root::abridged(purpose));
        let draft = renderer.root()?;
        let schema = ListedSchema::of(&draft);
        let bytes = schema.text().len();
        let aims_at_codex = budget == AIM_BYTES && matches!(purpose, Purpose::Arguments(_));
        // From the cheapest test to the exact one. Codex never quite doubles a schema.
        let fits_codex = || {
            bytes <= budget / 2
                || bytes + codex::most_added(&draft) <= budget
                || size_in_codex(&draft.to_map()) <= budget
        };
        (bytes <= budget && (!aims_at_codex || fits_codex())).then_some(schema)
    };
    attempt(FULL, AIM_BYTES)
        .or_else(|| abridge(TOWARDS_AIM, |detail| attempt(detail, AIM_BYTES)))
        .or_else(|| TOWARDS_MAX.iter().find_map(|&detail| attempt(detail, MAX_BYTES)))
        .unwrap_or_else(|| ListedSchema::of(&root::names_only(document, purpose)))
}

/// The first of these steps that fits, with small fields shown deeper where there is room.
fn abridge<T>(steps: &[Detail], attempt: impl Fn(Detail) -> Option<T>) -> Option<T> {
    let (detail, schema) = richest(steps, |detail| Some((detail, attempt(detail)?)))?;
    let spares = if detail.levels < FULL.levels { SPARE_BYTES } else { &[] };
    Some(richest(spares, |spare| attempt(Detail { spare, ..detail })).unwrap_or(schema))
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
pub fn size(value: &impl serde::Serialize) -> usize {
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
