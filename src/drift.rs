//! The changes between two catalogs, in words.

use std::collections::{BTreeSet, HashMap};

use mcpgen_catalog::{Change, ChangeKind};

/// How many changes are listed without `--verbose`.
const MAX_SHOWN: usize = 30;
/// How many of the tools that share a change are named.
const MAX_NAMED: usize = 5;

/// One line a change, the most pressing first, and a last line that counts them.
pub(crate) fn in_words(changes: &[Change], in_full: bool) -> String {
    if changes.is_empty() {
        return "No changes.".to_owned();
    }
    let mut sorted = grouped(changes);
    sorted.sort_by_key(|same| (same[0].kind != ChangeKind::Effect, severity(same[0])));
    let shown = if in_full { sorted.len() } else { sorted.len().min(MAX_SHOWN) };
    let mut lines: Vec<_> = sorted[..shown].iter().map(|same| line(same)).collect();
    if shown < sorted.len() {
        lines.push(format!("--verbose lists the other {}.", sorted.len() - shown));
    }
    lines.push(totals(changes, &sorted));
    lines.join("\n")
}

/// Puts together what is one change to a named type, seen from several tools.
fn grouped(changes: &[Change]) -> Vec<Vec<&Change>> {
    let (mut groups, mut known) = (Vec::new(), HashMap::new());
    for change in changes {
        let key = (&change.in_type, &change.message, change.breaking);
        let index = match change.in_type.is_empty() {
            true => groups.len(),
            false => *known.entry(key).or_insert(groups.len()),
        };
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push(change);
    }
    groups
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Severity {
    Breaking,
    /// It breaks nothing, but changes what a model is told or may do.
    Review,
    Compatible,
}

fn severity(change: &Change) -> Severity {
    match change.kind {
        _ if change.breaking => Severity::Breaking,
        ChangeKind::Effect | ChangeKind::Description => Severity::Review,
        _ => Severity::Compatible,
    }
}

fn line(same: &[&Change]) -> String {
    let change @ Change { at, in_type, message, .. } = same[0];
    let severity = match severity(change) {
        Severity::Breaking => "breaking",
        Severity::Review => "review",
        Severity::Compatible => "compatible",
    };
    let tool = change.tool.as_deref().unwrap_or("(backend)");
    let what = match same {
        [_] if at.is_empty() => format!("{tool}  {message}"),
        [_] => format!("{tool}  {at}: {message}"),
        _ => format!("(type)  {in_type}: {message}, in {}", users(same)),
    };
    // A field's name must not pass for a line of its own.
    format!("{severity:10}  {what}").replace('\n', "\\n")
}

/// Such as "the results of get_book, list_books".
fn users(same: &[&Change]) -> String {
    let has = |side| same.iter().any(|change| change.at.starts_with(side));
    let sides = match (has("arguments"), has("result")) {
        (true, true) => "arguments and results",
        (true, false) => "arguments",
        (false, _) => "results",
    };
    let tools = BTreeSet::from_iter(same.iter().filter_map(|change| change.tool.as_deref()));
    let named = Vec::from_iter(tools.iter().copied().take(MAX_NAMED)).join(", ");
    match tools.len().saturating_sub(MAX_NAMED) {
        0 => format!("the {sides} of {named}"),
        rest => format!("the {sides} of {named} and {rest} more"),
    }
}

fn totals(changes: &[Change], groups: &[Vec<&Change>]) -> String {
    let of_kind = |kind| changes.iter().filter(|change| change.kind == kind).count();
    let of_severity = |wanted| groups.iter().filter(|same| severity(same[0]) == wanted).count();
    let kept =
        changes.iter().filter(|it| !matches!(it.kind, ChangeKind::Added | ChangeKind::Removed));
    let changed: BTreeSet<_> = kept.filter_map(|change| change.tool.as_ref()).collect();
    format!(
        "{} added, {} removed, {} changed; {}, {} to review.",
        count(of_kind(ChangeKind::Added), "tool"),
        of_kind(ChangeKind::Removed),
        changed.len(),
        count(of_severity(Severity::Breaking), "breaking change"),
        of_severity(Severity::Review),
    )
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
