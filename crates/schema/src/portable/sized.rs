//! Schemas for the answers of a search, each as large as its share of the answer.

use serde_json::{Map, Value};

use super::render::{Renderer, any_of};
use super::{Detail, FULL, MAX_BYTES, TOWARDS_AIM, abridge, detail, root, size};
use crate::Part;

/// What a brief schema aims at.
const BRIEF_BYTES: usize = 500;

/// For a schema that cannot meet its aim. Types are worth more than they cost, so they go last.
const TOWARDS_BRIEF: &[Detail] = &[
    detail(2, 0, 0, 20, 120),
    detail(2, 0, 0, 8, 50),
    detail(2, 0, 0, 4, 0),
    brief(detail(4, 100, 50, 30, 1_000)),
    brief(detail(2, 50, 0, 20, 600)),
    brief(detail(2, 0, 0, 20, 300)),
];

const BRIEF: &[Detail] = &[
    brief(detail(4, 0, 0, 12, 120)),
    brief(detail(3, 0, 0, 8, 80)),
    brief(detail(2, 0, 0, 8, 60)),
    brief(detail(1, 0, 0, 8, 120)),
];

const fn brief(detail: Detail) -> Detail {
    Detail { is_brief: true, ..detail }
}

/// A schema or a declaration that was made to fit.
#[derive(Debug)]
pub struct Fitted<T> {
    /// What is shown.
    pub shown: T,
    /// Whether something was left out to make it fit.
    pub is_abridged: bool,
}

impl<'d> Part<'d> {
    /// The most detailed schema of `aim` bytes, or a bare one of at most `room`. `tidy` rewrites
    /// each description.
    pub fn schema(
        &self,
        aim: usize,
        room: usize,
        tidy: &'d dyn Fn(&str) -> String,
    ) -> Option<Fitted<Map<String, Value>>> {
        let attempt = |detail| self.render(detail, aim.min(room), Some(tidy));
        if let Some(shown) = attempt(FULL) {
            return Some(Fitted { shown, is_abridged: false });
        }
        // A part is asked for to see its own fields, and one level may be all that fits.
        let shallow = [detail(1, 100, 0, 30, 120), detail(1, 0, 0, 20, 0)];
        let shallow = shallow.iter().filter(|_| !self.is_arguments_root());
        let mut last = shallow.chain(TOWARDS_BRIEF).chain(BRIEF);
        let shown = abridge(TOWARDS_AIM, attempt)
            .or_else(|| last.find_map(|&detail| self.render(detail, room, Some(tidy))))?;
        Some(Fitted { shown, is_abridged: true })
    }

    /// The required fields with their types, and the names of the others.
    pub fn brief_schema(&self) -> Map<String, Value> {
        let mut steps = BRIEF.iter().map(|&detail| (detail, BRIEF_BYTES));
        let attempt = |(detail, room)| self.render(detail, room, None);
        (steps.find_map(attempt))
            .or_else(|| attempt((brief(detail(1, 0, 0, 4, 60)), MAX_BYTES)))
            .unwrap_or_else(|| root::names_only(self.document, self.purpose).to_map())
    }

    fn render(
        &self,
        detail: Detail,
        room: usize,
        tidy: Option<&'d dyn Fn(&str) -> String>,
    ) -> Option<Map<String, Value>> {
        let mut renderer = Renderer::new(self.document, self.purpose, detail, room);
        renderer.tidy = tidy;
        let schema = if self.is_arguments_root() {
            renderer.root()?
        } else {
            renderer.open.clear();
            any_of(self.views.iter().map(|view| renderer.node(view, 0)).collect::<Option<_>>()?)
        };
        (size(&schema) <= room).then(|| schema.to_map())
    }
}
