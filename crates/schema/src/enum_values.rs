//! The values that a schema's enums allow, for searching.
//!
//! A search needs these of every tool, so they are picked from the text and no schema is parsed.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Definitions;

/// Enough for a body, an object in it, and that object's enum. Deeper ones are mostly filters.
const MAX_DEPTH: usize = 3;
const MAX_DEFINITIONS: usize = 32;
/// A longer enum is a table, as of countries, which says nothing of what a tool does.
const MAX_VALUES: usize = 32;

static ENUM: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""enum""#));
static REFERENCE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""$ref""#));

impl Definitions {
    /// The strings in the enums of a schema and of the definitions near it, nearest first.
    pub fn enum_values(&self, schema: &str) -> Vec<String> {
        let mut reached = vec![(schema, 0)];
        let mut values = Vec::new();
        let mut next = 0;
        while let Some(&(text, depth)) = reached.get(next) {
            let lists = members::<Vec<&RawValue>>(text, &ENUM);
            let allowed = lists.filter(|list| list.len() <= MAX_VALUES).flatten();
            values.extend(allowed.filter_map(|value| String::deserialize(value).ok()));
            let references = (depth < MAX_DEPTH).then(|| members::<String>(text, &REFERENCE));
            for target in references.into_iter().flatten().filter_map(|it| self.text(&it)) {
                let is_new = !reached.iter().any(|&(known, _)| std::ptr::eq(known, target));
                if is_new && reached.len() <= MAX_DEFINITIONS {
                    reached.push((target, depth + 1));
                }
            }
            next += 1;
        }
        values
    }
}

/// The values of this type that a quoted key has anywhere in a JSON text.
fn members<'t, T: Deserialize<'t>>(text: &'t str, key: &Finder) -> impl Iterator<Item = T> {
    key.find_iter(text.as_bytes()).filter_map(move |at| {
        let value = text[at + key.needle().len()..].trim_start().strip_prefix(':')?;
        T::deserialize(&mut serde_json::Deserializer::from_str(value)).ok()
    })
}
