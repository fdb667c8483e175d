//! JSON Schema, for two readers: calls are checked against the full schema, and clients are shown
//! an abridged one that all of them accept.

mod compiled;
mod document;
mod edit;
mod enum_values;
mod field_names;
mod form;
mod output;
mod part;
mod portable;
#[cfg(test)]
mod tests;
mod typescript;
mod validate;

pub use self::document::{Definitions, Document, Forms};
pub use self::form::form;
pub use self::output::OutputShape;
pub use self::part::Part;
pub use self::portable::prose::shorten;
pub use self::portable::{Fitted, ListOptions, ListedSchema, portable, size, size_in_codex};
pub use self::typescript::{Signature, declarations};
pub use self::validate::{Scalars, Undeclared, Validator};

/// Joins names with commas until `limit` bytes are used, and counts the rest.
pub fn list_within(names: impl IntoIterator<Item = impl AsRef<str>>, limit: usize) -> String {
    let mut names = names.into_iter();
    let mut text = String::new();
    while let Some(name) = names.next() {
        if text.len() + name.as_ref().len() > limit {
            let more = names.count() + 1;
            return if text.is_empty() {
                format!("{more} in all")
            } else {
                format!("{text} and {more} more")
            };
        }
        text += if text.is_empty() { "" } else { ", " };
        text += name.as_ref();
    }
    text
}
