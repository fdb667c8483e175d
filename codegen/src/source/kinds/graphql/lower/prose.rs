//! The words of a schema.

use apollo_compiler::ast::DirectiveList;

use crate::source::prose::one_line;

const MAX_SUMMARY_CHARS: usize = 200;

/// The first paragraph on one line. Results have thousands of fields, so they get no more.
pub(super) fn summary(description: Option<&str>) -> String {
    let text = description.unwrap_or_default().trim().replace("\r\n", "\n");
    let line = one_line(text.split("\n\n").next().unwrap_or_default());
    match line.char_indices().nth(MAX_SUMMARY_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

pub(super) fn is_deprecated(directives: &DirectiveList) -> bool {
    directives.has("deprecated")
}

/// Why something is deprecated, as a sentence, unless the reason is the one that says nothing.
pub(super) fn deprecation(directives: &DirectiveList) -> String {
    let reason =
        directives.get("deprecated").and_then(|it| it.specified_argument_by_name("reason"));
    let reason = reason.and_then(|it| it.as_str()).map(str::trim);
    let reason = reason.filter(|reason| !matches!(*reason, "" | "No longer supported"));
    reason.map(|reason| format!("Deprecated: {reason}")).unwrap_or_default()
}

/// Joins the texts that are not empty.
pub(super) fn paragraphs(texts: &[&str]) -> String {
    let texts = texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
    Vec::from_iter(texts).join("\n\n").replace("\r\n", "\n")
}
