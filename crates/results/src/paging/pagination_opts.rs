//! The convention of Convex and Lunora: `paginationOpts: {numItems, cursor}` asks for a page, and
//! the reply is `{page, continueCursor, isDone}`.

use mcpgen_schema::Document;

use super::plan::{PagingArgument, PagingPlan, properties};

const OPTIONS: &str = "paginationOpts";
const CURSOR: &str = "cursor";
const SIZE: &str = "numItems";

impl PagingPlan {
    /// For a tool that runs any function, and takes that function's arguments as `args`.
    pub fn of_forwarder() -> Self {
        Self {
            cursor: Some(PagingArgument::assumed(&["args", OPTIONS, CURSOR], false)),
            size: Some(PagingArgument::assumed(&["args", OPTIONS, SIZE], true)),
            needs_size: true,
            ..Self::default()
        }
    }

    /// Where a function has the options, its other arguments are filters, whatever their names.
    pub(super) fn adopt_pagination_opts(&mut self, input: &Document) {
        let options = properties(input, input.root()).find(|(name, _)| *name == OPTIONS);
        let Some((_, options)) = options else { return };
        // A list of functions may say only that they are an object.
        let is_untyped = properties(input, options).next().is_none();
        let field = |name, takes_integer| match is_untyped {
            true => Some(PagingArgument::assumed(&[OPTIONS, name], takes_integer)),
            false => PagingArgument::at(input, &format!("{OPTIONS}.{name}")),
        };
        *self = Self { cursor: field(CURSOR, false), size: field(SIZE, true), ..Self::default() };
    }
}
