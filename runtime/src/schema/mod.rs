//! JSON Schema, for two readers: calls are checked against the full schema, and clients are shown
//! an abridged one that all of them accept.

mod check;
mod document;
mod edit;
mod list;
mod output;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use self::check::Checker;
pub(crate) use self::document::{Definitions, Document};
pub(crate) use self::list::{ListOptions, portable};
pub(crate) use self::output::OutputShape;

/// The start of a text, at most `limit` bytes of it.
fn head(text: &str, limit: usize) -> &str {
    let end = (0..=limit.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

/// Joins names with commas until `limit` bytes are used, and counts the rest.
fn list_within(names: impl IntoIterator<Item = impl AsRef<str>>, limit: usize) -> String {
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
