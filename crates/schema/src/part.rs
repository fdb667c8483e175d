//! A tool's arguments or its result, or what lies at a path in them.

use mcpgen_core::text::abridge;

use crate::portable::view::{View, group};
use crate::portable::{ListOptions, Purpose};
use crate::{Document, list_within};

/// Bounds on the work for one step of a path.
const MAX_VIEWS: usize = 512;
const MAX_NESTED_ARRAYS: usize = 4;

const MAX_NAMES_BYTES: usize = 400;

/// A value in a tool's arguments or result, as a model is shown it.
#[derive(Clone)]
pub struct Part<'d> {
    pub(crate) document: &'d Document,
    pub(crate) purpose: Purpose,
    /// The value fits one of these. Each variant of a union may declare a field in its own way.
    pub(crate) views: Vec<View<'d>>,
    is_root: bool,
}

impl Document {
    /// Reads the schema as that of a tool's arguments.
    pub fn as_arguments(&self, options: ListOptions) -> Part<'_> {
        self.as_part(Purpose::Arguments(options))
    }

    /// Reads the schema as that of a tool's result.
    pub fn as_result(&self) -> Part<'_> {
        self.as_part(Purpose::Reply)
    }

    fn as_part(&self, purpose: Purpose) -> Part<'_> {
        Part { document: self, purpose, views: vec![View::of(self, &[self.root()])], is_root: true }
    }
}

impl<'d> Part<'d> {
    /// What lies at a dotted path. An array takes no step of it, and any key leads into a map.
    /// The error says which fields there are.
    pub fn at(mut self, mut path: &str) -> Result<Self, String> {
        while !path.is_empty() {
            (self, path) = match self.step(path) {
                Some((_, field, rest)) => (field, rest),
                None => {
                    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
                    (self.map_values().ok_or_else(|| self.lacks(key))?, rest)
                }
            };
        }
        Ok(self)
    }

    /// The names of the fields of the value, or of its items.
    pub fn names(&self) -> Vec<&'d str> {
        self.fields().into_iter().map(|(name, _)| name).collect()
    }

    /// The names of the declared fields that a dotted path leads through.
    pub(crate) fn keys(mut self, mut path: &str) -> Option<Vec<String>> {
        let mut keys = Vec::new();
        while !path.is_empty() {
            let key;
            (key, self, path) = self.step(path)?;
            keys.push(key.to_owned());
        }
        Some(keys)
    }

    pub(crate) fn is_arguments_root(&self) -> bool {
        self.is_root && matches!(self.purpose, Purpose::Arguments(_))
    }

    /// The fields of the value, or of its items.
    pub(crate) fn fields(&self) -> Vec<(&'d str, Self)> {
        let mut fields = Vec::new();
        for owner in self.objects() {
            for (name, schemas) in owner.fields() {
                let field = View::of(self.document, &schemas);
                if self.is_arguments_root() || !self.purpose.hides(&owner, name, &field) {
                    fields.push((name, field));
                }
            }
        }
        group(fields.into_iter()).into_iter().map(|(name, all)| (name, self.inner(all))).collect()
    }

    /// A name may have dots of its own, so the longest that starts the path is taken.
    fn step<'p>(&self, path: &'p str) -> Option<(&'d str, Self, &'p str)> {
        let matches = self.fields().into_iter().filter_map(|(name, field)| {
            let rest = path.strip_prefix(name)?;
            Some((name, field, if rest.is_empty() { rest } else { rest.strip_prefix('.')? }))
        });
        matches.max_by_key(|(name, ..)| name.len())
    }

    fn map_values(&self) -> Option<Self> {
        let schemas = self.objects().into_iter().filter_map(|owner| owner.others());
        let schemas = schemas.filter(|schema| schema.is_object());
        let views: Vec<_> = schemas.map(|schema| View::of(self.document, &[schema])).collect();
        (!views.is_empty()).then(|| self.inner(views))
    }

    fn lacks(&self, key: &str) -> String {
        let (key, names) = (abridge(key, 60), self.names());
        if names.is_empty() {
            return format!("there is no field `{key}`, and no other is described there");
        }
        let names = list_within(names, MAX_NAMES_BYTES);
        format!("there is no field `{key}` (known there: {names})")
    }

    /// The variants of the value and of its items.
    fn objects(&self) -> Vec<View<'d>> {
        let (mut objects, mut views) = (Vec::new(), self.views.clone());
        for _ in 0..=MAX_NESTED_ARRAYS {
            let variants = views.iter().flat_map(|view| view.variants(self.document));
            let variants: Vec<_> = variants.take(MAX_VIEWS).collect();
            let items = variants.iter().flat_map(|it| it.prefix.iter().chain(it.items));
            views = items.take(MAX_VIEWS).map(|item| View::of(self.document, &[item])).collect();
            objects.extend(variants);
        }
        objects
    }

    fn inner(&self, views: Vec<View<'d>>) -> Self {
        Self { document: self.document, purpose: self.purpose, views, is_root: false }
    }
}
